"""Sizes and fingerprints of changed lines. They say what changed, never where."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from patchwarden.backport.manifest import Sources
from patchwarden.backport.records import DiffSize
from patchwarden.backport.texts import status_of, texts_of
from patchwarden.source.objects import encode_name
from patchwarden.source.tree import Change
from patchwarden.syntax.diff import Edit, common_after, common_before, diff

_DIVIDER = b"\n}\n"
"""Whole functions are compared first, and lines only in those that differ."""


@lru_cache(maxsize=16)
def changed_lines(old: bytes, new: bytes) -> tuple[list[bytes], list[bytes]]:
    """The removed lines, and the added ones."""
    removed: list[bytes] = []
    added: list[bytes] = []
    before, after = _differing(old, new, _DIVIDER)
    for a0, a1, b0, b1 in _widened(diff(before, after), len(before)):
        olds, news = _differing(_DIVIDER.join(before[a0:a1]), _DIVIDER.join(after[b0:b1]), b"\n")
        for edit in diff(olds, news):
            removed += olds[edit.a0 : edit.a1]
            added += news[edit.b0 : edit.b1]
    return removed, added


def _differing(old: bytes, new: bytes, divider: bytes) -> tuple[list[bytes], list[bytes]]:
    """Both texts in pieces, without the pieces that they share at either end."""
    most = min(len(old), len(new))
    head = common_after(old, 0, new, 0, most)
    tail = common_before(old, len(old), new, len(new), most - head)
    start = at + len(divider) if (at := old.rfind(divider, 0, head)) >= 0 else 0
    tail = len(old) - at if (at := old.find(divider, len(old) - tail)) >= 0 else 0
    return old[start : len(old) - tail].split(divider), new[start : len(new) - tail].split(divider)


def _widened(edits: list[Edit], size: int) -> Iterator[Edit]:
    """An edit with an empty side takes in an equal piece, which brings its divider along."""
    for a0, a1, b0, b1 in edits:
        if a0 < a1 and b0 < b1:
            yield Edit(a0, a1, b0, b1)
        elif a1 < size:
            yield Edit(a0, a1 + 1, b0, b1 + 1)
        else:
            yield Edit(a0 - 1, a1, b0 - 1, b1)


def measure(changes: Iterable[Change], sources: Sources) -> DiffSize:
    exact, normalized = hashlib.sha256(), hashlib.sha256()
    lines_added = lines_removed = size = 0
    for path, old, new in sorted(changes, key=lambda change: change.path):
        mode = new.mode if new and (not old or old.mode != new.mode) else ""
        head = b"%s\0%s%s\0" % (encode_name(path), status_of(old, new).encode(), mode.encode())
        if texts := texts_of(sources, old, new):
            removed, added = changed_lines(*texts)
            lines_added, lines_removed = lines_added + len(added), lines_removed + len(removed)
            size += sum(map(len, added)) + sum(map(len, removed))
        else:
            removed, added = ([entry.id.encode()] if entry else [] for entry in (old, new))
        exact.update(head + _net(removed, added))
        squeezed = ([b"".join(line.split()) for line in side] for side in (removed, added))
        normalized.update(head + _net(*(list(filter(None, side)) for side in squeezed)))
    return DiffSize(exact.hexdigest(), normalized.hexdigest(), lines_added, lines_removed, size)


def _net(removed: list[bytes], added: list[bytes]) -> bytes:
    """Independent of how a diff happens to cut the change."""
    counts = Counter(added)
    counts.subtract(removed)
    return b"".join(b"%d %s\n" % (count, line) for line, count in sorted(counts.items()) if count)
