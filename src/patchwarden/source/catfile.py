"""One long-lived `git cat-file --batch`, with a cap on size and on waiting."""

import os
import re
import select
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.source import GIT_SECONDS, OBJECT_BYTES

NO_GIT = "git is not installed or not on PATH; install git 2.30 or newer"

_HEADER = re.compile(rb"([0-9a-f]{40,64}) (blob|tree|commit|tag) ([0-9]{1,20})")
_STALL_SECONDS = 0.5


class CatFile:
    def __init__(self, environment: Mapping[str, str], source: Path) -> None:
        # A small delta may have a huge base, which git would inflate whole.
        self._environment = {**environment, "GIT_ALLOC_LIMIT": str(2 * OBJECT_BYTES)}
        self._source = source
        self._running: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None
        self._buffer, self._at = b"", 0
        """What git said last, and how much of it has been taken."""

    def get(self, name: bytes) -> tuple[str, str, bytes] | None:
        """The id, type and content that git gives for a name; None if it has none."""
        process, said = self._running or self._start()
        assert process.stdin
        try:
            process.stdin.write(name + b"\n")
            found = self._answer(process)
        except (EOFError, BrokenPipeError):  # git dies on a damaged object or an odd name
            words = last_words(said, 1 << 14)
            self.close()
            self._explain_death(words, name)
            return None
        except BaseException:
            self.close()
            raise
        if process.stdin.closed:
            self.close()
        return found

    def close(self) -> None:
        self._buffer, self._at = b"", 0
        if running := self._running:
            self._running = None
            with running[0] as process, running[1]:
                process.kill()

    def disown(self) -> None:
        """After a fork: close the copies of the pipes, and leave git to the parent."""
        if self._running:
            self._running[0].returncode = 0
        self.close()

    def _start(self) -> tuple["subprocess.Popen[bytes]", IO[bytes]]:
        said = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            process = start_git(
                ["cat-file", "--batch"], self._environment, stdin=subprocess.PIPE, stderr=said
            )
        except BaseException:
            said.close()
            raise
        self._running = process, said
        return self._running

    def _answer(self, process: "subprocess.Popen[bytes]") -> tuple[str, str, bytes] | None:
        while (end := self._buffer.find(b"\n", self._at)) < 0:
            self._buffer, self._at = self._buffer[self._at :] + self._read(process), 0
        line, self._at = self._buffer[self._at : end], end + 1
        if line.endswith((b" missing", b" ambiguous", b" submodule")):
            return None
        if not (header := _HEADER.fullmatch(line)):
            raise EOFError
        object_id, kind, size = header[1].decode(), header[2].decode(), int(header[3])
        if size > OBJECT_BYTES:
            raise LimitExceeded(
                f"git object {object_id} has {size:,} bytes, past the limit of {OBJECT_BYTES:,}"
            )
        return object_id, kind, self._content(process, size)

    def _content(self, process: "subprocess.Popen[bytes]", size: int) -> bytes:
        """The next `size` bytes, which a line end must follow."""
        pieces: list[memoryview] = []
        while (end := self._at + size) >= len(self._buffer):
            pieces.append(memoryview(self._buffer)[self._at :])
            size -= len(pieces[-1])
            self._buffer, self._at = self._read(process, inside_object=True), 0
        pieces.append(memoryview(self._buffer)[self._at : end])
        self._at = end + 1
        if self._buffer[end] != ord("\n") or self._at < len(self._buffer):
            raise EOFError
        return b"".join(pieces)

    def _read(self, process: "subprocess.Popen[bytes]", *, inside_object: bool = False) -> bytes:
        assert process.stdin and process.stdout
        chunk = read_some(process.stdout, _STALL_SECONDS) if inside_object else None
        if inside_object and chunk is None:
            # Git is slow, or the object is shorter than it said and git awaits the next name.
            process.stdin.close()
        if chunk is None and (chunk := read_some(process.stdout, GIT_SECONDS)) is None:
            raise too_slow(f"git cat-file in {self._source}")
        if not chunk:
            raise EOFError
        return chunk

    def _explain_death(self, words: str, name: bytes) -> None:
        if "attempting to allocate" in words:
            raise LimitExceeded(
                f"git object {name.decode()} is built on one past the limit of "
                f"{OBJECT_BYTES:,} bytes"
            )
        if "unknown repository extension" in words:
            raise CannotEvaluate(
                f"this git cannot read the format of {self._source}; install git 2.45 or newer"
            )


def start_git(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    stdin: int | IO[bytes],
    stderr: IO[bytes],
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["git", *arguments],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=environment,
            cwd="/",
            bufsize=0,
        )
    except FileNotFoundError:
        raise CannotEvaluate(NO_GIT) from None


def read_some(pipe: IO[bytes], seconds: float) -> bytes | None:
    """What a pipe has within `seconds`: nothing at its end, None if it stays silent."""
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return os.read(pipe.fileno(), 1 << 16) if seconds > 0 and poll.poll(seconds * 1000) else None


def last_words(said: IO[bytes], length: int = 300) -> str:
    start = max(os.fstat(said.fileno()).st_size - length, 0)
    return os.pread(said.fileno(), length, start).decode("utf-8", "replace").strip()


def too_slow(what: str) -> CannotEvaluate:
    return CannotEvaluate(f"{what} gave no answer in {GIT_SECONDS} s; check the clone with fsck")
