"""Finds runs of tokens in a text: by scanning at first, and by an index once that has cost much."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Final

_SCANS: Final = 100
"""Making the index costs about as much as this many scans of the text."""
_SHORT: Final = 2_000
_KEYS: Final = 64


class Phrases:
    def __init__(self, text: str) -> None:
        self._text, self._budget = text, _SCANS * len(text)
        self._places: dict[str, list[int]] = {}

    def find(self, tokens: str, start: int, end: int) -> Iterator[int]:
        """Every position from `start` on where the tokens lie whole before `end`."""
        if self._budget > 0 or end - start <= _SHORT or not tokens:
            self._budget -= end - start
            while (start := self._text.find(tokens, start, end)) >= 0:
                yield start
                start += 1
            return
        offset, places = self._rarest(tokens)
        for index in range(bisect_left(places, start + offset), len(places)):
            if (at := places[index] - offset) + len(tokens) > end:
                return
            if self._text.startswith(tokens, at):
                yield at

    def _rarest(self, tokens: str) -> tuple[int, list[int]]:
        """One token's offset in the phrase, and its places in the text."""
        if not self._places:
            for at, token in enumerate(self._text):
                self._places.setdefault(token, []).append(at)
        found = [self._places.get(token, []) for token in tokens[:_KEYS]]
        sizes = [len(places) for places in found]
        offset = sizes.index(min(sizes))
        return offset, found[offset]
