"""A file as a sequence of units, which are made only for the chunks that are looked at."""

from collections.abc import Iterator
from typing import overload

from patchwarden.syntax.tokens.chunks import Chunk, composed, joined
from patchwarden.syntax.tokens.diff import LONG_RUN, Edit, diff
from patchwarden.syntax.tokens.lexicon import END
from patchwarden.syntax.tokens.offsets import Offsets


class Units:
    def __init__(self, chunks: list[Chunk]) -> None:
        self._chunks, self._by_line = _closed(chunks), chunks[0].by_line
        self._firsts, self._starts = Offsets(), Offsets()
        """Each chunk's first unit and first token, then the totals."""
        for chunk in self._chunks:
            self._firsts.add(chunk.size)
            self._starts.add(len(chunk.text))

    def __len__(self) -> int:
        return self._firsts.total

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
        index = self._firsts.index_of(key)
        return self._chunks[index].units()[key - self._firsts[index]]

    def start(self, unit: int) -> int:
        """A unit's position; for the one after the last, the end of the text."""
        if unit == len(self):
            return self._starts.total
        if not 0 <= unit < len(self):
            raise IndexError(unit)
        index = self._firsts.index_of(unit)
        return self._starts[index] + self._chunks[index].starts()[unit - self._firsts[index]]

    def at(self, position: int) -> int:
        """The unit that holds the token at `position`."""
        index = self._starts.index_of(position)
        within = self._chunks[index].starts().index_of(position - self._starts[index])
        return self._firsts[index] + within

    def with_starts(self) -> list[tuple[int, str]]:
        found, at = [], 0
        for unit in self._between(0, len(self)):
            found.append((at, unit))
            at += len(unit)
        return found

    def of_similar(self, text: str) -> "Units":
        """The units of a text, as one chunk. Those in common at either end are not made again."""
        chunks, first, last = self._chunks, 0, len(self._chunks)
        start, end = 0, len(text)
        while (
            first < last and chunks[first].is_closed and text.startswith(chunks[first].text, start)
        ):
            start, first = start + len(chunks[first].text), first + 1
        while first < last and text.endswith(chunks[last - 1].text, start, end):
            end, last = end - len(chunks[last - 1].text), last - 1
        between = Chunk(text[start:end], [], self._by_line)
        return Units([composed([*chunks[:first], between, *chunks[last:]])])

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
        index = self._firsts.index_of(first)
        while first < last:
            base = self._firsts[index]
            units = self._chunks[index].units()
            is_whole = first == base and last - base >= len(units)
            found.extend(units if is_whole else units[first - base : last - base])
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
    return [*closed, joined(run)] if run else closed
