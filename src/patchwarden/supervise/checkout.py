"""The agent's throwaway clone.

It holds the commit to start from and the commits that the operator named, each with its
parent, so that `git cherry-pick` works. It has no other history, branch, remote or stash, and
no link to the user's repository: an answer that lies there cannot be read here.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from patchwarden.source.repository import Repository
from patchwarden.supervise.staging import Staging, run_git

BRANCH = "refs/heads/patchwarden-attempt"

_CONFIG = """\
[core]
repositoryformatversion = {version}
bare = false
trustctime = false
checkStat = minimal
commitGraph = false
packedGitWindowSize = 8m
packedGitLimit = 64m
[gc]
auto = 0
[user]
name = Agent
email = agent@localhost
"""

# Files are checked out and captured as the bytes of their blobs, whatever the tree asks for.
_ATTRIBUTES = "* -text -eol -crlf -ident -filter -working-tree-encoding\n"


@dataclass(frozen=True)
class Shared:
    """Commits of one repository that the agent may read, and the refs that name them."""

    repository: Repository
    commits: frozenset[str]
    refs: Mapping[str, str] = field(default_factory=dict)


def share(repository: Repository, revisions: Iterable[str]) -> Shared:
    """The commits that `revisions` name, with their parents and under the same names."""
    commits, refs = set(), {}
    for revision in revisions:
        commit = repository.resolve(revision)
        commits.add(commit.id)
        commits.update(each for each in commit.parents if repository.find(each, ids_only=True))
        if name := _ref_name(repository, revision):
            refs[name] = commit.id
    return Shared(repository, frozenset(commits), refs)


def share_history(repository: Repository, commit: str, depth: int) -> Shared:
    """`commit` and the newest of its ancestors, `depth` commits in all."""
    listed = repository.git("rev-list", f"--max-count={depth}", commit)
    return Shared(repository, frozenset(listed.decode().split()))


def lay_checkout(folder: Path, staging: Staging, start: str, shared: Iterable[Shared]) -> None:
    """Make the empty `folder` a clone with `start` checked out."""
    git_dir = folder / ".git"
    own = Shared(staging.store, frozenset({start, staging.baseline.id}), {BRANCH: start})
    parts = [*shared, own]
    _initialise(git_dir, staging.store.algorithm)
    present = {commit for part in parts for commit in part.commits}
    cut = {
        commit
        for part in parts
        for commit in part.commits
        if not present.issuperset(part.repository.commit(commit).parents)
    }
    (git_dir / "shallow").write_text("".join(f"{commit}\n" for commit in sorted(cut)))
    _copy_objects(git_dir, parts, present)
    refs = {name: commit for part in parts for name, commit in part.refs.items()}
    (git_dir / "packed-refs").write_bytes(
        b"".join(os.fsencode(f"{commit} {name}\n") for name, commit in sorted(refs.items()))
    )
    work_tree = {"GIT_WORK_TREE": str(folder)}
    run_git(git_dir, "read-tree", "--reset", "-u", start, variables=work_tree, cwd=folder)


def _ref_name(repository: Repository, revision: str) -> str | None:
    if revision.startswith("-"):
        return None
    said = repository.git("rev-parse", "--symbolic-full-name", revision, ok=(0, 128))
    name = os.fsdecode(said).strip()
    return name if name.startswith("refs/") else None


def _initialise(git_dir: Path, algorithm: str) -> None:
    for name in ("objects/pack", "objects/info", "refs/heads", "refs/tags", "info", "hooks"):
        (git_dir / name).mkdir(parents=True)
    config = _CONFIG.format(version=int(algorithm != "sha1"))
    if algorithm != "sha1":
        config += f"[extensions]\nobjectFormat = {algorithm}\n"
    (git_dir / "config").write_text(config)
    (git_dir / "HEAD").write_text(f"ref: {BRANCH}\n")
    (git_dir / "info/attributes").write_text(_ATTRIBUTES)


def _copy_objects(git_dir: Path, parts: list[Shared], commits: set[str]) -> None:
    """Pack what `commits` reach within the shallow boundary, borrowing only for that moment."""
    links = []
    for number, folder in enumerate({part.repository.git_dir.common for part in parts}):
        links.append(git_dir / f"borrowed-{number}")
        links[-1].symlink_to(folder / "objects")
    alternates = git_dir / "objects/info/alternates"
    alternates.write_text("".join(f"../{link.name}\n" for link in links))
    run_git(
        git_dir,
        *("pack-objects", "--revs", "--quiet", "--window=0", "--compression=1"),
        *("--no-use-bitmap-index", "objects/pack/pack"),
        stdin="".join(f"{commit}\n" for commit in sorted(commits)).encode(),
    )
    for path in (alternates, *links):
        path.unlink()
