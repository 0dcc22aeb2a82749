"""The constants, globals and fields that a change uses: their values and types."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from patchwarden.backport.context.data.variables import (
    depends_on_range,
    protected_objects,
    reaching,
)
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.type_parameters import bound_of
from patchwarden.backport.context.names.values import how_it_differs, is_reordered, values_among
from patchwarden.backport.context.sides import Found, Meanings, Spot, counterparts
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CONTEXT_NAMES
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.arithmetic import number
from patchwarden.syntax.outline.declarations import declared
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import Path, Words, is_constant, is_name
from patchwarden.syntax.outline.statements import DIRECTIVE, Statement

_SMALL_TABLE = 24
"""Words. A larger table of data is filled otherwise in every release."""
_SIZED_BY_TEMPLATE = re.compile(r"(?i)(?:array\w* < .* ,|bitset <)(.*)")


class _Role(Enum):
    """What a name is to a change."""

    VALUE = auto()
    OBJECT = auto()
    """What it protects, of which only the size counts."""
    SIZE = auto()
    """That size, against which it checks with a number of its own."""


def values_are_alike(site: Site) -> Iterator[Mismatch]:
    """Each is followed through the names that define it."""
    seen: set[Use] = set()
    for change in site.changes:
        size = _Role.SIZE if _has_literal_bound(change.theirs.key) else _Role.VALUE
        for at, path, role in _paths(site, change, size):
            use = use_of(site, at, path, is_call=False)
            inner = size if role == _Role.OBJECT else role
            if use and use not in seen and (found := _follow(site, use, None, seen, (role, inner))):
                why, theirs, ours = found
                yield site.mismatch("context_definition_differs", why, change, theirs, ours)


def _has_literal_bound(key: Words) -> bool:
    return any(
        word in expressions.ORDERINGS and any(map(number, (key[at - 1 : at], key[at + 1 : at + 2])))
        for at, word in enumerate(key)
    )


def _paths(site: Site, change: Change, sizing: _Role) -> Iterator[tuple[Statement, Path, _Role]]:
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
        if (
            path[-1] in change.ours.key
            and site.relies_on(statement, path[-1])
            and (
                (is_constant(path[-1]) and is_compared)
                or (path in subjects and (len(path) == 1 or depends_on_range(statement)))
                or (statement.is_condition and len(path) == 1 and _is_looked_up(words, path[0]))
            )
        ):
            yield statement, path, _Role.VALUE
    for path in site.guarded(statement):
        local = site.theirs.local(path[0], statement) if len(path) == 1 else None
        if (
            local
            and "*" not in local[1].type
            and not expressions.ORDERINGS.isdisjoint(statement.key)
        ):
            named = local[1].type.split() or [*_converted_to(site, local[1].value)]
            named = [word for name in named for word in (name, *bound_of(site.theirs, name))]
            yield from ((statement, (name,), _Role.VALUE) for name in named if is_name(name))
        for source in reaching(site.theirs, statement, path):
            if source in site.twins and not expressions.callees(source.key):
                others = expressions.operands(source.key)
                yield from ((source, other, _Role.VALUE) for other in others if other != path)
    for use, path in protected_objects(site, change):
        yield use.theirs, path, _Role.OBJECT
        local = site.theirs.local(path[0], use.theirs)
        size = _size_in(local[1].type) if local else ""
        yield from ((use.theirs, (name,), sizing) for name in size.split() if is_name(name))


def _converted_to(site: Site, value: Words) -> Words:
    """The `T` of `T(x)`, `T::from(x)` and `x as T`, from which a variable takes its type."""
    if not site.theirs.code.language.idioms.types.is_checked:
        return ()
    if value[-2:-1] == ("as",):
        return value[-1:]
    return value[:1] if value[1:2] in (("(",), ("::",)) else ()


def _is_looked_up(words: Words, name: str) -> bool:
    """`limits["size"]`"""
    return any(
        words[at : at + 2] == (name, "[") and expressions.is_text(words[at + 2])
        for at in range(len(words) - 2)
    )


def _is_large_table(value: Words) -> bool:
    return value[:1] == ("{",) and len(value) > _SMALL_TABLE


def ranks_are_alike(site: Site) -> Iterator[Mismatch]:
    """An enumerator with which a change compares by size has the same ones above and below it."""
    for change in site.changes:
        for path in ranked(change.theirs.key) if change.theirs.is_condition else ():
            use = use_of(site, change.theirs, path, is_call=False)
            for theirs, ours in counterparts(*meanings(site, use)) if use else ():
                if theirs.definition.kind == Kind.VALUE and all(
                    is_reordered(site, theirs, each) for each in ours
                ):
                    why = f"{path[-1]} has another place in its list here"
                    spots = theirs.spot, ours[0].spot
                    yield site.mismatch("context_definition_differs", why, change, *spots)


def ranked(key: Words) -> Iterator[Path]:
    """The capitalised names that a condition compares by size, as they are or by their numbers."""
    for each in expressions.mentions(key) if not expressions.ORDERINGS.isdisjoint(key) else ():
        is_numbered = len(each.path) > 2 and each.path[-1] in ("ordinal", "value")
        path = each.path[:-1] if is_numbered else each.path
        beside = (key[each.start - 1], *key[each.end : each.end + 1])
        is_compared = is_numbered or key[each.start - 2 : each.start] == ("compareTo", "(")
        if path[-1][0].isupper() and (is_compared or not expressions.ORDERINGS.isdisjoint(beside)):
            yield path


def _declares(site: Site, statement: Statement) -> bool:
    return bool(declared(statement.words, site.theirs.code.language.idioms.types))


def _follow(
    site: Site,
    use: Use,
    near: Meanings | None,
    seen: set[Use],
    roles: tuple[_Role, _Role],
    depth: int = 0,
) -> tuple[str, Spot, Spot] | None:
    """`roles` are the name's own, and that of the names which define it."""
    seen.add(use)
    only_sizes, counts = roles[0] == _Role.OBJECT, roles[0] == _Role.SIZE
    found = meanings(site, use, near)
    theirs, ours = (values_among(side) for side in found)
    if not is_constant(use.name) and not only_sizes:
        theirs = [each for each in theirs if not _is_large_table(each.definition.value)]
    if only_sizes:
        theirs = [each for each in theirs if _is_sized(each)]
    for one, others in counterparts(theirs, ours) if found.theirs is not found.ours else ():
        if all(how_it_differs(one, other, counts=counts) for other in others):
            what = how_it_differs(one, others[0], counts=counts)
            return f"{use.name} has another {what} here", one.spot, others[0].spot
    if depth > CONTEXT_NAMES:
        raise LimitExceeded(f"{use.name} is defined through more than {CONTEXT_NAMES} other names")
    for each in theirs:
        if each.definition.is_counted and not counts:
            continue
        words = (*each.definition.value, *_size_in(each.definition.type).split())
        is_alias = each.definition.kind == Kind.TYPE
        for path in expressions.operands(words):
            inner = Use(path[-1], path[-2] if len(path) > 1 else None)
            is_fixed = is_constant(inner.name) or is_alias or not each.definition.owner
            if inner in seen or not is_fixed:
                continue
            here = Meanings(theirs, ours)
            if deeper := _follow(site, inner, here, seen, (roles[1], roles[1]), depth + 1):
                return f"{deeper[0]}, and {use.name} is defined by it", *deeper[1:]
    return None


def _size_in(written: str) -> str:
    """What follows the element's type in `int [ 64 ]` and `array < int , 64 >`."""
    template = _SIZED_BY_TEMPLATE.search(written) if "<" in written else None
    return template[1] if template else written.partition("[")[2]


def _is_sized(found: Found) -> bool:
    if _size_in(found.definition.type).strip("[ ]"):
        return True
    value = found.definition.value
    has_no_amount = value[-2:] == ("(", ")") and value.count("(") == 1
    is_made = any(re.search(r"(?i)^new$|^make$|alloc|array", word) for word in value)
    return is_made and not has_no_amount
