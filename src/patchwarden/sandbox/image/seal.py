"""Proof that an image's files are still those that its digest pins.

A full check hashes the blobs, and compares the unpacked root with what they hold. Its result is
sealed with every entry's inode, size, mode, mtime and ctime. No write leaves a ctime as it was, so
while the seal matches nothing needs hashing again. A missing or damaged seal costs a full check.
"""

import contextlib
import hashlib
import os
import time
from array import array
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import write_atomic
from patchwarden.sandbox.image import oci

_SEAL = "seal"
_VERSION = b"patchwarden-seal-1"
_CLOCK_STEP_NS = 20_000_000

_remembered: dict[Path, list[bytes]] = {}
"""For a store that this user cannot write to."""


def verify(folder: Path, digest: str) -> None:
    """Raise InputError, naming the first difference, unless `folder` holds image `digest`."""
    if _matches(_remembered.get(folder, []), folder, digest):
        return
    with contextlib.suppress(OSError):
        if _matches(stored := (folder / _SEAL).read_bytes().split(b"\0"), folder, digest):
            _remembered[folder] = stored
            return
    try:
        paths = _listing(folder)
        before = _settled_fingerprint(folder, digest, paths)
        _check_in_full(folder, digest)
        if _listing(folder) != paths or _fingerprint(folder, digest, paths)[0] != before:
            raise InputError("its files are being changed")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error
    _remembered[folder] = [_VERSION, before, *paths]
    with contextlib.suppress(InputError):
        write_atomic(folder / _SEAL, b"\0".join(_remembered[folder]))


def _matches(seal: list[bytes], folder: Path, digest: str) -> bool:
    try:
        return len(seal) > 2 and seal[:2] == [_VERSION, _fingerprint(folder, digest, seal[2:])[0]]
    except OSError:
        return False


def _check_in_full(folder: Path, digest: str) -> None:
    from patchwarden.sandbox.image import rootfs  # slow to import, and seldom needed

    contents = oci.read_layout(folder / "oci")
    if contents.manifest.digest != digest:
        raise InputError(f"its manifest has the digest {contents.manifest.digest}")
    tree = rootfs.flatten(folder / "oci", contents)
    if changed := next(rootfs.differences(tree, folder / "rootfs"), None):
        raise InputError(f"{changed} was added, removed or altered")


def _listing(folder: Path) -> list[bytes]:
    """Every entry. One that is added later shows in the ctime of its folder."""
    base = os.fsencode(folder)
    paths, pending = [], [b"oci", b"rootfs"]
    while pending:
        paths.append(parent := pending.pop())
        for entry in os.scandir(base + b"/" + parent):
            is_folder = entry.is_dir(follow_symlinks=False)
            (pending if is_folder else paths).append(parent + b"/" + entry.name)
    return sorted(paths)


def _fingerprint(folder: Path, digest: str, paths: list[bytes]) -> tuple[bytes, int]:
    """A hash of the entries' status, and their latest ctime."""
    numbers: list[int] = []
    base = os.open(folder, os.O_PATH)
    try:
        for path in paths:
            s = os.lstat(path, dir_fd=base)
            numbers += (s.st_ino, s.st_size, s.st_mode, s.st_mtime_ns, s.st_ctime_ns)
    finally:
        os.close(base)
    try:
        packed = array("Q", numbers).tobytes()
    except OverflowError:  # a time before 1970
        packed = repr(numbers).encode()
    return hashlib.sha256(digest.encode() + packed).hexdigest().encode(), max(numbers[4::5])


def _settled_fingerprint(folder: Path, digest: str, paths: list[bytes]) -> bytes:
    """Wait out the file system's clock, so that any later write gets a later ctime."""
    fingerprint, latest = _fingerprint(folder, digest, paths)
    step = _CLOCK_STEP_NS if latest % 10**9 else 10**9 + _CLOCK_STEP_NS
    time.sleep(min(step, max(0, latest + step - time.time_ns())) / 1e9)
    return fingerprint
