"""Sizes and fingerprints of changed lines. They say what changed, never where."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from patchwarden.backport.manifest import Sources
from patchwarden.backport.records import DiffSize
from patchwarden.backport.texts import status_of, texts_of
from patchwarden.source.objects import encode_name
from patchwarden.source.tree import Change
from patchwarden.syntax.diff import common_after, common_before, diff


@lru_cache(maxsize=16)
def changed_lines(old: bytes, new: bytes) -> tuple[list[bytes], list[tuple[int, bytes]]]:
    """The removed lines, and the added ones with their numbers."""
    head = old.rfind(b"\n", 0, common_after(old, 0, new, 0, min(len(old), len(new)))) + 1
    shared = common_before(old, len(old), new, len(new), min(len(old), len(new)) - head)
    tail = len(old) - found if (found := old.find(b"\n", len(old) - shared)) >= 0 else 0
    olds, news = (text[head : len(text) - tail].split(b"\n") for text in (old, new))
    first = old.count(b"\n", 0, head) + 1
    edits = diff(olds, news)
    removed = [line for edit in edits for line in olds[edit.a0 : edit.a1]]
    return removed, [(first + at, news[at]) for edit in edits for at in range(edit.b0, edit.b1)]


def measure(changes: Iterable[Change], sources: Sources) -> DiffSize:
    exact, normalized = hashlib.sha256(), hashlib.sha256()
    lines_added = lines_removed = size = 0
    for path, old, new in sorted(changes, key=lambda change: change.path):
        mode = new.mode if new and (not old or old.mode != new.mode) else ""
        head = b"%s\0%s%s\0" % (encode_name(path), status_of(old, new).encode(), mode.encode())
        if texts := texts_of(sources, old, new):
            removed, numbered = changed_lines(*texts)
            added = [line for _, line in numbered]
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
