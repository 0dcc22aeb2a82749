"""What comes later in a series, found without walking the rest of it for every change."""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

from patchwarden.audit.judge.changes import SeriesChange


class SeriesOrder:
    def __init__(self, changes: Sequence[SeriesChange]) -> None:
        self.changes, self.final = changes, changes[-1].after
        self.position = {change: at for at, change in enumerate(changes)}
        self._by_path: dict[str, list[int]] = defaultdict(list)
        for at, change in enumerate(changes):
            for path in change.paths:
                self._by_path[path].append(at)

    def after(self, change: SeriesChange, paths: Iterable[str]) -> list[SeriesChange]:
        """The later changes to any of these paths, in order."""
        start, found = self.position[change], set()
        for places in (self._by_path.get(path, []) for path in paths):
            found.update(places[bisect.bisect(places, start) :])
        return [self.changes[at] for at in sorted(found)]
