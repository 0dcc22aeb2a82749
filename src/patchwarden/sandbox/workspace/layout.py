"""What an agent, a build or a test may see: folders, variables and the network."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from patchwarden.errors import InputError
from patchwarden.limits.evidence import COMMAND_SECONDS, SANDBOX_MOUNTS
from patchwarden.sandbox.interface import NOBODY
from patchwarden.sandbox.process import SYSTEM_PATH

WORKSPACE = "/workspace"
"""The checkout: writable, and the working folder."""

HOME = "/home/sandbox"
SCRATCH_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm", HOME)

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release"),
    *("protocols", "services", "mime.types", "terminfo", "fonts", "perl", "java*", "python3*"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "maven/m2.conf"),
)
"""The parts of /etc that toolchains need. The rest may hold the tokens of package clients."""

_RESERVED = (WORKSPACE, "/proc", "/dev")
_ENVIRONMENT = {
    "PATH": SYSTEM_PATH,
    "HOME": HOME,
    "USER": "sandbox",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
}


@dataclass(frozen=True)
class Mount:
    """A host file or folder, shown at `target`."""

    source: Path
    target: str
    writable: bool = False


@dataclass(frozen=True)
class Symlink:
    text: str
    target: str


@dataclass(frozen=True, kw_only=True)
class Confinement:
    """What the operator grants beyond the system folders and the checkout."""

    seconds: float = COMMAND_SECONDS
    memory_mb: int | None = None
    """Needs a cgroup, which then limits the number of processes too."""
    mounts: tuple[Mount, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    hidden: tuple[Path, ...] = ()
    """Left out of every mounted folder that holds them, also if they are made later."""
    network: bool = False
    host_ports: tuple[int, ...] = ()
    """TCP ports of the host's 127.0.0.1 that answer at the same address inside."""


def variables(confinement: Confinement) -> dict[str, str]:
    for name, value in confinement.environment.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or "\0" in value:
            raise InputError(f"{name!r} cannot be a variable; use letters, digits and _")
    return _ENVIRONMENT | dict(confinement.environment)


def settings(uid: int, gid: int) -> dict[str, bytes]:
    """Files of /etc that are made up, so that the host's tell nothing."""
    return {
        "/etc/passwd": f"sandbox:x:{uid}:{gid}::{HOME}:/bin/sh\n".encode(),
        "/etc/group": f"sandbox:x:{gid}:\n".encode(),
        "/etc/hosts": b"127.0.0.1 localhost sandbox\n::1 ip6-localhost\n",
        "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files dns\n",
    }


def visible(confinement: Confinement) -> list[Mount | Symlink]:
    """Everything of the host's to mount, in order."""
    hidden = {Path(os.path.realpath(path)) for path in confinement.hidden}
    hidden |= {path.parent.resolve() / path.name for path in confinement.hidden}
    shown = list(islice(_everything(confinement, hidden), SANDBOX_MOUNTS + 1))
    if len(shown) > SANDBOX_MOUNTS:
        raise InputError(
            "a private file lies in a mounted folder of too many entries to leave it out of; "
            "keep the suite, the keys and the archive outside the mounted folders"
        )
    return shown


def is_taken(path: str, confinement: Confinement) -> bool:
    """Whether a place in the sandbox belongs to a system folder, a mount or the checkout."""
    folders = (*(f"/{name}" for name in _SYSTEM), *_RESERVED)
    targets = (mount.target for mount in confinement.mounts)
    return any(PurePosixPath(path).is_relative_to(each) for each in (*folders, *targets))


def _everything(confinement: Confinement, hidden: set[Path]) -> Iterator[Mount | Symlink]:
    homes = {Path(os.path.realpath(home)) for home in ("/home", os.path.expanduser("~"))}
    for name in _SYSTEM:
        if (path := Path("/", name)).is_symlink():
            yield Symlink(os.readlink(path), str(path))
        elif path.is_dir():
            yield from _without(Mount(path, str(path)), hidden | homes)
    for pattern in _SYSTEM_SETTINGS:
        for path in sorted(Path("/etc").glob(pattern)):
            if path.exists():
                yield from _without(Mount(path.resolve(), str(path)), hidden)
    mounts = [_checked(mount, hidden) for mount in confinement.mounts]
    for mount in sorted(mounts, key=lambda each: PurePosixPath(each.target).parts):
        _refuse_inside_writable(mount, mounts)
        yield from _without(mount, hidden)


def _without(mount: Mount, hidden: set[Path]) -> Iterator[Mount | Symlink]:
    """A folder that holds something hidden is mounted entry by entry, so not even a name shows."""
    if mount.source in hidden:
        return
    if not any(path.is_relative_to(mount.source) for path in hidden):
        yield mount
        return
    for entry in sorted(mount.source.iterdir()) if os.access(mount.source, os.R_OK) else ():
        target = f"{mount.target}/{entry.name}"
        if entry in hidden or any(_is_companion(entry, path) for path in hidden):
            continue
        if entry.is_symlink():
            yield Symlink(os.readlink(entry), target)
        elif (entry.is_dir() or entry.is_file()) and _open_to_sandbox(entry):
            yield from _without(Mount(entry, target), hidden)


def _is_companion(entry: Path, path: Path) -> bool:
    """SQLite keeps parts of a store in files beside it."""
    return entry.parent == path.parent and entry.name.rpartition("-")[0] == path.name


def _checked(mount: Mount, hidden: set[Path]) -> Mount:
    source = Path(os.path.realpath(mount.source))
    target = PurePosixPath("/", os.path.normpath(mount.target).lstrip("/"))
    what = f"cannot mount {mount.source}"
    if not source.exists():
        raise InputError(f"{what}: it does not exist; check its path")
    if not mount.target.startswith("/") or any(
        target.is_relative_to(each) or PurePosixPath(each).is_relative_to(target)
        for each in _RESERVED
    ):
        raise InputError(
            f"{what} at {mount.target}; name an absolute place outside {', '.join(_RESERVED)}"
        )
    if source in hidden:
        raise InputError(f"{what}: it must stay hidden; mount only what is needed, or a copy")
    holds_hidden = any(path.is_relative_to(source) for path in hidden)
    if holds_hidden and mount.writable:  # it could be renamed into sight for the next run
        raise InputError(f"{what} writable: it holds a private file; mount a folder below it")
    if not holds_hidden and not _open_to_sandbox(source, write=mount.writable):
        raise InputError(
            f"{what}: run by root, the sandbox has uid {NOBODY}, which may not "
            f"{'write' if mount.writable else 'read'} it; chown or chmod it, or do not run as root"
        )
    return Mount(source, str(target), mount.writable)


def _refuse_inside_writable(mount: Mount, mounts: list[Mount]) -> None:
    """A link planted there would send the next run's mount somewhere else."""
    for other in mounts:
        inside = PurePosixPath(mount.target).is_relative_to(other.target)
        if other.writable and other is not mount and inside:
            raise InputError(
                f"cannot mount {mount.target} inside the writable {other.target}; put it elsewhere"
            )


def _open_to_sandbox(path: Path, *, write: bool = False) -> bool:
    if os.geteuid():
        return True
    status = path.stat()
    need = (stat.S_IXOTH if path.is_dir() else stat.S_IROTH) | (stat.S_IWOTH if write else 0)
    shift = 6 if status.st_uid == NOBODY else 3 if status.st_gid == NOBODY else 0
    return (status.st_mode >> shift) & need == need
