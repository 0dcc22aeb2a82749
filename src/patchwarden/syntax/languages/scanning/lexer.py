"""Runs a scanner over a file in pieces, and remembers what each piece gives.

The versions of a file share most of their functions. A piece ends with a line that only closes a
block, and is scanned once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from patchwarden.syntax.language import Language
from patchwarden.syntax.languages.common import fragments
from patchwarden.syntax.languages.scanning.scanner import Marks, Scanner, is_closer, is_opener
from patchwarden.syntax.tokens.chunks import Chunk
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable
from patchwarden.syntax.tokens.scopes import Scope

_WIDEST_MARGIN: Final = 6
_DEEPEST: Final = 32
"""No piece ends inside more brackets, so that a state is small."""


class Scanning:
    """How one language is read. Its `lexer` goes in the language's record."""

    def __init__(
        self,
        scanner: Callable[[Lexicon, str], Scanner],
        find_scopes: Callable[[Code, Marks], list[Scope]],
        closer: Callable[[str], str] | None = None,
        check: Callable[[str, Code, Marks], None] | None = None,
    ) -> None:
        """`closer` gives the word that closes a source's blocks if that is not `}`, or nothing to
        have it read whole. `check` raises `Unreadable` for a doubt that no single piece shows."""
        self.scanner, self.find_scopes = scanner, find_scopes
        self.closer, self.check = closer, check

    def lexer(self, lexicon: Lexicon) -> "PieceLexer":
        return PieceLexer(self, lexicon)


class _Memo:
    """What pieces give when they are met in one state."""

    def __init__(self, closers: str, state: Hashable) -> None:
        self.closers, self.state = closers, state
        self.pieces: dict[str, _Piece] = {}
        self.last_pieces: dict[str, _Piece] = {}


class _Piece:
    def __init__(self, chunk: Chunk, marks: Marks, after: _Memo | None) -> None:
        self.chunk, self.marks, self.after = chunk, marks, after
        """With nothing `after` it, it cannot be read by itself."""


_UNREADABLE: Final = _Piece(Chunk("", [], False), {}, None)


class PieceLexer:
    def __init__(self, scanning: Scanning, lexicon: Lexicon) -> None:
        self._scanning, self._lexicon = scanning, lexicon
        self._memos: dict[tuple[str, Hashable], _Memo] = {}
        self._weight = 0

    def read(self, source: str, language: Language) -> Code:
        scanning, pieces = self._scanning, self._pieces(source)
        chunks = [piece.chunk for piece in pieces]
        code = Code(self._lexicon, language, chunks, partial(_scopes, scanning, pieces))
        if scanning.check:
            scanning.check(source, code, _marks_of(pieces))
        return code

    def read_fragment(self, source: str, like: Code) -> str:
        return fragments.tokens_like(source, like)

    def weight(self) -> int:
        return self._weight

    def forget(self) -> None:
        for memo in self._memos.values():  # they refer to each other
            memo.pieces.clear()
            memo.last_pieces.clear()
        self._memos.clear()
        self._weight = 0

    def _pieces(self, source: str) -> list[_Piece]:
        """One that ends inside a comment or a literal is tried again, twice as long."""
        closer_of, size = self._scanning.closer, i64(len(source))
        closer = closer_of(source) if closer_of else "}"
        memo, pieces = self._memo("", None), []
        start, least = i64(0), i64(0)
        while True:
            end = _piece_end(source, closer, least) if closer else size
            text, known = source[start:end], memo.pieces if end < size else memo.last_pieces
            if (piece := known.get(text)) is None:
                piece = known[text] = self._scan(memo, text, end == size)
            if piece.after is None:
                if end == size:
                    raise Unreadable
                least = min(2 * end - start, size)
                continue
            pieces.append(piece)
            if end == size:
                return pieces
            memo, start, least = piece.after, end, end

    def _scan(self, memo: _Memo, text: str, is_last: bool) -> _Piece:
        self._weight += 3 * len(text) + 600
        scanner = self._scanning.scanner(self._lexicon, text)
        try:
            if memo.state is not None:
                scanner.resume(memo.state)
            scanner.run()
            if is_last:
                scanner.finish()
            tokens = scanner.text()
            closers = _still_open(memo.closers, tokens)
            if len(closers) > (0 if is_last else _DEEPEST):
                raise Unreadable
            after = self._memo(closers, None if is_last else scanner.pause())
        except Unreadable:
            return _UNREADABLE
        chunk = Chunk(tokens, scanner.line_sizes(), False)
        chunk.lines -= 1  # the next piece starts on its last line
        return _Piece(chunk, scanner.marks, after)

    def _memo(self, closers: str, state: Hashable) -> _Memo:
        if (memo := self._memos.get((closers, state))) is None:
            memo = self._memos[closers, state] = _Memo(closers, state)
        return memo


def _scopes(scanning: Scanning, pieces: list[_Piece], code: Code) -> list[Scope]:
    return scanning.find_scopes(code, _marks_of(pieces))


def _marks_of(pieces: list[_Piece]) -> Marks:
    marks: Marks = {}
    start = 0
    for piece in pieces:
        for at, mark in piece.marks.items():
            marks[start + at] = mark
        start += len(piece.chunk.text)
    return marks


def _piece_end(source: str, closer: str, at: i64) -> i64:
    """The end of the next line that has only the closer, and perhaps `;` or `);`."""
    size = i64(len(source))
    while (found := i64(source.find(closer, at))) >= 0:
        at = end = found + len(closer)
        if end + 1 < size and ord(source[end]) == ord(")") and ord(source[end + 1]) == ord(";"):
            end += 1
        if end < size and ord(source[end]) == ord(";"):
            end += 1
        if end < size and ord(source[end]) == ord("\n") and _opens_line(source, found):
            return end
    return size


def _opens_line(source: str, at: i64) -> bool:
    margin = 0
    while at > 0 and margin <= _WIDEST_MARGIN:
        at -= 1
        code = ord(source[at])
        if code != ord(" ") and code != ord("\t"):
            return code == ord("\n")
        margin += 4 if code == ord("\t") else 1
    return False


def _still_open(closers: str, tokens: str) -> str:
    """Brackets that do not pair show that a file is broken, or was misread."""
    awaited = vec[i64]([ord(closer) for closer in closers])
    for at in range(i64(len(tokens))):
        code = i64(ord(tokens[at]))
        if is_opener(code):
            awaited = append(awaited, code + 1 if code == ord("(") else code + 2)
        elif is_closer(code):
            if len(awaited) == 0 or awaited[len(awaited) - 1] != code:
                raise Unreadable
            awaited, _ = pop(awaited)
    return "".join([chr(code) for code in awaited])
