"""A file as a sequence of units, which are made only for the chunks that are looked at."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import overload

from patchwarden.syntax.chunks import Chunk, joined
from patchwarden.syntax.diff import LONG_RUN, Edit, diff
from patchwarden.syntax.lexicon import END


class Units:
    def __init__(self, chunks: list[Chunk]) -> None:
        self._chunks = _closed(chunks)
        self._firsts, self._starts = [0], [0]
        """Each chunk's first unit and first token, then the totals."""
        for chunk in self._chunks:
            self._firsts.append(self._firsts[-1] + chunk.size)
            self._starts.append(self._starts[-1] + len(chunk.text))

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[str]:
        return iter(self._between(0, len(self)))

    @overload
    def __getitem__(self, key: int) -> str: ...
    @overload
    def __getitem__(self, key: slice) -> list[str]: ...
    def __getitem__(self, key: int | slice) -> str | list[str]:
        if isinstance(key, slice):
            first, last, _ = key.indices(len(self))
            return self._between(first, last)
        if not 0 <= key < len(self):
            raise IndexError(key)
        index: int = bisect_right(self._firsts, key) - 1
        return self._chunks[index].units()[key - self._firsts[index]]

    def start(self, unit: int) -> int:
        """A unit's position; for the one after the last, the end of the text."""
        if unit == len(self):
            return self._starts[-1]
        if not 0 <= unit < len(self):
            raise IndexError(unit)
        index: int = bisect_right(self._firsts, unit) - 1
        return self._starts[index] + self._chunks[index].starts()[unit - self._firsts[index]]

    def at(self, position: int) -> int:
        """The unit that holds the token at `position`."""
        index: int = bisect_right(self._starts, position) - 1
        within = bisect_right(self._chunks[index].starts(), position - self._starts[index]) - 1
        return self._firsts[index] + within

    def with_starts(self) -> list[tuple[int, str]]:
        found, at = [], 0
        for unit in self._between(0, len(self)):
            found.append((at, unit))
            at += len(unit)
        return found

    def edits_to(self, other: "Units") -> list[Edit]:
        """As `diff`, but long runs of equal chunks are passed over whole."""
        spans: list[tuple[int, int, int, int]] = []
        ours, theirs = self._firsts, other._firsts
        for edit in diff([each.text for each in self._chunks], [c.text for c in other._chunks]):
            a0, a1, b0, b1 = ours[edit.a0], ours[edit.a1], theirs[edit.b0], theirs[edit.b1]
            if spans and a0 - spans[-1][1] < LONG_RUN:
                a0, _, b0, _ = spans.pop()
            spans.append((a0, a1, b0, b1))
        return [
            Edit(a0 + edit.a0, a0 + edit.a1, b0 + edit.b0, b0 + edit.b1)
            for a0, a1, b0, b1 in spans
            for edit in diff(self._between(a0, a1), other._between(b0, b1))
        ]

    def _between(self, first: int, last: int) -> list[str]:
        found: list[str] = []
        index: int = bisect_right(self._firsts, first) - 1
        while first < last:
            base = self._firsts[index]
            found.extend(self._chunks[index].units()[first - base : last - base])
            index += 1
            first = self._firsts[index]
        return found


def _closed(chunks: list[Chunk]) -> list[Chunk]:
    """With none empty, and none that ends inside a unit, the last apart."""
    closed: list[Chunk] = []
    run: list[Chunk] = []
    for chunk in chunks:
        if run or not chunk.is_closed:
            run.append(chunk)
            if chunk.text.endswith(END):
                closed.append(joined(run))
                run = []
        elif chunk.text:
            closed.append(chunk)
    return [*closed, joined(run) if len(run) > 1 else run[0]] if run else closed
