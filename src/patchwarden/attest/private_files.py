"""The rule for an operator's files: regular, private, and out of the candidate's reach."""

import os
import shlex
import stat
from collections.abc import Iterable
from pathlib import Path

from patchwarden.errors import InputError


def require_private(path: Path, *, what: str, outside: Iterable[Path] = ()) -> Path:
    """The real path of a regular file of mode 0600 or stricter that is in none of `outside`.

    A link that lies in one of those folders is refused too: whoever writes there can turn it.
    """
    try:
        real = Path(os.path.realpath(path, strict=True))
        mode = real.stat().st_mode
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "not a path"
        raise InputError(
            f"cannot read {what} {path}: {reason}; check its path "
            "(`patchwarden hidden init DIR` makes keys, a nonce store and a suite)",
            code="missing_file",
        ) from None
    if not stat.S_ISREG(mode):
        raise InputError(f"{what} {path} is not a regular file; name one", code="not_private")
    steps = _steps_to(path)
    for folder in outside:
        prefix = _real_prefix(folder)
        if any(step.startswith(prefix) for step in steps):
            raise InputError(
                f"{what} {path} is inside {folder}, within the candidate's reach; "
                "move it outside that folder",
                code="not_private",
            )
    if stat.S_IMODE(mode) & ~0o600:
        raise InputError(
            f"{what} {path} has mode {stat.S_IMODE(mode):04o} and must have 0600 or stricter; "
            f"run: chmod 600 {shlex.quote(str(real))}",
            code="not_private",
        )
    return real


def _steps_to(path: Path) -> list[str]:
    """The file and each folder on the way to it, with links resolved, each ending in a slash."""
    steps = [os.fspath(path), os.path.abspath(path)]
    while (parent := os.path.dirname(steps[-1])) != steps[-1]:
        steps.append(parent)
    return [_real_prefix(step) for step in dict.fromkeys(steps)]


def _real_prefix(path: Path | str) -> str:
    return os.path.join(os.path.realpath(path), "")
