"""A git tree as files by path: look up, walk, compare and edit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.source import TREE_DEPTH, TREE_ENTRIES
from patchwarden.source.objects import FOLDER, Entry, format_tree
from patchwarden.source.repository import ObjectStore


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
            found = self.store.entries(found.id).get(name)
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
        budget = TREE_ENTRIES
        pending: list[tuple[str, str | None, str | None]] = [("", self.id, other.id)]
        while pending:
            prefix, old_id, new_id = pending.pop()
            olds = self.store.entries(old_id) if old_id else {}
            news = other.store.entries(new_id) if new_id else {}
            names = [name for name, entry in news.items() if olds.get(name) != entry]
            names += [name for name in olds if name not in news]
            budget -= len(names)
            if budget < 0 or prefix.count("/") > TREE_DEPTH:
                raise LimitExceeded(
                    f"tree {other.id} is past the limit of {TREE_ENTRIES:,} entries "
                    f"or {TREE_DEPTH} folders deep"
                )
            for name in sorted(names):
                old, old_folder = _split(olds.get(name))
                new, new_folder = _split(news.get(name))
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
            if "\0" in path or {"", ".", "..", ".git"} & set(parts) or len(parts) > TREE_DEPTH:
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


def _split(entry: Entry | None) -> tuple[Entry | None, str | None]:
    return (None, entry.id) if entry and entry.mode == FOLDER else (entry, None)
