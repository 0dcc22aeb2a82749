"""A read-only view of a git repository that its owner cannot bend.

Every object is hashed again as it is read. Objects made with `add` live in memory only, so a
patched tree has a real git id while nothing is written to the user's repository.
"""

import re
import shutil
import subprocess
import tempfile
import weakref
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.source import GIT_SECONDS
from patchwarden.source import gitdir
from patchwarden.source.catfile import NO_GIT, CatFile
from patchwarden.source.objects import Commit, Entry, object_id, parse_commit, parse_tree

_HEX = re.compile(r"[0-9a-fA-F]{7,64}")
_CACHED_TREE_ENTRIES = 100_000


class ObjectStore:
    """Git objects in memory. On its own it serves sources that are in no repository."""

    def __init__(self, algorithm: str = "sha1") -> None:
        self.algorithm = algorithm
        self.empty_tree = object_id("tree", b"", algorithm)
        self.added: dict[str, tuple[str, bytes]] = {self.empty_tree: ("tree", b"")}
        self._trees: OrderedDict[str, dict[str, Entry]] = OrderedDict()
        self._tree_entries = 0

    def add(self, kind: str, data: bytes) -> str:
        name = object_id(kind, data, self.algorithm)
        self.added[name] = (kind, data)
        return name

    def read(self, name: str, kind: str) -> bytes:
        found_kind, data = self.added.get(name) or self._fetch(name)
        if found_kind != kind:
            raise InputError(f"git object {name} is a {found_kind}, not a {kind}; run git fsck")
        return data

    def blob(self, name: str) -> bytes:
        return self.read(name, "blob")

    def commit(self, name: str) -> Commit:
        return parse_commit(name, self.read(name, "commit"))

    def entries(self, tree: str) -> Mapping[str, Entry]:
        """One folder's entries."""
        if tree in self._trees:
            self._trees.move_to_end(tree)
            return self._trees[tree]
        entries = self._trees[tree] = parse_tree(tree, self.read(tree, "tree"))
        self._tree_entries += len(entries)
        while self._tree_entries > _CACHED_TREE_ENTRIES:
            self._tree_entries -= len(self._trees.popitem(last=False)[1])
        return entries

    def _fetch(self, name: str) -> tuple[str, bytes]:
        raise InputError(f"git object {name} is missing", code="missing_object")


class Repository(ObjectStore):
    """A clone on disk: bare or not, shallow or not, SHA-1 or SHA-256. For one thread."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.git_dir = gitdir.find_git_dir(self.path)
        super().__init__(self.git_dir.algorithm)
        self._scratch = Path(tempfile.mkdtemp(prefix="patchwarden-git-"))
        self._environment = gitdir.git_environment(self._scratch)
        self._cat = CatFile(self._environment)
        self._finalizer = weakref.finalize(self, _release, self._cat, self._scratch)
        gitdir.lay_scratch(self._scratch, self.git_dir, self.empty_tree)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._finalizer()

    def resolve(self, revision: str, *, ids_only: bool = False) -> Commit:
        if commit := self.find(revision, ids_only=ids_only):
            return commit
        raise InputError(
            f"unknown revision {revision!r} in {self.path}; check its spelling, or fetch it",
            code="unknown_revision",
        )

    def find(self, revision: str, *, ids_only: bool = False) -> Commit | None:
        """The commit that a revision names. A ref never shadows an abbreviated commit id."""
        if not revision or not revision.isprintable() or len(revision) > 1024:
            return None
        is_hex = bool(_HEX.fullmatch(revision))
        if ids_only and not is_hex:
            return None
        if not is_hex:
            gitdir.copy_head(self._scratch, self.git_dir)
        found = self._cat.get(revision.encode())
        if is_hex and not (found and found[0].startswith(revision.lower())):
            ids = self.git("rev-parse", f"--disambiguate={revision.lower()}").split()
            if ids or ids_only:
                commits = [each for each in map(self._cat.get, ids) if each and each[1] == "commit"]
                found = commits[0] if len(commits) == 1 else None
        while found and found[1] == "tag":
            self._verify(*found)
            found = self._cat.get(found[2].partition(b"\n")[0].removeprefix(b"object "))
        if not found or found[1] != "commit":
            return None
        self._verify(*found)
        return parse_commit(found[0], found[2])

    def git(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """Run a git command that only reads, such as `log`, in the scratch repository.

        It sees the clone's objects and refs, but not objects made with `add`.
        """
        try:
            done = subprocess.run(
                ["git", *arguments],
                input=stdin,
                capture_output=True,
                env=self._environment,
                cwd=self._scratch,
                timeout=GIT_SECONDS,
            )
        except FileNotFoundError:
            raise CannotEvaluate(NO_GIT) from None
        except subprocess.TimeoutExpired:
            raise CannotEvaluate(
                f"git {arguments[0]} took over {GIT_SECONDS} s in {self.path}"
            ) from None
        if done.returncode not in ok:
            said = done.stderr.decode("utf-8", "replace").strip()[-300:]
            raise CannotEvaluate(f"git {arguments[0]} failed in {self.path}: {said}")
        return done.stdout

    def _fetch(self, name: str) -> tuple[str, bytes]:
        if not _HEX.fullmatch(name) or not (found := self._cat.get(name.encode())):
            raise InputError(
                f"git object {name} is missing or damaged in {self.path}; fetch it "
                "(git fetch --unshallow for a shallow clone, --refetch for a partial one)",
                code="missing_object",
            )
        self._verify(name, found[1], found[2])
        return found[1], found[2]

    def _verify(self, name: str, kind: str, data: bytes) -> None:
        if object_id(kind, data, self.algorithm) != name:
            raise InputError(
                f"git object {name} in {self.path} does not match its id; clone it afresh",
                code="corrupt_object",
            )


def _release(cat: CatFile, scratch: Path) -> None:
    cat.close()
    shutil.rmtree(scratch, ignore_errors=True)
