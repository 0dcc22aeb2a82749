"""Whether two definitions give a name the same value."""

import re
from itertools import pairwise

from patchwarden.backport.context.data.variables import types_differ
from patchwarden.backport.context.names.spelling import spelt_out
from patchwarden.backport.context.sides import Found, Spot
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.names import last_name
from patchwarden.syntax.outline.arithmetic import number
from patchwarden.syntax.outline.declarations import one_spelling
from patchwarden.syntax.outline.definitions import Definition, Kind
from patchwarden.syntax.outline.expressions import (
    Words,
    is_constant,
    is_name,
    mentions,
    plain,
    split,
)
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_COUNTED = ((), ("auto", "(", ")"), ("enum", ".", "auto", "(", ")"))
_OPERATORS = frozenset("+ - * / % << >> | &".split())
_PARSERS = frozenset(
    """split explode int float getint getfloat getboolean strtobool Number parseInt parseFloat
    Integer to_i to_f intval floatval""".split()
)
_TRUTHS = [(word,) for word in "true false True False".split()]
_TAG = re.compile(r'\b(\w+):"([^",]+)')
_RENAMED = re.compile(r'\b(rename|JsonProperty|SerializedName) (?:=|\( (?:value = )?) ?"([^"]*)"')
_SKIPPED = re.compile(r'\bserde \( [^()]*\bskip(?:_deserializing)?\b|\bJsonIgnore\b|\bjson:"-"')


def values_among(found: list[Found]) -> list[Found]:
    kinds = (Kind.VALUE, Kind.MACRO, Kind.TYPE)
    values = [each for each in found if each.definition.kind in kinds]
    return [each for each in values if each.definition.value] or values


def how_it_differs(theirs: Found, ours: Found, *, counts: bool = False) -> str | None:
    """Enumerators are inserted in every release, so their numbers differ only with `counts`."""
    one, other = theirs.definition, ours.definition
    if one.kind == other.kind == Kind.TYPE:
        types = (one_spelling(" ".join(plain(each.value))) for each in (one, other))
        return "type" if types_differ(*types) else None
    if {one.kind, other.kind} == {Kind.TYPE, Kind.VALUE}:
        return None  # Go's `var n int` reads as a type does
    if one.kind == other.kind and types_differ(one.type, other.type):
        return "type or size"
    if other.is_overlaid and not one.is_overlaid:
        return "storage"
    if one.marks != other.marks and _is_read_otherwise(one.marks, other.marks):
        return "tag or attribute"
    if (one.is_counted or other.is_counted) and not counts:
        return None
    return "value" if one.value != other.value and _values_differ(one, other) else None


def _values_differ(one: Definition, other: Definition) -> bool:
    is_untyped = one.words[1:2] == ("=",)
    theirs, ours = (spelt_out(each.value, braces_make_sets=is_untyped) for each in (one, other))
    if (
        one.is_listed
        and one.value[:1] == ("(",)
        and len(split(one.value[1:-1])) != len(split(other.value[1:-1]))
    ):
        return False  # its constructor takes other arguments
    is_first_value = bool(one.owner) and not is_constant(one.name)
    is_number_once = (number(theirs) is None) != (number(ours) is None)
    if theirs and ours and is_number_once and is_fixed(theirs) and is_fixed(ours):
        return True
    if is_first_value and _variables_in(theirs) != _variables_in(ours):
        if theirs in _TRUTHS and ours:
            return True
        # any other difference is another way to make it
        return _has_one_more_operand(theirs, ours) or _is_parsed_once(theirs, ours)
    return bool(theirs and ours) and theirs != ours


def is_fixed(value: Words) -> bool:
    """Whether it names only constants, such as `Integer.MAX_VALUE`."""
    return all(is_constant(each.path[-1]) for each in mentions(value))


def _variables_in(value: Words) -> list[str]:
    return [word for word in value if is_name(word) and not is_constant(word)]


def _has_one_more_operand(one: Words, other: Words) -> bool:
    """`root + sep` and `root`."""
    short, long = sorted((one, other), key=len)
    size = len(short)
    return 0 < size < len(long) and (
        (long[:size] == short and long[size] in _OPERATORS)
        or (long[-size:] == short and long[-size - 1] in _OPERATORS and len(long) > size + 1)
    )


def _is_parsed_once(one: Words, other: Words) -> bool:
    """`int(settings["size"])` and `settings["size"]`: one of the two is still text."""
    text, parsed = sorted((one, other), key=_is_parsed)
    is_same_source = set(text) - {"get"} <= set(parsed)
    return bool(text) and is_same_source and _is_parsed(parsed) and not _is_parsed(text)


def _is_parsed(value: Words) -> bool:
    return any(word in _PARSERS and after in ("(", "") for word, after in pairwise((*value, "")))


def _is_read_otherwise(theirs: Words, ours: Words) -> bool:
    """Whether a decoder fills a field from another key, or on one side only."""
    marks = " ".join(theirs), " ".join(ours)
    one, other = (dict(_TAG.findall(each) + _RENAMED.findall(each)) for each in marks)
    is_renamed = any(other.get(format_, key) != key for format_, key in one.items())
    return is_renamed or bool(_SKIPPED.search(marks[0])) != bool(_SKIPPED.search(marks[1]))


def is_reordered(site: Site, theirs: Found, ours: Found) -> bool:
    """Whether a member of a list that numbers itself has changed sides with another."""
    definitions = theirs.definition, ours.definition
    if not all(each.is_counted or each.value in _COUNTED for each in definitions):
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


def scope_of(body: Body, path: str, name: str) -> tuple[Code, Scope, Spot] | None:
    """The whole of a type that one file of a side defines."""
    code = body.side.code(path, body.code)
    for scope in code.scopes if code else ():
        is_named = not scope.is_function and scope.name.endswith(name)
        if code and is_named and last_name(code, scope) == code.lexicon[name]:
            lines = code.lines_of(scope.start, scope.end)
            return code, scope, Spot(path, lines)
    return None
