"""Remembering what was made of a file, within a bound on memory."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")

_LARGEST = 1 << 19


def for_small_files(count: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """As `lru_cache`, but of the large files only the last two are kept."""

    def remembering(function: Callable[..., T]) -> Callable[..., T]:
        small, large = lru_cache(count)(function), lru_cache(2)(function)
        return wraps(function)(
            lambda data, *more: (small if len(data) <= _LARGEST else large)(data, *more)
        )

    return remembering
