"""The scratch repository in which git runs.

Git never runs in the user's repository, where configuration, attributes, grafts and hooks
would take effect. It runs in a bare repository of ours that links to the objects and refs.
"""

import contextlib
import fcntl
import functools
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from pathlib import Path

from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.source import GIT_OUTPUT_BYTES, GIT_SECONDS
from patchwarden.source.catfile import CatFile, last_words, read_some, start_git, too_slow
from patchwarden.source.gitdir import GitDir, git_environment

_PREFIX = "patchwarden-git-"
_CONFIG = """\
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
notesRef = refs/notes/.invalid
[pack]
useBitmaps = false
[log]
mailmap = false
[attr]
tree = {empty_tree}
[extensions]
objectFormat = {algorithm}
"""


class Scratch:
    """Its folder is locked while its process lives, so a later one can sweep up after a kill."""

    def __init__(self, source: GitDir, algorithm: str, empty_tree: str) -> None:
        self.owner = os.getpid()
        self._source = source
        _sweep(tempfile.gettempdir())
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        lock = os.open(self._folder, os.O_RDONLY)
        self._own = self._folder if source.own == source.common else self._folder / "worktrees/own"
        self._environment = git_environment(self._own)
        self.cat = CatFile(self._environment, source.own)
        self.close = weakref.finalize(self, _release, self.owner, self.cat, self._folder, lock)
        with contextlib.suppress(OSError):  # where nothing can be locked, nothing is swept
            fcntl.flock(lock, fcntl.LOCK_SH)
        self._lay(_CONFIG.format(algorithm=algorithm, empty_tree=empty_tree))

    def copy_head(self) -> None:
        """Git refuses a HEAD that links outside its repository, so HEAD is copied."""
        (self._own / "HEAD").write_bytes(self._source.head)

    def run(self, arguments: Sequence[str], *, stdin: bytes, ok: tuple[int, ...]) -> bytes:
        self.copy_head()
        what = f"git {arguments[0]} in {self._source.own}"
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as said:
            given.write(stdin)
            given.seek(0)
            with start_git(arguments, self._environment, stdin=given, stderr=said) as process:
                try:
                    output = _read_all(process, what)
                except BaseException:
                    process.kill()
                    raise
            if process.returncode not in ok:
                raise CannotEvaluate(f"{what} failed: {last_words(said)}")
        return output

    def _lay(self, config: str) -> None:
        folder, source = self._folder, self._source
        (folder / "objects/info").mkdir(parents=True)
        (folder / "borrowed").symlink_to(source.common / "objects")
        (folder / "objects/info/alternates").write_text("../borrowed\n")
        for name in ("packed-refs", "shallow", "reftable", "logs"):
            (folder / name).symlink_to(source.common / name)
        if (source.common / "refs").is_dir():
            (folder / "refs").symlink_to(source.common / "refs")
        else:
            (folder / "refs").mkdir()
        if self._own != folder:
            self._own.mkdir(parents=True)
            (self._own / "commondir").write_text("../..\n")
            for name in ("refs", "reftable", "logs"):
                (self._own / name).symlink_to(source.own / name)
        for name in ("FETCH_HEAD", "ORIG_HEAD"):
            (self._own / name).symlink_to(source.own / name)
        if (source.common / "reftable/tables.list").is_file():
            config += "refStorage = reftable\n"
        (folder / "config").write_text(config)
        self.copy_head()


def _read_all(process: "subprocess.Popen[bytes]", what: str) -> bytes:
    assert process.stdout
    due = time.monotonic() + GIT_SECONDS
    output = bytearray()
    while chunk := read_some(process.stdout, due - time.monotonic()):
        output += chunk
        if len(output) > GIT_OUTPUT_BYTES:
            raise LimitExceeded(f"{what} printed more than the limit of {GIT_OUTPUT_BYTES:,} bytes")
    if chunk is None:
        raise too_slow(what)
    return bytes(output)


def _release(owner: int, cat: CatFile, folder: Path, lock: int) -> None:
    """A forked process lets go of its copies and leaves the rest to its parent."""
    if owner == os.getpid():
        cat.close()
        shutil.rmtree(folder, ignore_errors=True)
    else:
        cat.disown()
    os.close(lock)


@functools.cache
def _sweep(parent: str) -> None:
    """Remove this user's scratch repositories whose processes are dead."""
    with contextlib.suppress(OSError):
        for name in os.listdir(parent):
            if name.startswith(_PREFIX):
                _remove_if_abandoned(Path(parent, name))


def _remove_if_abandoned(folder: Path) -> None:
    with contextlib.suppress(OSError):
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            # Its owner locks it before laying anything in it.
            if os.fstat(lock).st_uid == os.geteuid() and (folder / "borrowed").is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
        finally:
            os.close(lock)
