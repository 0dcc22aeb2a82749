"""Bounded reads and atomic writes, with errors that name the file."""

import contextlib
import os
import secrets
import stat
from pathlib import Path

from patchwarden.errors import InputError


def read_bytes(path: Path, *, limit: int, what: str) -> bytes:
    """Read a user's file, or refuse it if it is longer than `limit` bytes."""
    chunks, size = [], 0
    try:
        with open(path, "rb", buffering=0) as file:
            while size <= limit and (chunk := file.read(1 << 16)):
                chunks.append(chunk)
                size += len(chunk)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot read {what} {path}: {_why(error)}; check its path and permissions"
        ) from error
    if size > limit:
        raise InputError(
            f"{what} {path} is larger than the limit of {limit:,} bytes; split or trim it",
            code="limit_exceeded",
        )
    return b"".join(chunks)


def encoding_of(start: bytes) -> str:
    """UTF-8 with or without a byte order mark, or UTF-16 with one, as PowerShell saves it."""
    return "utf-16" if start[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"


def decode_text(data: bytes, *, what: str, errors: str = "strict") -> str:
    """A user's file as text, in the encoding that its byte order mark names, else UTF-8.

    `errors` is "surrogateescape" for text that holds file names, and "replace" for a log.
    """
    try:
        return data.decode(encoding_of(data), errors)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{what} is not UTF-8 at line {line}; save it as UTF-8") from None


def write_atomic(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace `path` whole or not at all, creating its folder. The umask narrows `mode`.

    A link is replaced, not followed. A pipe or device, such as /dev/stdout, is written to.
    """
    try:
        if _is_stream(path):
            with open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb") as stream:
                stream.write(data)
        else:
            _replace(path, data, mode)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot write {path}: {_why(error)}; choose a writable folder with free space",
            code="unwritable_output",
        ) from error


def remove_output(path: Path) -> None:
    """Remove the file that `write_atomic` would have replaced."""
    try:
        if not _is_stream(path):
            path.unlink(missing_ok=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot remove {path}: {_why(error)}; choose a writable folder",
            code="unwritable_output",
        ) from error


def _is_stream(path: Path) -> bool:
    try:
        mode = path.lstat().st_mode
    except OSError:
        return False
    descriptor = stat.S_ISLNK(mode) and str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd")
    return descriptor or stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)


def _replace(path: Path, data: bytes, mode: int) -> None:
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    with contextlib.suppress(FileExistsError):  # the next step says that it is not a folder
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise
    with contextlib.suppress(OSError):  # the file is in place; not every folder can be synced
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _why(error: OSError | ValueError) -> str | None:
    return error.strerror if isinstance(error, OSError) else "no file can have that name"
