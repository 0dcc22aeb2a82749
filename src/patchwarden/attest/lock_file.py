"""The lock `FILE.lock` on a JSON nonce store, which headlesscode takes too.

Whoever creates that file holds the lock, and removes it when done. Ours has a mark in it and is
held under `flock`, so one that a killed process left is taken over. Another program's never is.
"""

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_MARK = b"patchwarden\n"


@contextlib.contextmanager
def hold(lock: Path, *, wait: float) -> Iterator[None]:
    """Hold the lock file. Raises TimeoutError if another still has it after `wait` seconds."""
    deadline = time.monotonic() + wait
    while True:
        with contextlib.ExitStack() as files:
            if _take_over(lock, files) if os.path.lexists(lock) else _create(lock, files):
                files.callback(lock.unlink, missing_ok=True)
                yield
                return
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.005)


def _create(lock: Path, files: contextlib.ExitStack) -> bool:
    """Through a link, so that the lock is never seen without its mark and its `flock`."""
    descriptor, draft = tempfile.mkstemp(dir=lock.parent, prefix=".", suffix=".partial")
    try:
        file = files.enter_context(os.fdopen(descriptor, "wb", buffering=0))
        file.write(_MARK)
        os.fsync(descriptor)
        fcntl.flock(file, fcntl.LOCK_EX)
        os.link(draft, lock)
    except FileExistsError:
        return False
    finally:
        os.unlink(draft)
    return True


def _take_over(lock: Path, files: contextlib.ExitStack) -> bool:
    try:
        descriptor = os.open(lock, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
        file = files.enter_context(os.fdopen(descriptor, "rb"))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_current = os.path.samestat(os.fstat(descriptor), lock.stat())
        return is_current and file.read(len(_MARK) + 1) == _MARK
    except OSError:  # it is held, just removed, or not ours to open
        return False
