"""Folders that untrusted code may write, and reading back what it left there."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.sandbox.cleanup import private_folder
from patchwarden.sandbox.interface import NOBODY
from patchwarden.sandbox.process import SYSTEM_PATH, run_tool
from patchwarden.source.objects import is_safe_path


@contextlib.contextmanager
def throwaway_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder that no other user can reach, removed with whatever is left in it."""
    if parent is not None:
        with contextlib.suppress(OSError):  # private_folder says what is wrong
            parent.mkdir(parents=True, exist_ok=True)
    with private_folder(parent) as private:
        (private / "checkout").mkdir()
        yield private / "checkout"


def hand_over(folder: Path) -> None:
    """Let the sandbox write a throwaway folder: run by root, it is another user."""
    if os.geteuid() == 0:
        command = ["chown", "-R", "-P", "-h", f"{NOBODY}:{NOBODY}", "--", str(folder)]
        run_tool(command, env={"PATH": SYSTEM_PATH})


def read_left_file(folder: Path, relative: str, *, limit: int) -> bytes | None:
    """The content of a regular file reached through no link; None if there is no such file."""
    if not is_safe_path(relative):
        return None
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    with contextlib.ExitStack() as stack:
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            for name in relative.split("/"):
                descriptor = os.open(name, flags, dir_fd=descriptor)
                stack.callback(os.close, descriptor)
        except OSError:
            return None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_size > limit:
            raise InputError(
                f"{relative[:200]!r} is larger than the limit of {limit:,} bytes",
                code="limit_exceeded",
            )
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size)
