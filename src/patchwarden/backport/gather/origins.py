"""Finds the upstream commit that made a file what it is, by bisecting first parents."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import filterfalse

from patchwarden import progress
from patchwarden.backport.gather.tree_search import mentions
from patchwarden.backport.manifest import LackingName
from patchwarden.errors import PatchwardenError
from patchwarden.source.objects import Entry
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_MOST_ROUNDS = 20


class Origins:
    """Upstream's history before a fix, up to its `parent`. A search gives None if nothing ever
    changed, or if a shallow or partial clone ends too soon."""

    def __init__(self, upstream: Repository, parent: str) -> None:
        self._upstream, self._parent = upstream, parent

    def of_name(self, lacking: LackingName) -> str | None:
        """The commit that put a name in the file that defines it."""
        return self._last_change(lacking.defined_in, lambda data: mentions(data, lacking.name))

    def of_line(self, path: str, line: bytes) -> str | None:
        """The last commit that added a line to a file, or took it out."""
        return self._last_change(path, lambda data: data.count(line))

    def of_arrival(self, path: str, word: str | None) -> str | None:
        """The commit that added a file, or put a word in it."""
        return self._last_change(path, lambda data: mentions(data, word) if word else bool(data))

    def _last_change(self, path: str, measure: Callable[[bytes], object]) -> str | None:
        """The commit since which `measure` of a file has been what it is now."""
        upstream = self._upstream

        @cache
        def measure_of(entry: Entry | None) -> object:
            return measure(upstream.blob(entry.id) if entry and entry.is_file else b"")

        def measured(commit: str) -> object:
            return measure_of(Tree(upstream, upstream.commit(commit).tree).entry(path))

        def differs(commit: str) -> bool:
            return measured(commit) != now

        try:
            commit, count, now = self._parent, 500, measured(self._parent)
            for _ in range(_MOST_ROUNDS):
                progress.report(f"looking for the commit that changed {path}")
                line = upstream.first_parents(commit, count)
                commit = line[_first_that(differs, line) - 1]
                parents = upstream.commit(commit).parents
                older = next(filterfalse(differs, parents), None)
                if older is None:
                    return commit if parents or now != measure_of(None) else None
                commit, count = older, min(count * 3, 100_000)
        except PatchwardenError:
            pass
        return None


def _first_that(differs: Callable[[str], bool], line: list[str]) -> int:
    """Near commits are tried first, since what has been taken out was absent long ago too."""
    last, low = len(line) - 1, 0
    for high in (last // 8, last):
        if differs(line[high]):
            return bisect_left(line, True, low, high, key=differs)
        low = high
    return len(line)
