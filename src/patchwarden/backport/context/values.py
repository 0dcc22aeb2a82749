"""Whether two definitions give a name the same value."""

import re

from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.variables import (
    types_differ,
)
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import Words, is_constant, is_name, plain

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
    if one.kind == other.kind and types_differ(one.type, other.type):
        return "type or size"
    values = _value(one.value), _value(other.value)
    is_first_value = bool(one.owner) and not is_constant(one.name)
    names = [
        [word for word in value if is_name(word) and not is_constant(word)] for value in values
    ]
    if is_first_value and names[0] != names[1]:
        return None  # it is made in another way, when an object is
    return "value" if all(values) and values[0] != values[1] else None


def _value(words: Words) -> Words:
    """With numbers in one spelling, and no outer brackets."""
    value = plain(("return", *words))[1:]
    return tuple(_number(word) for word in value)


def _number(word: str) -> str:
    match = _NUMBER.fullmatch(word)
    digits = re.sub("[_']", "", match[1]) if match else "00"
    is_octal = digits[0] == "0" and digits[1:].isdigit()
    return word if is_octal or len(digits) > 100 else str(int(digits, 0))
