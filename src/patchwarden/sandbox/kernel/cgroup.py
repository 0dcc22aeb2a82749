"""A cgroup for one run: a child of this process's own, or a systemd scope; removed afterwards."""

import contextlib
import errno
import os
import shutil
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.sandbox import START_SECONDS, STOP_SECONDS
from patchwarden.sandbox.cleanup import fresh_name, private_folder, stale_folders, uninterrupted
from patchwarden.sandbox.interface import Limit
from patchwarden.sandbox.kernel import cgroup_files as files
from patchwarden.sandbox.kernel.cgroup_files import UNIFIED, V1, V2, Quota, read_text
from patchwarden.sandbox.process import SYSTEM_PATH, ToolFailed, run_tool

# Later systemds stop a whole scope after one OOM kill, and still later ones expand `$` in it.
_SCOPE_OPTIONS = ("--property=OOMPolicy=continue", "--expand-environment=no")

_CURE = (
    "run as root, or in a systemd user session with the memory, pids and cpu controllers "
    "delegated, or in a cgroup that you own; failing that, --unsafe-rlimits-only opts in to "
    "weaker limits"
)


class NoCgroup(CannotEvaluate):
    """No cgroup can enforce the limits here."""

    code = "sandbox_unavailable"

    def __init__(self, reason: str) -> None:
        super().__init__(f"cannot enforce limits with a cgroup: {reason}; {_CURE}")


class Cgroup:
    """The folders of one cgroup, by controller."""

    def __init__(self, quota: Quota, folders: Mapping[str, Path]) -> None:
        self.quota = quota
        self.mechanism = V1 if "memory" in folders else V2
        self._folders = folders

    @property
    def folders(self) -> Mapping[str, Path]:
        return self._folders

    def wrap(self, argv: Sequence[str]) -> list[str]:
        """A command that joins this cgroup and then becomes `argv`."""
        # A thread that moves itself through v1's `tasks` skips a slow machine-wide lock.
        name = "tasks" if self.mechanism == V1 else "cgroup.procs"
        doors = [str(folder / name) for folder in dict.fromkeys(self.folders.values())]
        script = 'echo 0 >"$1" && shift && ' * len(doors) + 'exec "$@"'
        return ["/bin/sh", "-c", script, "sh", *doors, *argv]

    def unenforced(self) -> list[str]:
        """Read the limits back; these are the ones that do not hold."""
        has_swap = files.host_has_swap()
        return files.unenforced(self.quota, self.mechanism, self.read, has_swap=has_swap)

    def confirm(self) -> None:
        if missing := self.unenforced():
            raise NoCgroup(f"the kernel did not take {', '.join(missing)}")

    def begin(self, pid: int) -> None:
        """The sandbox that process `pid` made is ready: count CPU time from here."""
        self.confirm()
        self.quota = files.from_now(self.quota, self.mechanism, self.read)

    def reached(self) -> Limit | None:
        return files.reached(self.quota, self.mechanism, self.read)

    def read(self, name: str) -> str | None:
        path = self.file(name)
        return None if path is None else read_text(path)

    def file(self, name: str) -> Path | None:
        folder = self.folders.get(name.partition(".")[0] if self.mechanism == V1 else UNIFIED)
        return None if folder is None else folder / name


class _Scope(Cgroup):
    """A transient systemd scope, which exists only once the wrapped command has started."""

    def __init__(self, quota: Quota, note: Path, options: Sequence[str]) -> None:
        super().__init__(quota, {})
        self._name = fresh_name()
        self._note = note
        self._options = options

    @property
    def folders(self) -> Mapping[str, Path]:
        if not self._folders and (note := read_text(self._note) or "").endswith("\n"):
            folder = files.folders_of(note, files.mounts()).get(UNIFIED)
            if folder is not None and folder.name == f"{self._name}.scope":
                self._folders = {UNIFIED: folder}
        return self._folders

    def reached(self) -> Limit | None:
        return super().reached() if self.folders else None

    def wrap(self, argv: Sequence[str]) -> list[str]:
        quota = self.quota
        properties = [f"MemoryMax={quota.memory_mb}M", "MemorySwapMax=0"]
        properties += [f"TasksMax={quota.processes}"]
        properties += [f"CPUQuota={quota.cpus * 100}%"] if quota.cpus else []
        # systemd removes an empty scope, counters and all, so `tail` stays until we have read them.
        script = (
            'cat /proc/self/cgroup >"$0" && unset XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS && '
            f'{{ setsid tail --pid={os.getpid()} -f /dev/null >/dev/null 2>&1 & exec "$@"; }}'
        )
        bus = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")
        return [
            *("env", *(f"{name}={os.environ[name]}" for name in bus if name in os.environ)),
            *("systemd-run", "--user" if os.geteuid() else "--system", "--scope", "--quiet"),
            *("--collect", "--no-ask-password", f"--unit={self._name}", *self._options),
            *(f"--property={setting}" for setting in properties),
            *("--", "/bin/sh", "-c", script, str(self._note), *argv),
        ]


@contextlib.contextmanager
def open_cgroup(
    *, memory_mb: int, processes: int, cpus: int | None = 1, cpu_seconds: int | None = None
) -> Iterator[Cgroup]:
    """A cgroup with these limits. When the block ends, all in it is killed and it is removed."""
    parents = own_parents()
    processes += 0 if parents else 1  # the process that holds a scope open
    quota = Quota(memory_mb=memory_mb, processes=processes, cpus=cpus, cpu_seconds=cpu_seconds)
    with _child(quota, parents) if parents else _scope(quota, _probe_systemd(cpus)) as cgroup:
        yield cgroup


def own_parents() -> dict[str, Path]:
    """Where this process may make a cgroup by itself; empty if it must ask systemd."""
    own = files.locate()
    if "memory" in own:
        usable = {name: folder for name, folder in own.items() if os.access(folder, os.W_OK)}
        if missing := [name for name in ("memory", "pids", "cpu") if name not in usable]:
            raise NoCgroup(f"this user cannot write to its own {', '.join(missing)} cgroup (v1)")
        return usable
    if not own:
        raise NoCgroup("no cgroup file system is mounted")
    chosen = os.environ.get("PATCHWARDEN_CGROUP")
    parent = Path(chosen) if chosen else own[UNIFIED]
    enabled = (read_text(parent / "cgroup.subtree_control") or "").split()
    if {"memory", "pids", "cpu"} <= set(enabled) and os.access(parent, os.W_OK):
        return {UNIFIED: parent}
    if chosen:
        raise NoCgroup(
            f"PATCHWARDEN_CGROUP={chosen} is not a writable cgroup "
            "with memory, pids and cpu in its cgroup.subtree_control"
        )
    return {}


@contextlib.contextmanager
def _child(quota: Quota, parents: Mapping[str, Path]) -> Iterator[Cgroup]:
    for parent in parents.values():
        _sweep(parent)
    name = fresh_name()
    cgroup = Cgroup(quota, {controller: parent / name for controller, parent in parents.items()})
    folders = list(dict.fromkeys(cgroup.folders.values()))
    try:
        for folder in folders:
            try:
                folder.mkdir()
            except OSError as error:
                raise NoCgroup(f"cannot make {folder}: {error.strerror}") from error
        for setting, value in quota.settings(cgroup.mechanism).items():
            if (path := cgroup.file(setting)) and path.exists():
                _write(path, value)
        cgroup.confirm()
        yield cgroup
    finally:
        with uninterrupted():
            if stuck := [folder for folder in folders if not _destroy(folder)]:
                raise CannotEvaluate(
                    f"the processes in {stuck[0]} did not end within {STOP_SECONDS} s; "
                    "check the host for a stalled disk"
                )


@contextlib.contextmanager
def _scope(quota: Quota, options: Sequence[str]) -> Iterator[Cgroup]:
    with private_folder() as folder:
        scope = _Scope(quota, folder / "cgroup", options)
        try:
            yield scope
        finally:
            with uninterrupted():
                for made in scope.folders.values():
                    _destroy(made)


@cache
def _probe_systemd(cpus: int | None) -> Sequence[str]:
    """Try a scope and read it back: systemd accepts a limit whose controller was not delegated.

    Returns those of _SCOPE_OPTIONS that it knows. Distributions backport them, so its version
    does not tell.
    """
    if shutil.which("systemd-run", path=SYSTEM_PATH) is None:
        raise NoCgroup("systemd-run is not installed and PATCHWARDEN_CGROUP is not set (v2)")
    for count in range(len(_SCOPE_OPTIONS), -1, -1):
        try:
            quota = Quota(memory_mb=64, processes=8, cpus=cpus)
            with _scope(quota, _SCOPE_OPTIONS[:count]) as scope:
                run_tool(scope.wrap(["true"]), env={"PATH": SYSTEM_PATH}, seconds=START_SECONDS)
                scope.confirm()
            return _SCOPE_OPTIONS[:count]
        except ToolFailed as error:
            reason = error.reason
    raise NoCgroup(f"systemd-run made no scope ({reason})")


@cache
def _sweep(parent: Path) -> None:
    for folder in stale_folders(parent):
        _destroy(folder)


def _destroy(folder: Path) -> bool:
    """Kill all in a cgroup that we made, and remove it."""
    deadline, pause = time.monotonic() + STOP_SECONDS, 0.0002
    while time.monotonic() < deadline:
        try:
            folder.rmdir()
            return True
        except OSError as error:
            if error.errno != errno.EBUSY:
                return not folder.exists()
        for pid in map(int, (read_text(folder / "cgroup.procs") or "").split()):
            if pid > 0:  # one outside our process namespace is listed as 0
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)
    return False


def _write(path: Path, value: str) -> None:
    try:
        with open(path, "wb", buffering=0) as file:
            file.write(value.encode())
    except OSError as error:
        raise NoCgroup(f"cannot set {path.name}: {error.strerror}") from error
