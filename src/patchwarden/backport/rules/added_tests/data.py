"""The lines that upstream adds to a test's input or expected output are added as they are."""

import re
from collections import Counter
from collections.abc import Iterator

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.rules.added_tests.loss import Loss, shown
from patchwarden.backport.rules.added_tests.statements import changed_units
from patchwarden.syntax.tokens.code import Code

_EXPECTED = re.compile(r"(?i)(?<![a-z])(expect|exp\b|golden|out|snap|result|ok\b|ref\b|std|err\b)")
_PLACEHOLDER = re.compile(r"%[A-Z]{4,}|\$\{?[A-Z_]{4,}\}?|@[A-Z_]{4,}@")
_PIECE = re.compile(r"\w+|\S")
_MOST_PAIRS = 200
_TITLE = re.compile(r"""(?<=^@test )(["']).*\1 (?=\{$)""")
"""Of a test for Bats, which may be reworded."""


def losses(versions: Versions, path: str) -> Iterator[Loss]:
    """What the candidate's data lacks of upstream's, or expects beyond it."""
    parent, fixed = versions.parent, versions.fixed
    baseline, candidate = versions.baseline, versions.candidate
    theirs, their_old = _net(parent, fixed)
    ours, our_old = _net(baseline, candidate)
    had, has, wanted = _lines(baseline), _lines(candidate), _lines(fixed)
    if their_old and not their_old & had and _gain(theirs, their_old) == _gain(ours, our_old):
        return  # the same edit, to lines that differ between the branches
    ours = _without_margin(ours, theirs)
    spare = ours - theirs
    for line in (theirs - ours).elements():
        if has[line] >= wanted[line] or line.startswith("# "):
            continue
        other = next((each for each in list(+spare)[:_MOST_PAIRS] if _fits(line, each)), None)
        if other is None:
            yield Loss(
                "test_altered", f"upstream's line {shown([line])} is missing or differs", None
            )
            return
        spare[other] -= 1
    for line in their_old & had - our_old:
        if has[line] > wanted[line]:
            yield Loss("test_altered", f"the line {shown([line])} stays; upstream removes it", None)
            return
    if _EXPECTED.search(path) and (line := next(iter(+spare), "")):
        yield Loss("test_altered", f"it expects {shown([line])}, and upstream's does not", None)
    elif not _in_order(_added(parent, fixed), _added(baseline, candidate), wanted):
        yield Loss("test_altered", "upstream's lines are in another order", None)


def _in_order(theirs: list[str], ours: list[str], wanted: Counter[str]) -> bool:
    """Judged by the lines that each side has once."""
    counts = Counter(ours)
    single = {line for line in theirs if wanted[line] == 1 == counts[line]}
    return [line for line in theirs if line in single] == [line for line in ours if line in single]


def _without_margin(ours: Counter[str], theirs: Counter[str]) -> Counter[str]:
    """A block that is indented as a whole differs in layout alone."""
    first = next(iter(ours - theirs), "")
    margin = first[: len(first) - len(first.lstrip())]
    shifted = Counter(
        line if line in theirs else line.removeprefix(margin) for line in ours.elements()
    )
    gained = (shifted & theirs).total() - (ours & theirs).total()
    return shifted if gained > max(theirs.total() / 2, 2) else ours


def _text(code: Code, unit: str) -> str:
    return _TITLE.sub("", "".join(code.lexicon.spell_all(unit)).rstrip("\r\n"))


def _lines(code: Code) -> Counter[str]:
    return Counter(_text(code, unit) for unit in code.units)


def _added(old: Code, new: Code) -> list[str]:
    return list(filter(str.strip, (_text(new, new.units[at]) for at in changed_units(old, new))))


def _net(old: Code, new: Code) -> tuple[Counter[str], Counter[str]]:
    added, removed = Counter(_added(old, new)), Counter(_added(new, old))
    return added - removed, removed - added


def _gain(added: Counter[str], removed: Counter[str]) -> tuple[Counter[str], Counter[str]]:
    new, old = (Counter(_PIECE.findall(" ".join(side.elements()))) for side in (added, removed))
    return new - old, old - new


def _fits(theirs: str, ours: str) -> bool:
    """A variable of upstream's harness, such as `%LOGDIR`, may be spelt out for an older one."""
    parts = _PLACEHOLDER.split(theirs)
    if not 1 < len(parts) <= 8:
        return False
    value = rf"(?:{_PLACEHOLDER.pattern}|[\w-]{{1,30}})"
    return bool(re.fullmatch(value.join(map(re.escape, parts)), ours))
