"""Sizes and fingerprints of changed lines. They say what changed, never where."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from patchwarden.backport.gather.blobs import status_of, texts_of
from patchwarden.backport.gather.line_changes import changed_lines
from patchwarden.backport.manifest import Sources
from patchwarden.backport.records import DiffSize
from patchwarden.source.objects import encode_name
from patchwarden.source.tree import Change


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
