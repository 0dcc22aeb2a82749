"""Tar files from anywhere, read in one pass under limits; and tar files written reproducibly."""

import contextlib
import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO

from patchwarden.errors import InputError
from patchwarden.limits.sandbox import IMAGE_BYTES, IMAGE_ENTRIES, IMAGE_HEADER_BYTES

_PIECE = 1 << 20
_BLOCK = tarfile.BLOCKSIZE
_LONG_NAMES = {tarfile.GNUTYPE_LONGNAME: "path", tarfile.GNUTYPE_LONGLINK: "linkpath"}
_OTHER_COMPRESSIONS = {b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh91AY": "bzip2"}


@dataclass
class Budget:
    """What is left of the limits, across all the layers of one image."""

    bytes: int = IMAGE_BYTES
    entries: int = IMAGE_ENTRIES

    def spend(self, *, size: int = 0, entries: int = 0) -> None:
        self.bytes -= size
        self.entries -= entries
        if self.bytes < 0 or self.entries < 0:
            raise InputError(
                f"it inflates past the limit of {IMAGE_BYTES:,} bytes or {IMAGE_ENTRIES:,} entries",
                code="limit_exceeded",
            )


class TarStream:
    """A plain or gzipped tar file.

    `tarfile` decodes each header, but the walk is ours: its own reads extended headers and sparse
    maps of any size into memory, and takes a damaged header for the end of the archive.
    """

    def __init__(self, file: BinaryIO, budget: Budget) -> None:
        magic = file.read(8)
        file.seek(0)
        for prefix, name in _OTHER_COMPRESSIONS.items():
            if magic.startswith(prefix):
                raise InputError(f"it is compressed with {name}, and only gzip is read")
        self._file = gzip.GzipFile(fileobj=file) if magic.startswith(b"\x1f\x8b") else file
        self._budget = budget
        self._hash = hashlib.sha256()
        self._unread = 0

    @property
    def digest(self) -> str:
        """The digest of the uncompressed tar, once `members` has ended."""
        return "sha256:" + self._hash.hexdigest()

    def members(self) -> Iterator[tarfile.TarInfo]:
        extended: dict[str, str] = {}
        while (header := self._read(_BLOCK)).strip(b"\0"):
            member = _decode(header, extended)
            self._budget.spend(size=member.size, entries=1)
            self._unread = member.size
            if member.type in (tarfile.XHDTYPE, *_LONG_NAMES):
                extended = self._extend(extended, member)
            elif member.type != tarfile.XGLTYPE:
                extended = {}
                yield member
            for _ in self.content():
                pass
            self._read(-member.size % _BLOCK)
        while padding := self._read(_PIECE):
            self._budget.spend(size=len(padding))

    def content(self) -> Iterator[bytes]:
        """The current member's bytes."""
        while self._unread:
            if not (piece := self._read(min(self._unread, _PIECE))):
                raise InputError("a tar file in it is cut short")
            self._unread -= len(piece)
            yield piece

    def _extend(self, extended: dict[str, str], member: tarfile.TarInfo) -> dict[str, str]:
        if member.size > IMAGE_HEADER_BYTES:
            raise InputError(f"a tar header is over the limit of {IMAGE_HEADER_BYTES:,} bytes")
        data = b"".join(self.content())
        if member.type in _LONG_NAMES:
            return {**extended, _LONG_NAMES[member.type]: _text(data.partition(b"\0")[0])}
        return {**extended, **_pax_fields(data)}

    def _read(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"its gzip data is damaged ({error})") from None
        self._hash.update(data)
        return data


def _decode(header: bytes, extended: dict[str, str]) -> tarfile.TarInfo:
    try:
        member = tarfile.TarInfo.frombuf(header, "utf-8", "surrogateescape")
        if member.type not in (tarfile.XHDTYPE, tarfile.XGLTYPE, *_LONG_NAMES):
            member.name = extended.get("path", member.name)
            member.linkname = extended.get("linkpath", member.linkname)
            member.size = int(extended.get("size", member.size)) if member.isreg() else 0
    except (tarfile.HeaderError, ValueError) as error:
        raise InputError(f"it is not a sound tar file ({str(error)[:60]})") from None
    if member.size < 0 or member.type == tarfile.GNUTYPE_SPARSE:
        raise InputError("it has a sparse file, or one of negative size")
    return member


def _pax_fields(data: bytes) -> dict[str, str]:
    """Those that we use of the `LENGTH key=value\\n` records in an extended header."""
    fields, start = {}, 0
    while start < len(data):
        length, space, _ = data[start : start + 10].partition(b" ")
        end = start + (int(length) if space and length.isdigit() else 0)
        key, equals, value = data[start + len(length) + 1 : end].partition(b"=")
        if not equals or not value.endswith(b"\n") or key.startswith(b"GNU.sparse"):
            raise InputError("it has a damaged extended tar header, or a sparse file")
        if key in (b"path", b"linkpath", b"size"):
            fields[key.decode()] = _text(value[:-1])
        start = end
    return fields


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class TarLink:
    target: str


@dataclass(frozen=True)
class TarFolder:
    mode: int = 0o755


Item = Path | bytes | TarLink | TarFolder
"""What goes into a tar: a host file, a small file's bytes, a symbolic link or a folder."""


def write_tar(out: IO[bytes], items: dict[str, Item]) -> None:
    """The same items always give the same bytes: sorted, owned by root, dated 1970."""
    every = {
        str(parent): TarFolder() for name in items for parent in Path(name).parents[:-1]
    } | items
    with tarfile.open(fileobj=out, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar:
        tar.copybufsize = _PIECE  # type: ignore[attr-defined]
        for name in sorted(every):
            with _entry(tarfile.TarInfo(name), every[name]) as (member, content):
                tar.addfile(member, content)


@contextlib.contextmanager
def _entry(
    member: tarfile.TarInfo, item: Item
) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    if isinstance(item, Path):
        status = item.stat()
        member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
        with item.open("rb") as file:
            yield member, file
    elif isinstance(item, bytes):
        member.size = len(item)
        yield member, io.BytesIO(item)
    elif isinstance(item, TarLink):
        member.type, member.linkname, member.mode = tarfile.SYMTYPE, item.target, 0o777
        yield member, None
    else:
        member.type, member.mode = tarfile.DIRTYPE, item.mode
        yield member, None
