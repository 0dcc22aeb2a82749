"""Tests that stand in a file of runtime code, as Rust's do."""

import re
from collections import Counter

from patchwarden.backport.compare.expected import Versions
from patchwarden.syntax.local_names import closer_of
from patchwarden.syntax.names import last_name
from patchwarden.syntax.outline.expressions import is_name
from patchwarden.syntax.tokens.code import Code

_MARKS = ("# [ cfg ( test ) ]", "# [ test ]")
_ENDS_A_HEAD = re.compile("[;{]")
_WORD = re.compile(rb"\w+")


def are_all_that_changes(versions: Versions | None) -> bool:
    """Whether upstream changes such tests in a file, and leaves all else in it as it was."""
    if not versions or versions.parent.text == versions.fixed.text:
        return False
    return _shipped(versions.parent) == _shipped(versions.fixed)


def named_as_upstream(versions: Versions, text: bytes) -> bytes:
    """The candidate's text, with upstream's names for the tests that it adds under others."""
    fixed, candidate = versions.fixed, versions.candidate
    theirs = _added(fixed, versions.parent, candidate)
    ours = _added(candidate, versions.baseline, fixed)
    if not ours or len(ours) != len(theirs):
        return text
    counts = Counter(_WORD.findall(text))
    names = {old: new for old, new in zip(ours, theirs, strict=True) if counts[old] == 1}
    return _WORD.sub(lambda word: names.get(word[0], word[0]), text)


def _added(code: Code, *others: Code) -> list[bytes]:
    """The names of its test functions that nothing else in it, or in the others, has."""
    mark = code.lexicon.tokens(_MARKS[1])
    if mark not in code.text:
        return []
    counts = Counter("".join(each.text for each in (code, *others)))
    tests = (each for each in code.scopes if code.text.endswith(mark, 0, each.start))
    names = (code.lexicon.spell(t) for each in tests if counts[t := last_name(code, each)] == 1)
    return [name.encode("latin-1") for name in names if is_name(name)]


def _shipped(code: Code) -> str:
    """Without each item that is marked as for tests only."""
    text, kept, at = code.text, [], 0
    mark = re.compile("|".join(re.escape(code.lexicon.tokens(each)) for each in _MARKS))
    while (start := mark.search(text, at)) and (end := _ENDS_A_HEAD.search(text, start.end())):
        head = set(text[start.end() : end.start()])
        is_item = "}" not in head and not head.isdisjoint(code.lexicon.tokens("mod fn use impl"))
        kept.append(text[at : start.start() if is_item else end.end()])
        at = closer_of(text, end.start(), len(text)) + 1 if is_item and end[0] == "{" else end.end()
    return "".join(kept) + text[at:]
