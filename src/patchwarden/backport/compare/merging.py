"""Upstream's change to some statements, merged with the baseline's own."""

from patchwarden.syntax.tokens.diff import Edit, common_after, common_before, diff, merge

_LARGEST = 20_000
"""Tokens in the three versions together."""


def merged(old: str, ours: str, new: str) -> str | None:
    """None if the changes overlap or touch, or if their order is not known."""
    if len(old) + len(ours) + len(new) > _LARGEST or (pieces := merge(old, ours, new)) is None:
        return None
    if _slides_over(old, ours, new) or _slides_over(old, new, ours):
        return None
    return "".join(map(str, pieces))


def _slides_over(old: str, one: str, other: str) -> bool:
    """A `0,` added to `0, 0, 0,` may lie on either side of the cell that `other` changes."""
    others = diff(old, other)
    for edit in diff(old, one):
        low, high = _reach(old, one, edit)
        if (low, high) != edit[:2] and any(
            low < a1 and a0 < high and (a0, a1, other[b0:b1]) != (*edit[:2], one[edit.b0 : edit.b1])
            for a0, a1, b0, b1 in others
        ):
            return True
    return False


def _reach(old: str, new: str, edit: Edit) -> tuple[int, int]:
    """The span of `old` over which an insertion or a deletion gives the same result."""
    a0, a1, b0, b1 = edit
    if a0 < a1 and b0 < b1:
        return a0, a1
    side, start, end = (new, b0, b1) if a0 == a1 else (old, a0, a1)
    up = common_before(side, start, side, end, start)
    down = common_after(side, start, side, end, len(side) - end)
    return a0 - up, a1 + down
