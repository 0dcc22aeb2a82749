"""A git tree as files by path: look up, walk, compare and edit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.source import MIB, TREE_DEPTH, TREE_ENTRIES, TREE_PATH_CHARACTERS
from patchwarden.source.objects import EMPTY, FOLDER, Entry, Folder, format_tree
from patchwarden.source.repository import ObjectStore

__all__ = ["Tree"]

_UNMEASURED_ENTRIES, _UNMEASURED_CHARACTERS = 50_000, 4 * MIB
_NOT_IN_A_NAME = re.compile(r"[\0\ud800-\udc7f\udd00-\udfff]")
_Pick = Callable[[Folder, Folder], list[str]]
"""The names to look at, of a new folder and an old one."""


class Change(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


@dataclass(frozen=True)
class Tree:
    store: ObjectStore
    id: str

    def entry(self, path: str) -> Entry | None:
        """The file, link, submodule or folder at `path`. Links are never followed."""
        found: Entry | None = Entry(FOLDER, self.id)
        for name in path.split("/"):
            if found is None or found.mode != FOLDER:
                return None
            found = self.store.entries(found.id).entry(name)
        return found

    def read(self, path: str) -> bytes | None:
        """The content of a regular file."""
        entry = self.entry(path)
        return self.store.blob(entry.id) if entry and entry.is_file else None

    def walk(self) -> Iterator[tuple[str, Entry]]:
        """Every file, link and submodule."""
        for path, _, entry in Tree(self.store, self.store.empty_tree).changes_to(self):
            assert entry
            yield path, entry

    def changes_to(self, other: "Tree") -> Iterator[Change]:
        """Every file, link and submodule that differs; equal folders are not entered."""
        return self._changes(other, Folder.unlike)

    def files_not_in(self, other: "Tree") -> Iterator[tuple[str, Entry]]:
        """Every file, link and submodule at a path where `other` has nothing."""
        changes = other._changes(self, Folder.may_add_to)
        return ((path, new) for path, _, new in changes if new)

    def _changes(self, other: "Tree", pick: _Pick) -> Iterator[Change]:
        """A comparison that turns out large is measured before it goes on, so a few small trees
        that name each other many times are refused without being walked.
        """
        entries = characters = 0
        measured = False
        pending: list[tuple[str, str | None, str | None]] = [("", self.id, other.id)]
        while pending:
            prefix, old_id, new_id = pending.pop()
            olds, news, names = _compare(self, old_id, other, new_id, pick)
            if not measured:
                entries += max(len(olds), len(news))
                characters += len(prefix) * len(names) + sum(map(len, names))
                if entries > _UNMEASURED_ENTRIES or characters > _UNMEASURED_CHARACTERS:
                    _Measure(self, other).of(self.id, other.id, 0)
                    measured = True
            if prefix.count("/") > TREE_DEPTH:
                raise _too_large(other)
            for name in sorted(names):
                old, old_folder = _split(olds.entry(name))
                new, new_folder = _split(news.entry(name))
                if old_folder or new_folder:
                    pending.append((f"{prefix}{name}/", old_folder, new_folder))
                if old or new:
                    yield Change(prefix + name, old, new)

    def edited(self, files: Mapping[str, tuple[str, bytes] | None]) -> "Tree":
        """This tree with each path set to a mode and content, or removed (None), in memory."""
        return self.with_entries(
            {
                path: Entry(file[0], self.store.add("blob", file[1])) if file else None
                for path, file in files.items()
            }
        )

    def with_entries(self, edits: Mapping[str, Entry | None]) -> "Tree":
        """As `edited`, for objects that the store already has."""
        for path in edits:
            parts = path.lower().split("/")
            odd = _NOT_IN_A_NAME.search(path) or {"", ".", "..", ".git"} & set(parts)
            if odd or len(parts) > TREE_DEPTH:
                raise InputError(f"the path {path!r} is not inside the tree", code="unsafe_path")
        return Tree(self.store, self._edit(self.id, edits))

    def _edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        entries = dict(self.store.entries(tree))
        below: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            file, folder = _split(entries.get(name))
            edited = self._edit(folder or self.store.empty_tree, inner)
            if edited != self.store.empty_tree:
                if file:
                    raise InputError(
                        f"{name!r} is a file or link, not a folder", code="unsafe_path"
                    )
                entries[name] = Entry(FOLDER, edited)
            elif folder:
                del entries[name]
        return self.store.add("tree", format_tree(entries))


class _Measure:
    """The entries and path characters that a comparison would visit, each pair counted once."""

    def __init__(self, old: Tree, new: Tree) -> None:
        self._old, self._new = old, new
        self._known: dict[tuple[str | None, str | None], tuple[int, int, int]] = {}
        self._read = 0

    def of(self, old_id: str | None, new_id: str | None, depth: int) -> tuple[int, int, int]:
        """Entries visited, paths made, and the characters of those paths."""
        if known := self._known.get((old_id, new_id)):
            return known
        olds, news, names = _compare(self._old, old_id, self._new, new_id)
        entries, paths, characters = max(len(olds), len(news)), len(names), sum(map(len, names))
        self._read += entries
        if depth > TREE_DEPTH or self._read > TREE_ENTRIES:
            raise _too_large(self._new)
        for name in names:
            folders = _split(olds.entry(name))[1], _split(news.entry(name))[1]
            if any(folders):
                more_entries, more_paths, more_characters = self.of(*folders, depth + 1)
                entries += more_entries
                paths += more_paths
                characters += more_characters + more_paths * (len(name) + 1)
        if entries > TREE_ENTRIES or characters > TREE_PATH_CHARACTERS:
            raise _too_large(self._new)
        self._known[old_id, new_id] = entries, paths, characters
        return entries, paths, characters


def _compare(
    old: Tree, old_id: str | None, new: Tree, new_id: str | None, pick: _Pick = Folder.unlike
) -> tuple[Folder, Folder, list[str]]:
    """Two folders' entries, and the names that differ."""
    olds = old.store.entries(old_id) if old_id else EMPTY
    news = new.store.entries(new_id) if new_id else EMPTY
    return olds, news, pick(news, olds)


def _too_large(tree: Tree) -> LimitExceeded:
    return LimitExceeded(
        f"tree {tree.id} is past the limit of {TREE_ENTRIES:,} entries, "
        f"{TREE_PATH_CHARACTERS:,} characters of paths or {TREE_DEPTH} folders deep"
    )


def _split(entry: Entry | None) -> tuple[Entry | None, str | None]:
    return (None, entry.id) if entry and entry.mode == FOLDER else (entry, None)
