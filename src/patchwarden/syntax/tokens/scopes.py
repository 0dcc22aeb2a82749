"""The named scopes of one file, by name and by position."""

from bisect import bisect_right
from typing import NamedTuple


class Scope(NamedTuple):
    """A function, class or table, from the first token of its header to past its last."""

    start: int
    end: int
    name: str
    is_function: bool


class Scopes:
    def __init__(self, found: list[Scope]) -> None:
        self.all = sorted(found, key=_outer_first)
        self.by_name: dict[str, list[Scope]] = {}
        self._starts: list[int] = []
        self._parents: list[int] = []
        for index, scope in enumerate(self.all):
            self.by_name.setdefault(scope.name, []).append(scope)
            parent = index - 1
            while parent >= 0 and self.all[parent].end <= scope.start:
                parent = self._parents[parent]
            self._starts.append(scope.start)
            self._parents.append(parent)

    def around(self, start: int, end: int) -> list[Scope]:
        found: list[Scope] = []
        index: int = bisect_right(self._starts, start) - 1
        while index >= 0:
            if _holds(self.all[index], start, end):
                found.append(self.all[index])
            index = self._parents[index]
        return found

    def innermost(self, start: int, end: int) -> Scope | None:
        index: int = bisect_right(self._starts, start) - 1
        while index >= 0 and not _holds(self.all[index], start, end):
            index = self._parents[index]
        return self.all[index] if index >= 0 else None

    def starting(self, start: int, end: int) -> list[Scope]:
        """Those that start within a span."""
        first: int = bisect_right(self._starts, start - 1)
        last: int = bisect_right(self._starts, end - 1)
        return self.all[first:last]


def _outer_first(scope: Scope) -> tuple[int, int]:
    return scope.start, -scope.end


def _holds(scope: Scope, start: int, end: int) -> bool:
    return scope.start < end <= scope.end and start < scope.end
