"""The audited folder's files, as they are now or as they were at an earlier revision."""

import hashlib
import os
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.files import read_bytes
from patchwarden.limits.audit import LAYER_FILES, PATCH_BYTES, RECIPE_BYTES
from patchwarden.source.patch.series import text_of, unpacked

_BUILD_OUTPUT = "saved_tmpdir"
_FILE, _FOLDER, _CONTENT, _LISTING, _ADVISED = "fdcla"
_UNREADABLE = "unreadable"


class AuditedFolder:
    """Paths are absolute and normalised. `earlier` replaces files' content; None removes one."""

    def __init__(self, root: str, earlier: Mapping[str, bytes | None] | None = None) -> None:
        self.root = root
        self.earlier = earlier or {}
        self.consulted: dict[str, bool] = {}
        """Every path that was asked for, and whether a file is there now."""
        self.held: dict[str, bytes] = {}
        """Every file that was read, so that all of an audit sees one version of it."""
        self.asked: dict[str, None] = {}
        """The questions put to the folder, which `answer` can put again."""
        self._advised: Mapping[str, tuple[str, ...]] = {}
        self._answers: dict[str, str] = {}
        self._disk: dict[str, bool] = {}
        """Each path under the root, once it is walked, and whether that is a regular file."""

    def as_it_was(self, earlier: Mapping[str, bytes | None]) -> "AuditedFolder":
        """What was read of the files that are the same is not read again."""
        then = AuditedFolder(self.root, earlier)
        then.held, then.consulted, then._disk = self.held, self.consulted, self._disk
        then._advised = self._advised
        then._answers = {
            question: answer
            for question, answer in self._answers.items()
            if question[0] not in (_FOLDER, _LISTING) and question[1:] not in earlier
        }
        return then

    def advise(self, cves: Mapping[str, tuple[str, ...]]) -> None:
        """From now on, take these patches, by their relative paths, to be for these CVEs too."""
        self._advised = cves

    def advised_cves(self, path: str) -> tuple[str, ...]:
        self.asked[_ADVISED + path] = None
        return self._advised.get(self.relative(path), ()) if self._advised else ()

    def answer(self, question: str) -> str:
        if question[0] == _ADVISED:
            return " ".join(self.advised_cves(question[1:]))
        if question not in self._answers:
            kind, path = question[0], question[1:]
            ask = {_FILE: self.has, _FOLDER: self.has_folder, _CONTENT: self._digest}
            self._answers[question] = str(ask.get(kind, self.files_under)(path))
        return self._answers[question]

    def still_gives(self, answers: Mapping[str, str]) -> bool:
        return all(_UNREADABLE != was == self.answer(asked) for asked, was in answers.items())

    def _digest(self, path: str) -> str:
        try:
            return hashlib.sha256(self.read(path, limit=PATCH_BYTES, what="a file")).hexdigest()
        except InputError:
            return _UNREADABLE

    @cached_property
    def files(self) -> list[str]:
        if not self._disk:
            self._disk = {
                each.path: each.is_file(follow_symlinks=False) for each in walk(self.root)
            }
        found = self._disk.keys() | self.earlier.keys()
        return sorted(
            path
            for path in found
            if self.earlier.get(path, b"") is not None and is_within(path, self.root)
        )

    def files_under(self, place: str) -> list[str]:
        """The files at any depth, sorted. A folder beside the root is listed too."""
        self.asked[_LISTING + place] = None
        if is_within(place, self.root) and not os.path.islink(place):
            files = self.files
        elif os.path.isdir(place) and self.is_near(os.path.realpath(place)):
            files = AuditedFolder(place, self.earlier).files
        else:
            files = []
        return files[bisect_left(files, f"{place}/") : bisect_left(files, f"{place}0")]

    def is_near(self, path: str) -> bool:
        """Whether a package of the folder may keep files there: in it, or beside it."""
        return is_within(path, os.path.dirname(self.root))

    def relative(self, path: str) -> str:
        if is_within(path, self.root):
            return path[len(self.root) :].lstrip("/") or "."
        return os.path.relpath(path, self.root)

    def real(self, path: str) -> str:
        """Without links. The walk has shown most files to have none on their way."""
        return path if self._disk.get(path) else os.path.realpath(path)

    def has_folder(self, path: str) -> bool:
        self.asked[_FOLDER + path] = None
        return os.path.isdir(path) or any(is_within(each, path) for each in self.earlier)

    def has(self, path: str) -> bool:
        self.asked[_FILE + path] = None
        if path in self.earlier:
            return self.earlier[path] is not None
        if path not in self.consulted:
            self.consulted[path] = self._disk.get(path) or os.path.isfile(path)
        return self.consulted[path]

    def read(self, path: str, *, limit: int, what: str) -> bytes:
        if not self.has(path):
            raise InputError(f"{what} {self.relative(path)} is not a file; restore it")
        self.asked[_CONTENT + path] = None
        if (data := self.earlier.get(path)) is not None:
            return data
        if path not in self.held or len(self.held[path]) > limit:
            self.held[path] = read_bytes(Path(path), limit=limit, what=what)
        return self.held[path]

    def text(self, path: str) -> str:
        """Read a package's own file, such as a recipe. One that is absent is empty."""
        if not self.has(path):
            return ""
        return text_of(self.read(path, limit=RECIPE_BYTES, what="the file"))

    def patch(self, path: str) -> bytes:
        return unpacked(self.read(path, limit=PATCH_BYTES, what="the patch"), self.relative(path))


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def walk(root: str) -> Iterator[os.DirEntry[str]]:
    """Every file and link, but for git's and quilt's own and BitBake's build output."""
    pending, count = [root], 0
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                entries = list(listing)
        except OSError as error:
            raise InputError(
                f"cannot list {error.filename}: {error.strerror}; check its path and permissions"
            ) from error
        if (count := count + len(entries)) > LAYER_FILES:
            raise LimitExceeded(f"{root} has over {LAYER_FILES:,} files; audit a part of it")
        names = {entry.name for entry in entries}
        if {_BUILD_OUTPUT, "abi_version", "work"} <= names:
            continue
        for entry in entries:
            if entry.name in (".git", ".pc"):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            else:
                yield entry
