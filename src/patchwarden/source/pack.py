"""One pack file and its index, read with a cap on every size. gitformat-pack(5) has the layout."""

import os
import struct
from math import isqrt
from typing import Final, cast

from zlib_ng import zlib_ng

_KINDS: Final = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_BY_OFFSET: Final = 6
_BY_ID: Final = 7
_PACK_VERSION: Final = b"PACK\0\0\0\2"
_INDEX_VERSION: Final = b"\xfftOc\0\0\0\2"
_INDEX_HEAD: Final = 8 + 4 * 256
_IS_LARGE: Final = 1 << 31
_FARTHEST: Final = 4_000
"""Ids that are read on each side of the likeliest place."""
_FIRST_READ: Final = 1_024
_DAMAGED: Final = cast("type[Exception]", zlib_ng.error)  # its stub calls it an instance


class Declined(Exception):
    """Damaged, large or unusual: git will read it, or say what is wrong with it."""


class Pack:
    """`index` and `pack` are open files, which stay the caller's."""

    def __init__(self, index: int, pack: int, id_size: int) -> None:
        self._index, self._pack, self._id_size = index, pack, id_size
        head = os.pread(index, _INDEX_HEAD, 0)
        if len(head) < _INDEX_HEAD or not head.startswith(_INDEX_VERSION):
            raise Declined
        self._firsts: list[int] = [0, *struct.unpack_from(">256I", head, 8)]
        """The number of the first id that starts with each byte, then the count of all."""
        count = self._firsts[-1]
        spare = os.fstat(index).st_size - _INDEX_HEAD - count * (id_size + 8) - 2 * id_size
        if (
            not 0 <= spare < 8 * count
            or self._firsts != sorted(self._firsts)
            or os.pread(pack, 12, 0) != _PACK_VERSION + head[-4:]
            or _last(index, 2 * id_size)[:id_size] != _last(pack, id_size)
        ):
            raise Declined

    def offset_of(self, name: bytes) -> int:
        """0 if it is not found. Ids are spread evenly, so one read finds nearly every one."""
        firsts, size = self._firsts, self._id_size
        first, count = firsts[name[0]], firsts[name[0] + 1] - firsts[name[0]]
        if not count:
            return 0
        reach: int = min(3 * isqrt(count) + 3, _FARTHEST)
        first = max(first + (count * (name[1] << 16 | name[2] << 8 | name[3]) >> 24) - reach, 0)
        at = os.pread(self._index, 2 * reach * size, _INDEX_HEAD + first * size).find(name)
        if at < 0:
            return 0
        offsets = _INDEX_HEAD + firsts[-1] * (size + 4)
        offset = self._number(offsets + 4 * (first + at // size), 4)
        if offset < _IS_LARGE:
            return offset
        return self._number(offsets + 4 * firsts[-1] + 8 * (offset - _IS_LARGE), 8)

    def stored_at(self, offset: int, most: int) -> tuple[str, bytes, int]:
        """An entry's type and content; for a delta no type, and the offset of its base."""
        if not 0 < offset < 1 << 48 or len(head := os.pread(self._pack, _FIRST_READ, offset)) < 20:
            raise Declined
        form, size, base, at = head[0] >> 4 & 7, head[0] & 15, 0, 1
        while head[at - 1] & 0x80 and at < 6:
            size, at = size | (head[at] & 0x7F) << 7 * at - 3, at + 1
        if form == _BY_OFFSET:
            back, at = head[at] & 0x7F, at + 1
            while head[at - 1] & 0x80 and at < 14:
                back, at = (back + 1) << 7 | head[at] & 0x7F, at + 1
            base = offset - back
        elif form == _BY_ID:
            base, at = self.offset_of(head[at : at + self._id_size]), at + self._id_size
        elif form not in _KINDS:
            raise Declined
        if size > most:
            raise Declined
        length = size + size // 8 + 64
        rest = head[at:] if at + length <= len(head) else os.pread(self._pack, length, offset + at)
        return _KINDS.get(form, ""), _inflated(rest, size), base

    def _number(self, offset: int, length: int) -> int:
        return int.from_bytes(os.pread(self._index, length, offset), "big")


def _last(file: int, length: int) -> bytes:
    return os.pread(file, length, max(os.fstat(file).st_size - length, 0))


def _inflated(deflated: bytes, size: int) -> bytes:
    stream = zlib_ng.decompressobj()
    try:
        data = stream.decompress(deflated, size + 1)
    except _DAMAGED:
        raise Declined from None
    if len(data) != size or not stream.eof:
        raise Declined
    return data
