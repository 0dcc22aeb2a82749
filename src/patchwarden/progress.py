"""Tells a person that long work is going on. It is silent unless the caller asks to hear."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 3.0
"""Before the first message, and between any two."""


@dataclass
class _Listener:
    show: Callable[[str], object]
    quiet_until: float


_listener: ContextVar[_Listener | None] = ContextVar("progress", default=None)


@contextmanager
def shown_by(show: Callable[[str], object]) -> Iterator[None]:
    """Pass this thread's progress to `show`, now and then."""
    token = _listener.set(_Listener(show, time.monotonic() + QUIET_SECONDS))
    try:
        yield
    finally:
        _listener.reset(token)


def report(doing: str) -> None:
    """Say what is being done, if someone listens and has heard nothing for a while."""
    listener = _listener.get()
    if listener and time.monotonic() >= listener.quiet_until:
        listener.quiet_until = time.monotonic() + QUIET_SECONDS
        listener.show(doing)


def counted(items: Sequence[T], doing: str) -> Iterator[T]:
    """The items, with a report of how many are done."""
    for done, item in enumerate(items):
        report(f"{doing}: {done:,} of {len(items):,}")
        yield item
