"""Land a file's hunks where GNU patch lands them. This is how a hunk reaches the wrong function.

A hunk goes to the nearest place where its old lines stand, looking down before up, from its own
line number moved by the previous hunk's offset. If there is none, one more line of context at
each end is disregarded (fuzz) and the search starts again.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from patchwarden.errors import LimitExceeded
from patchwarden.limits.patch import FILE_LINES, SEARCH_STEPS
from patchwarden.source.patch.cursor import split_lines
from patchwarden.source.patch.records import DiffHunk

_STEPS_A_TRY = 16


class Budget:
    """The work that one patch may still cause."""

    def __init__(self) -> None:
        self._left = SEARCH_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise LimitExceeded(
                f"placing the hunks is past the limit of {SEARCH_STEPS:,} steps; "
                "refresh the patch against this release"
            )


class Editor:
    """One file, edited from the top down. Line numbers count from 1 in the original."""

    def __init__(self, content: bytes, budget: Budget) -> None:
        if content.count(b"\n") > FILE_LINES:
            raise LimitExceeded(f"a file to patch is past the limit of {FILE_LINES:,} lines")
        self._lines = split_lines(content)
        self._budget = budget
        self._output: list[bytes] = []
        self._done = 0  # Lines of the original that are copied or dropped.
        self.offset = 0
        self.growth = 0
        budget.spend(len(self._lines))

    def locate(self, hunk: DiffHunk, max_fuzz: int) -> tuple[int, int] | None:
        """The line and the fuzz at which `hunk` fits. Its offset carries over to the next."""
        old = [text for sign, text in hunk.lines if sign != "+"]
        guess = hunk.old_start + self.offset
        if not old:
            return (guess, 0) if guess > 0 else None
        changed = [row for row, (sign, _) in enumerate(hunk.lines) if sign != " "]
        before, after = changed[0], len(hunk.lines) - 1 - changed[-1]
        context = max(before, after)
        for fuzz in range(min(max_fuzz, context) + 1):
            # The end with less context gets less fuzz, and below zero is tied to the file's edge.
            top, bottom = fuzz + before - context, fuzz + after - context
            skipped = max(top, 0)
            wanted = old[skipped : len(old) - max(bottom, 0)]
            last = len(self._lines) - len(old) + max(bottom, 0) + 1
            if top < 0 and hunk.old_start <= 1:
                places = iter([1] if self._done <= before and last >= 1 else [])
            elif bottom < 0:
                places = iter([last] if last > self._done else [])
            else:
                places = self._search_order(guess, last, wanted, skipped)
            for line in places:
                if self._holds(line + skipped, wanted):
                    self.offset += line - guess
                    return (line, fuzz) if line > 0 else None
        return None

    def apply(self, hunk: DiffHunk, line: int) -> bool:
        """False if the hunk would change lines above an earlier hunk's."""
        if (
            line + next(row for row, (sign, _) in enumerate(hunk.lines) if sign != " ")
            <= self._done
        ):
            return False
        end = line + sum(sign != "+" for sign, _ in hunk.lines)
        for sign, text in hunk.lines:
            if sign != " ":
                self._copy_through(line - 1)
            if sign == "+":
                if line == end:
                    self._end_line()
                self._output.append(text)
                self.growth += 1
                continue
            if sign == "-":
                self._done += 1
                self.growth -= 1
            line += 1
        return True

    def finish(self) -> bytes:
        self._copy_through(len(self._lines))
        return b"".join(self._output)

    def _search_order(
        self, guess: int, last: int, wanted: Sequence[bytes], skipped: int
    ) -> Iterator[int]:
        first = self._done + 1
        if guess < first:
            # The hunk overlaps the one before. GNU patch then sweeps down from above the guess.
            if guess <= last:
                top = 2 * guess - first
                yield from (top, first)
                starts = self._starts(wanted, skipped, top + 1, last)
                yield from (starts.at(index) for index in starts.between(top + 1, last))
            return
        if guess <= last:
            yield guess
        starts = self._starts(wanted, skipped, first, last)
        below = map(starts.at, starts.between(guess + 1, last))
        above = map(starts.at, reversed(starts.between(first, min(guess - 1, last))))
        yield from heapq.merge(below, above, key=lambda line: abs(line - guess))

    def _starts(self, wanted: Sequence[bytes], skipped: int, first: int, last: int) -> "_Starts":
        """The only lines worth trying: those that put the hunk's rarest line on one like it."""
        if not wanted:
            return _Starts(range(first, last + 1), 0)
        rarest = min(range(len(wanted)), key=lambda row: len(self._index.get(wanted[row], ())))
        return _Starts(self._index.get(wanted[rarest], ()), skipped + rarest)

    @cached_property
    def _index(self) -> dict[bytes, list[int]]:
        self._budget.spend(4 * len(self._lines))
        index = defaultdict(list)
        for number, text in enumerate(self._lines, 1):
            index[text].append(number)
        return index

    def _holds(self, line: int, wanted: list[bytes]) -> bool:
        self._budget.spend(_STEPS_A_TRY + len(wanted))
        return not wanted or (line > 0 and self._lines[line - 1 : line - 1 + len(wanted)] == wanted)

    def _copy_through(self, line: int) -> None:
        if copied := self._lines[self._done : line]:
            self._end_line()
            self._output += copied
        self._done = max(self._done, line)

    def _end_line(self) -> None:
        if self._output and not self._output[-1].endswith(b"\n"):
            self._output.append(b"\n")


class _Starts:
    """Sorted line numbers, each seen `shift` lines higher."""

    def __init__(self, numbers: Sequence[int], shift: int) -> None:
        self._numbers, self._shift = numbers, shift

    def between(self, first: int, last: int) -> range:
        start = bisect_left(self._numbers, first + self._shift)
        return range(start, bisect_right(self._numbers, last + self._shift))

    def at(self, index: int) -> int:
        return self._numbers[index] - self._shift
