"""Child processes whose output is read in bounded pieces, and which never outlive their block."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.sandbox import PRINTED_BYTES, TOOL_SECONDS
from patchwarden.sandbox.cleanup import uninterrupted

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

QUIET, STDOUT, STDERR = 0, 1, 2

_PIECE = 1 << 16
_LARGEST_PIPE = 1 << 20
_KILL_AT_END_OF_INPUT = ("/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"')


class Tail:
    """The last `limit` bytes of a stream."""

    def __init__(self, limit: int = PRINTED_BYTES) -> None:
        self._limit = limit
        self.data = b""

    def add(self, chunk: bytes) -> None:
        self.data = (self.data + chunk[-self._limit :])[-self._limit :]

    def last_words(self) -> str:
        """The last lines, short enough for an error message."""
        lines = [line.strip() for line in self.data.decode(errors="replace").splitlines()]
        return "; ".join([line for line in lines if line][-4:])[-600:] or "it gave no reason"


class RunningProcess:
    """A running process and its three pipes."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout and process.stderr
        self.pid = process.pid
        self.exit_code: int | None = None
        """Set once `events` has ended; negative if a signal ended the process."""
        self._stdin = process.stdin
        self._unsent = memoryview(b"")
        self._streams = {process.stdout.fileno(): STDOUT, process.stderr.fileno(): STDERR}
        self._poll = select.poll()
        for fd in self._streams:
            os.set_blocking(fd, False)
            self._poll.register(fd, select.POLLIN)

    def send(self, data: bytes) -> None:
        """Feed `data` to stdin while `events` runs, then close it."""
        self._unsent = memoryview(data)
        os.set_blocking(self._stdin.fileno(), False)
        self._poll.register(self._stdin, select.POLLOUT)

    def events(self, wait: Callable[[], float]) -> Iterator[tuple[int, bytes]]:
        """Yield (STDOUT or STDERR, piece), or (QUIET, b"") within `wait()` seconds, until exit."""
        pause = 0.0001
        while not self._has_exited():
            seconds = max(0.0, wait())
            if not self._streams and self._stdin.closed:  # the pipes close just before the exit
                time.sleep(min(seconds, pause))
                pause *= 1.5
                seconds = 0
            ready = {fd for fd, _ in self._poll.poll(seconds * 1000)}
            if not self._stdin.closed and self._stdin.fileno() in ready:
                self._write()
            yield from self._read(ready, _PIECE) or [(QUIET, b"")]
        yield from self._read(set(self._streams), _LARGEST_PIPE)

    def _has_exited(self) -> bool:
        """Leaves the process unreaped, so that its id stays ours until its group is killed."""
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is not None:
            self.exit_code = ended.si_status * (1 if ended.si_code == os.CLD_EXITED else -1)
        return ended is not None

    def _read(self, ready: set[int], size: int) -> list[tuple[int, bytes]]:
        pieces = []
        for fd in [fd for fd in self._streams if fd in ready]:
            with contextlib.suppress(BlockingIOError):
                if piece := os.read(fd, size):
                    pieces.append((self._streams[fd], piece))
                else:
                    self._poll.unregister(fd)
                    del self._streams[fd]
        return pieces

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent[:_PIECE]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._poll.unregister(self._stdin)
            self._stdin.close()


@contextlib.contextmanager
def supervised(
    argv: Sequence[str],
    *,
    stdin: bytes | None = b"",
    pass_fds: Sequence[int] = (),
    env: Mapping[str, str] | None = None,
    cwd: Path | str | None = None,
) -> Iterator[RunningProcess]:
    """Start a process in its own session; kill its group and reap it when the block ends.

    With `stdin=None` its input stays open until `Child.send`.
    """
    process = None
    try:
        with uninterrupted():
            process = _spawn(argv, pass_fds, env, cwd)
        child = RunningProcess(process)
        if stdin is not None:
            child.send(stdin)
        yield child
    finally:
        if process is not None:
            with uninterrupted(), process, contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _spawn(
    argv: Sequence[str],
    pass_fds: Sequence[int],
    env: Mapping[str, str] | None,
    cwd: Path | str | None,
) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            argv,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            pass_fds=pass_fds,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
    except OSError as error:
        raise CannotEvaluate(
            f"cannot start {argv[0]}: {error.strerror}; run `patchwarden doctor`"
        ) from error
    for stream, mode in ((process.stdin, 0o644), (process.stdout, 0o622), (process.stderr, 0o622)):
        if stream is not None:  # so that /dev/stdout still opens once the child has changed user
            os.fchmod(stream.fileno(), mode)
    return process


class ToolFailed(CannotEvaluate):
    """A trusted tool, such as npm or podman, failed. `reason` is the end of what it said.

    `complaints` has more of that, and is None if the tool hung.
    """

    def __init__(self, tool: str, reason: str, complaints: bytes | None = None) -> None:
        super().__init__(f"{Path(tool).name} failed: {reason}")
        self.reason, self.complaints = reason, complaints


def run_tool(
    argv: Sequence[str],
    *,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    seconds: float = TOOL_SECONDS,
    scratch: Path | None = None,
) -> str:
    """Run a trusted tool and return its stdout.

    With `scratch` it leaves nothing elsewhere even if this process is killed: its temporary files
    go there, and it is killed too.
    """
    if scratch:
        env = {**(os.environ if env is None else env), "TMPDIR": str(scratch)}
    output, complaints = bytearray(), Tail()
    deadline = time.monotonic() + seconds
    with supervised(argv, stdin=stdin, env=env, cwd=cwd) as child, contextlib.ExitStack() as stack:
        if scratch:
            stack.enter_context(supervised([*_KILL_AT_END_OF_INPUT, str(child.pid)], stdin=None))
        for stream, piece in child.events(lambda: 0.1):
            (output.extend if stream == STDOUT else complaints.add)(piece)
            if time.monotonic() > deadline:
                raise ToolFailed(argv[0], f"no answer within {seconds:g} s")
    if child.exit_code:
        if not complaints.data:
            complaints.add(bytes(output))
        raise ToolFailed(argv[0], complaints.last_words(), complaints.data)
    return os.fsdecode(bytes(output))


def find_tool(name: str, package: str, *, path: str | None = None) -> str:
    """The absolute path of a program, or the line that installs it."""
    found = shutil.which(name, path=path)
    if found is None:
        raise CannotEvaluate(
            f"{name} is not installed; run `sudo apt-get install {package}` "
            "or your system's equivalent",
            code="sandbox_unavailable",
        )
    return os.path.abspath(found)
