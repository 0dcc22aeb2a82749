"""What an agent left in its checkout, as a git tree.

The folder is read as plain files once every process of the agent is dead. Git never runs in
it, no link is followed, and nothing in its `.git` is read but the entries of the index.
Every gate then judges exactly this tree, so a file that is left out here ships nowhere.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from patchwarden.errors import PatchwardenError
from patchwarden.limits.source import OBJECT_BYTES, TREE_DEPTH, TREE_ENTRIES
from patchwarden.limits.supervise import CHANGED_BYTES, CHANGED_FILES, INDEX_BYTES, PATH_BYTES
from patchwarden.sandbox.workspace.run import read_left_file, throwaway_folder
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, SUBMODULE, Entry, encode_name
from patchwarden.source.tree import Tree
from patchwarden.supervise.git_index import index_entries
from patchwarden.supervise.staging import Staging, run_git

_CACHE_TAG = "CACHEDIR.TAG"
_TOO_LONG = f"the agent left a path longer than the limit of {PATH_BYTES:,} bytes"


class Uncapturable(PatchwardenError):
    """The agent left something that cannot be a commit. The attempt is lost, not the run."""

    code = "uncapturable"


def capture_tree(folder: Path, staging: Staging, start: Tree, skip: str | None = None) -> Tree:
    """`start` as the agent changed it in `folder`. The path `skip` stays as it was."""
    known = dict(start.walk())
    staged = _staged(folder, len(start.id) // 2)
    submodules = {path: entry for path, entry in known.items() if entry.mode == SUBMODULE}
    submodules |= {
        path: entry
        for path, entry in staged.items()
        if entry.mode == SUBMODULE and path in submodules and entry.id.strip("0")
    }
    found = dict(scan_left_files(folder, submodules))
    untracked = [path for path in found if path not in known and path not in staged]
    for path in _cached(untracked, found) | _ignored(untracked, staging):
        del found[path]
    edits: dict[str, Entry | None] = {path: None for path in known if path not in found}
    reader = _Reader(folder, staging)
    for path, mode in found.items():
        if path != skip:
            entry = submodules[path] if mode == SUBMODULE else reader.entry(path, mode, known)
            if entry != known.get(path):
                edits[path] = entry
    if skip:
        edits.pop(skip, None)
    return start.with_entries(edits)


def _staged(folder: Path, id_bytes: int) -> dict[str, Entry]:
    """The index only adds changes: ignored files and moved submodules. It can hide none."""
    try:
        data = read_left_file(folder, ".git/index", limit=INDEX_BYTES) or b""
    except (PatchwardenError, OSError):
        return {}
    staged, size = {}, 0
    for path, entry in index_entries(data, id_bytes):
        staged[path] = entry
        size += len(path)
        if len(staged) > TREE_ENTRIES or size > INDEX_BYTES:
            raise Uncapturable("the agent's git index is past the limit", code="limit_exceeded")
    return staged


def scan_left_files(folder: Path, submodules: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    """Each file, link and submodule with its git mode. Git has no mode for anything else."""
    pending, budget = [""], TREE_ENTRIES
    while pending:
        prefix = pending.pop()
        try:
            os.chmod(folder / prefix, 0o700)
            with os.scandir(folder / prefix) as children:
                for child in children:
                    budget -= 1
                    if budget < 0 or prefix.count("/") >= TREE_DEPTH:
                        raise Uncapturable(
                            f"the agent left more than {TREE_ENTRIES:,} files, "
                            f"or folders more than {TREE_DEPTH} deep",
                            code="limit_exceeded",
                        )
                    path, mode = prefix + child.name, child.stat(follow_symlinks=False).st_mode
                    if child.name.lower() == ".git":
                        continue
                    if stat.S_ISLNK(mode):
                        yield path, LINK
                    elif stat.S_ISREG(mode):
                        yield path, EXECUTABLE if mode & stat.S_IXUSR else FILE
                    elif stat.S_ISDIR(mode) and path in submodules:
                        yield path, SUBMODULE
                    elif stat.S_ISDIR(mode):
                        pending.append(path + "/")
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            raise Uncapturable(_TOO_LONG, code="limit_exceeded") from None


def _cached(untracked: list[str], found: Collection[str]) -> set[str]:
    """Python's bytecode, and files in the folders that pytest, cargo and others tag as caches."""
    caches = {path.removesuffix(_CACHE_TAG) for path in found if path.endswith("/" + _CACHE_TAG)}
    return {
        path
        for path in untracked
        if "/__pycache__/" in f"/{path}" or (caches and not caches.isdisjoint(_folders(path)))
    }


def _folders(path: str) -> Iterator[str]:
    return (path[: at + 1] for at, char in enumerate(path) if char == "/")


def _ignored(untracked: list[str], staging: Staging) -> set[str]:
    """Files that the baseline's own rules ignore. The agent's rules hide nothing."""
    baseline = staging.tree(staging.baseline.id)
    folders = {"", *(folder for path in untracked for folder in _folders(path))}
    rules = {folder: text for folder in folders if (text := baseline.read(f"{folder}.gitignore"))}
    if not untracked or not rules:
        return set()
    with throwaway_folder(staging.path.parent) as copy:
        for folder, text in rules.items():
            (copy / folder).mkdir(parents=True, exist_ok=True)
            (copy / folder / ".gitignore").write_bytes(text)
        ignored = run_git(
            staging.path,
            *("check-ignore", "--no-index", "--stdin", "-z"),
            stdin=b"".join(b"./%s\0" % encode_name(path) for path in untracked),
            variables={"GIT_WORK_TREE": str(copy), "GIT_LITERAL_PATHSPECS": "0"},
            cwd=copy,
            ok=(0, 1),
        )
    return {path[2:] for path in ignored.decode("utf-8", "surrogateescape").split("\0") if path}


class _Reader:
    """Hashes files, and stores those that changed, within the limits."""

    def __init__(self, folder: Path, staging: Staging) -> None:
        self._folder, self._staging = folder, staging
        self._bytes_left, self._files_left = CHANGED_BYTES, CHANGED_FILES

    def entry(self, path: str, mode: str, known: dict[str, Entry]) -> Entry:
        file = self._folder / path
        if path not in known and len(encode_name(path)) > PATH_BYTES:
            raise Uncapturable(_TOO_LONG, code="limit_exceeded")
        if mode == LINK:
            return Entry(mode, self._store(os.fsencode(os.readlink(file))))
        if not os.access(file, os.R_OK):
            os.chmod(file, 0o600)
        size = file.lstat().st_size
        before = known.get(path)
        if before and before.is_file and self._is_blob(file, size, before.id):
            return Entry(mode, before.id)
        if size > OBJECT_BYTES:
            raise Uncapturable(
                f"the agent left {path} with {size:,} bytes, past the limit of {OBJECT_BYTES:,}",
                code="limit_exceeded",
            )
        return Entry(mode, self._store(file.read_bytes()))

    def _is_blob(self, file: Path, size: int, blob: str) -> bool:
        if size > OBJECT_BYTES and size != int(run_git(self._staging.path, "cat-file", "-s", blob)):
            return False
        digest = hashlib.new(self._staging.store.algorithm, b"blob %d\0" % size)
        with open(file, "rb", buffering=0) as opened:
            while chunk := opened.read(1 << 16):
                digest.update(chunk)
        return digest.hexdigest() == blob

    def _store(self, data: bytes) -> str:
        self._bytes_left -= len(data)
        self._files_left -= 1
        if self._bytes_left < 0 or self._files_left < 0:
            raise Uncapturable(
                f"the agent changed more than {CHANGED_FILES:,} files or {CHANGED_BYTES:,} bytes; "
                "list build products in the baseline's .gitignore",
                code="limit_exceeded",
            )
        return self._staging.write("blob", data)
