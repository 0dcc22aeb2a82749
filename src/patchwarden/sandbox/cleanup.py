"""Leaving nothing behind: clean-up that signals cannot cut short, and sweeping after a SIGKILL.

Every folder, cgroup and container is named after the process that made it. One whose maker is
gone is stale; anything else, including what another host or process namespace made, is left alone.
"""

import contextlib
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from patchwarden.errors import CannotEvaluate

_NAME = re.compile(r"patchwarden-([0-9a-f]{8})-([0-9]{1,9})-([0-9]{1,20})-[0-9a-f]{8}")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BURST_SECONDS = 1


def fresh_name() -> str:
    """A unique name that says which process it belongs to."""
    pid = os.getpid()
    return f"patchwarden-{_scope()}-{pid}-{_birth(pid)}-{secrets.token_hex(4)}"


def is_stale(name: str) -> bool:
    """Whether `name` came from `fresh_name` in a process that has since ended."""
    parts = _NAME.fullmatch(name)
    if parts is None or parts[1] != _scope():
        return False
    try:
        return _birth(int(parts[2])) != parts[3]
    except OSError:
        return False


def stale_folders(parent: Path) -> Iterator[Path]:
    """This user's stale folders directly under `parent`."""
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(parent)):
            with contextlib.suppress(OSError):
                if (
                    is_stale(entry.name)
                    and entry.is_dir(follow_symlinks=False)
                    and entry.stat(follow_symlinks=False).st_uid == os.geteuid()
                ):
                    yield Path(entry.path)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until the block ends."""
    held: list[int] = []
    previous = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in _signals_of_this_thread()
        if signal.getsignal(number) not in (None, signal.SIG_IGN)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


@contextlib.contextmanager
def interrupted_once() -> Iterator[None]:
    """Signals that come in a burst raise one KeyboardInterrupt, where Python's handler is in use.

    A second one could strike in a `finally` before it reaches `uninterrupted`, and skip it.
    """
    quiet_until = 0.0

    def hear(*_: object) -> None:
        nonlocal quiet_until
        if time.monotonic() >= quiet_until:
            quiet_until = time.monotonic() + _BURST_SECONDS
            raise KeyboardInterrupt

    try:
        for number in _signals_of_this_thread():
            if signal.getsignal(number) is signal.default_int_handler:
                signal.signal(number, hear)
        yield
    finally:
        for number in _signals_of_this_thread():  # a finalizer may end the block on another
            if signal.getsignal(number) is hear:
                signal.signal(number, signal.default_int_handler)


def _signals_of_this_thread() -> tuple[signal.Signals, ...]:
    return _SIGNALS if threading.current_thread() is threading.main_thread() else ()


@contextlib.contextmanager
def private_folder(parent: Path | None = None, *, name: str | None = None) -> Iterator[Path]:
    """A temporary folder of mode 0700. If this process is killed, a later one removes it.

    With a `name`, that is left to the caller, who must hold a lock on the name.
    """
    parent = parent or Path(tempfile.gettempdir())
    _sweep(parent)
    folder = parent / (name or fresh_name())
    with interrupted_once():
        try:
            try:
                folder.mkdir(mode=0o700)
            except OSError as error:
                raise CannotEvaluate(
                    f"cannot make a folder in {parent}: {error.strerror}; "
                    "make it writable and free some space"
                ) from error
            yield folder
        finally:
            with uninterrupted():
                remove_tree(folder)


def remove_tree(folder: Path) -> None:
    """Remove a folder, however deep and whatever its modes. Links are never followed."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if folder.is_dir() and not folder.is_symlink():
            for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
                subprocess.run(
                    [*command, "--", folder], stderr=subprocess.DEVNULL, start_new_session=True
                )


@cache
def _sweep(parent: Path) -> None:
    for folder in stale_folders(parent):
        remove_tree(folder)


@cache
def _scope() -> str:
    """Where a process id means the same thing: this host and this process namespace."""
    place = f"{os.uname().nodename} {os.readlink('/proc/self/ns/pid')}"
    return f"{zlib.crc32(os.fsencode(place)):08x}"


def _birth(pid: int) -> str | None:
    """When a live process started, which tells it from a later one with the same id."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] in (b"Z", b"X") else fields[19].decode()
