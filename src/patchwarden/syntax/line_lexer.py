"""Runs a lexer line by line and remembers each answer.

The four versions of a file in a comparison share nearly all their lines, so each distinct line
is lexed once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from patchwarden.syntax.code import Chunk

S = TypeVar("S", bound=Hashable)


class _Memo(dict[str, tuple[str, "_Memo[S]"]], Generic[S]):
    __slots__ = ("chunks", "lexer", "state")

    def __init__(self, lexer: "LineLexer[S]", state: S) -> None:
        self.lexer, self.state = lexer, state
        self.chunks: dict[str | tuple[str], tuple[Chunk, _Memo[S]]] = {}

    def __missing__(self, line: str) -> tuple[str, "_Memo[S]"]:
        lexer = self.lexer
        tokens, state = lexer.step(self.state, line)
        lexer.weight += len(line) + 250
        answer = self[line] = (tokens, self if state is self.state else lexer.memo(state))
        return answer

    def lex(self, source: str, ending: list[str]) -> tuple[Chunk, "_Memo[S]"]:
        memo, lines = self, []
        for line in source.split("\n") + ending:
            tokens, memo = memo[line]
            lines.append(tokens)
        self.lexer.weight += len(source) + 50 * len(lines) + 300
        return Chunk(lines), memo


class LineLexer(Generic[S]):
    """Runs of lines are remembered too; each ends with a line that is just `divider`."""

    def __init__(self, start: S, step: Callable[[S, str], tuple[str, S]], divider: str) -> None:
        self.start, self.step, self._divider = start, step, divider
        self.weight = 0
        """Roughly the bytes that the memory takes."""
        self._memos: dict[S, _Memo[S]] = {}

    def memo(self, state: S) -> _Memo[S]:
        if state not in self._memos:
            self._memos[state] = _Memo(self, state)
        return self._memos[state]

    def run(self, source: str) -> tuple[list[Chunk], bool]:
        """The tokens, and whether the file ends outside every comment and literal."""
        memo, chunks = self.memo(self.start), []
        *pieces, rest = source.split(f"\n{self._divider}\n")
        for piece in pieces:
            if (answer := memo.chunks.get(piece)) is None:
                answer = memo.chunks[piece] = memo.lex(piece, [self._divider])
            chunk, memo = answer
            chunks.append(chunk)
        if (answer := memo.chunks.get((rest,))) is None:
            answer = memo.chunks[rest,] = memo.lex(rest, [])
        chunk, memo = answer
        return [*chunks, chunk], memo.state == self.start

    def forget(self) -> None:
        for memo in self._memos.values():
            memo.clear()
            memo.chunks.clear()
        self._memos.clear()
        self.weight = 0
