"""A read-only view of a git repository that its owner cannot bend.

Every object is hashed again as it is read. Objects made with `add` live in memory only, so a
patched tree has a real git id while nothing is written to the user's repository.
"""

import os
import re
import threading
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Self

from patchwarden.errors import InputError
from patchwarden.memo import SizedCache
from patchwarden.source import gitdir
from patchwarden.source.objects import Commit, Folder, object_id, parse_commit, parse_tree
from patchwarden.source.packs import Packs
from patchwarden.source.scratch import Scratch

__all__ = ["Repository"]

_HEX = re.compile(r"[0-9a-fA-F]{7,64}")
_REVISION = re.compile(r"(:.*|[^~^]+)((?:\^\{[^}]*\}|[~^][0-9]{0,9})*+)")
_STEP = re.compile(r"(\^\{[^}]*\})|([~^])([0-9]*)")
_CACHED_TREE_ENTRIES = 100_000
_CACHED_BYTES = 20 << 20
_CACHED_PARENTS = 100_000
_PARENTS_AHEAD = 500
"""Starting git costs as much as listing these."""
_FEW_READS = 20
"""So many objects are quicker to get from git than by opening the packs."""


class _Recent(threading.local):
    """Neighbouring jobs read much the same objects. One bound serves all of a thread's clones."""

    def __init__(self) -> None:
        self.objects: SizedCache[tuple[object, str], tuple[str, str, bytes]]
        self.objects = SizedCache(_CACHED_BYTES)


_recent = _Recent()


class ObjectStore:
    """Git objects in memory. On its own it serves sources that are in no repository."""

    def __init__(self, algorithm: str = "sha1") -> None:
        self.algorithm = algorithm
        self.empty_tree = object_id("tree", b"", algorithm)
        self.added: dict[str, tuple[str, bytes]] = {self.empty_tree: ("tree", b"")}
        self._trees: SizedCache[str, Folder] = SizedCache(_CACHED_TREE_ENTRIES)

    def add(self, kind: str, data: bytes) -> str:
        name = object_id(kind, data, self.algorithm)
        self.added[name] = (kind, data)
        return name

    def forget_added(self) -> None:
        """Free what `add` made, once no tree that was edited in memory is in use."""
        self.added = {self.empty_tree: ("tree", b"")}

    def read(self, name: str, kind: str) -> bytes:
        found_kind, data = self.added.get(name) or self._fetch(name)
        if found_kind != kind:
            raise InputError(f"git object {name} is a {found_kind}, not a {kind}; run git fsck")
        return data

    def blob(self, name: str) -> bytes:
        return self.read(name, "blob")

    def in_stored_order(self, names: Iterable[str]) -> list[str]:
        """The order in which many objects are quickest to read."""
        return list(names)

    def commit(self, name: str) -> Commit:
        return parse_commit(name, self.read(name, "commit"))

    def entries(self, tree: str) -> Folder:
        """One folder's entries."""
        entries = self._trees.get(tree)
        if entries is None:
            entries = parse_tree(tree, self.read(tree, "tree"))
            # each look-up of a path would parse a huge folder again, if it did not fit
            self._trees.put(tree, entries, min(len(entries), _CACHED_TREE_ENTRIES // 4))
        return entries

    def _fetch(self, name: str) -> tuple[str, bytes]:
        raise InputError(f"git object {name} is missing", code="missing_object")


class Repository(ObjectStore):
    """A clone on disk: bare or not, shallow or not, SHA-1 or SHA-256. For one thread.

    Git starts at the first read, and again after `close` or in a forked process.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.git_dir = gitdir.find_git_dir(self.path)
        super().__init__(self.git_dir.algorithm)
        self._open: Scratch | None = None
        self._opening = object()
        """Tells its objects in `_recent` from another clone's, and from those before `close`."""
        self._first_parent: SizedCache[str, str] = SizedCache(_CACHED_PARENTS)
        self._reads = 0
        self._packs: Packs | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opening = object()
        self._first_parent.clear()
        self._reads = 0
        if self._packs:
            self._packs.close()
            self._packs = None
        if scratch := self._open:
            self._open = None
            scratch.close()

    def resolve(self, revision: str, *, ids_only: bool = False) -> Commit:
        if commit := self._find(revision, ids_only):
            return commit
        raise InputError(
            f"unknown revision {revision[:200]!r} in {self.path}; check its spelling, or fetch it",
            code="unknown_revision",
        )

    def find(self, revision: str, *, ids_only: bool = False) -> Commit | None:
        """The one commit that a revision names.

        Whoever owns the clone owns its refs. So seven or more hex digits are a commit id and
        never a ref, unless they are all decimal, as in a dated tag, and begin no commit's id.
        """
        try:
            return self._find(revision, ids_only)
        except _Ambiguous:
            return None

    def in_stored_order(self, names: Iterable[str]) -> list[str]:
        """A packed object is built on its neighbours, which another order unpacks many times."""
        packs = self._open_packs()
        return sorted(names, key=lambda name: packs.place_of(bytes.fromhex(name)))

    def git(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """Run a git command that only reads, such as `log`, in the scratch repository.

        It sees the clone's objects and refs, but not objects made with `add`.
        """
        return self._scratch.run(arguments, stdin=stdin, ok=ok)

    def first_parents(self, commit: str, count: int) -> list[str]:
        """A commit and its line of ancestors."""
        line = [commit]
        while len(line) < count and (parent := self._first_parent.get(line[-1])):
            line.append(parent)
        if len(line) < count:
            ahead = f"-{count - len(line) + _PARENTS_AHEAD}"
            rest = self.git("rev-list", "--first-parent", ahead, line.pop()).decode().split()
            for child, parent in pairwise(rest):
                self._first_parent.put(child, parent, 1)
            line += rest
        return line[:count]

    @property
    def _scratch(self) -> Scratch:
        if not self._open or self._open.owner != os.getpid():
            self._open = Scratch(self.git_dir, self.algorithm, self.empty_tree)
        return self._open

    def _find(self, revision: str, ids_only: bool) -> Commit | None:
        if len(revision) > 1024 or not revision.isprintable():
            return None
        if ids_only:
            return self._by_id(revision) if _HEX.fullmatch(revision) else None
        if not (parts := _REVISION.fullmatch(revision)):
            return None
        name, is_hex = parts[1], _HEX.fullmatch(parts[1])
        commit = self._by_id(name) if is_hex else None
        if not commit and (not is_hex or name.isdigit()):
            commit = self._by_name(name)
        for braces, sign, count in _STEP.findall(parts[2]):
            if commit and braces:
                commit = self._peeled(commit.id + braces)
            elif commit:
                commit = self._ancestor(commit, sign, int(count or 1))
        return commit

    def _by_id(self, digits: str) -> Commit | None:
        if len(digits) >= len(self.empty_tree):
            return self._peeled(digits.lower()) if len(digits) == len(self.empty_tree) else None
        ids = self.git("rev-parse", f"--disambiguate={digits.lower()}").decode().split()
        return self._only(digits, ids, "give more of its digits")

    def _by_name(self, name: str) -> Commit | None:
        self._scratch.copy_head()
        names = [name]
        if name not in ("HEAD", "@") and not name.startswith(("refs/", ":")):
            names += [f"refs/tags/{name}", f"refs/heads/{name}"]
        return self._only(name, names, f"write refs/heads/{name} or refs/tags/{name}")

    def _only(self, revision: str, names: list[str], cure: str) -> Commit | None:
        commits = {commit.id: commit for commit in map(self._peeled, names) if commit}
        if len(commits) > 1:
            raise _Ambiguous(f"{revision!r} names more than one commit in {self.path}; {cure}")
        return next(iter(commits.values()), None)

    def _ancestor(self, commit: Commit, sign: str, count: int) -> Commit | None:
        """Parents are followed here, since git does not check the commits that it passes."""
        steps, parent = (count, 0) if sign == "~" else (min(count, 1), count - 1)
        for _ in range(steps):
            found = self._get(commit.parents[parent]) if parent < len(commit.parents) else None
            if not found or found[:2] != (commit.parents[parent], "commit"):
                return None
            commit = parse_commit(found[0], found[2])
        return commit

    def _peeled(self, name: str) -> Commit | None:
        found = self._get(name)
        while found and found[1] == "tag":
            target = found[2].partition(b"\n")[0].removeprefix(b"object ").decode("latin-1")
            found = self._get(target) if self._is_id(target) else None
        return parse_commit(found[0], found[2]) if found and found[1] == "commit" else None

    def _fetch(self, name: str) -> tuple[str, bytes]:
        found = _recent.objects.get((self._opening, name))
        if not found and not (found := self._get(name) if self._is_id(name) else None):
            raise InputError(
                f"git object {name} is missing or damaged in {self.path}; fetch it "
                "(`git fetch --unshallow` for a shallow clone, "
                "`git fetch --refetch --no-filter` for a partial one)",
                code="missing_object",
            )
        return found[1], found[2]

    def _is_id(self, name: str) -> bool:
        return len(name) == len(self.empty_tree) and bool(_HEX.fullmatch(name))

    def _get(self, name: str) -> tuple[str, str, bytes] | None:
        """An object's id, type and content."""
        if found := _recent.objects.get((self._opening, name)):
            return found
        found = self._checked(name)
        if found and found[0] == name and found[1] != "tree":  # those are kept parsed
            _recent.objects.put((self._opening, name), found, len(found[2]) + 300)
        return found

    def _checked(self, name: str) -> tuple[str, str, bytes] | None:
        """The only way in for an object, which is hashed again."""
        return self._from_packs(name) or self._from_git(name)

    def _from_packs(self, name: str) -> tuple[str, str, bytes] | None:
        self._reads += 1
        if self._reads <= _FEW_READS or not self._is_id(name):
            return None
        found = self._open_packs().get(bytes.fromhex(name))
        return (name, *found) if found and object_id(*found, self.algorithm) == name else None

    def _open_packs(self) -> Packs:
        if not self._packs:
            self._packs = Packs(self.git_dir.common / "objects", len(self.empty_tree) // 2)
        return self._packs

    def _from_git(self, name: str) -> tuple[str, str, bytes] | None:
        cat = self._scratch.cat
        if not (found := cat.get(name.encode())):
            return None
        wanted = name.lower() if name != found[0] and self._is_id(name) else found[0]
        if not wanted == found[0] == object_id(found[1], found[2], self.algorithm):
            cat.close()  # the object may have been longer than it said
            raise InputError(
                f"git object {wanted} in {self.path} does not match its id; clone it afresh",
                code="corrupt_object",
            )
        return found


class _Ambiguous(InputError):
    code = "ambiguous_revision"
