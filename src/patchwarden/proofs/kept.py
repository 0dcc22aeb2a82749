"""Built trees, kept so that a series of attempts builds the unchanged ones once."""

import weakref
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from typing import Any, TypeVar

T = TypeVar("T")

_MOST = 9
"""A proof has six trees and the next one two more, so only old candidates are dropped."""


class Kept:
    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[Any, ExitStack]] = {}
        weakref.finalize(self, _drop, self._entries, 0)

    def get(self, key: Hashable, make: Callable[[ExitStack], T]) -> T:
        """What `make` gave for this key. Whatever it put on the stack stays open meanwhile."""
        if (entry := self._entries.pop(key, None)) is None:
            _drop(self._entries, _MOST - 1)
            with ExitStack() as stack:
                entry = make(stack), stack.pop_all()
        self._entries[key] = entry
        made: T = entry[0]
        return made

    def close(self) -> None:
        _drop(self._entries, 0)


def _drop(entries: dict[Hashable, tuple[Any, ExitStack]], keep: int) -> None:
    while len(entries) > keep:
        entries.pop(next(iter(entries)))[1].close()
