"""A tree written out as files, from its objects alone, and its SHA-256 source digest.

No attribute, filter or hook takes part and no `.git` is made. Nothing is ever written through a
link. Links keep their targets, which may point anywhere: the host must not follow them.
"""

import errno
import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate, InputError, LimitExceeded
from patchwarden.limits.snapshot import SNAPSHOT_BYTES, SNAPSHOT_ENTRIES
from patchwarden.limits.source import TREE_DEPTH
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, SUBMODULE, encode_name
from patchwarden.source.tree import Tree

_COMPILED = re.compile(r"\.(?:o|lo|a|so(?:\.\d+)*|node|wasm|class|jar|rlib|out|exe)\Z")
_HOUR_NS = 3600 * 10**9


class UnwritableTree(CannotEvaluate):
    """A name or a link's target that no file system takes. `digest` is the whole tree's."""

    def __init__(self, message: str, digest: str) -> None:
        super().__init__(message, code="snapshot_failed")
        self.digest = digest


class SourceFile(NamedTuple):
    """`data` is a file's content, a link's target, or a submodule's commit id."""

    path: str
    mode: str
    data: bytes


def source_files(tree: Tree) -> Iterator[SourceFile]:
    """Every file, link and submodule, one in memory at a time."""
    entries = list(islice(tree.walk(), SNAPSHOT_ENTRIES + 1))
    if len(entries) > SNAPSHOT_ENTRIES:
        raise _too_large()
    size = 0
    for path, entry in entries:
        try:
            data = entry.id.encode() if entry.mode == SUBMODULE else tree.store.blob(entry.id)
        except LimitExceeded as error:
            raise LimitExceeded(
                f"{path[:200]!r} is too large for a snapshot ({error}); judge a commit without it"
            ) from error
        size += len(data)
        if size > SNAPSHOT_BYTES:
            raise _too_large()
        yield SourceFile(path, entry.mode, data)


def source_digest(tree: Tree) -> str:
    """`sha256:HEX` over the tree's paths, modes and contents, whichever hash git uses."""
    return files_digest(source_files(tree))


def files_digest(files: Iterable[SourceFile]) -> str:
    """SHA-256 of one `PATH NUL MODE SPACE SHA256 NEWLINE` row a file, the rows sorted as bytes."""
    rows = sorted(
        encode_name(f"{file.path}\0{file.mode} {hashlib.sha256(file.data).hexdigest()}\n")
        for file in files
    )
    return "sha256:" + hashlib.sha256(b"".join(rows)).hexdigest()


def write_snapshot(tree: Tree, folder: Path) -> str:
    """Write the tree into a new or empty folder, and return its source digest.

    Whatever the umask, every user can read it, since a sandbox runs as another. All files get
    one modification time, so that make does not generate `configure` and the like again. Only what
    looks compiled is older, so that make does rebuild that. A submodule is an empty folder.
    """
    return write_files(source_files(tree), folder)


def write_files(files: Iterable[SourceFile], folder: Path) -> str:
    """As `write_snapshot`, for files from anywhere: each path is checked again."""
    writer = _Writer(folder)
    digest = files_digest(map(writer.write, files))
    if writer.unwritable:
        raise UnwritableTree(writer.unwritable, digest)
    return digest


class _Writer:
    """Enters only folders that it made itself, and never opens what already exists."""

    def __init__(self, folder: Path) -> None:
        self._root = os.fsencode(folder) + b"/"
        self._made = {b""}
        self._entries = self._size = 0
        self.unwritable: str | None = None
        self._now = time.time_ns()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise InputError(f"{folder} is not empty; a snapshot needs a folder of its own")
            folder.chmod(0o755)
        except OSError as error:
            raise CannotEvaluate(f"cannot make the folder {folder}: {error.strerror}") from error

    def write(self, file: SourceFile) -> SourceFile:
        _check(file)
        self._entries += 1
        self._size += len(file.data)
        if self._entries > SNAPSHOT_ENTRIES or self._size > SNAPSHOT_BYTES:
            raise _too_large()
        try:
            self._create(encode_name(file.path), file)
        except OSError as error:
            cure = "free some space" if error.errno == errno.ENOSPC else "rename or remove it"
            message = (
                f"cannot write {file.path[:200]!r} into the snapshot: {error.strerror}; {cure}"
            )
            if error.errno != errno.ENAMETOOLONG and (file.mode != LINK or file.data):
                raise CannotEvaluate(message, code="snapshot_failed") from error
            self.unwritable = self.unwritable or message
        return file

    def _create(self, path: bytes, file: SourceFile) -> None:
        self._folder(path if file.mode == SUBMODULE else os.path.dirname(path))
        if file.mode == LINK:
            os.symlink(file.data, self._root + path)
        elif file.mode != SUBMODULE:
            with open(self._root + path, "xb") as out:
                out.write(file.data)
                out.flush()
                os.fchmod(out.fileno(), 0o755 if file.mode == EXECUTABLE else 0o644)
                when = self._now - _HOUR_NS if _looks_compiled(file) else self._now
                os.utime(out.fileno(), ns=(when, when))

    def _folder(self, path: bytes) -> None:
        if path not in self._made:
            self._folder(os.path.dirname(path))
            os.mkdir(self._root + path)
            os.chmod(self._root + path, 0o755)
            self._made.add(path)


def _looks_compiled(file: SourceFile) -> bool:
    name = file.path.rpartition("/")[2]
    is_program = file.mode == EXECUTABLE and "." not in name and name.lower() != "configure"
    return is_program or bool(_COMPILED.search(name))


def _check(file: SourceFile) -> None:
    parts = file.path.lower().split("/")
    if (
        "\0" in file.path
        or {"", ".", "..", ".git"} & set(parts)
        or len(parts) > TREE_DEPTH + 1
        or file.mode not in (FILE, EXECUTABLE, LINK, SUBMODULE)
        or (file.mode == LINK and b"\0" in file.data)
    ):
        raise InputError(
            f"{file.path[:200]!r} cannot be a file or link in a snapshot; remove it",
            code="unsafe_path",
        )


def _too_large() -> LimitExceeded:
    return LimitExceeded(
        f"the tree is past the limit of {SNAPSHOT_ENTRIES:,} files or {SNAPSHOT_BYTES:,} bytes"
    )
