"""The heads of the blocks, branches and `case`s that a statement is in."""

from collections.abc import Iterator

from patchwarden.syntax.language import Blocks
from patchwarden.syntax.structure import depth_of
from patchwarden.syntax.tokens.code import Code


def heads_around(code: Code, unit: int, depth: int, floor: int) -> Iterator[int]:
    """The units from `floor` on that open the blocks around a unit, innermost first.

    `depth` is the unit's indentation, where that gives the structure.
    """
    if code.exact or code.language.blocks is Blocks.NOT_FOLLOWED:
        return
    labels = code.lexicon.tokens("case default")
    by_indentation = code.language.blocks is Blocks.INDENTATION
    closed, in_case = 0, False
    for index in range(unit - 1, floor - 1, -1):
        text = code.units[index]
        if by_indentation:
            if depth_of(code, text) < depth:
                yield index
                depth = depth_of(code, text)
        elif text[-1] == "}" or (closed and text[-1] == "{"):
            closed += 1 if text[-1] == "}" else -1
        elif text[-1] == "{" or (text[0] in labels and not closed and not in_case):
            yield index
            in_case = text[-1] != "{"
