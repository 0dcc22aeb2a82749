"""The candidate's repository and its folders."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


class Candidate(NamedTuple):
    """A tree to judge, the commit that a report calls it, and the folders that it came from."""

    commit: str
    tree: Tree
    folders: tuple[Path, ...] = ()


@contextlib.contextmanager
def resolved(source: Path | Repository | Candidate, revision: str) -> Iterator[Candidate]:
    """A revision of a repository as a candidate. One that is a candidate already stays as it is."""
    if isinstance(source, Candidate):
        yield source
        return
    with opened(source) as repository:
        commit, folders = repository.resolve(revision), repository_folders(repository)
        yield Candidate(commit.id, Tree(repository, commit.tree), tuple(folders))


def opened(repo: Path | str | Repository) -> contextlib.AbstractContextManager[Repository]:
    """A repository that the caller opened stays open."""
    return contextlib.nullcontext(repo) if isinstance(repo, Repository) else Repository(repo)


def repository_folders(repository: Repository) -> list[Path]:
    """The work tree and the git directories, and for a linked work tree the main one too."""
    found = repository.git_dir
    main = found.common.parent if found.common.name == ".git" else None
    return list(dict.fromkeys(filter(None, (found.work_tree, main, found.own, found.common))))


@contextlib.contextmanager
def if_uncommitted(repository: Repository, warn: Callable[[], None]) -> Iterator[None]:
    """Call `warn` if the work tree differs from HEAD. The comparison runs beside the block."""
    head = repository.find("HEAD")

    def look() -> None:
        if head and _differs_from(repository, head.tree):
            warn()

    looking = threading.Thread(target=look)
    looking.start()
    try:
        yield
    finally:
        looking.join()


def _differs_from(repository: Repository, tree: str) -> bool:
    """Only for a warning, so a doubt counts as no.

    Git runs in the scratch repository with an index of its own, so no filter, hook or monitor
    that the candidate configured is started.
    """
    found = repository.git_dir
    if found.work_tree is None:
        return False
    git = (f"--work-tree={found.work_tree}", "-c", f"core.excludesFile={found.common}/info/exclude")
    try:
        repository.git(*git, "read-tree", tree)
        return bool(repository.git(*git, "status", "--porcelain", "--ignore-submodules=all"))
    except CannotEvaluate:
        return False
