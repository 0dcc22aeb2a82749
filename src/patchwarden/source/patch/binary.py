"""Git's binary patches. GNU patch refuses them, so a build that has one applies it with git."""

import base64
import re
import zlib

from patchwarden.errors import LimitExceeded
from patchwarden.limits.patch import BYTES_A_STEP
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import object_id
from patchwarden.source.patch.cursor import Cursor
from patchwarden.source.patch.place import Budget
from patchwarden.source.patch.records import BinaryHunk, FileDiff, FileState

_START = re.compile(rb"(literal|delta) (\d{1,18})\s*")
_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_ALGORITHMS = {40: "sha1", 64: "sha256"}


def read_binary_hunks(cursor: Cursor) -> tuple[BinaryHunk | None, BinaryHunk]:
    """The way back, if the patch has it, and the way forward."""
    if not (forward := _read_hunk(cursor)):
        raise cursor.malformed("a binary patch has no 'literal' or 'delta' line")
    return _read_hunk(cursor), forward


def _read_hunk(cursor: Cursor) -> BinaryHunk | None:
    if not (start := _START.fullmatch(cursor.peek())):
        return None
    cursor.take()
    chunks = []
    while line := (cursor.take() or cursor.take_unfinished()).rstrip():
        try:
            chunks.append(base64.b85decode(line[1:])[: _LENGTHS.index(line[0]) + 1])
        except ValueError:
            raise cursor.malformed("a line of a binary patch is damaged") from None
    return BinaryHunk(start[1] == b"delta", int(start[2]), b"".join(chunks))


def apply_binary(diff: FileDiff, content: bytes, budget: Budget) -> bytes | None:
    """The new content, or None unless both contents have the ids in the diff's `index` line."""
    if not (hunk := diff.new.binary) or not (algorithm := _ALGORITHMS.get(len(diff.old.blob))):
        return None
    _check_size(hunk.size)
    budget.spend(hunk.size if hunk.is_delta else hunk.size // BYTES_A_STEP)
    try:
        result = zlib.decompressobj().decompress(hunk.deflated, hunk.size + 1)
        if hunk.is_delta:
            result = _apply_delta(result, content, budget)
    except (zlib.error, IndexError):
        return None
    for side, data in ((diff.old, content), (diff.new, result)):
        if (
            data
            if side.presence == FileState.ABSENT
            else object_id("blob", data, algorithm) != side.blob
        ):
            return None
    return result


def _apply_delta(delta: bytes, base: bytes, budget: Budget) -> bytes:
    at = 0
    for _ in ("base size", "result size"):
        while delta[at] & 0x80:
            at += 1
        at += 1
    result = bytearray()
    while at < len(delta):
        command = delta[at]
        at += 1
        if not command & 0x80:
            result += delta[at : at + command]
            at += command
            continue
        packed = 0  # Four bytes of offset, then three of length; the command says which are given.
        for place in range(7):
            if command >> place & 1:
                packed |= delta[at] << 8 * place
                at += 1
        offset = packed & 0xFFFFFFFF
        copied = base[offset : offset + (packed >> 32 or 0x10000)]
        budget.spend(len(copied) // BYTES_A_STEP)
        result += copied
        _check_size(len(result))
    return bytes(result)


def _check_size(size: int) -> None:
    if size > OBJECT_BYTES:
        raise LimitExceeded(f"a binary patch makes a file past the limit of {OBJECT_BYTES:,} bytes")
