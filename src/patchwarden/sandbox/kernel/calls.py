"""Linux calls that Python has only if it was built against recent headers. Conda's is not."""

import ctypes
import os
import signal

_LIBC = ctypes.CDLL(None, use_errno=True)
_CLOSE_ON_EXEC = 1
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # from 424 on, architectures share their numbers


def memory_file() -> int:
    """A descriptor of an empty file that is never on a disk."""
    return _checked(_LIBC.memfd_create(b"patchwarden", _CLOSE_ON_EXEC))


def open_process(pid: int) -> int:
    """A descriptor that names this process for good, and is readable once it has ended."""
    return _syscall(_PIDFD_OPEN, pid, 0)


def kill_process(descriptor: int) -> None:
    """Send SIGKILL to a process from `open_process`."""
    _syscall(_PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)


def _syscall(*arguments: int) -> int:
    return _checked(_LIBC.syscall(*map(ctypes.c_long, arguments)))


def _checked(answer: int) -> int:
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return answer
