"""The folder that a patch is applied in: a tree, and the changes made to it so far."""

from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.patch import LINK_HOPS, PATCH_FILES, PATH_BYTES, RESULT_BYTES
from patchwarden.limits.source import OBJECT_BYTES, TREE_DEPTH
from patchwarden.source.objects import FOLDER, LINK, SUBMODULE
from patchwarden.source.tree import Tree


class File(NamedTuple):
    mode: str
    content: bytes


class PatchedFolder:
    """Paths are from the tree's root. None of them leads out of `directory`."""

    def __init__(self, tree: Tree, directory: str) -> None:
        self._tree = tree
        self._written = 0
        self._new_folders: set[str] = set()
        self.edits: dict[str, File | None] = {}
        self._root: list[str] = []
        root = None if directory.startswith("/") else self._walk(directory.split("/"))
        if root is None:
            raise InputError(f"the folder {directory!r} is not inside the tree", code="unsafe_path")
        self._root = root

    def resolve(self, name: str) -> str | None:
        """Where a name in a patch leads, through links to folders; None if it leads outside."""
        *folders, base = parts = name.split("/")
        if name.startswith("/") or ".." in parts or base in ("", ".") or "\0" in name:
            return None
        walked = self._walk(folders)
        if walked is None or ".git" in (part.lower() for part in (*walked, base)):
            return None
        return path if len(path := "/".join([*walked, base])) <= PATH_BYTES else None

    def mode(self, path: str) -> str | None:
        if path in self.edits:
            return file.mode if (file := self.edits[path]) else None
        if path in self._new_folders:
            return FOLDER
        return entry.mode if (entry := self._tree.entry(path)) else None

    def read(self, path: str) -> File | None:
        """A file or link."""
        if path in self.edits:
            return self.edits[path]
        entry = self._tree.entry(path)
        if not entry or entry.mode in (FOLDER, SUBMODULE):
            return None
        return File(entry.mode, self._tree.store.blob(entry.id))

    def parent_modes(self, path: str) -> list[str | None]:
        return [self.mode(parent) for parent in _parents(path)]

    def write(self, path: str, file: File | None) -> None:
        self.edits[path] = file
        if file:
            self._new_folders.update(_parents(path))
            if len(self._new_folders) > PATCH_FILES:
                raise LimitExceeded(f"it is past the limit of {PATCH_FILES:,} folders; split it")
            self._written += len(file.content)
            if len(file.content) > OBJECT_BYTES or self._written > RESULT_BYTES:
                raise LimitExceeded(
                    f"the patched files are past the limit of {OBJECT_BYTES:,} bytes each "
                    f"or {RESULT_BYTES:,} in all; split the patch"
                )

    def result(self) -> Tree:
        removed = {path: None for path, file in self.edits.items() if not file}
        written = {path: file for path, file in self.edits.items() if file}
        return self._tree.edited(removed).edited(written)

    def _walk(self, parts: list[str]) -> list[str] | None:
        walked, pending, steps, hops = list(self._root), parts[::-1], 0, 0
        while pending:
            part = pending.pop()
            if (steps := steps + 1) >= TREE_DEPTH or hops > LINK_HOPS:
                return None
            if part == "..":
                if len(walked) == len(self._root):
                    return None
                walked.pop()
            elif part not in ("", "."):
                path = "/".join([*walked, part])
                if self.mode(path) != LINK or not (link := self.read(path)):
                    walked.append(part)
                    continue
                target = link.content
                if len(target) > PATH_BYTES or target.startswith(b"/") or b"\0" in target:
                    return None
                pending += target.decode("utf-8", "surrogateescape").split("/")[::-1]
                hops += 1
        return walked


def _parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]
