"""Runs of tokens that versions of a file share, and where they divide into units."""

from bisect import bisect_right
from itertools import accumulate

from patchwarden.syntax.lexicon import DIRECTIVE, END


class Chunk:
    """The tokens of some whole lines. A unit is a line, or else a statement, block head, label
    or directive. Most chunks are equal in all versions, so their units are only counted."""

    def __init__(self, text: str, line_sizes: list[int], by_line: bool) -> None:
        self.text, self.line_sizes, self.by_line = text, line_sizes, by_line
        self.size, self.is_closed = 0, True
        self._starts: list[int] = []
        self._units: list[str] = []
        self._line_ends: list[int] = []
        at = 0
        while at < len(text):
            end = _unit_end(text, at, by_line)
            self.size, self.is_closed, at = self.size + 1, end <= len(text), end

    def line_of(self, position: int) -> int:
        """The line, from 0, of the token at `position`."""
        if not self._line_ends:
            self._line_ends = list(accumulate(self.line_sizes))
        return bisect_right(self._line_ends, position)

    def starts(self) -> list[int]:
        """Each unit's position, then the end of the text."""
        if not self._starts:
            starts = [at := 0]
            while at < len(self.text):
                starts.append(at := min(_unit_end(self.text, at, self.by_line), len(self.text)))
            self._starts = starts
        return self._starts

    def units(self) -> list[str]:
        if not self._units:
            starts = self.starts()
            self._units = [self.text[starts[n] : starts[n + 1]] for n in range(self.size)]
        return self._units


def of_lines(lines: list[str], by_line: bool) -> Chunk:
    return Chunk("".join(lines), [len(line) for line in lines], by_line)


def joined(chunks: list[Chunk]) -> Chunk:
    sizes = [size for chunk in chunks for size in chunk.line_sizes]
    return Chunk(text_of(chunks), sizes, chunks[0].by_line)


def text_of(chunks: list[Chunk]) -> str:
    return "".join([chunk.text for chunk in chunks])


def _unit_end(text: str, start: int, by_line: bool) -> int:
    """Past the end of the text if the unit is left open."""
    if by_line or text[start] == DIRECTIVE:
        return text.find(END, start) + 1 or len(text) + 1
    for at in range(start, len(text)):
        code = ord(text[at])
        if code == ord(DIRECTIVE):
            return at
        if code == ord(";") or code == ord("{") or code == ord("}"):
            return at + 1
        if code == ord(":") or code == ord(END):
            return at + 1
    return len(text) + 1
