"""A folder that is no repository, read as a git tree in memory."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.snapshot import FOLDER_BYTES, SNAPSHOT_ENTRIES
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import EXECUTABLE, FILE, LINK
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

_Files = dict[str, tuple[str, bytes]]


def folder_tree(folder: Path, *, what: str) -> Tree:
    """The tree that git would give the folder if it ignored nothing."""
    store = ObjectStore()
    return Tree(store, store.empty_tree).edited(read_folder(folder, what=what))


def read_folder(folder: Path, *, what: str) -> _Files:
    """Each file and link by its path, with its git mode and its content or target.

    No link in it is followed. As in git, `.git`, pipes, sockets and devices are left out.
    """
    try:
        files = dict(_files(folder, what))
    except OSError as error:
        raise InputError(
            f"cannot read {what} {error.filename or folder}: {error.strerror}; "
            "name a folder whose files you may read"
        ) from error
    if not files:
        raise InputError(f"{what} {folder} has no files; check its path")
    return files


def _files(folder: Path, what: str) -> Iterator[tuple[str, tuple[str, bytes]]]:
    total = 0
    for path, status in _entries(folder, what):
        total += status.st_size
        if status.st_size > OBJECT_BYTES or total > FOLDER_BYTES:
            raise LimitExceeded(
                f"{what} {folder} is past the limit of {OBJECT_BYTES:,} bytes a file or "
                f"{FOLDER_BYTES:,} in all, at {path[:200]!r}; leave out what is not needed"
            )
        if stat.S_ISLNK(status.st_mode):
            yield path, (LINK, os.fsencode(os.readlink(folder / path)))
        elif stat.S_ISREG(status.st_mode):
            mode = EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE
            yield path, (mode, _content(folder / path, status))


def _entries(folder: Path, what: str) -> Iterator[tuple[str, os.stat_result]]:
    pending, count = [""], 0
    while pending:
        prefix = pending.pop()
        with os.scandir(folder / prefix) as children:
            for child in children:
                count += 1
                if count > SNAPSHOT_ENTRIES:
                    raise LimitExceeded(
                        f"{what} {folder} is past the limit of {SNAPSHOT_ENTRIES:,} files; "
                        "leave out what is not needed"
                    )
                if child.name.lower() == ".git":
                    continue
                if child.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{child.name}/")
                else:
                    yield prefix + child.name, child.stat(follow_symlinks=False)


def _content(path: Path, listed: os.stat_result) -> bytes:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        data = file.read(listed.st_size + 1)
        if len(data) != listed.st_size or not os.path.samestat(listed, os.fstat(file.fileno())):
            raise InputError(f"{path} changed while it was read; stop what writes there")
    return data
