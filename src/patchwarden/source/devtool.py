"""Recognising a workspace of Yocto's devtool, or the copy that `devtool finish` keeps.

What ships is `devtool-patched..devtool`. Both are named by their full ref, because git prefers a
tag to a branch of the same name, and HEAD may be on cve-corrector's branch, which does not ship.
"""

import os
from dataclasses import dataclass

from patchwarden.source.repository import Repository

_PRISTINE = "refs/tags/devtool-base"
_PATCHED = "refs/tags/devtool-patched"
_BRANCH = "refs/heads/devtool"
_MOVABLE_TAGS = ("devtool-base", "devtool-patched", "original-version")


@dataclass(frozen=True)
class DevtoolWorkspace:
    """The revisions to judge when the operator names none."""

    baseline: str = _PATCHED
    candidate: str = _BRANCH

    def is_baseline(self, revision: str) -> bool:
        """Whether a revision is read through a tag that the patch's author could have moved."""
        return any(tag in revision for tag in _MOVABLE_TAGS)


def find_workspace(repository: Repository) -> DevtoolWorkspace | None:
    """The workspace that this repository is, by its tags, wherever it has been moved to."""
    if repository.find(_PATCHED) or repository.find(_PRISTINE):
        return DevtoolWorkspace()
    return None


def other_checkout(repository: Repository, revision: str) -> str | None:
    """What to tell the operator if a workspace has something else checked out than `revision`."""
    head = os.fsdecode(repository.git_dir.head).strip()
    branch = head.removeprefix("ref:").strip() if head.startswith("ref:") else None
    if revision == _BRANCH and branch == _BRANCH:
        return None
    if revision != _BRANCH and repository.find("HEAD") == repository.find(revision):
        return None
    what = f"The branch {_short(branch)}" if branch else f"The commit {head[:12]}"
    return (
        f"{what} is checked out in this devtool workspace, but {_short(revision)} was used. "
        "`devtool finish` exports what is checked out."
    )


def _short(revision: str) -> str:
    return revision.removeprefix("refs/heads/")[:200]
