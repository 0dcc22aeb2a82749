"""Results of earlier audits, so that a second one judges only what changed.

A key covers all that a result depends on: its input, the state of its clones, and the code that
judges. Whoever can write to the folder can forge a result, so it must be the user's own and
closed to others.
"""

import contextlib
import hashlib
import json
import os
import sys
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from patchwarden import native, reasons, strict_json
from patchwarden.audit.formats.patch_file import header_of
from patchwarden.audit.jobs.clones import state_of
from patchwarden.audit.jobs.records import SeriesResult
from patchwarden.audit.plan import ListedPatch
from patchwarden.audit.records import Row
from patchwarden.claims.headers import Claims, read_claims
from patchwarden.limits.audit import CACHE_DAYS, CACHED_HEADERS
from patchwarden.reasons import Trait

T = TypeVar("T")

_LIBRARIES = ("rapidfuzz", "tree_sitter")


def default_cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(
        base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "patchwarden/audit"
    )


class Cache:
    """A cache that cannot be read or written only costs time."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder if folder and _is_private(folder) else None
        self._state_of = cache(state_of)

    def key(self, *inputs: object, clones: Sequence[str] = ()) -> str | None:
        """`inputs` are plain JSON. None if there is no cache."""
        if not self._folder:
            return None
        states = [(clone, self._state_of(clone)) for clone in clones]
        return hashlib.sha256(strict_json.compact([_code(), states, inputs]).encode()).hexdigest()

    def get(self, key: str | None, kind: type[T]) -> T | None:
        if self._folder and key:
            with contextlib.suppress(OSError, ValueError, msgspec.ValidationError):
                digest, _, data = (self._folder / key).read_bytes().partition(b"\n")
                if digest == _seal(key, data):
                    return msgspec.convert(json.loads(data), kind)
        return None

    def put(self, key: str | None, value: object) -> None:
        if self._folder and key:
            data = strict_json.compact(value).encode()
            with contextlib.suppress(OSError):  # the seal shows a file that was cut short
                (self._folder / key).write_bytes(_seal(key, data) + b"\n" + data)

    def prune(self) -> None:
        oldest = time.time() - CACHE_DAYS * 24 * 3600
        with contextlib.suppress(OSError):
            for path in self._folder.glob("[0-9a-f]" * 64) if self._folder else ():
                if path.stat().st_mtime < oldest:
                    path.unlink()


class KnownClaims:
    """What the headers of a folder's patches claim, by the patches' digests."""

    def __init__(self, cache: Cache, root: str) -> None:
        self._cache, self._key = cache, cache.key("claims", root)
        self._known = cache.get(self._key, dict[str, Claims]) or {}
        self._saved = len(self._known)

    def of(self, step: ListedPatch) -> Claims:
        if (digest := step.sha256 or "") not in self._known:
            self._known[digest] = read_claims(header_of(step.data or b""))
        return self._known[digest]

    def save(self) -> None:
        if len(self._known) > self._saved:
            self._cache.put(self._key, dict(list(self._known.items())[-CACHED_HEADERS:]))


def is_lasting(outcome: SeriesResult) -> bool:
    """Trouble that may pass by itself must not be remembered."""
    return all(map(_is_lasting, outcome.rows))


def _is_lasting(row: Row) -> bool:
    codes = [each.code for each in row.findings] + [each.code for each in row.notes]
    return not any(reasons.has(code, Trait.NOT_CACHED) for code in codes)


def _seal(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).hexdigest().encode()


def _is_private(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return False
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


@cache
def _code() -> str:
    """All our source, Python's version, and the versions of the libraries that read code."""
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(native.SOURCE.rglob("*.py")):
        digest.update(path.read_bytes())
    for folder in filter(os.path.isdir, sys.path):
        names = (name for name in os.listdir(folder) if name.startswith(_LIBRARIES))
        digest.update(" ".join(sorted(names)).encode())
    return digest.hexdigest()
