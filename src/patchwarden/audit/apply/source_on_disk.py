"""A package's own source on disk as a tree, with any applied patches taken off again."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from patchwarden.audit.apply.replay import Applier, Parsed
from patchwarden.audit.formats.audited_folder import walk
from patchwarden.audit.plan import SourceOnDisk
from patchwarden.errors import CannotEvaluate
from patchwarden.files import read_bytes
from patchwarden.limits.audit import RECIPE_BYTES
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, Entry, object_id
from patchwarden.source.patch.series import text_of
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree


class Unpacked(NamedTuple):
    """`on_disk` is given when the whole series is applied there: it is what gets built."""

    release: Tree
    on_disk: Tree | None = None


class DiskStore(ObjectStore):
    """Files stay on disk and are read again when needed, so memory does not grow with them."""

    def __init__(self) -> None:
        super().__init__()
        self._files: dict[str, str] = {}

    def entry(self, path: str) -> Entry | None:
        """None for a device, a pipe, or a file too large for any patch to be judged on."""
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return Entry(LINK, self.add("blob", os.fsencode(os.readlink(path))))
        if not stat.S_ISREG(status.st_mode) or status.st_size > OBJECT_BYTES:
            return None
        name = object_id("blob", _read(path), self.algorithm)
        self._files[name] = path
        return Entry(EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE, name)

    def _fetch(self, name: str) -> tuple[str, bytes]:
        if name not in self._files:
            return super()._fetch(name)
        data = _read(self._files[name])
        if object_id("blob", data, self.algorithm) != name:
            raise CannotEvaluate(f"{self._files[name]} changed during the audit; run it again")
        return "blob", data


def read_source(source: SourceOnDisk) -> Tree:
    store = DiskStore()
    tree = Tree(store, store.empty_tree).with_entries(_entries(store, source.folder))
    return tree.edited(
        {
            path: None if data is None else ((tree.entry(path) or Entry(FILE, "")).mode, data)
            for path, data in source.earlier.items()
        }
    )


def unapply(
    tree: Tree, source: SourceOnDisk, series: Sequence[Parsed], applier: Applier
) -> Unpacked:
    """The release under a source tree, whether all, some or none of the series is applied."""
    record = os.path.join(source.folder, ".pc", "applied-patches")
    if os.path.isfile(record):
        data = read_bytes(Path(record), limit=RECIPE_BYTES, what="quilt's list")
        applied = [os.path.normpath(name) for name in text_of(data).split()]
        release = _from_backups(tree, source, applied)
        if release is not None:
            whole = len(applied) == len(series) and all(
                parsed.step.path.endswith(name)
                for parsed, name in zip(series, applied, strict=True)
            )
            return Unpacked(release, tree if whole and not source.earlier else None)
    # With fuzz, a patch can fit again where it is applied already, so exact fits are asked first.
    for each in (applier.exact(), applier):
        forward = sum(not (link.problem or link.failures) for link in each.replay(tree, series))
        if forward == len(series):
            break
        release, backward = _taken_back(tree, series, each)
        if backward > forward:
            return Unpacked(
                _taken_back(tree, series, applier)[0] if backward < len(series) else release
            )
    return Unpacked(tree)


def _taken_back(tree: Tree, series: Sequence[Parsed], applier: Applier) -> tuple[Tree, int]:
    count = 0
    for parsed in reversed(series):
        if earlier := applier.take_back(tree, parsed):
            tree, count = earlier, count + 1
    return tree, count


def _from_backups(tree: Tree, source: SourceOnDisk, applied: list[str]) -> Tree | None:
    """Quilt keeps each file as it was before each patch; an empty one did not exist."""
    store = tree.store
    assert isinstance(store, DiskStore)
    empty = object_id("blob", b"", store.algorithm)
    originals: dict[str, Entry | None] = {}
    for name in reversed(applied):
        backups = os.path.join(source.folder, ".pc", name)
        if name.startswith(("/", "..")) or not os.path.isdir(backups):
            return None
        for path, entry in _entries(store, backups).items():
            if path != ".timestamp":
                originals[path] = entry if entry and entry.id != empty else None
    return tree.with_entries(originals)


def _entries(store: DiskStore, folder: str) -> dict[str, Entry | None]:
    return {file.path[len(folder) + 1 :]: store.entry(file.path) for file in walk(folder)}


def _read(path: str) -> bytes:
    return read_bytes(Path(path), limit=OBJECT_BYTES, what="the source file")
