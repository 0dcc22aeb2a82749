"""Finding a repository's files without running git in it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.limits.source import MIB, OBJECT_BYTES

_SETTING = re.compile(r'(?im)^(?:[ \t]*+\[([^\]\n]*+)\])?[ \t]*+(?:(\w++)[ \t]*+=[ \t"]*+(\w++))?')
_HEAD = re.compile(rb"ref:\s*refs/|[0-9a-fA-F]{40}")


@dataclass(frozen=True)
class GitDir:
    """`own` has HEAD; `common` has the objects and refs. They differ in a linked work tree."""

    own: Path
    common: Path
    work_tree: Path | None

    @property
    def algorithm(self) -> str:
        """The one setting that is read. A false one makes every object fail its hash check."""
        section, algorithm = "", "sha1"
        for header, name, value in _SETTING.findall(
            self._read(self.common / "config").decode("latin-1")
        ):
            section = header.lower() or section
            if (section, name.lower()) == ("extensions", "objectformat"):
                algorithm = "sha256" if value == "sha256" else "sha1"
        return algorithm

    @property
    def head(self) -> bytes:
        """The content of HEAD. A damaged one names nothing, and spoils no other revision."""
        head = self._read(self.own / "HEAD")
        return head if _HEAD.match(head) else b"ref: refs/heads/.invalid\n"

    def _read(self, path: Path) -> bytes:
        try:
            return read_small(path)
        except OSError as error:
            raise _unreadable(self.own, error) from error


def find_git_dir(path: Path) -> GitDir:
    """The repository at or above `path`. A broken one never gives way to one around it."""
    try:
        start = path.resolve()
        for folder in (start, *start.parents) if start.is_dir() else ():
            if found := git_dir_at(folder):
                os.close(os.open(found.common / "objects", os.O_RDONLY))
                return found
            if os.path.lexists(folder / ".git"):
                break
    except (OSError, ValueError, RuntimeError) as error:
        raise _unreadable(path, error) from error
    raise InputError(
        f"{path} is not a git repository; name a clone's folder (bare is fine)",
        code="not_a_repository",
    )


def git_dir_at(folder: Path) -> GitDir | None:
    """The repository whose work tree or git directory is exactly `folder`."""
    own = folder / ".git"
    if (pointer := read_small(own)).startswith(b"gitdir:"):
        own = folder / os.fsdecode(pointer[7:].strip())
    for candidate, work_tree in ((own, folder), (folder, None)):
        common = candidate / os.fsdecode(read_small(candidate / "commondir").strip())
        if (candidate / "HEAD").is_file() and (common / "objects").is_dir():
            return GitDir(candidate.resolve(), common.resolve(), work_tree)
    return None


def git_environment(scratch: Path) -> dict[str, str]:
    """All that git is told: none of the caller's GIT_* variables, and no configuration."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_DIR": str(scratch),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_FLUSH": "0",  # not a write for each commit listed; cat-file answers at once anyway
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_ALLOC_LIMIT": str(8 * OBJECT_BYTES),
        # or glibc hands each object's memory back to the kernel, which must clear it again
        "MALLOC_MMAP_THRESHOLD_": str(4 * MIB),
        "MALLOC_TRIM_THRESHOLD_": str(8 * MIB),
    }


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"cannot open the repository {path}: {error}; check its path and permissions",
        code="not_a_repository",
    )


def read_small(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MIB)
