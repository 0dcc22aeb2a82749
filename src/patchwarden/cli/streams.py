"""Standard streams that may be closed, full or non-blocking.

A result that cannot be printed is an error. A remark that cannot be printed changes nothing.
"""

import contextlib
import io
import os
import select
import sys

from patchwarden.errors import CannotEvaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Results(io.FileIO):
    """Raises at the first write that fails, and drops the later ones."""

    failure: OSError | None = None
    is_wanted = True
    """False once the exit code is settled, when it is too late to raise."""
    _was_interrupted = False
    """The buffer above never learns what that write took, and would send it again at exit."""

    def write(self, data: "ReadableBuffer", /) -> int:
        if self.failure is None and not self._was_interrupted:
            try:
                while (written := super().write(data)) is None:
                    select.select([], [self], [])
                return written
            except OSError as error:
                self.failure = error
                self.require_delivered()
            except KeyboardInterrupt:
                self._was_interrupted = True
                raise
        return memoryview(data).nbytes

    def require_delivered(self) -> None:
        """Raise if any of the result was lost. Of an OSError click would make exit 1."""
        if self.failure and self.is_wanted:
            raise CannotEvaluate(f"cannot print the results: {self.failure.strerror}")


class _Remarks(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        with contextlib.suppress(OSError):
            if written := super().write(data):
                return written
        return memoryview(data).nbytes


def protect() -> Results:
    """Replace this process's stdout and stderr."""
    _fill_closed()
    results = Results(1, "w", closefd=False)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout = _as_text(results, like=sys.stdout)
    sys.stderr = _as_text(_Remarks(2, "w", closefd=False), like=sys.stderr)
    return results


def _fill_closed() -> None:
    """Else the next file to be opened would take a closed stream's number, and its output."""
    for number, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:
            if number == 1:  # a pipe that nobody reads, so that printing still fails
                reader, stand_in = os.pipe()
                os.close(reader)
            else:
                stand_in = os.open(os.devnull, os.O_RDWR)
            if stand_in != number:
                os.dup2(stand_in, number)
                os.close(stand_in)
            os.set_inheritable(number, True)


def _as_text(raw: io.FileIO, *, like: object) -> io.TextIOWrapper:
    encoding, errors = getattr(like, "encoding", None), getattr(like, "errors", "backslashreplace")
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors, line_buffering=True)
