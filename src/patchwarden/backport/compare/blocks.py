"""Which block, branch or `case` a place is in. Equal statements may sit in different ones."""

from collections.abc import Iterator

from patchwarden.backport.compare.alignment import Alignment
from patchwarden.syntax.block_heads import heads_around
from patchwarden.syntax.tokens.code import Code

_FARTHEST = 200
"""Units that are searched for the head of a block."""


def is_in_another_block(alignment: Alignment, theirs: int, ours: int, depth: int) -> bool:
    """The target has the block that holds the unit `theirs`, and `ours` is not within it.

    `depth` is the hunk's indentation, where that gives the structure.
    """
    twin = _our_head(alignment, theirs, depth)
    if twin is None or ours - twin > _FARTHEST:
        return False
    return all(head != twin for head in _heads(alignment.target, ours, depth, twin))


def ends_the_same_block(alignment: Alignment, theirs: int, ours: int) -> bool:
    """Both units are the `}` or `break;` of one block, under the same `#if`.

    Where only one side has the next block, a diff may pair such a unit with that block's.
    """
    source, target, span = alignment.source, alignment.target, alignment.span
    closer = source.units[theirs : theirs + 1]
    if closer not in (["}"], [source.lexicon["break"] + ";"]):
        return False
    if target.units[ours : ours + 1] != closer:
        return False
    twin = _our_head(alignment, theirs, 0)
    return (
        twin is not None
        and twin == next(_heads(target, ours, 0, span.b0), None)
        and _conditions(source, span.a0, theirs) == _conditions(target, span.b0, ours)
    )


def _conditions(code: Code, first: int, unit: int) -> list[str]:
    """The `#if` branches around a unit, without those around its whole scope."""
    outer = code.conditions_at(code.units.start(first))
    return code.conditions_at(code.units.start(unit))[len(outer) :]


def ends_both_functions(alignment: Alignment, theirs: int) -> bool:
    """The unit is the `}` of a function, which ends with the same block in both versions."""
    source, target, span = alignment.source, alignment.target, alignment.span
    scope, ours = source.scope_at(*[source.units.start(theirs)] * 2), span.b1 - 1
    return (
        bool(scope and scope.is_function)
        and theirs + 1 == span.a1
        and source.units[theirs] == target.units[ours] == "}"
        and ends_the_same_block(alignment, theirs - 1, ours - 1)
    )


def _our_head(alignment: Alignment, theirs: int, depth: int) -> int | None:
    """The target's unit that is equal to, and stands for, the head of the block around `theirs`."""
    head = next(_heads(alignment.source, theirs, depth, alignment.span.a0), None)
    twin = None if head is None else alignment.counterpart(head)
    if head is None or twin is None:
        return None
    return twin if alignment.source.units[head] == alignment.target.units[twin] else None


def _heads(code: Code, unit: int, depth: int, floor: int) -> Iterator[int]:
    return heads_around(code, unit, depth, max(floor, unit - _FARTHEST))
