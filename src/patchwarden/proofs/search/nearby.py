"""Inputs that lie between two others, to find a limit; and smaller ones, to shrink an input."""

import re
from collections.abc import Iterator
from itertools import islice

from patchwarden.proofs.search.inputs import (
    Group,
    Value,
    as_bytes,
    in_turns,
    like,
    parts,
    with_part,
)
from patchwarden.syntax.tokens.diff import common_after, common_before

_STEPS = 16


def between(first: Value, second: Value) -> list[Value]:
    """Steps from one value to the other, if they differ in one number or in one length."""
    if isinstance(first, Group) and isinstance(second, Group):
        ours, theirs = first.items, second.items
        if len(ours) != len(theirs):
            longer = max(ours, theirs, key=len)
            lengths = _steps(len(ours), len(theirs)) if first.kind == second.kind else ()
            return [first._replace(items=longer[:length]) for length in lengths]
        unlike = [index for index, item in enumerate(ours) if item != theirs[index]]
        inner = between(ours[unlike[0]], theirs[unlike[0]]) if len(unlike) == 1 else []
        return [with_part(first, (unlike[0],), each) for each in inner]
    if isinstance(first, str | bytes) and isinstance(second, str | bytes):
        return [like(first, each) for each in _texts(as_bytes(first), as_bytes(second))]
    return [*_steps(first, second)] if type(first) is int and type(second) is int else []


def smaller(value: Value, most: int) -> list[Value]:
    """Values with less in them, the boldest cuts of every part first."""
    cuts = [_smaller_at(value, place, part) for place, part in islice(parts(value), most)]
    return list(islice(in_turns(cuts), most))


def _steps(start: int, end: int) -> list[int]:
    found = (start + (end - start) * step // _STEPS for step in range(1, _STEPS))
    return [each for each in dict.fromkeys(found) if each not in (start, end)]


def _texts(first: bytes, second: bytes) -> list[bytes]:
    head = first[: common_after(first, 0, second, 0, min(len(first), len(second)))].rstrip(
        b"0123456789"
    )
    first, second = first[len(head) :], second[len(head) :]
    shared = common_before(first, len(first), second, len(second), min(len(first), len(second)))
    tail = first[len(first) - shared :].lstrip(b"0123456789")
    first, second = first[: len(first) - len(tail)], second[: len(second) - len(tail)]
    if all(re.fullmatch(rb"\d{1,20}", each) for each in (first, second)):
        middles = [b"%d" % each for each in _steps(int(first), int(second))]
    else:
        longer = max(first, second, key=len)
        middles = [longer[:length] for length in _steps(len(first), len(second))]
    return [head + each + tail for each in middles]


def _smaller_at(value: Value, place: tuple[int, ...], part: Value) -> Iterator[Value]:
    if isinstance(part, Group):
        for start, end in _cuts(len(part.items)):
            items = part.items[:start] + part.items[end:]
            yield with_part(value, place, part._replace(items=items))
    elif isinstance(part, str | bytes):
        data = as_bytes(part)
        for start, end in _cuts(len(data)):
            yield with_part(value, place, like(part, data[:start] + data[end:]))
    elif type(part) is int:
        yield from (with_part(value, place, each) for each in (0, *_steps(0, part)))


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    """Either end at many lengths, and then ever smaller pieces."""
    for at in (0, *_steps(0, length)):
        yield from ((at, length), (0, length - at))
    size = length
    while size > 1:
        size = (size + 1) // 2
        yield from ((start, start + size) for start in range(0, length, size))
