"""Runs a lexer line by line and remembers each answer.

The four versions of a file in a comparison share nearly all their lines, so each distinct line
is lexed once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

S = TypeVar("S", bound=Hashable)


class _Memo(dict[str, tuple[str, "_Memo[S]"]], Generic[S]):
    __slots__ = ("chunks", "lexer", "state")

    def __init__(self, lexer: "LineLexer[S]", state: S) -> None:
        self.lexer, self.state = lexer, state
        self.chunks: dict[str, tuple[list[str], _Memo[S]]] = {}

    def __missing__(self, line: str) -> tuple[str, "_Memo[S]"]:
        tokens, state = self.lexer.step(self.state, line)
        self.lexer.weight += len(line) + 220
        answer = self[line] = (tokens, self if state == self.state else self.lexer.memo(state))
        return answer

    def lex(self, chunk: str) -> tuple[list[str], "_Memo[S]"]:
        memo, result = self, []
        for line in chunk.split("\n"):
            tokens, memo = memo[line]
            result.append(tokens)
        self.lexer.weight += len(chunk) + 8 * len(result) + 220
        answer = self.chunks[chunk] = (result, memo)
        return answer


class LineLexer(Generic[S]):
    """Runs of lines are remembered too; they are cut at each line that is just `divider`."""

    def __init__(self, start: S, step: Callable[[S, str], tuple[str, S]], divider: str) -> None:
        self.start, self.step, self._divider = start, step, divider
        self.weight = 0
        """Roughly the bytes that the memory takes."""
        self._memos: dict[S, _Memo[S]] = {}

    def memo(self, state: S) -> _Memo[S]:
        if state not in self._memos:
            self._memos[state] = _Memo(self, state)
        return self._memos[state]

    def run(self, source: str) -> tuple[list[str], bool]:
        """Each line's tokens, and whether the file ends outside every comment and literal."""
        memo, divider = self.memo(self.start), self._divider
        result: list[str] = []
        for chunk in source.split(f"\n{divider}\n"):
            if result:
                tokens, memo = memo[divider]
                result.append(tokens)
            lines, memo = memo.chunks.get(chunk) or memo.lex(chunk)
            result += lines
        return result, memo.state == self.start

    def forget(self) -> None:
        for memo in self._memos.values():
            memo.clear()
            memo.chunks.clear()
        self._memos.clear()
        self.weight = 0
