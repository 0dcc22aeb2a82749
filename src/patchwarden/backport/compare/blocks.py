"""Which block, branch or `case` a place is in. Equal statements may sit in different ones."""

from collections.abc import Iterator

from patchwarden.backport.compare.alignment import Alignment
from patchwarden.syntax.code import Code
from patchwarden.syntax.languages import Language
from patchwarden.syntax.structure import depth_of

_FARTHEST = 200
"""Units that are searched for the head of a block."""


def is_in_another_block(alignment: Alignment, theirs: int, ours: int, depth: int) -> bool:
    """The target has the block that holds the unit `theirs`, and `ours` is not within it.

    `depth` is the hunk's indentation, where that gives the structure.
    """
    source, target, span = alignment.source, alignment.target, alignment.span
    head = next(_heads(source, theirs, depth, span.a0), None)
    twin = None if head is None else alignment.counterpart(head)
    if head is None or twin is None or source.units[head] != target.units[twin]:
        return False
    return ours - twin <= _FARTHEST and twin not in _heads(target, ours, depth, twin)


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
    head = next(_heads(source, theirs, 0, span.a0), None)
    twin = next(_heads(target, ours, 0, span.b0), None)
    return (
        head is not None
        and twin is not None
        and alignment.counterpart(head) == twin
        and source.units[head] == target.units[twin]
        and source.conditions_at(source.units.start(theirs))
        == target.conditions_at(target.units.start(ours))
    )


def _heads(code: Code, unit: int, depth: int, floor: int) -> Iterator[int]:
    """The units from `floor` on that open the blocks around a unit, innermost first."""
    if code.exact or code.language == Language.SHELL:
        return
    first = max(floor, unit - _FARTHEST)
    labels = code.lexicon.tokens("case default")
    closed, in_case = 0, False
    for index in range(unit - 1, first - 1, -1):
        text = code.units[index]
        if code.language == Language.PYTHON:
            if depth_of(code, text) < depth:
                yield index
                depth = depth_of(code, text)
        elif text[-1] == "}" or (closed and text[-1] == "{"):
            closed += 1 if text[-1] == "}" else -1
        elif text[-1] == "{" or (text[0] in labels and not closed and not in_case):
            yield index
            in_case = text[-1] != "{"
