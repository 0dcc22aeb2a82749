"""What comes later in a series, found without walking the rest of it for every change."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from functools import cache

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.claims.lines import reach_of


class SeriesOrder:
    def __init__(self, changes: Sequence[SeriesChange]) -> None:
        self.changes, self.final = changes, changes[-1].after
        self.position = {change: at for at, change in enumerate(changes)}
        self._by_path: dict[str, list[int]] = defaultdict(list)
        for at, change in enumerate(changes):
            for path in change.paths:
                self._by_path[path].append(at)
        self._reach_of = cache(self._reach)
        self._by_line = cache(self._lines_in)

    def after(self, change: SeriesChange, paths: Iterable[str]) -> list[SeriesChange]:
        """The later changes to any of these paths, in order."""
        start, found = self.position[change], set()
        for places in (self._by_path.get(path, []) for path in paths):
            found.update(places[bisect.bisect(places, start) :])
        return [self.changes[at] for at in sorted(found)]

    def near(self, own: Sequence[SeriesChange], paths: Set[str]) -> list[SeriesChange]:
        """Of those after `own`, the ones that come near its lines. Most are far from them, which is
        much quicker to see than to compare."""
        start, found = self.position[own[-1]], set()
        for path in (each for each in paths if self._by_path[each][-1] > start):
            reaches = [self._reach_of(self.position[e], path) for e in own if path in e.paths]
            lines = {line for each in reaches for line in each or ()}
            lists = [self._by_line(path).get(line, []) for line in (None, *lines)]
            for places in [self._by_path[path]] if None in reaches else lists:
                found.update(places[bisect.bisect(places, start) :])
        return [self.changes[at] for at in sorted(found)]

    def _reach(self, at: int, path: str) -> frozenset[bytes] | None:
        return reach_of(self.changes[at].before.read(path), self.changes[at].after.read(path))

    def _lines_in(self, path: str) -> dict[bytes | None, list[int]]:
        """The changes that reach each line of a file; under None, those that may reach any."""
        table: dict[bytes | None, list[int]] = defaultdict(list)
        for at in self._by_path[path]:
            for line in self._reach_of(at, path) or [None]:
                table[line].append(at)
        return table
