"""Git's object formats. Names are bytes in git; here, UTF-8 with surrogate escapes."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.limits.source import FOLDER_BYTES

FILE, EXECUTABLE, LINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "40000"

_MODES = {mode.encode(): mode for mode in (LINK, SUBMODULE, FOLDER)} | {b"040000": FOLDER}
# Old histories record all of a file's permissions; git heeds only the owner's execute bit.
_MODES |= {b"100%03o" % bits: EXECUTABLE if bits & 0o100 else FILE for bits in range(0o1000)}
_TREE_ROW = {
    size: re.compile(rb"([0-7]{5,6}) ([^\0/]+)\0(.{%d})|.+" % size, re.S) for size in (20, 32)
}
_OBJECT_ID = rb"[0-9a-f]{40}(?:[0-9a-f]{24})?\n"
_COMMIT_HEAD = re.compile(rb"tree (%s)((?:parent %s)*+)(?!parent )" % (_OBJECT_ID, _OBJECT_ID))
_COMMIT_TIME = re.compile(rb"(?m)^committer .*> (\d{1,18}) ")


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)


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


def parse_tree(tree_id: str, data: bytes) -> dict[str, Entry]:
    """Refuses what would check out otherwise than it reads: twin names, `..` and `.git`."""
    if len(data) > FOLDER_BYTES:
        raise LimitExceeded(f"git tree {tree_id} is past the limit of {FOLDER_BYTES:,} bytes")
    rows = _TREE_ROW[len(tree_id) // 2].findall(data)
    try:
        entries = {
            name.decode("utf-8", "surrogateescape"): Entry(_MODES[mode], raw.hex())
            for mode, name, raw in rows
        }
    except KeyError:
        raise _malformed(tree_id, "is not a well-formed tree") from None
    if len(entries) != len(rows):
        raise _malformed(tree_id, "is a tree that has one name twice")
    if any(name[0] == "." and name.lower() in (".", "..", ".git") for name in entries):
        raise _malformed(tree_id, "is a tree with an entry named '.', '..' or '.git'")
    return entries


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
