"""The waivers file."""

import contextlib
import datetime
import fcntl
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.files import write_atomic
from patchwarden.limits.audit import WAIVERS_BYTES
from patchwarden.waivers.lookup import Waiver, Waivers

SCHEMA_VERSION = 2

_DIGEST = re.compile(r"[0-9a-f]{64}")


class _File(Struct, forbid_unknown_fields=True):
    schema_version: int
    waivers: list[Waiver]


def load_waivers(path: Path) -> Waivers:
    """Read a waivers file of any version so far."""
    what = f"the waivers file {path}"
    value = strict_json.load(path, limit=WAIVERS_BYTES, what="the waivers file")
    strict_json.require_version(value, SCHEMA_VERSION, what=what)
    listed = strict_json.convert(value, _File, what=what).waivers
    return Waivers([checked(each, f"{what}: waivers[{at}].") for at, each in enumerate(listed)])


def checked(waiver: Waiver, where: str) -> Waiver:
    """A waiver in its plain spelling. `where` goes before a field's name in an error."""
    for name in ("reviewer", "reason"):
        if not any(map(str.isalnum, getattr(waiver, name))):
            raise InputError(f"{where}{name} is empty; a waiver names who accepted a patch and why")
    digest = waiver.sha256.strip().lower().removeprefix("sha256:")
    if not _DIGEST.fullmatch(digest):
        raise InputError(f"{where}sha256 is not 64 hex digits; copy it from the patch's row")
    try:
        expires = waiver.expires and datetime.date.fromisoformat(waiver.expires.strip()).isoformat()
    except ValueError:
        raise InputError(f"{where}expires is not a date; write it as 2030-12-31") from None
    path = waiver.path and os.path.normpath(waiver.path.strip().replace("\\", "/"))
    return replace(waiver, sha256=digest, expires=expires, path=path)


@contextlib.contextmanager
def editing(path: Path) -> Iterator[list[Waiver]]:
    """Give the file's waivers, and write the list back. Two reviewers at once take turns."""
    path = Path(os.path.realpath(path)) if os.path.islink(path) else path
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, ValueError):  # reading or writing says what is wrong
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)
        status = path.stat() if os.path.exists(path) else None
        is_new = not status or (stat.S_ISREG(status.st_mode) and not status.st_size)
        waivers = [] if is_new else list(load_waivers(path).all)
        yield waivers
        text = strict_json.dumps(_File(SCHEMA_VERSION, waivers), ascii_only=False)
        data = text.encode(errors="backslashreplace")  # which is JSON's escape for a surrogate
        if len(data) > WAIVERS_BYTES:
            raise InputError(
                f"{path} would pass the limit of {WAIVERS_BYTES:,} bytes; split or trim it",
                code="limit_exceeded",
            )
        write_atomic(path, data, mode=stat.S_IMODE(status.st_mode) if status else 0o666)
        if status:
            path.chmod(stat.S_IMODE(status.st_mode))
