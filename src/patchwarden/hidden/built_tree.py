"""Reading the tree that a build left, once all its processes are gone. No link is followed."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.limits.hidden import BUILT_FILE_BYTES
from patchwarden.limits.snapshot import SNAPSHOT_BYTES, SNAPSHOT_ENTRIES
from patchwarden.sandbox.interface import SOURCE
from patchwarden.sandbox.workspace.layout import WORKSPACE
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, SUBMODULE
from patchwarden.source.snapshot import SourceFile


def built_files(checkout: Path) -> Iterator[SourceFile]:
    """Files, links and empty folders; pipes, sockets and `.git` are left out.

    A tree that cannot be read, or is past a limit, raises InputError before any file is read.
    """
    try:
        for path, mode in _listed(checkout):
            yield _read(checkout, path, mode)
    except OSError as error:
        raise InputError(f"part of it cannot be read ({error.strerror})") from None


def _listed(checkout: Path) -> list[tuple[str, int]]:
    listed, folders, entries, size = [], [""], 0, 0
    while folders:
        folder, before = folders.pop(), entries
        with os.scandir(checkout / folder) as scan:
            for entry in scan:
                path, status = os.path.join(folder, entry.name), entry.stat(follow_symlinks=False)
                if entry.name.lower() == ".git":
                    continue
                entries, size = entries + 1, size + status.st_size
                _require_bounded(path, status.st_size, entries, size)
                if stat.S_ISDIR(status.st_mode):
                    folders.append(path)
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    listed.append((path, status.st_mode))
        if folder and entries == before:
            listed.append((folder, stat.S_IFDIR))
    return listed


def _require_bounded(path: str, file_size: int, entries: int, size: int) -> None:
    cure = "have the command remove what the cases do not need"
    if file_size > BUILT_FILE_BYTES:
        raise InputError(f"{path[:200]!r} is past the limit of {BUILT_FILE_BYTES:,} bytes; {cure}")
    if entries > SNAPSHOT_ENTRIES or size > SNAPSHOT_BYTES:
        limit = f"{SNAPSHOT_ENTRIES:,} files or {SNAPSHOT_BYTES:,} bytes"
        raise InputError(f"it is past the limit of {limit}; {cure}")


def _read(checkout: Path, path: str, mode: int) -> SourceFile:
    if stat.S_ISDIR(mode):
        return SourceFile(path, SUBMODULE, b"")
    if stat.S_ISLNK(mode):
        target = os.readlink(checkout / path)
        if f"{target}/".startswith(f"{WORKSPACE}/"):  # the cases see the tree at another place
            target = SOURCE + target.removeprefix(WORKSPACE)
        return SourceFile(path, LINK, os.fsencode(target))
    with open(os.open(checkout / path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        return SourceFile(path, EXECUTABLE if mode & stat.S_IXUSR else FILE, file.read())
