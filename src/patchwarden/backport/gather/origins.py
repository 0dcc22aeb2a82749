"""Finds the upstream commit that made a file what it is, by bisecting first parents."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import filterfalse

from patchwarden.errors import PatchwardenError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_MOST_ROUNDS = 20


def origin_of_line(upstream: Repository, parent: str, path: str, line: bytes) -> str | None:
    """The commit before the fix that last added a line to a file, or took it out."""
    return last_change(upstream, parent, path, lambda data: data.count(line))


def last_change(
    upstream: Repository, commit: str, path: str, measure: Callable[[bytes], object]
) -> str | None:
    """The commit, up to `commit`, since which `measure` of a file has been what it is now.

    None if it always was, or if the clone ends before it.
    """
    measure_of = cache(lambda entry: measure(upstream.blob(entry.id) if entry else b""))

    def measured(name: str) -> object:
        entry = Tree(upstream, upstream.commit(name).tree).entry(path)
        return measure_of(entry if entry and entry.is_file else None)

    def differs(name: str) -> bool:
        return measured(name) != now

    try:
        now, count = measured(commit), 500
        for _ in range(_MOST_ROUNDS):
            line = upstream.first_parents(commit, count)
            reach = next((at for at in _strides(len(line)) if differs(line[at])), len(line))
            commit = line[bisect_left(line, True, reach // 8, reach, key=differs) - 1]
            parents = upstream.commit(commit).parents
            older = next(filterfalse(differs, parents), None)
            if older is None:
                return commit if parents or now != measure_of(None) else None
            commit, count = older, min(count * 3, 100_000)
    except PatchwardenError:
        pass
    return None


def _strides(size: int) -> list[int]:
    """Near places first, since what has since been taken out was absent long ago too."""
    return [at for at in ((size - 1) // 64, (size - 1) // 8, size - 1) if at]
