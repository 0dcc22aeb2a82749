"""The sum of a series' own commits, without whatever else upstream did between them."""

from collections.abc import Iterable
from typing import NamedTuple, cast

from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.manifest import ReferenceCommit, Sources
from patchwarden.source.objects import Entry, object_id
from patchwarden.syntax.tokens.diff import merge


class Sum(NamedTuple):
    old: Entry | None
    new: Entry | None
    is_whole: bool = True

    @property
    def is_nothing(self) -> bool:
        """As after a commit and its revert."""
        return self.is_whole and self.old == self.new


def sum_steps(steps: Iterable[ReferenceCommit], sources: Sources) -> dict[str, Sum]:
    """Each path's change. Text that the sum makes is added to `sources`."""
    sums: dict[str, Sum] = {}
    for step in steps:
        for path, old, new in step.changes:
            later = Sum(old, new)
            if (earlier := sums.get(path)) and not earlier.is_nothing:
                joined = _join(earlier, later, sources) or _join(later, earlier, sources)
                is_whole = bool(joined) and earlier.is_whole
                later = (joined or earlier)._replace(is_whole=is_whole)
            sums[path] = later
    return {path: sums[path] for path in sorted(sums) if not sums[path].is_nothing}


def _join(first: Sum, second: Sum, sources: Sources) -> Sum | None:
    if first.new == second.old:
        return Sum(first.old, second.new)
    if not (first.new and second.old):
        return None
    if second.new and (new := _merge(second.old, first.new, second.new, sources)):
        return Sum(first.old, new)
    if first.old and (old := _merge(first.new, second.old, first.old, sources)):
        return Sum(old, second.new)
    return None


def _merge(base: Entry, ours: Entry, theirs: Entry, sources: Sources) -> Entry | None:
    if (texts := texts_of(sources, base, ours, theirs)) is None:
        return None
    if (pieces := merge(*(text.splitlines(keepends=True) for text in texts))) is None:
        return None
    data = b"".join(line for piece in cast(list[list[bytes]], pieces) for line in piece)
    name = object_id("blob", data, "sha1" if len(base.id) == 40 else "sha256")
    sources[name] = data
    return Entry(theirs.mode if theirs.mode != base.mode else ours.mode, name)
