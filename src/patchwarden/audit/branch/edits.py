"""A commit's change as counted lines, to tell which commits are alike. It accepts nothing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename
from typing import Self

from patchwarden.claims.lines import differing_part, is_product_path
from patchwarden.source.objects import Entry
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_FEWEST_CHARACTERS = 8
"""Shorter lines, such as `}` and `break;`, are in changes that have nothing else in common."""


@dataclass(frozen=True)
class Edit:
    """Files go by their last name and lines by a hash, which survives moves and re-indenting.

    A line counts up where it is added and down where it is removed.
    """

    files: frozenset[str]
    counts: dict[int, int]
    telling: frozenset[tuple[int, bool]]

    @classmethod
    def of(cls, repository: Repository, commit: str) -> Self:
        """Tests and documents count only in a commit that has nothing else."""
        before, after = trees_of(repository, commit)
        changes = list(before.changes_to(after))
        changes = [each for each in changes if is_product_path(each.path)] or changes
        counts: Counter[int] = Counter()
        long = set()
        for path, old, new in changes:
            parts = differing_part(_content(repository, old), _content(repository, new))
            net = Counter(parts[1])
            net.subtract(parts[0])
            for text, count in net.items():
                line = b"".join(text.split()) if count else b""
                if line:
                    key = hash((basename(path), line))
                    counts[key] += count
                    if len(line) >= _FEWEST_CHARACTERS:
                        long.add(key)
        kept = {key: count for key, count in counts.items() if count}
        telling = frozenset((key, count > 0) for key, count in kept.items() if key in long)
        return cls(frozenset(basename(each.path) for each in changes), kept, telling)

    @classmethod
    def sum(cls, edits: Iterable["Edit"]) -> "Edit":
        """The edits made one after another."""
        counts: Counter[int] = Counter()
        files: set[str] = set()
        telling: set[tuple[int, bool]] = set()
        for edit in edits:
            counts.update(edit.counts)
            files |= edit.files
            telling |= edit.telling
        kept = {key: count for key, count in counts.items() if count}
        return cls(frozenset(files), kept, frozenset(each for each in telling if each[0] in kept))

    @cached_property
    def fingerprint(self) -> int | None:
        """The same for the same change. None for one that only moves lines or respaces them."""
        return hash(frozenset(self.counts.items())) if self.counts else None

    def is_same_as(self, other: "Edit") -> bool:
        return self.fingerprint is not None and self.fingerprint == other.fingerprint

    def share_in(self, other: "Edit") -> float:
        """How much of this edit the other makes too, from 0 to 1."""
        return len(self.telling & other.telling) / max(len(self.telling), 1)


def files_of(paths: Iterable[str]) -> frozenset[str]:
    """The `files` of an edit to these paths."""
    listed = list(paths)
    return frozenset(map(basename, list(filter(is_product_path, listed)) or listed))


def trees_of(repository: Repository, commit_id: str) -> tuple[Tree, Tree]:
    """The tree of a commit's first parent, and its own."""
    commit = repository.commit(commit_id)
    parent = repository.commit(commit.parents[0]).tree if commit.parents else repository.empty_tree
    return Tree(repository, parent), Tree(repository, commit.tree)


def _content(repository: Repository, entry: Entry | None) -> bytes:
    if not entry:
        return b""
    data = repository.blob(entry.id) if entry.is_file else b"\0"
    return entry.id.encode() if b"\0" in data else data
