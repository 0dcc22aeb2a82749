"""Patch files as they lie on disk: compressed or not, and listed in a quilt series."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

from patchwarden.errors import InputError, LimitExceeded
from patchwarden.files import decode_text
from patchwarden.limits.audit import PATCH_BYTES, SERIES_PATCHES

_UNPACKERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    ".gz": lambda packed: gzip.GzipFile(fileobj=packed),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
PATCH_SUFFIXES = tuple(
    suffix + packed for suffix in (".patch", ".diff") for packed in ("", *_UNPACKERS)
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_STRIP = re.compile(r"-p ?([0-9]{1,3})\b")


class SeriesLine(NamedTuple):
    name: str
    strip: int
    reverse: bool


def parse_series(text: str, name: str) -> list[SeriesLine]:
    entries = []
    for line in re.split(r"\r\n?|\n", text):
        if words := _COMMENT.sub("", line).split():
            strip = _STRIP.search(" ".join(words[1:]))
            entries.append(SeriesLine(words[0], int(strip[1]) if strip else 1, "-R" in words[1:]))
    if len(entries) > SERIES_PATCHES:
        raise InputError(
            f"{name} lists more than the limit of {SERIES_PATCHES:,} patches; split it",
            code="limit_exceeded",
        )
    return entries


def unpacked(data: bytes, name: str) -> bytes:
    """A patch's bytes, decompressed if its name says so."""
    if not (unpacker := _UNPACKERS.get(os.path.splitext(name)[1])):
        return data
    try:
        with unpacker(io.BytesIO(data)) as file:
            data = file.read(PATCH_BYTES + 1)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        raise InputError(
            f"{name} cannot be decompressed; restore it", code="malformed_patch"
        ) from None
    if len(data) > PATCH_BYTES:
        raise LimitExceeded(f"{name} unpacks past the limit of {PATCH_BYTES:,} bytes; split it")
    return data


def text_of(data: bytes) -> str:
    """Text whose names and comments need not be UTF-8, as file names need not be."""
    return decode_text(data, what="a file that starts as UTF-16", errors="surrogateescape")
