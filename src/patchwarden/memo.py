"""Remembering results, within a bound on memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_LARGEST = 1 << 19


class SizedCache(Generic[K, T]):
    """Keeps the entries that were used last, up to a sum of sizes. For one thread."""

    def __init__(self, capacity: int, on_drop: Callable[[T], object] | None = None) -> None:
        self._capacity, self._on_drop = capacity, on_drop
        self._entries: OrderedDict[K, tuple[T, int]] = OrderedDict()
        self.size = 0

    def __contains__(self, key: K) -> bool:
        return key in self._entries

    def get(self, key: K) -> T | None:
        """The value for a key, if it is still kept."""
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def peek(self, keys: list[K]) -> list[T | None]:
        """As `get` for each key, but none counts as used."""
        return [entry and entry[0] for entry in map(self._entries.get, keys)]

    def put(self, key: K, value: T, size: int) -> T:
        """Keep a value, unless it is larger than the whole cache, and give it back."""
        if key in self._entries:
            self._drop(self._entries.pop(key))
        if size <= self._capacity:
            self._entries[key] = value, size
            self.size += size
        while self.size > self._capacity:
            self._drop(self._entries.popitem(last=False)[1])
        return value

    def clear(self) -> None:
        """Drop every entry."""
        while self._entries:
            self._drop(self._entries.popitem()[1])

    def _drop(self, entry: tuple[T, int]) -> None:
        self.size -= entry[1]
        if self._on_drop:
            self._on_drop(entry[0])


def for_small_files(count: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """As `lru_cache`, but of the large files only the last two are kept."""

    def remembering(function: Callable[..., T]) -> Callable[..., T]:
        small, large = lru_cache(count)(function), lru_cache(2)(function)
        return wraps(function)(
            lambda data, *more: (small if len(data) <= _LARGEST else large)(data, *more)
        )

    return remembering
