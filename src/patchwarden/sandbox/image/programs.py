"""Finding programs in an unpacked image."""

import os
import stat
from pathlib import Path

from patchwarden.sandbox.image import oci

_PROGRAMS = {"node": ("node", "nodejs"), "python": ("python3", "python"), "esbuild": ("esbuild",)}
_LINK_HOPS = 40


def runtimes_in(root: Path, settings: oci.Settings) -> dict[str, str]:
    """Where the image has Node, Python and esbuild: on its PATH or in the usual folders."""
    variables = dict(entry.partition("=")[::2] for entry in settings.env or ())
    folders = [*variables.get("PATH", "").split(":"), "/usr/local/bin", "/usr/bin", "/bin"]
    folders = [folder.rstrip("/") for folder in folders if folder.startswith("/")]
    programs = {}
    for program, names in _PROGRAMS.items():
        paths = (f"{folder}/{name}" for name in names for folder in folders)
        if found := next((path for path in paths if find_program(root, path)), None):
            programs[program] = found
    return programs


def find_program(root: Path, path: str) -> str | None:
    """The host's path to an executable file of the image, following links as they lead inside."""
    reached: list[str] = []
    pending, hops = path.split("/")[::-1], 0
    while pending and hops < _LINK_HOPS:
        part = pending.pop()
        if part == "..":
            reached = reached[:-1]
        elif part not in ("", "."):
            here = os.path.join(root, *reached, part)
            if not os.path.islink(here):
                reached.append(part)
                continue
            target, hops = os.readlink(here), hops + 1
            reached = [] if target.startswith("/") else reached
            pending += target.split("/")[::-1]
    found = os.path.join(root, *reached)
    runs = not pending and os.path.isfile(found) and os.stat(found).st_mode & stat.S_IXOTH
    return found if runs else None
