"""A private bare repository for a run's candidates. It borrows the user's objects.

Git runs here and in folders that no agent has touched yet, with no configuration but ours.
"""

import os
import subprocess
import zlib
from collections.abc import Mapping
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.limits.supervise import GIT_SECONDS
from patchwarden.source.gitdir import git_environment
from patchwarden.source.objects import Commit, object_id
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_CONFIG = """\
[core]
repositoryformatversion = 1
bare = true
attributesFile = /dev/null
excludesFile = /dev/null
commitGraph = false
multiPackIndex = false
bigFileThreshold = 8m
deltaBaseCacheLimit = 32m
packedGitWindowSize = 8m
packedGitLimit = 64m
[pack]
useBitmaps = false
window = 0
threads = 1
[extensions]
objectFormat = {algorithm}
"""


def run_git(
    git_dir: Path,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Run git on a repository that only we have written to."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            input=stdin,
            capture_output=True,
            env={**git_environment(git_dir), **(variables or {})},
            cwd=cwd or git_dir,
            timeout=GIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise CannotEvaluate(f"git {arguments[0]} took over {GIT_SECONDS} s") from None
    if done.returncode not in ok:
        said = done.stderr.decode("utf-8", "replace").strip()[-300:]
        raise CannotEvaluate(f"git {arguments[0]} failed: {said}", code="git_failed")
    return done.stdout


class Staging:
    """Every candidate is one commit on top of the baseline."""

    def __init__(self, path: Path, source: Repository, baseline: Commit) -> None:
        self.path = path
        self.baseline = baseline
        for folder in ("objects/info", "objects/pack", "refs/heads"):
            (path / folder).mkdir(parents=True)
        (path / "borrowed").symlink_to(source.git_dir.common / "objects")
        (path / "objects/info/alternates").write_text("../borrowed\n")
        (path / "HEAD").write_text("ref: refs/heads/candidate\n")
        (path / "config").write_text(_CONFIG.format(algorithm=source.algorithm))
        (path / "shallow").write_text(baseline.id + "\n")
        self.store = Repository(path)

    def close(self) -> None:
        self.store.close()

    def tree(self, commit: str) -> Tree:
        return Tree(self.store, self.store.commit(commit).tree)

    def write(self, kind: str, data: bytes) -> str:
        """Store an object on disk, so that memory does not grow with the attempts."""
        name = object_id(kind, data, self.store.algorithm)
        target = self.path / "objects" / name[:2] / name[2:]
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            packer = zlib.compressobj(1)
            header = packer.compress(b"%s %d\0" % (kind.encode(), len(data)))
            target.write_bytes(header + packer.compress(data) + packer.flush())
        return name

    def commit(self, tree: Tree, message: str) -> str:
        """Dated as the baseline is, so that the same files always give the same commit."""
        for kind, data in self.store.added.values():
            if kind == "tree":
                self.write(kind, data)
        who = f"Patchwarden <patchwarden@localhost> {self.baseline.time} +0000"
        text = f"tree {tree.id}\nparent {self.baseline.id}\nauthor {who}\ncommitter {who}\n\n"
        return self.write("commit", f"{text}{message}\n".encode())

    def can_check_out(self, tree: str) -> bool:
        """Git refuses names that some file system would take for `.git`."""
        try:
            run_git(self.path, "read-tree", tree)
        except CannotEvaluate as error:
            if "invalid path" in str(error).lower():
                return False
            raise
        return True

    def export_bundle(self, commit: str) -> Path:
        """A bundle that `git fetch` reads in any clone that has the baseline."""
        bundle = self.path / "candidate.bundle"
        (self.path / "refs/heads/candidate").write_text(commit + "\n")
        run_git(self.path, "bundle", "create", "-q", str(bundle), "HEAD", f"^{self.baseline.id}")
        return bundle

    def import_bundle(self, bundle: Path) -> None:
        run_git(self.path, "bundle", "unbundle", os.path.abspath(bundle))
