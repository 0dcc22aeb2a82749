"""The folder in which an agent may leave an account of its work. No gate reads it."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from patchwarden.errors import InputError
from patchwarden.limits.supervise import TRAJECTORY_BYTES, TRAJECTORY_FILES, TRAJECTORY_PATH_BYTES
from patchwarden.sandbox.workspace.run import read_left_file
from patchwarden.supervise.collect_work import Uncapturable, scan_left_files
from patchwarden.supervise.transcript import Redact

TRAJECTORY = "trajectory"
INSIDE = f"/patchwarden/{TRAJECTORY}"


class Trajectory(NamedTuple):
    files: dict[str, bytes]
    left_out: int


def collect_trajectory(folder: Path, redact: Redact) -> Trajectory:
    """The regular files that have printable names, the smallest first, up to the limits."""
    found: list[str] = []
    left_out = 0
    try:
        found.extend(path for path, _ in scan_left_files(folder))
    except Uncapturable:
        left_out += 1
    named = [
        path for path in found if path.isprintable() and len(path.encode()) <= TRAJECTORY_PATH_BYTES
    ]
    named.sort(key=lambda path: ((folder / path).lstat().st_size, path))
    files: dict[str, bytes] = {}
    room = TRAJECTORY_BYTES
    for path in named[:TRAJECTORY_FILES]:
        with contextlib.suppress(InputError):
            if (data := read_left_file(folder, path, limit=room)) is not None:
                files[path] = redact(data)
                room -= len(data)
    return Trajectory(files, left_out + len(found) - len(files))
