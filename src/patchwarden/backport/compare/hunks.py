"""A change as hunks of whole statements."""

from patchwarden.syntax.structure import depth_of, is_balanced
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit
from patchwarden.syntax.tokens.units import Units

_SLIDE = 48
_ENDS = ("\n", ";")
"""Alone, these end the block before them; a hunk that began with one would cling to that block."""


def hunks_between(code: Code, old: Units, new: Units) -> list[list[Edit]]:
    """Each hunk, in units, as its equally true readings; the most natural one is first.

    Inserting `} if (x) { return;` and inserting `if (x) { return; }` can be one change.
    """
    edits = _joined(code, old, new, old.edits_to(new))
    hunks: list[list[Edit]] = []
    for index, edit in enumerate(edits):
        floor = hunks[-1][0].a1 + 1 if hunks else 0
        ceiling = edits[index + 1].a0 - 1 if index + 1 < len(edits) else len(old)
        hunks.append(_readings(code, old, new, edit, floor, ceiling))
    return hunks


def flipped(edit: Edit) -> Edit:
    return Edit(edit.b0, edit.b1, edit.a0, edit.a1)


def _joined(code: Code, old: Units, new: Units, edits: list[Edit]) -> list[Edit]:
    """A stray brace that happens to match does not split a hunk."""
    joined: list[Edit] = []
    for edit in edits:
        if joined and edit.a0 - (last := joined[-1]).a1 <= 2 and last.b1 - last.b0 < 200:
            between = "".join(old[last.a1 : edit.a0])
            sides = ("".join(old[last.a0 : last.a1]), "".join(new[last.b0 : last.b1]))
            if not between.strip("{};\n") and not all(is_balanced(code, side) for side in sides):
                joined[-1] = last._replace(a1=edit.a1, b1=edit.b1)
                continue
        joined.append(edit)
    return joined


def _readings(
    code: Code, old: Units, new: Units, edit: Edit, floor: int, ceiling: int
) -> list[Edit]:
    if edit.a0 < edit.a1 and edit.b0 < edit.b1:
        return [edit]
    side, start, end = (new, edit.b0, edit.b1) if edit.a0 == edit.a1 else (old, edit.a0, edit.a1)
    up = down = 0
    while up < min(_SLIDE, edit.a0 - floor) and side[start - up - 1] == side[end - up - 1]:
        up += 1
    while down < min(_SLIDE, ceiling - edit.a1) and side[start + down] == side[end + down]:
        down += 1
    if not up and not down:
        return [edit]
    cost = {
        shift: (
            not is_balanced(code, "".join(side[start + shift : end + shift])),
            side[start + shift] in _ENDS,
            depth_of(code, side[start + shift]),
        )
        for shift in range(down, -up - 1, -1)
    }
    least = min(cost.values())
    return [Edit(*(at + shift for at in edit)) for shift in cost if cost[shift] == least][:4]
