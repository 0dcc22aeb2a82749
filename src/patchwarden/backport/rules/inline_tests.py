"""Tests that stand in a file of runtime code, as Rust's do."""

import re

from patchwarden.backport.compare.expected import Versions
from patchwarden.syntax.local_names import closer_of
from patchwarden.syntax.names import last_name
from patchwarden.syntax.tokens.code import Code

_MARKS = ("# [ cfg ( test ) ]", "# [ test ]")
_ENDS_A_HEAD = re.compile("[;{]")


def are_all_that_changes(versions: Versions | None) -> bool:
    """Whether upstream's change to a file leaves all else in it as it was."""
    return bool(versions and _shipped(versions.parent) == _shipped(versions.fixed))


def named_as_upstream(versions: Versions, text: bytes) -> bytes:
    """The candidate's text, with upstream's names for the tests that it adds under others."""
    fixed, candidate = versions.fixed, versions.candidate
    theirs, ours = (
        _added(fixed, versions.parent, candidate),
        _added(candidate, versions.baseline, fixed),
    )
    for old, new in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
        word = re.compile(rb"\b%s\b" % re.escape(old))
        if len(word.findall(text)) == 1:
            text = word.sub(new, text)
    return text


def _added(code: Code, *others: Code) -> list[bytes]:
    """The names of its test functions that nothing else in it, or in the others, has."""
    mark = code.lexicon.tokens(_MARKS[1])
    functions = code.scopes if mark in code.text else ()
    names = (last_name(code, each) for each in functions if code.text.endswith(mark, 0, each.start))
    return [
        code.lexicon.spell(name).encode("latin-1")
        for name in names
        if code.text.count(name) == 1 and not any(name in each.text for each in others)
    ]


def _shipped(code: Code) -> str:
    """Without each item that is marked as for tests only."""
    text, kept, at = code.text, [], 0
    mark = re.compile("|".join(re.escape(code.lexicon.tokens(each)) for each in _MARKS))
    while (start := mark.search(text, at)) and (end := _ENDS_A_HEAD.search(text, start.end())):
        head = text[start.end() : end.start()]
        is_item = any(each in head for each in code.lexicon.tokens("mod fn use impl"))
        kept.append(text[at : start.start() if is_item and "}" not in head else end.end()])
        is_block = is_item and "}" not in head and end[0] == "{"
        at = closer_of(text, end.start(), len(text)) + 1 if is_block else end.end()
    return "".join(kept) + text[at:]
