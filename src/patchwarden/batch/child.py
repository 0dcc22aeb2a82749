"""One process of the local pool: a request a line on stdin, a reply a line on stdout."""

import contextlib
import json
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from patchwarden.batch.operator import Operator
from patchwarden.batch.tasks import Tasks
from patchwarden.gc_settings import collect_seldom

# The child imports from this process's path alone; -P keeps the working folder out of it.
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.serve()"
_CLEAN_UP_SECONDS = 5


class PoolProcess:
    """The pool's handle on a process. What it leaves in its own TMPDIR goes when it goes."""

    def __init__(self, operator: Operator) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="pw-", ignore_cleanup_errors=True)
        Path(self._scratch.name).chmod(0o711)  # a sandbox's user passes through it
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": self._scratch.name},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._received: list[bytes] = []
        self._input.write(pickle.dumps(operator))  # only ever from a parent to its own child

    def fileno(self) -> int:
        return self._output.fileno()

    def send(self, request: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # its death shows in `receive`
            self._input.writelines((request, b"\n"))
            self._input.flush()

    def receive(self) -> object | None:
        """Read once: the reply if it is now whole, else None. EOFError if the process died."""
        if not (chunk := os.read(self.fileno(), 1 << 16)):
            raise EOFError
        self._received.append(chunk)
        if not chunk.endswith(b"\n"):
            return None
        reply: object = json.loads(b"".join(self._received))
        self._received.clear()
        return reply

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        """Wait for a process that died or was asked to stop, and end it if it does not."""
        ended = select.poll()
        ended.register(self, select.POLLHUP)
        ended.poll(_CLEAN_UP_SECONDS * 1000)
        self._process.kill()
        with contextlib.suppress(BrokenPipeError):
            self._input.close()
        self._output.close()
        self._process.wait()
        self._scratch.cleanup()


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second one would cut the clean-up short
    sys.exit()


def serve() -> None:
    """Answer requests until the pool closes stdin or sends SIGTERM."""
    requests, replies = open(os.dup(0), "rb"), os.dup(1)  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # nothing that a task prints is a reply
    collect_seldom()
    signal.signal(signal.SIGTERM, _stop)
    try:
        with Tasks(pickle.load(requests)) as tasks, open(replies, "wb", closefd=False) as output:
            for request in requests:
                if request.endswith(b"\n"):
                    output.writelines((tasks.answer(request), b"\n"))
                    output.flush()
    except (BrokenPipeError, EOFError):
        pass
    finally:
        with contextlib.suppress(OSError):
            os.rmdir(os.environ["TMPDIR"])  # the pool may have been killed
