"""The launcher that every provider runs inside its sandbox, and the host's watch over it.

An engine or a gateway carries only stdin, stdout and stderr. So the launcher, a few lines of shell,
moves the sandbox's stdout to RESULT_FD and sends both of the program's own streams to stderr. First
it says READY and waits for GO: whatever goes wrong before that is the machinery's fault, and the
host can confirm the limits while no untrusted code has run yet.
"""

import os
import re
import secrets
import signal
import time
from collections.abc import Callable, Sequence

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.sandbox import START_SECONDS
from patchwarden.sandbox.interface import (
    RESULT_FD,
    SOURCE,
    Enforcement,
    Job,
    Limit,
    Outcome,
)
from patchwarden.sandbox.process import STDERR, STDOUT, Tail

READY = b"ready\n"
GO = b"\n"

_DRAIN_SECONDS = 0.5

TICK = 0.05
"""Seconds between looks at a run's counters."""


def validate(job: Job) -> None:
    """Refuse a job that no provider could run as asked."""
    limits = job.limits
    sizes = (limits.wall_ms, limits.memory_mb, limits.processes, limits.scratch_mb)
    if min(*sizes, limits.cpu_ceiling) < 1 or limits.result_bytes < 0:
        raise InputError("a sandbox's limits must be positive")  # to the kernel, 0 can mean none
    if not job.argv or not job.argv[0].startswith("/") or "=" in job.argv[0]:
        raise InputError("a job's program must be an absolute path inside the image")
    paths = [*job.files, *job.links]
    if not all(re.fullmatch(r"(@?\w[\w.-]*/)*\w[\w.-]*", path, re.A) for path in paths):
        raise InputError("a job's files and links must have relative paths of plain names")
    if len(set(paths)) < len(paths) or any(b.startswith(f"{a}/") for a in paths for b in paths):
        raise InputError("none of a job's files and links may lie at or inside another")
    if not all(name.isidentifier() for name in job.environment):
        raise InputError("a job's environment variables must have plain names")
    if job.source is not None and not job.source.is_dir():
        raise CannotEvaluate(f"the snapshot {job.source} is not a folder; write it before the run")


class Watch:
    """Follows one run from the host, in bounded memory, and names the limit that it reached."""

    def __init__(self, job: Job, *, reports_exit: bool = False) -> None:
        """With `reports_exit` the launcher outlives the program and writes its exit code."""
        self.started = False
        self.limit: Limit | None = None
        self.exit_code: int | None = None
        self._job = job
        self._token = secrets.token_hex(16) if reports_exit else None
        self._ended: float | None = None
        self._held = b""
        self._result = bytearray()
        self._printed = Tail()
        self._began = self._looked = self._last_read = time.monotonic()
        self._end = self._deadline = self._began + START_SECONDS

    def launcher(self, *, prepare: Sequence[str] = (), then: str = ":") -> list[str]:
        """The command for the sandbox: `prepare` runs before READY, `then` after the exit code."""
        job, seconds = self._job, self._job.limits.cpu_ceiling
        program = f'env -i "$@" {RESULT_FD}>&1 1>&2'
        if self._token is None:
            program = f"exec {program}"
        else:
            # The launcher must survive the program's signals and its OOM kill.
            program = f"(echo 1000 2>/dev/null >/proc/self/oom_score_adj; exec {program})"
            report = f"printf '\\000{self._token}%03d' $?"
            report += f"; printf {self._token} >&2"
            program = f"{{ trap : HUP INT TERM; {program}; {report}; {then}; }}"
        steps = [
            "PATH=/usr/bin:/bin",
            '{ [ -x "$0" ] || ! echo "the image has no program $0" >&2; }',
            f'{{ cd {SOURCE} && [ -r . ] || ! echo "the snapshot is not readable" >&2; }}',
            f"ulimit -c 0 && ulimit -S -t {seconds} && ulimit -H -t {seconds + 1}",
            *prepare,
            "echo ready && read -r go",
            program,
        ]
        variables = [f"{name}={value}" for name, value in job.environment.items()]
        return ["/bin/sh", "-c", " && ".join(steps), job.argv[0], *variables, *job.argv]

    @property
    def over(self) -> bool:
        return self.limit is not None or self.exit_code is not None

    @property
    def drained(self) -> bool:
        """Whether all that was printed has come too: an engine relays the two streams apart."""
        if self._ended is None or time.monotonic() - self._ended > _DRAIN_SECONDS:
            return True
        return os.fsencode(self._token or "") in self._printed.data

    def wait(self) -> float:
        """Seconds until the watch needs to look again. Call it before each read."""
        self._last_read = time.monotonic()
        return min(TICK, self._deadline - self._last_read)

    def feed(self, stream: int, piece: bytes, *, on_ready: Callable[[], None]) -> None:
        """Take what the sandbox wrote. `on_ready` confirms the limits and sends GO."""
        if stream == STDERR:
            self._printed.add(piece)
        elif stream == STDOUT and self.started:
            self._take(piece)
        elif stream == STDOUT:
            self._held += piece
            if self._held.startswith(READY):
                on_ready()
                self._start()
            elif not READY.startswith(self._held):
                raise self.failure("the sandbox wrote to the result channel before it started")

    def look(self, reached: Callable[[], Limit | None]) -> None:
        """While the program still runs: check the clock and, now and then, the counters."""
        now = time.monotonic()
        if self.over:
            return
        if self._last_read >= self._deadline:  # so a stalled host first reads what came in time
            if not self.started:
                raise self.failure(f"the sandbox did not start within {START_SECONDS} s")
            self.limit = reached() or Limit.WALL_TIME
        elif self.started and now - self._looked >= TICK:
            self._looked = now
            self.limit = reached()

    def failure(self, what: str) -> CannotEvaluate:
        """The machinery's fault. Once the program has run, what was printed is not ours to show."""
        detail = "" if self.started else f": {self._printed.last_words()}"
        return CannotEvaluate(
            f"{what}{detail}; run `patchwarden doctor`", code="sandbox_unavailable"
        )

    def outcome(
        self, exit_code: int | None, reached: Limit | None, enforcement: Enforcement
    ) -> Outcome:
        """`exit_code` is the sandbox's own, or None if it was still running."""
        code = next(c for c in (self.exit_code, exit_code, -signal.SIGKILL) if c is not None)
        code = 128 - code if code < 0 else code
        ended = self._ended or time.monotonic()
        out_of_cpu = Limit.CPU_TIME if code == 128 + signal.SIGXCPU else None
        return Outcome(
            exit_code=code,
            limit=self.limit or reached or out_of_cpu,
            result=bytes(self._result),
            printed=self._printed.data.replace(os.fsencode(self._token or ""), b""),
            wall_ms=round((ended - self._began) * 1000),
            enforcement=enforcement,
        )

    def _start(self) -> None:
        early, self._held = self._held[len(READY) :], b""
        self.started = True
        self._printed = Tail()
        self._began = self._looked = time.monotonic()
        self._end = self._began + self._job.limits.wall_ms / 1000
        self._pace(b"")
        self._take(early)

    def _take(self, piece: bytes) -> None:
        if self.over:
            return
        if self._token is not None:
            piece = self._before_exit_code(self._held + piece, b"\0" + os.fsencode(self._token))
        room = self._job.limits.result_bytes - len(self._result)
        self._result += piece[:room]
        if len(piece) > room:
            self.limit = Limit.OUTPUT
        elif piece:
            self._pace(piece)

    def _before_exit_code(self, data: bytes, mark: bytes) -> bytes:
        """Split off the launcher's last words, holding back what may be their beginning."""
        self._held = b""
        if report := re.search(mark + rb"([0-9]{3})", data):
            self.exit_code, self._ended = int(report[1]), time.monotonic()
            return data[: report.start()]
        start = data.rfind(b"\0", -len(mark) - 2)
        if start >= 0 and mark.startswith(data[start : start + len(mark)]):
            data, self._held = data[:start], data[start:]
        return data

    def _pace(self, piece: bytes) -> None:
        seconds = self._job.pace(piece) if self._job.pace else None
        self._deadline = self._end
        if seconds is not None:
            self._deadline = min(self._end, time.monotonic() + seconds)
            self.limit = Limit.WALL_TIME if seconds <= 0 else None
