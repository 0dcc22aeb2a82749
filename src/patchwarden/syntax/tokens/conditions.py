"""Which `#if` branches each position of a file is in."""

from bisect import bisect_right
from typing import Final

from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END, Lexicon

_DEEPEST: Final = 64


class Conditions:
    def __init__(self, lexicon: Lexicon, text: str) -> None:
        self._starts = [0]
        self._stacks: list[list[str]] = [[]]
        self._openings: list[list[int]] = [[]]
        """Beside each stack, where its `#if`s start."""
        self._forked: set[int] = set()
        opening, branching = lexicon.tokens("if ifdef ifndef"), lexicon.tokens("else elif")
        endif, too_deep, end = lexicon["endif"], 0, 0
        while 0 <= (start := text.find(DIRECTIVE, end)) < len(text) - 1:
            end = text.find(END, start) + 1 or len(text) + 1
            word, stack, openings = text[start + 1], self._stacks[-1], self._openings[-1]
            if too_deep or (word in opening and len(stack) >= _DEEPEST):
                too_deep += (word in opening) - (word == endif)
            elif word in opening:
                self._enter(end, [*stack, text[start : end - 1]], [*openings, start])
            elif stack and word in branching:
                branch = f"{stack[-1][:200]}\n{text[start : end - 1]}"
                self._enter(end, [*stack[:-1], branch], openings)
                self._forked.add(openings[-1])
            elif stack and word == endif:
                self._enter(end, stack[:-1], openings[:-1])

    def at(self, position: int) -> list[str]:
        """Outermost first. A later branch has a line for each directive of its `#if` so far."""
        index: int = bisect_right(self._starts, position) - 1
        return self._stacks[index]

    def forks(self, floor: int, position: int) -> int:
        """How many `#if`s from `floor` on hold a position in one of several branches."""
        index: int = bisect_right(self._starts, position) - 1
        return len([at for at in self._openings[index] if at >= floor and at in self._forked])

    def _enter(self, position: int, stack: list[str], openings: list[int]) -> None:
        self._openings.append(openings)
        self._starts.append(position)
        self._stacks.append(stack)
