"""Whether two definitions give a name the same value."""

import re
from math import prod

from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body, Site
from patchwarden.backport.context.variables import (
    types_differ,
)
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import Words, is_constant, is_name, plain

_SHIFTS = frozenset(map(str, range(64)))
_COUNTED = ((), ("iota",), ("auto", "(", ")"), ("enum", ".", "auto", "(", ")"))
_SET_LITERAL = re.compile(r'\{ "[^"]*"(?: , "[^"]*")* \}')
_NUMBER = re.compile(r"(?i)(0x[\da-f_']+|\d[\d_']*)(?:[ul]*|[iu](?:\d+|size))")


def values_among(found: list[Found]) -> list[Found]:
    kinds = (Kind.VALUE, Kind.MACRO, Kind.TYPE)
    values = [each for each in found if each.definition.kind in kinds]
    return [each for each in values if each.definition.value] or values


def how_it_differs(theirs: Found, ours: Found) -> str | None:
    one, other = theirs.definition, ours.definition
    if one.kind == other.kind == Kind.TYPE:
        types = (" ".join(plain(each.value)) for each in (one, other))
        return "type" if types_differ(*types) else None
    if {one.kind, other.kind} == {Kind.TYPE, Kind.VALUE}:
        return None  # Go's `var n int` reads as a type does
    if one.kind == other.kind and types_differ(one.type, other.type):
        return "type or size"
    values = _value(one.value), _value(other.value)
    if one.words[1:2] == ("=",) and _SET_LITERAL.fullmatch(" ".join(values[0])):
        return "value" if set(values[0]) != set(values[1]) else None
    is_first_value = bool(one.owner) and not is_constant(one.name)
    names = [
        [word for word in value if is_name(word) and not is_constant(word)] for value in values
    ]
    if is_first_value and names[0] != names[1]:
        return None  # it is made in another way, when an object is
    return "value" if all(values) and values[0] != values[1] else None


def _value(words: Words) -> Words:
    """With numbers in one spelling, their product or shift worked out, and no outer brackets."""
    value = tuple(_number(word) for word in plain(("return", *words))[1:])
    if all(map(str.isdecimal, value[::2])) and set(value[1::2]) == {"*"}:
        return (str(prod(map(int, value[::2]))),)
    if value[:2] == ("1", "<<") and len(value) == 3 and value[2] in _SHIFTS:
        return (str(1 << int(value[2])),)
    return value


def _number(word: str) -> str:
    match = _NUMBER.fullmatch(word)
    digits = re.sub("[_']", "", match[1]) if match else "00"
    is_octal = digits[0] == "0" and digits[1:].isdigit()
    return word if is_octal or len(digits) > 100 else str(int(digits, 0))


def is_reordered(site: Site, theirs: Found, ours: Found) -> bool:
    """Whether a member of a list that numbers itself has changed sides with another."""
    if any(each.definition.value not in _COUNTED for each in (theirs, ours)):
        return False
    (before, after), (our_before, our_after) = (
        _listed(site.theirs, theirs),
        _listed(site.ours, ours),
    )
    return bool(before & our_after or after & our_before)


def _listed(body: Body, found: Found) -> tuple[set[str], set[str]]:
    """The names before and after one, within its brackets or its class."""
    code = body.side.code(found.path, body.code)
    name, owner = found.definition.name, found.definition.owner
    # where both trees spell a definition alike, `found` has our lines
    own = (each.definition for each in body.side.defined_in(found.path, name, body.code))
    lines = next((each.lines for each in own if each.owner == owner), range(0))
    places = code.occurrences(code.lexicon[name]) if code else ()
    at = next((at for at in places if code and code.line_of(at) in lines), None)
    if code is None or at is None:
        return set(), set()
    start = max(code.text.rfind(mark, 0, at) for mark in "{(;")
    end = min((n for mark in "});" if (n := code.text.find(mark, at)) >= 0), default=at)
    if code.language.blocks == Blocks.INDENTATION and (scope := code.scope_at(at, at + 1)):
        start, end = scope.start, scope.end
    before, after = (
        {word for word in map(code.lexicon.spell, text) if is_name(word) and word != "iota"}
        for text in (code.text[start + 1 : at], code.text[at + 1 : end])
    )
    return before, after - before
