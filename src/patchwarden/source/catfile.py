"""One long-lived `git cat-file --batch`, with a cap on size and on waiting."""

import os
import select
import subprocess
from collections.abc import Mapping

from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.source import GIT_SECONDS, OBJECT_BYTES

NO_GIT = "git is not installed or not on PATH; install git 2.30 or newer"


class CatFile:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None

    def get(self, name: bytes) -> tuple[str, str, bytes] | None:
        """The id, type and content that git gives for a name; None if it has none."""
        try:
            return self._ask(self._process or self._start(), name)
        except (EOFError, BrokenPipeError):  # git dies on a damaged object or an odd name
            self.close()
            return None
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            self._process = subprocess.Popen(
                ["git", "cat-file", "--batch"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._environment,
                cwd="/",
                bufsize=0,
            )
        except FileNotFoundError:
            raise CannotEvaluate(NO_GIT) from None
        return self._process

    def _ask(self, process: subprocess.Popen[bytes], name: bytes) -> tuple[str, str, bytes] | None:
        assert process.stdin and process.stdout
        process.stdin.write(name + b"\n")
        output = process.stdout.fileno()
        first = _read(output)
        while b"\n" not in first:
            first += _read(output)
        header, _, rest = first.partition(b"\n")
        if header.endswith((b" missing", b" ambiguous", b" submodule")):
            return None
        object_id, kind, stated = header.decode().split()
        size = int(stated)
        if size > OBJECT_BYTES:
            raise LimitExceeded(
                f"git object {object_id} has {size:,} bytes, past the limit of {OBJECT_BYTES:,}"
            )
        chunks, received = [rest], len(rest)
        while received <= size:
            chunks.append(_read(output))
            received += len(chunks[-1])
        if received != size + 1:
            raise EOFError
        chunks[-1] = chunks[-1][:-1]
        return object_id, kind, b"".join(chunks)


def _read(descriptor: int) -> bytes:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    if not poll.poll(GIT_SECONDS * 1000):
        raise CannotEvaluate(f"git gave no answer in {GIT_SECONDS} s; check the clone with fsck")
    if chunk := os.read(descriptor, 1 << 16):
        return chunk
    raise EOFError
