"""The members of a list that numbers itself: an `enum`, or Go's constants under an `iota`."""

import re
from typing import Final, NamedTuple

from patchwarden.syntax.outline.adornments import unadorned
from patchwarden.syntax.outline.arithmetic import worked_out
from patchwarden.syntax.outline.expressions import Words, closing, split
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END
from patchwarden.syntax.tokens.scopes import Scope

_LONGEST: Final = 20_000
"""Tokens of one list that are read."""
_DIRECTIVES: Final = re.compile(f"{DIRECTIVE}[^{END}]*{END}")


class Counted(NamedTuple):
    """A member's number, and the span of tokens from which it follows."""

    value: Words
    start: int
    end: int


def rows_of(code: Code, scope: Scope) -> list[Words]:
    """Each member with what follows its name, from every branch of an `#if`."""
    head, _, rest = code.text[scope.start : min(scope.end, scope.start + _LONGEST)].partition("{")
    if code.lexicon["enum"] not in head or "=" in head:
        return []
    tokens = "{" + _DIRECTIVES.sub("", rest).replace(END, "")
    words = tuple(code.lexicon.spell_all(tokens))
    lists = split(words[1 : closing(words, 0)], ";")
    rows = [unadorned(row) for row in split(lists[0])] if lists else []
    return [row for row in rows if row]


def in_enumeration(code: Code, scope: Scope, name: str) -> Counted | None:
    """Of a member that is given no value: one more than the member before it."""
    first: Words = ("0",)
    steps = 0
    for row in rows_of(code, scope):
        if row[1:2] == ("=",):
            first, steps = row[2:], 0
        if row == (name,):
            value = worked_out(("(", *first, ")", "+", str(steps)))
            return Counted(value, scope.start, scope.end)
        steps += 1
    return None


def in_group(code: Code, at: int, name: str) -> Counted | None:
    """Of a constant whose value, or the last that is written above it, has an `iota`."""
    start = code.text.rfind(code.lexicon["const"] + "(", max(at - _LONGEST, 0), at)
    if start < 0:
        return None
    tokens = code.text[start + 1 : start + _LONGEST]
    size = _closing_token(tokens)
    words = tuple([code.lexicon.spell(token) for token in tokens[1:size].replace(";", END)])
    rows = [row for row in split(words, END) if row] if at <= start + size else []
    formula: Words = ()
    for place, row in enumerate(rows):
        formula = row[row.index("=") + 1 :] if "=" in row else formula
        if row[0] == name and "iota" in formula:
            value = tuple([str(place) if word == "iota" else word for word in formula])
            return Counted(worked_out(value), start, start + size + 2)
    return None


def _closing_token(tokens: str) -> int:
    depth = 0
    for at in range(len(tokens)):
        depth += (tokens[at] == "(") - (tokens[at] == ")")
        if not depth:
            return at
    return len(tokens)
