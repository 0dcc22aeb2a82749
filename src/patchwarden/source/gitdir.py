"""Finding a repository's files, and a scratch repository that borrows them.

Git never runs in the user's repository, where configuration, attributes, grafts and hooks
would take effect. It runs in a bare repository of ours that links to the objects and refs.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.limits.source import MIB, OBJECT_BYTES

_SCRATCH_CONFIG = """\
[core]
repositoryformatversion = 1
bare = true
commitGraph = false
multiPackIndex = false
bigFileThreshold = 1m
deltaBaseCacheLimit = 32m
packedGitWindowSize = 4m
packedGitLimit = 64m
attributesFile = /dev/null
warnAmbiguousRefs = false
[pack]
useBitmaps = false
[attr]
tree = {empty_tree}
[extensions]
objectFormat = {algorithm}
"""


@dataclass(frozen=True)
class GitDir:
    """`own` has HEAD; `common` has the objects and refs. They differ in a linked work tree."""

    own: Path
    common: Path
    work_tree: Path | None

    @property
    def algorithm(self) -> str:
        """The one setting that is read. A false one makes every object fail its hash check."""
        config = _read_small(self.common / "config")
        sha256 = re.search(rb'(?im)^[ \t]*objectformat[ \t]*=[ \t]*"?sha256', config)
        return "sha256" if sha256 else "sha1"


def find_git_dir(path: Path) -> GitDir:
    """The repository at or above `path`, as git would find it."""
    try:
        start = path.resolve()
        if start.is_dir():
            for folder in (start, *start.parents):
                if found := git_dir_at(folder):
                    return found
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot open the repository {path}: {error}") from error
    raise InputError(
        f"{path} is not a git repository; name a clone's folder (bare is fine)",
        code="not_a_repository",
    )


def git_dir_at(folder: Path) -> GitDir | None:
    """The repository whose work tree or git directory is exactly `folder`."""
    own = folder / ".git"
    if (pointer := _read_small(own)).startswith(b"gitdir:"):
        own = folder / os.fsdecode(pointer[7:].strip())
    for candidate, work_tree in ((own, folder), (folder, None)):
        common = candidate / os.fsdecode(_read_small(candidate / "commondir").strip())
        if (candidate / "HEAD").is_file() and (common / "objects").is_dir():
            return GitDir(candidate.resolve(), common.resolve(), work_tree)
    return None


def lay_scratch(scratch: Path, source: GitDir, empty_tree: str) -> None:
    """Make `scratch` a bare repository that sees the objects and refs of `source`."""
    config = _SCRATCH_CONFIG.format(algorithm=source.algorithm, empty_tree=empty_tree)
    (scratch / "objects/info").mkdir(parents=True)
    (scratch / "borrowed").symlink_to(source.common / "objects")
    (scratch / "objects/info/alternates").write_text("../borrowed\n")
    for name in ("refs", "packed-refs", "shallow", "reftable"):
        (scratch / name).symlink_to(source.common / name)
    for name in ("logs", "FETCH_HEAD", "ORIG_HEAD"):
        (scratch / name).symlink_to(source.own / name)
    if (source.common / "reftable").is_dir():
        config += "refStorage = reftable\n"
    if not (source.common / "refs").is_dir():
        (scratch / "refs").unlink()
        (scratch / "refs").mkdir()
    (scratch / "config").write_text(config)
    copy_head(scratch, source)


def copy_head(scratch: Path, source: GitDir) -> None:
    """Git refuses a HEAD that links outside its repository, so HEAD is copied."""
    (scratch / "HEAD").write_bytes(_read_small(source.own / "HEAD"))


def git_environment(scratch: Path) -> dict[str, str]:
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_DIR": str(scratch),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_ALLOW_PROTOCOL": "",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_ALLOC_LIMIT": str(8 * OBJECT_BYTES),
    }


def _read_small(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MIB)
