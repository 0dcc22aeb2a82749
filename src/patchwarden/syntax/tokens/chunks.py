"""Runs of tokens that versions of a file share, and where they divide into units."""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.tokens.find_char import Marks
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END
from patchwarden.syntax.tokens.offsets import Offsets

_LINE_STOPS: Final = Marks(END)
_STATEMENT_STOPS: Final = Marks(";{}:" + END + DIRECTIVE)


class Chunk:
    """The tokens of some whole lines. A unit is a line, or else a statement, block head, label
    or directive. Most chunks are equal in all versions, so their units are only counted.

    With `parts`, of which none but the last ends inside a unit, it shares their lines and units.
    """

    def __init__(
        self, text: str, line_sizes: list[int], by_line: bool, parts: "list[Chunk] | None" = None
    ) -> None:
        self.text, self.by_line, self._line_sizes, self._parts = text, by_line, line_sizes, parts
        self.size, self.lines, self.is_closed = i64(0), i64(len(line_sizes)), True
        self._starts: Offsets | None = None
        self._units: list[str] | None = None
        self._line_starts: Offsets | None = None
        if parts:
            for part in parts:
                self.size, self.lines = self.size + part.size, self.lines + part.lines
            self.is_closed = parts[-1].is_closed
            return
        at, length = i64(0), i64(len(text))
        while at < length:
            at, self.size = _unit_end(text, at, by_line), self.size + 1
        self.is_closed = at == length

    @property
    def line_sizes(self) -> list[int]:
        return _line_sizes_of(self._parts) if self._parts else self._line_sizes

    def line_of(self, position: i64) -> i64:
        """The line, from 0, of the token at `position`."""
        if (starts := self._line_starts) is None:
            starts = self._line_starts = Offsets()
            for part in self._parts or [self]:
                for size in part.line_sizes:
                    starts.add(size)
        return starts.index_of(position)

    def starts(self) -> Offsets:
        """Each unit's position, then the end of the text."""
        if (starts := self._starts) is None:
            starts = self._starts = Offsets()
            text, length = self.text, i64(len(self.text))
            while (at := starts.total) < length:
                starts.add(min(_unit_end(text, at, self.by_line), length) - at)
        return starts

    def units(self) -> list[str]:
        if (units := self._units) is None:
            units = self._units = []
            if self._parts:
                for part in self._parts:
                    units.extend(part.units())
                return units
            text, at = self.text, i64(0)
            while at < len(text):
                end = _unit_end(text, at, self.by_line)
                units.append(text[at:end])
                at = end
        return units


def of_lines(lines: list[str], by_line: bool) -> Chunk:
    return Chunk("".join(lines), [len(line) for line in lines], by_line)


def joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    return Chunk(text_of(chunks), _line_sizes_of(chunks), chunks[0].by_line)


def composed(chunks: list[Chunk]) -> Chunk:
    """As `joined`, but what is known of each chunk is not worked out again."""
    parts: list[Chunk] = []
    first = 0
    for index, chunk in enumerate(chunks):
        if first == index and chunk.is_closed:
            parts.append(chunk)
            first = index + 1
        elif chunk.is_closed and chunk.text:
            if not (part := joined(chunks[first : index + 1])).is_closed:
                break
            parts.append(part)
            first = index + 1
    if first < len(chunks):
        parts.append(joined(chunks[first:]))
    return parts[0] if len(parts) == 1 else Chunk(text_of(parts), [], parts[0].by_line, parts)


def text_of(chunks: list[Chunk]) -> str:
    return "".join([chunk.text for chunk in chunks])


def _line_sizes_of(chunks: list[Chunk]) -> list[int]:
    sizes: list[int] = []
    for chunk in chunks:
        sizes.extend(chunk.line_sizes)
    return sizes


def _unit_end(text: str, at: i64, by_line: bool) -> i64:
    """Past the end of the text if the unit is left open."""
    length = i64(len(text))
    stops = _LINE_STOPS if by_line or ord(text[at]) == ord(DIRECTIVE) else _STATEMENT_STOPS
    at = stops.first(text, at, length)
    return at if at < length and ord(text[at]) == ord(DIRECTIVE) else at + 1
