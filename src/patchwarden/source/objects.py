"""Git's object formats. Names are bytes in git; here, UTF-8 with surrogate escapes."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.source import FOLDER_BYTES

FILE, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "40000"

_MODES = {mode: mode for mode in (LINK, SUBMODULE, FOLDER)} | {"040000": FOLDER}
# Old histories record all of a file's permissions; git heeds only the owner's execute bit.
_MODES |= {f"100{bits:03o}": EXECUTABLE if bits & 0o100 else FILE for bits in range(0o1000)}
_FOLDER_ROWS = "40"
"""The first characters of a folder's row."""
_ROW = {
    size: re.compile(rf"((?:100[0-7]{{3}}|0?40000|1[26]0000) ([^\0]++)\0.{{{size}}})|.+", re.S)
    for size in (20, 32)
}
_UNSAFE_NAMES = frozenset((".", "..", *map("".join, product(".", "gG", "iI", "tT"))))
_HASHES = {"sha1": hashlib.sha1, "sha256": hashlib.sha256}
_OBJECT_ID = rb"[0-9a-f]{40}(?:[0-9a-f]{24})?\n"
_COMMIT_HEAD = re.compile(rb"tree (%s)((?:parent %s)*+)(?!parent )" % (_OBJECT_ID, _OBJECT_ID))
_COMMIT_TIME = re.compile(rb"(?m)^committer .*> (\d{1,18}) ")


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


class Folder(Mapping[str, Entry]):
    """A tree object. A row, in Latin-1, becomes an `Entry` only when it is asked for."""

    def __init__(self, rows: dict[str, str]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Entry:
        return _entry(self._rows[name])

    def entry(self, name: str) -> Entry | None:
        return _entry(row) if (row := self._rows.get(name)) else None

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def unlike(self, other: "Folder") -> list[str]:
        """The names whose entries differ, or that only one of the two has."""
        names = {name for name, _ in self._rows.items() ^ other._rows.items()}
        return [name for name in names if self.entry(name) != other.entry(name)]

    def may_add_to(self, other: "Folder") -> list[str]:
        """The names that `other` lacks, and the folders that differ from its."""
        theirs = other._rows
        return [
            name
            for name, row in self._rows.items()
            if name not in theirs or (row[0] in _FOLDER_ROWS and row != theirs[name])
        ]

    def folders_and(self, endings: tuple[str, ...]) -> list[tuple[str, Entry]]:
        """The folders inside, and the entries whose names end so or have no suffix."""
        return [
            (name, _entry(row))
            for name, row in self._rows.items()
            if row[0] in _FOLDER_ROWS or name.endswith(endings) or "." not in name
        ]


def _entry(row: str) -> Entry:
    head, _, raw = row.partition("\0")
    return Entry(_MODES[head.partition(" ")[0]], raw.encode("latin-1").hex())


EMPTY = Folder({})


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str


def object_id(kind: str, data: bytes, algorithm: str) -> str:
    digest = _HASHES[algorithm](b"%s %d\0" % (kind.encode(), len(data)))
    digest.update(data)
    return digest.hexdigest()


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def is_safe_path(path: str) -> bool:
    """Relative, with no `..`, `.`, empty part, backslash or NUL."""
    return not ("\\" in path or "\0" in path or {"", ".", ".."} & set(path.split("/")))


def parse_commit(commit_id: str, data: bytes) -> Commit:
    if not (head := _COMMIT_HEAD.match(data)):
        raise _malformed(commit_id, "is not a well-formed commit")
    headers, _, message = data.partition(b"\n\n")
    time = _COMMIT_TIME.search(headers)
    parents = tuple(head[2].decode().split()[1::2])
    text = message.decode("utf-8", "replace")
    return Commit(commit_id, head[1][:-1].decode(), parents, int(time[1]) if time else 0, text)


def parse_tree(tree_id: str, data: bytes) -> Folder:
    """Refuses what would check out otherwise than it reads: twin names, `..` and `.git`."""
    if len(data) > FOLDER_BYTES:
        raise LimitExceeded(f"git tree {tree_id} is past the limit of {FOLDER_BYTES:,} bytes")
    if not data:
        return EMPTY
    pieces = _ROW[len(tree_id) // 2].split(data.decode("latin-1"))
    rows, names = pieces[1::3], pieces[2::3]
    if not rows[-1] or (listed := "/".join(names)).count("/") >= len(names):
        raise _malformed(tree_id, "is not a well-formed tree")
    if not listed.isascii():
        names = listed.encode("latin-1").decode("utf-8", "surrogateescape").split("/")
    by_name = dict(zip(names, rows, strict=True))
    if len(by_name) != len(rows):
        raise _malformed(tree_id, "is a tree that has one name twice")
    if not by_name.keys().isdisjoint(_UNSAFE_NAMES):
        raise _malformed(tree_id, "is a tree with an entry named '.', '..' or '.git'")
    return Folder(by_name)


def format_tree(entries: Mapping[str, Entry]) -> bytes:
    def git_order(name: str) -> bytes:
        return encode_name(name) + (b"/" if entries[name].mode == FOLDER else b"")

    return b"".join(
        b"%s %s\0" % (entries[name].mode.encode(), encode_name(name))
        + bytes.fromhex(entries[name].id)
        for name in sorted(entries, key=git_order)
    )


def _malformed(name: str, problem: str) -> InputError:
    return InputError(f"git object {name} {problem}; run git fsck", code="malformed_object")
