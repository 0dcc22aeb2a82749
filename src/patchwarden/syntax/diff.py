"""Differences between sequences, in near-linear time.

Items that occur once on each side anchor the alignment, as in patience diff; the stretches
between anchors are aligned by their longest common subsequence.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

_LONG_RUN = 40
_LCS_CELLS = 64_000_000
"""The largest table that is filled; a larger stretch is cut in two first."""


class Edit(NamedTuple):
    """Replace `old[a0:a1]` with `new[b0:b1]`."""

    a0: int
    a1: int
    b0: int
    b1: int


Items = Sequence[Hashable]


def diff(old: Items, new: Items) -> list[Edit]:
    """Edits in order, with at least one equal item between any two."""
    edits: list[Edit] = []
    pending = [(Edit(0, len(old), 0, len(new)), 0)]
    while pending:
        span, level = pending.pop()
        a0, a1, b0, b1 = span = _trim(old, new, span)
        if a0 == a1 and b0 == b1:
            continue
        if a0 == a1 or b0 == b1:
            found = [span]
        elif halves := _around_long_run(old, new, span):
            pending += [(half, level) for half in reversed(halves)]
            continue
        elif level < 4 and (gaps := _between_anchors(old, new, span)) is not None:
            pending += [(gap, level + 1) for gap in reversed(gaps)]
            continue
        elif (a1 - a0) * (b1 - b0) > _LCS_CELLS:
            a, b = (a0 + a1) // 2, (b0 + b1) // 2
            pending += [(Edit(a, a1, b, b1), 4), (Edit(a0, a, b0, b), 4)]
            continue
        else:
            found = _lcs_edits(old, new, span)
        for edit in found:
            if edits and (edits[-1].a1, edits[-1].b1) == (edit.a0, edit.b0):
                edits[-1] = edits[-1]._replace(a1=edit.a1, b1=edit.b1)
            else:
                edits.append(edit)
    return edits


def similarity(old: str, new: str) -> float:
    """From 0 to 1, of two runs of tokens."""
    return Indel.normalized_similarity(old[:8000], new[:8000])


def common_after(old: Items, a: int, new: Items, b: int, most: int) -> int:
    """How many items are equal from `old[a]` and `new[b]` on."""
    done, stride = 0, 1
    while stride := min(stride, most - done):
        if old[a + done : a + done + stride] == new[b + done : b + done + stride]:
            done, stride = done + stride, stride * 2
        else:
            most, stride = done + stride - 1, (stride + 1) // 2
    return done


def common_before(old: Items, a: int, new: Items, b: int, most: int) -> int:
    """How many items are equal just before `old[a]` and `new[b]`."""
    done, stride = 0, 1
    while stride := min(stride, most - done):
        if old[a - done - stride : a - done] == new[b - done - stride : b - done]:
            done, stride = done + stride, stride * 2
        else:
            most, stride = done + stride - 1, (stride + 1) // 2
    return done


def merge(base: Items, ours: Items, theirs: Items) -> list[Items] | None:
    """The pieces of a three-way merge; None if different edits overlap or touch."""
    changes = sorted(
        (
            (edit.a0, edit.a1, side[edit.b0 : edit.b1])
            for side in (ours, theirs)
            for edit in diff(base, side)
        ),
        key=lambda change: change[:2],
    )
    pieces: list[Items] = []
    done = 0
    for index, (start, end, items) in enumerate(changes):
        if index and changes[index - 1] == (start, end, items):
            continue
        if index and start <= done:
            return None
        pieces += [base[done:start], items]
        done = end
    return [*pieces, base[done:]]


def _length(item: Hashable) -> int:
    return len(item) if isinstance(item, str | bytes) else 0


def _trim(old: Items, new: Items, span: Edit) -> Edit:
    a0, a1, b0, b1 = span
    head = common_after(old, a0, new, b0, min(a1 - a0, b1 - b0))
    tail = common_before(old, a1, new, b1, min(a1 - a0, b1 - b0) - head)
    return Edit(a0 + head, a1 - tail, b0 + head, b1 - tail)


def _around_long_run(old: Items, new: Items, span: Edit) -> tuple[Edit, Edit] | None:
    """Cuts a large span at a long equal run near its middle, without visiting every item."""
    a0, a1, b0, b1 = span
    if min(a1 - a0, b1 - b0) < 4 * _LONG_RUN or isinstance(old, str):
        return None
    for eighth in (4, 3, 5, 2, 6):
        middle = a0 + (a1 - a0) * eighth // 8
        a = max(range(middle, middle + 12), key=lambda at: _length(old[at]))
        if old[a0:a1].count(old[a]) == 1 == new[b0:b1].count(old[a]):
            b = new.index(old[a], b0, b1)
            before = common_before(old, a, new, b, min(a - a0, b - b0))
            after = common_after(old, a, new, b, min(a1 - a, b1 - b))
            if before + after >= max(_LONG_RUN, abs((a - a0) - (b - b0)) // 2):
                return Edit(a0, a - before, b0, b - before), Edit(a + after, a1, b + after, b1)
    return None


def _between_anchors(old: Items, new: Items, span: Edit) -> list[Edit] | None:
    a0, a1, b0, b1 = span
    if isinstance(old, str) and (a1 - a0) * (b1 - b0) <= _LCS_CELLS:
        return None  # single tokens make poor anchors
    olds, news = old[a0:a1], new[b0:b1]
    in_old, in_new = Counter(olds), Counter(news)
    where = dict(zip(news, range(b0, b1), strict=True))
    pairs = [
        (a, where[item])
        for a, item in enumerate(olds, a0)
        if in_old[item] == 1 and in_new.get(item) == 1
    ]
    if not pairs:
        return None
    gaps = []
    for a, b in (*_increasing(pairs), (a1, b1)):
        if (a > a0 or b > b0) and old[a0:a] != new[b0:b]:
            gaps.append(Edit(a0, a, b0, b))
        a0, b0 = a + 1, b + 1
    return gaps


def _increasing(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest chain of pairs whose second numbers rise."""
    seconds = [pair[1] for pair in pairs]
    if seconds == sorted(seconds):
        return pairs
    tops: list[int] = []
    piles = []
    for second in seconds:
        piles.append(pile := bisect_left(tops, second))
        tops[pile : pile + 1] = [second]
    chain, wanted = [], len(tops) - 1
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == wanted:
            chain.append(pair)
            wanted -= 1
    return chain[::-1]


def _lcs_edits(old: Items, new: Items, span: Edit) -> list[Edit]:
    a0, a1, b0, b1 = span
    numbers: dict[Hashable, int] = {}
    olds = [numbers.setdefault(item, len(numbers)) for item in old[a0:a1]]
    news = [numbers.setdefault(item, len(numbers)) for item in new[b0:b1]]
    return [
        Edit(a0 + op.src_start, a0 + op.src_end, b0 + op.dest_start, b0 + op.dest_end)
        for op in Indel.opcodes(olds, news)
        if op.tag != "equal"
    ]
