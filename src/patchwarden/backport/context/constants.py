"""The constants, globals and fields that a change uses: their values, types and writers."""

import re
from collections.abc import Iterator
from itertools import chain

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup import Use, meanings, use_of
from patchwarden.backport.context.sides import Found, Meanings, Spot
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.backport.context.variables import (
    depends_on_range,
    protected_objects,
    reaching,
    types_differ,
)
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CONTEXT_NAMES
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import declared
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF, Path, Words, is_constant, is_name, plain
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement

_ORDERINGS = frozenset("< > <= >=".split())
_NUMBER = re.compile(r"(?i)(0x[\da-f_']+|\d[\d_']*)(?:[ul]*|[iu](?:\d+|size))")
_EMPTY = rb"(?:0|NULL|None|null|nil|[fF]alse|FALSE)\s*[;,\n]"
_SET = re.compile(
    rb"(?:\[[^]\n]*\])?\s*(?:%s)"
    % b"|".join(
        (
            rb"\+\+|--|[-+|&*/]=|=(?!=|\s*%s)" % _EMPTY,
            rb":[ \t]*(?!%s)[\w&.]+[,(}]" % _EMPTY,  # in a literal
            rb"\.(?i:append|add|push|put|insert|set|store|fetch_add|increment)\w*\(",
        )
    )
)
"""What follows a name that is given something other than an empty first value."""
_STEPPED_OR_LENT = re.compile(rb".*(?:\+\+|--|[(,]\s*&(?:mut )?)[\w.>-]*")


def values_are_alike(site: Site) -> Iterator[Mismatch]:
    """Each is followed through the names that define it."""
    seen: set[Use] = set()
    for change in site.changes:
        for at, path, only_sizes in _paths(site, change):
            use = use_of(site, at, path, is_call=False)
            if use and use not in seen and (found := _follow(site, use, None, seen, only_sizes)):
                why, theirs, ours = found
                yield site.mismatch("context_definition_differs", why, change, theirs, ours)


def _paths(site: Site, change: Change) -> Iterator[tuple[Statement, Path, bool]]:
    """What a change uses; the types and constants behind its variables; what it protects."""
    statement = change.theirs
    if only_reports(statement.key) or statement is site.theirs.header:
        return
    if (
        not site.theirs.scope
        and not {"=", "define"} & {*statement.key}
        and _declares(site, statement)
    ):
        return
    subjects = site.subjects(statement)
    words = statement.key[3:] if statement.first == DIRECTIVE else statement.key
    is_compared = bool(subjects) or statement.first != "return"
    for path in expressions.operands(words):
        if path[-1] in change.ours.key and (
            (is_constant(path[-1]) and is_compared)
            or (path in subjects and (len(path) == 1 or depends_on_range(statement)))
        ):
            yield statement, path, False
    for path in site.guarded(statement):
        local = site.theirs.local(path[0], statement) if len(path) == 1 else None
        if local and "*" not in local[1].type and not _ORDERINGS.isdisjoint(statement.key):
            yield from (
                (statement, (name,), False) for name in local[1].type.split() if is_name(name)
            )
        for source in reaching(site.theirs, statement, path):
            if source in site.twins and not expressions.callees(source.key):
                others = expressions.operands(source.key)
                yield from ((source, other, False) for other in others if other != path)
    for use, path in protected_objects(site, change):
        yield use.theirs, path, True
        local = site.theirs.local(path[0], use.theirs)
        size = local[1].type.partition("[")[2] if local else ""
        yield from ((use.theirs, (name,), False) for name in size.split() if is_name(name))


def _declares(site: Site, statement: Statement) -> bool:
    return bool(declared(statement.words, site.theirs.code.language.idioms.types))


def _follow(
    site: Site, use: Use, near: Meanings | None, seen: set[Use], only_sizes: bool, depth: int = 0
) -> tuple[str, Spot, Spot] | None:
    seen.add(use)
    found = meanings(site, use, near)
    theirs, ours = (_values(side) for side in found)
    if not is_constant(use.name):  # a table of data, which every release fills otherwise
        theirs = [each for each in theirs if each.definition.value[:1] != ("{",) or only_sizes]
    if only_sizes:
        theirs = [each for each in theirs if _is_sized(each)]
    for one in theirs if ours and found.theirs is not found.ours else ():
        whats = [_how_it_differs(one, other) for other in ours]
        if all(whats):
            return f"{use.name} has another {whats[0]} here", one.spot, ours[0].spot
    if depth > CONTEXT_NAMES:
        raise LimitExceeded(f"{use.name} is defined through more than {CONTEXT_NAMES} other names")
    for each in theirs:
        words = (*each.definition.value, *each.definition.type.partition("[")[2].split())
        is_alias = each.definition.kind == Kind.TYPE
        for path in expressions.operands(words):
            inner = Use(path[-1], path[-2] if len(path) > 1 else None)
            is_fixed = is_constant(inner.name) or is_alias or not each.definition.owner
            if inner in seen or not is_fixed:
                continue
            if deeper := _follow(site, inner, Meanings(theirs, ours), seen, False, depth + 1):
                return f"{deeper[0]}, and {use.name} is defined by it", *deeper[1:]
    return None


def _values(found: list[Found]) -> list[Found]:
    kinds = (Kind.VALUE, Kind.MACRO, Kind.TYPE)
    values = [each for each in found if each.definition.kind in kinds]
    return [each for each in values if each.definition.value] or values


def _is_sized(found: Found) -> bool:
    if found.definition.type.partition("[")[2].strip("[ ]"):
        return True
    return any(re.search(r"(?i)^new$|^make$|alloc|array", word) for word in found.definition.value)


def _how_it_differs(theirs: Found, ours: Found) -> str | None:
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


def fields_are_kept_up(site: Site) -> Iterator[Mismatch]:
    """A field or global that a new check reads is written here, if it is upstream."""
    seen: set[str] = set()
    for change in site.changes:
        for path in site.guarded(change.theirs):
            name, use = path[-1], use_of(site, change.theirs, path, is_call=False)
            if (
                name in seen
                or not use
                or name not in change.ours.key
                or _writes(site.ours, site.ours.path, name)
            ):
                continue
            seen.add(name)
            is_ours = any(each.definition.kind == Kind.VALUE for each in meanings(site, use).ours)
            if not (is_ours or use.owner == SELF or _writes(site.theirs, site.theirs.path, name)):
                continue  # it is the system's, or a library's
            spot = None if _writer(site.ours, name) else _writer(site.theirs, name)
            if spot:
                why = f"the check reads {name}, which upstream updates and nothing here does"
                yield site.mismatch("context_never_written", why, change, spot, None)


def _writer(body: Body, name: str) -> Spot | None:
    """A line of any file that updates a name."""
    others = body.side.files.naming((name,), body.code.language.idioms.family, body.path)
    return next(
        filter(None, (_writes(body, path, name) for path in chain([body.path], others))), None
    )


def _writes(body: Body, path: str, name: str) -> Spot | None:
    forms = Sought(name, after=_SET), Sought(name, _STEPPED_OR_LENT)
    return next(filter(None, (body.side.first_line(path, form) for form in forms)), None)
