"""The lines that differ between two texts."""

from collections.abc import Callable, Iterator

from patchwarden.syntax.tokens.diff import Edit, common_after, common_before, diff

_PROBE = 400
"""So many bytes, where each text has them once, are taken to belong together."""
_SMALL = 3_000
"""Bytes that are quicker to compare by line than to cut again."""


def first_added(has: Callable[[bytes], object], old: bytes, new: bytes) -> int | None:
    """The number of the first added line that has something."""
    if not has(new):
        return None
    lines = new.split(b"\n")
    added = (at for edit in diff(old.split(b"\n"), lines) for at in range(edit.b0, edit.b1))
    return next((at + 1 for at in added if has(lines[at])), None)


def changed_lines(old: bytes, new: bytes) -> tuple[list[bytes], list[bytes]]:
    """The removed lines and the added ones, found without splitting what the texts share.

    Where it cuts decides which of two swapped blocks is added, so no verdict should rest on it.
    """
    removed: list[bytes] = []
    added: list[bytes] = []
    for a0, a1, b0, b1 in _stretches(old, new):
        olds, news = old[a0:a1].split(b"\n"), new[b0:b1].split(b"\n")
        for edit in diff(olds, news):
            removed += olds[edit.a0 : edit.a1]
            added += news[edit.b0 : edit.b1]
    return removed, added


def _stretches(old: bytes, new: bytes) -> Iterator[Edit]:
    """In order, each of one or more whole lines on either side. The lines between are equal."""
    pending = [Edit(0, len(old), 0, len(new))]
    while pending:
        span = _trimmed(old, new, pending.pop())
        if cut := _common_line_end(old, new, span):
            a, b = cut
            pending += [Edit(a + 1, span.a1, b + 1, span.b1), Edit(span.a0, a, span.b0, b)]
        else:
            yield span


def _trimmed(old: bytes, new: bytes, span: Edit) -> Edit:
    """Without the lines that are equal at either end."""
    a0, a1, b0, b1 = span
    most = min(a1 - a0, b1 - b0)
    head = common_after(old, a0, new, b0, most)
    tail = common_before(old, a1, new, b1, most - head)
    head = max(old.rfind(b"\n", a0, a0 + head) + 1 - a0, 0)
    tail = a1 - at if (at := old.find(b"\n", a1 - tail, a1)) >= 0 else 0
    return Edit(a0 + head, a1 - tail, b0 + head, b1 - tail)


def _common_line_end(old: bytes, new: bytes, span: Edit) -> tuple[int, int] | None:
    """One near the middle, as far from the start in each text as their lengths allow."""
    a0, a1, b0, b1 = span
    if min(a1 - a0, b1 - b0) < _SMALL:
        return None
    growth = (b1 - b0) - (a1 - a0)
    for eighth in (4, 3, 5, 2, 6):
        middle = a0 + (a1 - a0) * eighth // 8
        if (a := old.find(b"\n", middle, middle + _SMALL // 10)) < 0:
            continue
        probe, reach = old[a : a + _PROBE], abs(growth) + _SMALL
        expected = b0 + a - a0 + growth // 2
        b = _only_place(new, probe, max(b0, expected - reach), min(b1, expected + reach))
        if b >= 0 and _only_place(old, probe, max(a0, a - reach), min(a1, a + reach)) == a:
            return a, b
    return None


def _only_place(text: bytes, probe: bytes, start: int, end: int) -> int:
    at = text.find(probe, start, end)
    return at if at >= 0 and text.find(probe, at + 1, end) < 0 else -1
