"""Bounded reads and atomic writes, with errors that name the file."""

import contextlib
import os
import secrets
from pathlib import Path

from patchwarden.errors import InputError


def read_bytes(path: Path, *, limit: int, what: str) -> bytes:
    """Read a user's file, or refuse it if it is longer than `limit` bytes."""
    chunks, size = [], 0
    try:
        with open(path, "rb") as file:
            while size <= limit and (chunk := file.read(1 << 20)):
                chunks.append(chunk)
                size += len(chunk)
    except OSError as error:
        raise InputError(
            f"cannot read {what} {path}: {error.strerror}; check its path and permissions"
        ) from error
    if size > limit:
        raise InputError(
            f"{what} {path} is larger than the limit of {limit:,} bytes; split or trim it",
            code="limit_exceeded",
        )
    return b"".join(chunks)


def decode_text(data: bytes, *, what: str) -> str:
    """UTF-8 with or without a byte order mark, or UTF-16 with one, as PowerShell saves it."""
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{what} is not UTF-8 at line {line}; save it as UTF-8") from None


def write_atomic(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace `path` whole or not at all, creating its folder. The umask narrows `mode`."""
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; choose a writable folder with free space",
            code="unwritable_output",
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
