"""Git's object formats. Names are bytes in git; here, UTF-8 with surrogate escapes."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.source import FOLDER_BYTES

FILE, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "40000"

_MODES = {mode.encode(): mode for mode in (LINK, SUBMODULE, FOLDER)} | {b"040000": FOLDER}
# Old histories record all of a file's permissions; git heeds only the owner's execute bit.
_MODES |= {b"100%03o" % bits: EXECUTABLE if bits & 0o100 else FILE for bits in range(0o1000)}
_FOLDER_ROWS = (b"4", b"0")
_ROW = {
    size: re.compile(rb"((?:100[0-7]{3}|0?40000|1[26]0000) ([^\0/]++)\0.{%d})|.+" % size, re.S)
    for size in (20, 32)
}
_UNSAFE_NAME = re.compile(r"/\.(?:\.|git)?/", re.I | re.A)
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
    """A tree object. A row becomes an `Entry` only when it is asked for, as few ever are."""

    def __init__(self, rows: dict[str, bytes]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Entry:
        head, _, raw = self._rows[name].partition(b"\0")
        return Entry(_MODES[head.partition(b" ")[0]], raw.hex())

    def entry(self, name: str) -> Entry | None:
        return self[name] if name in self._rows else None

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def unlike(self, other: "Folder") -> list[str]:
        """The names whose entries differ, or that only one of the two has."""
        ours, theirs = self._rows, other._rows
        names = [
            name
            for name, row in ours.items()
            if (twin := theirs.get(name)) != row
            and (not twin or twin[-20:] != row[-20:] or self[name] != other[name])
        ]
        return names + list(theirs.keys() - ours.keys())

    def may_add_to(self, other: "Folder") -> list[str]:
        """The names that `other` lacks, and the folders that differ from its."""
        theirs = other._rows
        return [
            name
            for name, row in self._rows.items()
            if name not in theirs or (row.startswith(_FOLDER_ROWS) and row != theirs[name])
        ]

    def folders_and(self, endings: tuple[str, ...]) -> list[str]:
        """The names of the folders inside, and those that end so."""
        return [
            name
            for name, row in self._rows.items()
            if name.endswith(endings) or row.startswith(_FOLDER_ROWS)
        ]


EMPTY = Folder({})


@dataclass(frozen=True)
class Commit:
    id: str
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str


def object_id(kind: str, data: bytes, algorithm: str) -> str:
    digest = hashlib.new(algorithm, b"%s %d\0" % (kind.encode(), len(data)))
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
    rows, raw_names = zip(*_ROW[len(tree_id) // 2].findall(data), strict=True)
    if not rows[-1]:
        raise _malformed(tree_id, "is not a well-formed tree")
    names = b"/".join(raw_names).decode("utf-8", "surrogateescape")
    folder = Folder(dict(zip(names.split("/"), rows, strict=True)))
    if len(folder) != len(rows):
        raise _malformed(tree_id, "is a tree that has one name twice")
    if _UNSAFE_NAME.search(f"/{names}/"):
        raise _malformed(tree_id, "is a tree with an entry named '.', '..' or '.git'")
    return folder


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
