"""Runs a lexer line by line and remembers each answer.

The four versions of a file in a comparison share nearly all their lines, so each distinct line
is lexed once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

S = TypeVar("S", bound=Hashable)


class _Memo(dict[str, tuple[str, "_Memo[S]"]], Generic[S]):
    __slots__ = ("lexer", "state")

    def __init__(self, lexer: "LineLexer[S]", state: S) -> None:
        self.lexer, self.state = lexer, state

    def __missing__(self, line: str) -> tuple[str, "_Memo[S]"]:
        tokens, state = self.lexer.step(self.state, line)
        self.lexer.weight += len(line) + 200
        answer = self[line] = (tokens, self if state == self.state else self.lexer.memo(state))
        return answer


class LineLexer(Generic[S]):
    def __init__(self, start: S, step: Callable[[S, str], tuple[str, S]]) -> None:
        self.start, self.step = start, step
        self.weight = 0
        """Roughly the bytes that the memory takes."""
        self._memos: dict[S, _Memo[S]] = {}

    def memo(self, state: S) -> _Memo[S]:
        if state not in self._memos:
            self._memos[state] = _Memo(self, state)
        return self._memos[state]

    def run(self, lines: list[str]) -> tuple[list[str], bool]:
        """Each line's tokens, and whether the file ends outside every comment and literal."""
        memo, result = self.memo(self.start), []
        for line in lines:
            tokens, memo = memo[line]
            result.append(tokens)
        return result, memo.state == self.start

    def forget(self) -> None:
        for memo in self._memos.values():
            memo.clear()
        self._memos.clear()
        self.weight = 0
