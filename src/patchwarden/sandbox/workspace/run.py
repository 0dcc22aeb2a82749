"""The sandbox of agents, builds and tests: the host's system folders and one writable checkout.

The shell inside says READY and waits for GO. So a failure before that is the machinery's, and the
network is in place before any untrusted code runs.
"""

import contextlib
import json
import os
import select
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.evidence import OUTPUT_BYTES, SANDBOX_PROCESSES, SCRATCH_BYTES
from patchwarden.limits.sandbox import START_SECONDS, STOP_SECONDS
from patchwarden.sandbox.cleanup import interrupted_once, remove_tree, uninterrupted
from patchwarden.sandbox.interface import NOBODY, Limit
from patchwarden.sandbox.kernel.calls import kill_process, memory_file, open_process
from patchwarden.sandbox.kernel.cgroup import open_cgroup
from patchwarden.sandbox.kernel.seccomp import seccomp_filter
from patchwarden.sandbox.launch import GO, READY
from patchwarden.sandbox.process import (
    STDERR,
    STDOUT,
    SYSTEM_PATH,
    RunningProcess,
    Tail,
    supervised,
)
from patchwarden.sandbox.providers.bwrap import ISOLATION, find_bwrap, namespace_cure, unprivileged
from patchwarden.sandbox.workspace import layout as layout
from patchwarden.sandbox.workspace.files import hand_over, read_left_file, throwaway_folder
from patchwarden.sandbox.workspace.layout import WORKSPACE, Confinement, Mount, Symlink
from patchwarden.sandbox.workspace.network import RESOLV_CONF, connected

__all__ = [
    "WORKSPACE",
    "Confinement",
    "Mount",
    "Outcome",
    "hand_over",
    "read_left_file",
    "remove_tree",
    "require_sandbox",
    "run_in_workspace",
    "throwaway_folder",
]

_LAUNCHER = 'ulimit -c 0 && echo ready && read -r _ && exec /bin/sh -c "$0"'
_TICK = 1.0


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a command did. All its processes are gone."""

    exit_code: int
    """128 plus the signal's number if a signal ended it."""
    limit: Limit | None
    seconds: float
    stdout: bytes
    stderr: bytes
    truncated: bool
    """Whether the start of stdout or stderr was dropped."""

    @property
    def timed_out(self) -> bool:
        return self.limit == Limit.WALL_TIME

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.limit is None

    def describe(self) -> str:
        if self.timed_out:
            return "timed out and was stopped"
        return (
            f"reached its limit of {self.limit}" if self.limit else f"exited with {self.exit_code}"
        )

    def tail(self) -> str:
        """The last lines of both streams."""
        ends = (stream[-2000:].decode(errors="replace") for stream in (self.stdout, self.stderr))
        return "\n".join(line for end in ends for line in end.splitlines()[-15:])


def require_sandbox(confinement: Confinement) -> None:
    """Raise now whatever would keep a command from starting under this confinement."""
    with throwaway_folder() as folder:
        run_in_workspace(":", folder, replace(confinement, seconds=START_SECONDS))


@interrupted_once()
def run_in_workspace(
    command: str,
    checkout: Path,
    confinement: Confinement,
    *,
    stdin: bytes = b"",
    files: Mapping[str, bytes] | None = None,
    on_output: Callable[[bytes], None] | None = None,
    keep: int = OUTPUT_BYTES,
) -> Outcome:
    """Run a shell command in a throwaway `checkout`, keeping the last `keep` bytes of each stream.

    Copies of `files` are shown at their absolute paths, and can be run.
    """
    hand_over(checkout)
    with contextlib.ExitStack() as stack:
        descriptors = stack.enter_context(_Descriptors())
        info = descriptors.holding(b"")
        argv = _bwrap(checkout, confinement, files or {}, descriptors)
        argv += ["--info-fd", info, "--", "/bin/sh", "-c", _LAUNCHER, command]
        cgroup = None
        if memory := confinement.memory_mb:
            limits = open_cgroup(memory_mb=memory, processes=SANDBOX_PROCESSES, cpus=None)
            cgroup = stack.enter_context(limits)
            argv = cgroup.wrap(argv)
        child = stack.enter_context(
            supervised(
                argv, stdin=None, pass_fds=descriptors.all, env={"PATH": SYSTEM_PATH}, cwd="/"
            )
        )
        _await_ready(child)
        init = json.loads(os.pread(int(info), 4096, 0))["child-pid"]
        stack.enter_context(_ended_afterwards(init))
        stack.enter_context(
            connected(init, outside=confinement.network, ports=confinement.host_ports)
        )
        child.send(GO + stdin)
        outcome = _follow(child, confinement.seconds, keep, on_output)
        return replace(outcome, limit=outcome.limit or (cgroup.reached() if cgroup else None))


class _Descriptors(contextlib.ExitStack):
    """Files in memory for bwrap, which closes them before the command starts."""

    def __init__(self) -> None:
        super().__init__()
        self.all: list[int] = []

    def holding(self, data: bytes) -> str:
        self.all.append(descriptor := memory_file())
        self.callback(os.close, descriptor)
        os.pwrite(descriptor, data, 0)
        return str(descriptor)


def _bwrap(
    checkout: Path, confinement: Confinement, files: Mapping[str, bytes], passed: _Descriptors
) -> list[str]:
    """The options go through a descriptor, so that `ps` shows no variable and no host path."""
    shown = [*layout.visible(confinement), Mount(checkout, WORKSPACE, writable=True)]
    prefix, sources = unprivileged([each.source for each in shown if isinstance(each, Mount)])
    options = [*ISOLATION, "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
    for folder in layout.SCRATCH_FOLDERS:
        options += ["--size", str(SCRATCH_BYTES), "--tmpfs", folder]
    made_up = layout.settings(*((os.getuid(), os.getgid()) if os.geteuid() else (NOBODY, NOBODY)))
    if confinement.network:
        made_up["/etc/resolv.conf"] = RESOLV_CONF
    for path, data in {**made_up, **files}.items():
        mode = "0555" if path in files else "0444"
        options += ["--perms", mode, "--file", passed.holding(data), path]
    source = iter(sources)
    for each in shown:
        if isinstance(each, Symlink):
            options += ["--symlink", each.text, each.target]
        else:
            options += ["--bind" if each.writable else "--ro-bind", str(next(source)), each.target]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", WORKSPACE]
    for name, value in layout.variables(confinement).items():
        options += ["--setenv", name, value]
    if calls := seccomp_filter(rlimits_only=False, debuggers=True):
        options += ["--seccomp", passed.holding(calls)]
    packed = b"".join(os.fsencode(option) + b"\0" for option in options)
    return [*prefix, find_bwrap(), "--args", passed.holding(packed)]


def _await_ready(child: RunningProcess) -> None:
    said, complaints = b"", Tail()
    deadline = time.monotonic() + START_SECONDS
    for stream, piece in child.events(lambda: _TICK):
        if stream == STDOUT and (said := said + piece) == READY:
            return
        complaints.add(piece)
        if time.monotonic() > deadline:
            break
    words = complaints.last_words()
    about_namespaces = any(word in words for word in ("namespace", "uid map", "Unknown option"))
    cure = (
        namespace_cure() if about_namespaces else "check the mounts, and run `patchwarden doctor`"
    )
    raise CannotEvaluate(
        f"bubblewrap did not start the sandbox ({words}); {cure}", code="sandbox_unavailable"
    )


@contextlib.contextmanager
def _ended_afterwards(init: int) -> Iterator[None]:
    """A namespace's first process ends last, so after it nothing can touch the checkout."""
    handle = open_process(init)
    try:
        yield
    finally:
        with uninterrupted():
            with contextlib.suppress(ProcessLookupError):
                kill_process(handle)
            poll = select.poll()
            poll.register(handle, select.POLLIN)
            ended = poll.poll(STOP_SECONDS * 1000)
            os.close(handle)
    if not ended:
        raise CannotEvaluate("the sandbox's processes did not end; look for a stalled disk")


def _follow(
    child: RunningProcess, seconds: float, keep: int, on_output: Callable[[bytes], None] | None
) -> Outcome:
    streams = {STDOUT: bytearray(), STDERR: bytearray()}
    truncated, began = False, time.monotonic()
    for stream, piece in child.events(lambda: min(_TICK, began + seconds - time.monotonic())):
        if piece:
            kept = streams[stream]
            kept += piece
            truncated |= len(kept) > keep
            del kept[:-keep]
            if on_output:
                on_output(piece)
        if child.exit_code is None and time.monotonic() > began + seconds:
            break
    if (child.exit_code or 0) < 0:
        raise CannotEvaluate("something on the host killed bubblewrap; run the command again")
    return Outcome(
        exit_code=128 + signal.SIGKILL if child.exit_code is None else child.exit_code,
        limit=Limit.WALL_TIME if child.exit_code is None else None,
        seconds=time.monotonic() - began,
        stdout=bytes(streams[STDOUT]),
        stderr=bytes(streams[STDERR]),
        truncated=truncated,
    )
