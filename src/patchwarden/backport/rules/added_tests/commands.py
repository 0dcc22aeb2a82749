"""The commands that upstream adds to a test script keep their arguments, and can still fail it."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.rules.added_tests.loss import Loss, shown
from patchwarden.backport.rules.added_tests.statements import changed_units, words_of
from patchwarden.syntax.tokens.code import Code

_STOPS_AT_FAILURE = re.compile(r"(?m)^(?:#! ?\S+ -\w*e|set (?:.* )?(?:-\w*e\w*|errexit)\b)")
_FAIL = r"(?:(?:exit|return) [1-9]\d*|(?:fail|die|error)\w*[^;|&]*|false)"
_SAYS = r"(?:(?:echo|printf) [^;|]*; )*"
_OR_FAILS = re.compile(rf"(.*) \|\| (?:{_FAIL}|\{{ {_SAYS}{_FAIL} ?; \}})")
_IF_FAILS = re.compile(rf"if ([^;]*) ; then (?:; )?{_SAYS}{_FAIL} ?; fi")
_MESSAGE = re.compile(r"\b(echo|printf)\b[^;|&>)]*(?:>& 2 ?)?(?=;|&&|\|\||$)")
_OUTPUT = re.compile(r" (?:\d?>& \d|(?:\d|&)?>>? \S+)")
_DISCARDED_OUTPUT = re.compile(r" (?:\d?>& \d|(?:\d|&)?>>? /dev/null)")
_VARIABLE = re.compile(r"\$\{\w+\}|\$[A-Za-z_]\w*|^(?:local )?\w+(?==)")
_HIDES_RESULT = re.compile(r"(?:[)}]|done|fi|esac) (?:\||&(?!&))|trap .*exit 0")
_WORD = re.compile(r"\d?>&|&>|\d?>>?|\|\||&&|[;|&]|[^\s;|&>]+")
"""For a script that the grammar cannot read."""
_BLOCK_LINES = 5


class _Command(NamedTuple):
    text: str
    """In a normal form: no quotes, no names of variables or own functions, no messages."""
    can_fail: bool
    """Its failure fails the script."""
    words: list[str]
    position: int


def losses(versions: Versions) -> Iterator[Loss]:
    """What the candidate's script lacks of upstream's."""
    theirs = list(_added(versions.parent, versions.fixed))
    spare = list(_added(versions.baseline, versions.candidate))
    old = {_plain(versions.baseline, unit) for unit in versions.baseline.units}
    old -= {_plain(versions.parent, unit) for unit in versions.parent.units}
    for each in theirs:
        other = next((other for other in spare if _is_alike(each.text, other.text)), None)
        if other:
            spare.remove(other)
            if each.can_fail and not other.can_fail:
                message = f"a failure of {shown(other.words)} does not fail this test"
                yield Loss("test_weakened", message, other.position)
        elif " ".join(each.words) not in old and each.text not in ("echo", "printf"):
            yield _lost(each, spare)
    for each in spare:
        if _HIDES_RESULT.match(each.text):
            yield Loss("test_weakened", f"{shown(each.words)} hides a failure", each.position)


def _lost(theirs: _Command, spare: list[_Command]) -> Loss:
    wrapped = next((each for each in spare if theirs.text in each.text), None)
    if wrapped:
        message = f"{shown(wrapped.words)} does not have the result of upstream's command"
        return Loss("test_weakened", message, wrapped.position)
    return Loss("test_altered", f"upstream's {shown(theirs.words)} is missing or differs", None)


def _plain(code: Code, unit: str) -> str:
    if not code.exact:
        return " ".join(words_of(code, unit))
    line = "".join(map(code.lexicon.spell, unit))
    return " ".join(takewhile(lambda word: word[0] != "#" or word[:2] == "#!", _WORD.findall(line)))


def _added(old: Code, new: Code) -> Iterator[_Command]:
    lines = [_plain(new, unit) for unit in new.units]
    whole = "\n".join(lines)
    stops, has_pipefail = bool(_STOPS_AT_FAILURE.search(whole)), "pipefail" in whole
    own = new.scopes_by_name.keys() - old.scopes_by_name
    done = 0
    for at in changed_units(old, new):
        if at < done or not lines[at]:
            continue
        text, done, can_fail = lines[at], at + 1, False
        for end in range(at + 1, at + _BLOCK_LINES + 1):
            if match := _IF_FAILS.fullmatch(" ; ".join(lines[at:end])):
                text, done, can_fail = f"! {match[1]}".removeprefix("! ! "), end, True
                break
        if match := _OR_FAILS.fullmatch(text):
            text, can_fail = match[1], True
        is_last = not any(lines[done : done + 2]) and done >= len(lines) - 1
        can_fail = can_fail or (stops and not text.startswith("! "))
        can_fail = can_fail or (
            is_last and bool(re.match(r"(?:! )?(?:test|\[|grep|cmp|diff)", text))
        )
        if has_pipefail:
            text = re.sub(r" \| tee [^|;&]*$", "", text)
        words = ("f" if word in own else word for word in text.split(" "))
        position = new.units.start(at)
        yield _Command(_normal(" ".join(words)), can_fail, lines[at].split(" "), position)


def _normal(text: str) -> str:
    text = re.sub(r"(^|[;!|&] |if )\[\[? (.*?) \]\]?(?= |$)", r"\1test \2", text)
    text = re.sub(r"^(! )?test (! )?", lambda m: "test " + "! " * (bool(m[1]) != bool(m[2])), text)
    text = _MESSAGE.sub(r"\1 ", _VARIABLE.sub("$", _DISCARDED_OUTPUT.sub("", text)))
    return re.sub(r"""["']""", "", text).strip() or ":"


def _is_alike(theirs: str, ours: str) -> bool:
    """Ours may send its output somewhere, and may pass options of its own to a standard tool."""
    if not _OUTPUT.search(theirs):
        ours = _OUTPUT.sub("", ours)
    if theirs.startswith(("rm ", "mkdir ", "cp ", "mv ", "ln ")):
        theirs, ours = (re.sub(r" -\w+", "", each) for each in (theirs, ours))
    return theirs == ours
