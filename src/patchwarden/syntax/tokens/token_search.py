"""Finds runs of tokens in a text: by scanning at first, and by an index once that has cost much."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Final

_SCANS: Final = 600
"""Making the index costs about as much as this many scans of the text."""
_SHORT: Final = 2_000
_KEY_TOKENS: Final = 4
_KEYS: Final = 64
_LOAD: Final = 32


class Phrases:
    def __init__(self, text: str) -> None:
        self._text, self._budget = text, _SCANS * max(len(text), _SHORT)
        self._indexes: dict[int, list[array[int]]] = {}
        self._places: dict[str, array[int]] = {}

    def has(self, tokens: str, start: int, end: int) -> bool:
        if self._may_scan(tokens, start, end):
            return self._text.find(tokens, start, end) >= 0
        return next(self._look_up(tokens, start, end), -1) >= 0

    def find(self, tokens: str, start: int, end: int) -> Iterator[int]:
        """Every position from `start` on where the tokens lie whole before `end`."""
        if not self._may_scan(tokens, start, end):
            yield from self._look_up(tokens, start, end)
            return
        while (start := self._text.find(tokens, start, end)) >= 0:
            yield start
            start += 1

    def _may_scan(self, tokens: str, start: int, end: int) -> bool:
        self._budget -= end - start
        return self._budget > 0 or end - start <= _SHORT or not tokens

    def _look_up(self, tokens: str, start: int, end: int) -> Iterator[int]:
        offset, places = self._rarest(tokens)
        for index in range(bisect_left(places, start + offset), len(places)):
            if (at := places[index] - offset) + len(tokens) > end:
                return
            if self._text.startswith(tokens, at):
                yield at

    def _rarest(self, tokens: str) -> "tuple[int, array[int]]":
        """The offset of a few tokens of the phrase, and their places in the text."""
        size = min(len(tokens), _KEY_TOKENS)
        if (buckets := self._indexes.get(size)) is None:
            buckets = self._indexes[size] = [
                array("i") for _ in range(len(self._text) // _LOAD + 1)
            ]
            for at in range(len(self._text) - size + 1):
                buckets[hash(self._text[at : at + size]) % len(buckets)].append(at)
        offsets = range(min(len(tokens) - size + 1, _KEYS))
        found = [buckets[hash(tokens[at : at + size]) % len(buckets)] for at in offsets]
        counts = [len(places) for places in found]
        offset = counts.index(min(counts))
        key = tokens[offset : offset + size]
        if key not in self._places:  # its bucket may be shared with a very common key
            places = [at for at in found[offset] if self._text.startswith(key, at)]
            self._places[key] = array("i", places)
        return offset, self._places[key]
