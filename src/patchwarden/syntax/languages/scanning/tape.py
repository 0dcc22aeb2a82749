"""The tokens that a scanner has found so far, and where each lies in the source."""

from typing import Final

from librt.strings import StringWriter
from librt.vecs import append, pop, vec
from mypy_extensions import i32, i64

from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable, line_end

_NEAR: Final = 1_000


class Tape:
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        self.lexicon, self.source, self.size = lexicon, source, i64(len(source))
        self._codes, self._offsets = vec[i32](), vec[i64]()
        self.count = i64(0)
        self.last, self.done = "", i64(0)
        """The latest token that was taken from the source, and where it ends."""

    def char(self, at: i64) -> i64:
        """A character's code; 0 past the end."""
        return ord(self.source[at]) if at < self.size else 0

    def take(self, start: i64, end: i64) -> None:
        """Adds a span with no line end in it."""
        code = self.lexicon.within(self.source, start, end)
        self._append(start, code)
        self.last, self.done = self.lexicon.spell_code(code), end

    def take_lines(self, start: i64, end: i64) -> None:
        self.last, self.done = self.source[start:end], end
        self.add_lines(start, self.last)

    def add(self, offset: i64, spelling: str) -> None:
        """Adds a token that the source does not spell so."""
        self._append(offset, ord(self.lexicon[spelling]))

    def add_lines(self, offset: i64, spelling: str) -> None:
        """Each line of a long literal is a token, so that edits to different lines can be merged.
        Each is marked with a NUL, which no text file has, so that none passes for code."""
        if "\n" not in spelling:
            self.add(offset, spelling)
            return
        lines = spelling.split("\n")
        self.add(offset, lines[0] + "\0")
        offset += len(lines[0])
        for line in lines[1:]:
            self.add(offset + (1 if line else 0), "\0" + line)
            offset += len(line) + 1

    def back(self, steps: i64) -> str:
        """A token's spelling, counted from the end; 1 is the latest."""
        if not 0 < steps <= self.count:
            return ""
        return self.lexicon.spell_code(self._codes[self.count - steps])

    def cut_back(self, count: i64) -> None:
        """Drops all but the first tokens."""
        while self.count > count:
            self._codes, _ = pop(self._codes)
            self._offsets, _offset = pop(self._offsets)
            self.count -= 1

    def remove(self, index: i64) -> None:
        """A token near the end."""
        for at in range(index + 1, self.count):
            self._codes[at - 1], self._offsets[at - 1] = self._codes[at], self._offsets[at]
        self.cut_back(self.count - 1)

    def insert(self, index: i64, spelling: str) -> None:
        """Before a token near the end, and on its line."""
        if self.count - index > _NEAR:
            raise Unreadable
        self._append(0, 0)
        at = self.count - 1
        while at > index:
            self._codes[at], self._offsets[at] = self._codes[at - 1], self._offsets[at - 1]
            at -= 1
        self._codes[index] = ord(self.lexicon[spelling])

    def require_last(self, *spellings: str) -> None:
        """That the source ends with one of some tokens, and so outside any comment or literal."""
        if self.done != self.size or self.last not in spellings:
            raise Unreadable

    def text(self) -> str:
        text = StringWriter()
        for code in self._codes:
            text.append(code)
        return text.getvalue()

    def offsets(self) -> list[int]:
        return [int(offset) for offset in self._offsets]

    def line_sizes(self) -> list[int]:
        sizes: list[int] = []
        offsets, index, end = self._offsets, i64(0), i64(-1)
        while end < self.size:
            first, end = index, line_end(self.source, end + 1)
            while index < self.count and offsets[index] <= end:
                index += 1
            sizes.append(index - first)
        return sizes

    def _append(self, offset: i64, code: i32) -> None:
        self._codes, self._offsets = append(self._codes, code), append(self._offsets, offset)
        self.count += 1
