"""The default provider: bubblewrap for isolation, a cgroup for limits."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.sandbox import START_SECONDS
from patchwarden.limits.source import MIB
from patchwarden.sandbox import launch
from patchwarden.sandbox.cleanup import interrupted_once
from patchwarden.sandbox.image.programs import find_program
from patchwarden.sandbox.image.store import require_intact
from patchwarden.sandbox.interface import (
    DRIVER,
    NOBODY,
    SCRATCH,
    SOURCE,
    Enforcement,
    Job,
    Limits,
    Outcome,
)
from patchwarden.sandbox.kernel import rlimits
from patchwarden.sandbox.kernel.calls import memory_file
from patchwarden.sandbox.kernel.cgroup import Cgroup, open_cgroup
from patchwarden.sandbox.kernel.cgroup_files import Quota, read_text
from patchwarden.sandbox.kernel.seccomp import seccomp_filter
from patchwarden.sandbox.process import SYSTEM_PATH, ToolFailed, find_tool, run_tool, supervised

ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--new-session", "--die-with-parent", "--clearenv"),
)

_ENVIRONMENT = {"PATH": SYSTEM_PATH}  # bwrap's own can be read from inside, at /proc/1/environ
_OWN_PROCESSES = 2  # bwrap's monitor and its init
_WARM_SECONDS = 10
_STAGE = "/dev/shm"
_HEADROOM_MB = (128, 640)  # RLIMIT_DATA counts thread stacks, and from Node 24 a large reserve


def find_bwrap() -> str:
    return find_tool("bwrap", "bubblewrap")


def unprivileged(binds: Sequence[Path]) -> tuple[list[str], list[Path]]:
    """A prefix that starts bwrap as an ordinary user, and where that user finds `binds`.

    Host root stays root inside a user namespace, so root becomes `nobody` first. A path that
    `nobody` cannot reach is mounted where it can, in a mount namespace that ends with the run.
    """
    paths = [Path(os.path.realpath(path)) for path in binds]
    if os.geteuid() != 0:
        return [], paths
    setpriv = find_tool("setpriv", "util-linux", path=SYSTEM_PATH)
    drop = [setpriv, f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    if all(map(_reachable, paths)):
        return drop, paths
    stage = "/tmp" if any(path.is_relative_to(_STAGE) for path in paths) else _STAGE
    mount = find_tool("mount", "mount", path=SYSTEM_PATH)
    steps, sources = [f'"$0" -n -t tmpfs -o mode=755 stage {stage}'], []
    for number, path in enumerate(paths):
        if not _reachable(path):
            paths[number] = target = Path(stage, str(number))
            create = "" if path.is_dir() else f": >{target} && "
            steps.append(f'{create}"$0" -n -c --rbind -o X-mount.mkdir "$1" {target} && shift')
            sources.append(str(path))
    unshare = find_tool("unshare", "util-linux", path=SYSTEM_PATH)
    script = " && ".join([*steps, 'exec "$@"'])
    return [unshare, "--mount", "/bin/sh", "-c", script, mount, *sources, *drop], paths


def _reachable(path: Path) -> bool:
    return all(parent.stat().st_mode & stat.S_IXOTH for parent in path.parents)


def namespace_cure() -> str:
    """The likeliest way to let bwrap make its namespaces on this machine."""
    if read_text("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1\n":
        return (
            "AppArmor keeps user namespaces from ordinary users: load a profile for bwrap that "
            "allows `userns` (bwrap-userns-restrict, in apparmor-profiles), or run "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    for setting, value in (
        ("kernel.unprivileged_userns_clone", 1),
        ("user.max_user_namespaces", 15000),
    ):
        if read_text("/proc/sys/" + setting.replace(".", "/")) == "0\n":
            return f"user namespaces are turned off: run `sudo sysctl {setting}={value}`"
    return "it needs bubblewrap 0.8 or later and user namespaces, which containers often forbid"


class Bubblewrap:
    """Runs the image's unpacked root in fresh namespaces."""

    name = "bwrap"

    def __init__(self, *, unsafe_rlimits_only: bool = False) -> None:
        self._rlimits_only = unsafe_rlimits_only
        self._headroom: dict[str, int] = {}

    def check(self) -> Enforcement:
        prefix, _ = unprivileged([])
        probe = [*prefix, find_bwrap(), *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc"]
        probe += ["--dev", "/dev", "--size", str(MIB), "--tmpfs", SCRATCH, "/bin/sh", "-c", ":"]
        try:
            with self._limiter(Limits(wall_ms=1000, memory_mb=64)) as limiter:
                run_tool(
                    limiter.wrap(probe), env=_ENVIRONMENT, cwd=Path("/"), seconds=START_SECONDS
                )
        except ToolFailed as error:
            raise CannotEvaluate(
                f"bubblewrap cannot start a sandbox ({error.reason}); {namespace_cure()}",
                code="sandbox_unavailable",
            ) from error
        return Enforcement(provider=self.name, mechanism=limiter.mechanism)

    @interrupted_once()
    def run(self, job: Job) -> Outcome:
        launch.validate(job)
        require_intact(job.image)
        return self._run(job, self._headroom_for(job) if self._rlimits_only else None)

    def _run(self, job: Job, headroom_mb: int | None) -> Outcome:
        watch, limits = launch.Watch(job), job.limits
        prepare = []
        if headroom_mb is not None:
            data_mb, processes = limits.memory_mb + headroom_mb, limits.processes + _OWN_PROCESSES
            prepare = rlimits.ulimits(data_mb=data_mb, processes=processes)
        with contextlib.ExitStack() as stack:
            fds: list[int] = []

            def passed(data: bytes) -> str:
                fds.append(stack.enter_context(_in_memory(data)))
                return str(fds[-1])

            command = [*self._command(job, passed), "--", *watch.launcher(prepare=prepare)]
            limiter = stack.enter_context(self._limiter(limits))
            child = stack.enter_context(
                supervised(
                    limiter.wrap(command), stdin=None, pass_fds=fds, env=_ENVIRONMENT, cwd="/"
                )
            )
            _warm(job.image.rootfs, job.argv[0], epoch=int(time.monotonic()) // _WARM_SECONDS)

            def on_ready() -> None:
                limiter.begin(child.pid)
                child.send(launch.GO + job.stdin)

            for stream, piece in child.events(watch.wait):
                watch.feed(stream, piece, on_ready=on_ready)
                if child.exit_code is None:
                    watch.look(limiter.reached)
                if watch.over:
                    break
            if not watch.started:
                raise watch.failure("bubblewrap did not start the sandbox")
            enforcement = Enforcement(provider=self.name, mechanism=limiter.mechanism)
            outcome = watch.outcome(child.exit_code, limiter.reached(), enforcement)
        if outcome.limit is None and (child.exit_code or 0) < 0:  # out of the candidate's reach
            raise watch.failure("something on the host killed bubblewrap")
        return outcome

    def _command(self, job: Job, passed: Callable[[bytes], str]) -> list[str]:
        binds = {"/": job.image.rootfs, **({SOURCE: job.source} if job.source else {})}
        prefix, sources = unprivileged(list(binds.values()))
        argv = [*prefix, find_bwrap(), *ISOLATION, "--hostname", "sandbox"]
        argv += ["--uid", str(NOBODY), "--gid", str(NOBODY)]
        for source, target in zip(sources, binds, strict=True):
            argv += ["--ro-bind", str(source), target]
        argv += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev"]
        argv += ["--size", str(job.limits.scratch_mb * MIB), "--tmpfs", SCRATCH, "--tmpfs", DRIVER]
        for name, content in job.files.items():
            argv += ["--perms", "0444", "--file", passed(content), f"{DRIVER}/{name}"]
        for name, target in job.links.items():
            argv += ["--symlink", target, f"{DRIVER}/{name}"]
        argv += ["--remount-ro", DRIVER]
        if calls := seccomp_filter(rlimits_only=self._rlimits_only):
            argv += ["--seccomp", passed(calls)]
        return argv

    def _limiter(self, limits: Limits) -> AbstractContextManager[Cgroup | rlimits.Rlimits]:
        memory, seconds = limits.memory_mb, limits.cpu_ceiling
        processes = limits.processes + _OWN_PROCESSES
        if not self._rlimits_only:
            return open_cgroup(memory_mb=memory, processes=processes, cpu_seconds=seconds)
        if seccomp_filter(rlimits_only=True) is None:
            raise CannotEvaluate(
                "--unsafe-rlimits-only works on x86_64 and aarch64 alone; use a cgroup here",
                code="sandbox_unavailable",
            )
        quota = Quota(memory_mb=memory, processes=processes, cpu_seconds=seconds)
        return contextlib.nullcontext(rlimits.Rlimits(quota))

    def _headroom_for(self, job: Job) -> int:
        """What RLIMIT_DATA must allow on top of the job's memory for its program to start."""
        if job.argv[0] != job.image.programs.get("node"):
            return _HEADROOM_MB[0]
        if job.image.digest not in self._headroom:
            limits = Limits(wall_ms=START_SECONDS * 1000, memory_mb=64)
            probe = replace(job, argv=(job.argv[0], "-e", "0"), limits=limits, source=None)
            failed = self._run(replace(probe, pace=None, stdin=b""), _HEADROOM_MB[0]).exit_code
            self._headroom[job.image.digest] = _HEADROOM_MB[bool(failed)]
        return self._headroom[job.image.digest]


@lru_cache(maxsize=16)
def _warm(root: Path, program: str, *, epoch: int) -> None:
    """Read the program into the page cache, once an epoch.

    Pages count against the cgroup that first reads them. From a cold cache Node's own code would
    take a tight limit from the candidate, and slow its start more than tenfold.
    """
    if path := find_program(root, program):
        with contextlib.suppress(OSError), open(path, "rb") as file, open(os.devnull, "wb") as null:
            os.sendfile(null.fileno(), file.fileno(), 0, 1 << 30)


@contextlib.contextmanager
def _in_memory(data: bytes) -> Iterator[int]:
    """A descriptor from which `data` can be read; bwrap closes it before the program starts."""
    with open(memory_file(), "w+b") as file:
        file.write(data)
        file.seek(0)
        yield file.fileno()
