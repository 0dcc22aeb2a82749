"""An input as the search sees it: a file's bytes, or a function's arguments."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")
Value: TypeAlias = "bool | int | float | str | bytes | Group | None"
Place = tuple[int, ...]
"""The way from a value to one within it."""


class Group(NamedTuple):
    """Values within a value. The runner that made it reads `kind`; a plain list is an "array"."""

    kind: str
    items: tuple[Value, ...]
    resizable: bool = False


class Input(NamedTuple):
    target: str
    """What takes the value: a file's suffix, or which function. It is never varied."""
    value: Value


def parts(value: Value, place: Place = ()) -> Iterator[tuple[Place, Value]]:
    """All that can be varied: plain values, and groups that may grow or shrink."""
    if not isinstance(value, Group) or value.resizable:
        yield place, value
    if isinstance(value, Group):
        for index, item in enumerate(value.items):
            yield from parts(item, (*place, index))


def with_part(value: Value, place: Place, part: Value) -> Value:
    if not place:
        return part
    assert isinstance(value, Group)
    items, index = value.items, place[0]
    changed = with_part(items[index], place[1:], part)
    return value._replace(items=(*items[:index], changed, *items[index + 1 :]))


def size_of(value: Value) -> int:
    if isinstance(value, Group):
        return 1 + sum(map(size_of, value.items))
    if isinstance(value, int):
        return 1 + value.bit_length() // 3
    return 1 + len(value) if isinstance(value, str | bytes) else 1


def in_turns(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    waiting = deque(map(iter, sources))
    while waiting:
        source = waiting.popleft()
        for each in islice(source, 1):
            waiting.append(source)
            yield each


def as_bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="ignore")


def like(model: str | bytes, data: bytes) -> str | bytes:
    """`data`, of the type of `model`."""
    return data if isinstance(model, bytes) else data.decode(errors="ignore")
