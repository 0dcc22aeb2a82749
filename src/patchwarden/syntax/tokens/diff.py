"""Differences between sequences, in near-linear time.

Items that occur once on each side anchor the alignment, as in patience diff; the stretches
between anchors are aligned by their longest common subsequence.
"""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from typing import Final, NamedTuple

from rapidfuzz.distance import Indel

LONG_RUN: Final = 40
"""This many equal items in a row are taken to belong together."""
_STRIDE: Final = 4_096
_LCS_CELLS = 64_000_000
"""The largest table that is filled; a larger stretch is cut in two first."""


class Edit(NamedTuple):
    """Replace `old[a0:a1]` with `new[b0:b1]`."""

    a0: int
    a1: int
    b0: int
    b1: int


Items = Sequence[Hashable]
_Span = tuple[int, int, int, int]


def diff(old: Items, new: Items) -> list[Edit]:
    """Edits in order, with at least one equal item between any two."""
    return _Pair(_listed(old), _listed(new), isinstance(old, str)).edits()


def similarity(old: str, new: str) -> float:
    """From 0 to 1, of two runs of tokens."""
    return Indel.normalized_similarity(old[:8000], new[:8000])


def surplus(tokens: str, others: str) -> int:
    """How many of the tokens are left when each of the others cancels one."""
    counts: dict[str, int] = {}
    for token in others:
        counts[token] = counts.get(token, 0) + 1
    left = 0
    for token in tokens:
        if count := counts.get(token, 0):
            counts[token] = count - 1
        else:
            left += 1
    return left


def common_after(old: Items, a: int, new: Items, b: int, most: int) -> int:
    """How many items are equal from `old[a]` and `new[b]` on."""
    done, stride = 0, 4
    while stride := min(stride, most - done):
        if old[a + done : a + done + stride] == new[b + done : b + done + stride]:
            done, stride = done + stride, min(stride * 4, _STRIDE)
        else:
            most, stride = done + stride - 1, (stride + 1) // 2
    return done


def common_before(old: Items, a: int, new: Items, b: int, most: int) -> int:
    """How many items are equal just before `old[a]` and `new[b]`."""
    done, stride = 0, 4
    while stride := min(stride, most - done):
        if old[a - done - stride : a - done] == new[b - done - stride : b - done]:
            done, stride = done + stride, min(stride * 4, _STRIDE)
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


def _listed(items: Items) -> list[Hashable]:
    return items if isinstance(items, list) else list(items)


class _Pair:
    def __init__(self, old: list[Hashable], new: list[Hashable], are_tokens: bool) -> None:
        self.old, self.new, self.are_tokens = old, new, are_tokens
        self.found: list[_Span] = []

    def edits(self) -> list[Edit]:
        pending = [((0, len(self.old), 0, len(self.new)), 0)]
        while pending:
            span, level = pending.pop()
            a0, a1, b0, b1 = span = self._trim(span)
            if a0 == a1 or b0 == b1 or a1 - a0 == b1 - b0 == 1:
                self._add(span)
            elif halves := self._around_long_run(span):
                pending += [(half, level) for half in reversed(halves)]
            elif level < 4 and (gaps := self._between_anchors(span)) is not None:
                pending += [(gap, level + 1) for gap in reversed(gaps)]
            elif (a1 - a0) * (b1 - b0) > _LCS_CELLS:
                a, b = (a0 + a1) // 2, (b0 + b1) // 2
                pending += [((a, a1, b, b1), 4), ((a0, a, b0, b), 4)]
            else:
                self._align(span)
        return [Edit(a0, a1, b0, b1) for a0, a1, b0, b1 in self.found]

    def _add(self, span: _Span) -> None:
        a0, a1, b0, b1 = span
        if self.found and self.found[-1][1] == a0 and self.found[-1][3] == b0:
            a0, _, b0, _ = self.found.pop()
        if a0 < a1 or b0 < b1:
            self.found.append((a0, a1, b0, b1))

    def _run(self, a: int, b: int, step: int, most: int) -> int:
        """How many items are equal from `old[a]` and `new[b]` on, in the direction `step`."""
        for done in range(most):
            one, other = self.old[a], self.new[b]
            if one is not other and one != other:
                return done
            a, b = a + step, b + step
        return most

    def _trim(self, span: _Span) -> _Span:
        a0, a1, b0, b1 = span
        head = self._run(a0, b0, 1, min(a1 - a0, b1 - b0))
        tail = self._run(a1 - 1, b1 - 1, -1, min(a1 - a0, b1 - b0) - head)
        return a0 + head, a1 - tail, b0 + head, b1 - tail

    def _around_long_run(self, span: _Span) -> list[_Span]:
        """Cuts a large span at a long equal run near its middle, without hashing every item."""
        a0, a1, b0, b1 = span
        if min(a1 - a0, b1 - b0) < 4 * LONG_RUN or self.are_tokens:
            return []
        for eighth in (4, 3, 5, 2, 6):
            a = middle = a0 + (a1 - a0) * eighth // 8
            for at in range(middle + 1, middle + 12):
                a = at if _length(self.old[at]) > _length(self.old[a]) else a
            b = _only_place(self.new, self.old[a], b0, b1)
            if b < 0:
                continue
            before = self._run(a - 1, b - 1, -1, min(a - a0, b - b0))
            after = self._run(a, b, 1, min(a1 - a, b1 - b))
            is_long = before + after >= max(LONG_RUN, abs((a - a0) - (b - b0)) // 2)
            if is_long and _only_place(self.old, self.old[a], a0, a1) == a:
                return [(a0, a - before, b0, b - before), (a + after, a1, b + after, b1)]
        return []

    def _between_anchors(self, span: _Span) -> list[_Span] | None:
        a0, a1, b0, b1 = span
        if self.are_tokens and (a1 - a0) * (b1 - b0) <= _LCS_CELLS:
            return None  # single tokens make poor anchors
        in_new = _only_places(self.new, b0, b1)
        olds, news = [], []
        for item, a in _only_places(self.old, a0, a1).items():
            if a >= 0 and (b := in_new.get(item, -1)) >= 0:
                olds.append(a)
                news.append(b)
        if not olds:
            return None
        gaps = []
        for index in _rising(news):
            a, b = olds[index], news[index]
            if a > a0 or b > b0:
                gaps.append((a0, a, b0, b))
            a0, b0 = a + 1, b + 1
        return [*gaps, (a0, a1, b0, b1)]

    def _align(self, span: _Span) -> None:
        """By the longest common subsequence."""
        a0, a1, b0, b1 = span
        numbers: dict[Hashable, int] = {}
        olds = [numbers.setdefault(item, len(numbers)) for item in self.old[a0:a1]]
        shared = len(numbers)
        news = [numbers.setdefault(item, len(numbers)) for item in self.new[b0:b1]]
        if min(news) >= shared:
            return self._add(span)
        for tag, start, end, new_start, new_end in Indel.opcodes(olds, news).as_list():
            if tag != "equal":
                self._add((a0 + start, a0 + end, b0 + new_start, b0 + new_end))


def _length(item: Hashable) -> int:
    return len(item) if isinstance(item, (str, bytes)) else 0


def _only_place(items: list[Hashable], item: Hashable, start: int, end: int) -> int:
    """Where an item is in a span; -1 unless it is there once."""
    found = -1
    for at in range(start, end):
        other = items[at]
        if other is item or (_length(other) == _length(item) and other == item):
            if found >= 0:
                return -1
            found = at
    return found


def _only_places(items: list[Hashable], start: int, end: int) -> dict[Hashable, int]:
    """As `_only_place`, for every item of the span, in order."""
    places: dict[Hashable, int] = {}
    for at in range(start, end):
        if places.setdefault(items[at], at) != at:
            places[items[at]] = -1
    return places


def _rising(numbers: list[int]) -> list[int]:
    """The indices of the longest chain of rising numbers."""
    tops: list[int] = []
    piles: list[int] = []
    for number in numbers:
        if not tops or tops[-1] < number:
            piles.append(len(tops))
            tops.append(number)
        else:
            piles.append(bisect_left(tops, number))
            tops[piles[-1]] = number
    chain, wanted = [], len(tops) - 1
    for index in range(len(numbers) - 1, -1, -1):
        if piles[index] == wanted:
            chain.append(index)
            wanted -= 1
    return chain[::-1]
