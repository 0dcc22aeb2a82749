"""The numbers of enumerators, where a change depends on them, and the lists that they are in."""

from collections.abc import Iterator

from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.constants import ranked
from patchwarden.backport.context.names.spelling import spelt_out
from patchwarden.backport.context.names.values import scope_of, values_among
from patchwarden.backport.context.sides import Spot, counterparts
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.arithmetic import number
from patchwarden.syntax.outline.definitions import Definition
from patchwarden.syntax.outline.enumerators import rows_of
from patchwarden.syntax.outline.expressions import ORDERINGS, Mention, Words, is_name, is_text
from patchwarden.syntax.outline.statements import Statement

_MASKS = frozenset("| & ^ ~ |= &= ^= &^".split())
_EQUALS = frozenset(("==", "!="))
Rows = dict[str, Words]
"""What follows the name of each member of an enumeration, in order."""


def numbers_are_alike(site: Site) -> Iterator[Mismatch]:
    """Of a counted enumerator that is a mask or a bound, or is told from an unset variable."""
    starts_at_zero = site.ours.code.language.idioms.starts_at_zero
    for change in site.changes:
        statement, key = change.theirs, change.theirs.key
        bounds = set(ranked(key)) if statement.is_condition else set()
        may_be_unset = starts_at_zero and statement.is_condition and not _EQUALS.isdisjoint(key)
        may_matter = bounds or may_be_unset or not _MASKS.isdisjoint(key)
        for each in expressions.mentions(key) if may_matter else ():
            name, beside = each.path[-1], _beside(key, each)
            is_mask, is_told = bool(beside & _MASKS), may_be_unset and bool(beside & _EQUALS)
            if each.is_call or not name[0].isupper() or not site.relies_on(statement, name):
                continue
            is_used = is_mask or is_told or each.path in bounds
            use = use_of(site, statement, each.path, is_call=False) if is_used else None
            found = map(values_among, meanings(site, use)) if use else ([], [])
            for theirs, ours in counterparts(*found):
                one, others = theirs.definition, [other.definition for other in ours]
                if all(
                    ((is_mask or each.path in bounds) and _is_counted_once(one, other))
                    or (is_mask and starts_at_zero and _is_one_bit_once(one, other))
                    or (is_told and _is_zero_once(one, other))
                    for other in others
                ):
                    why = f"{name} stands for another number here"
                    spots = theirs.spot, ours[0].spot
                    yield site.mismatch("context_definition_differs", why, change, *spots)


def _beside(key: Words, mention: Mention) -> set[str]:
    return {*key[max(mention.start - 1, 0) : mention.start], *key[mention.end : mention.end + 1]}


def _is_counted_once(one: Definition, other: Definition) -> bool:
    """One side counts it, and the other writes out something else."""
    values = spelt_out(one.value), spelt_out(other.value)
    return one.is_counted != other.is_counted and all(values) and values[0] != values[1]


def _is_one_bit_once(one: Definition, other: Definition) -> bool:
    return len({each.bit_count() == 1 for each in _numbers(one, other)}) > 1


def _is_zero_once(one: Definition, other: Definition) -> bool:
    return len({each == 0 for each in _numbers(one, other)}) > 1


def _numbers(one: Definition, other: Definition) -> list[int]:
    """Those that are known; none if both are written out, and so compared as any constant is."""
    found = (number(each.value) for each in (one, other) if one.is_counted or other.is_counted)
    return [each for each in found if each is not None]


def members_are_alike(site: Site) -> Iterator[Mismatch]:
    """Of an enumeration whose variables a condition ranks, or asks about themselves."""
    for change in site.changes if site.ours.code.language.idioms.types.is_checked else ():
        for name, is_ranked in _types_asked(site, change.theirs):
            for found in meanings(site, Use(name)).ours[:1]:
                path = site.theirs.path if found.path == site.ours.path else found.path
                theirs = "enum" in found.definition.words and _rows(site.theirs, path, name)
                ours = theirs and _rows(site.ours, found.path, name)
                differs = _is_ranked_otherwise if is_ranked else _is_made_otherwise
                if theirs and ours and differs(theirs[0], ours[0]):
                    what = "another order" if is_ranked else "other arguments"
                    why = f"the members of {name} have {what} here"
                    yield site.mismatch(
                        "context_definition_differs", why, change, theirs[1], ours[1]
                    )


def _types_asked(site: Site, statement: Statement) -> Iterator[tuple[str, bool]]:
    """The type of `a` in `a < b` and `a.ordinal()`, which rank it, and in `a.isWeak()`."""
    key = statement.key
    for each in expressions.mentions(key) if statement.is_condition else ():
        is_compared = len(each.path) == 1 and _is_ordered_by_variable(site, statement, each)
        is_asked = len(each.path) == 2 and each.is_call
        is_ranked = is_compared or (is_asked and each.path[1] in ("ordinal", "compareTo", "cmp"))
        has_arguments = site.ours.code.language.idioms.has_implicit_receiver and is_asked
        if is_ranked or (has_arguments and key[each.end + 1 : each.end + 2] == (")",)):
            name = _type_of(site, statement, each.path[0])
            if is_name(name) and name[0].isupper():
                yield name, is_ranked


def _is_ordered_by_variable(site: Site, statement: Statement, mention: Mention) -> bool:
    after = statement.key[mention.end : mention.end + 2]
    return len(after) == 2 and after[0] in ORDERINGS and bool(_type_of(site, statement, after[1]))


def _type_of(site: Site, statement: Statement, name: str) -> str:
    local = site.theirs.local(name, statement) if is_name(name) else None
    return local[1].type.strip("& ") if local else ""


def _rows(body: Body, path: str, name: str) -> tuple[Rows, Spot] | None:
    found = scope_of(body, path, name)
    return found and ({row[0]: row[1:] for row in rows_of(*found[:2])}, found[2])


def _is_ranked_otherwise(theirs: Rows, ours: Rows) -> bool:
    """Members that are given their numbers may stand in any order."""
    if any(row[:1] == ("=",) for rows in (theirs, ours) for row in list(rows.values())[1:]):
        return False
    return [name for name in theirs if name in ours] != [name for name in ours if name in theirs]


def _is_made_otherwise(theirs: Rows, ours: Rows) -> bool:
    """Whether a member is given another flag or number. Texts are reworded in every release."""
    for name in theirs.keys() & ours.keys():
        one, other = (
            expressions.split(row[1 : expressions.closing(row, 0)]) if row[:1] == ("(",) else []
            for row in (theirs[name], ours[name])
        )
        if len(one) == len(other) and any(
            spelt_out(a) != spelt_out(b) and not any(map(is_text, a))
            for a, b in zip(one, other, strict=True)
        ):
            return True
    return False
