"""Recognising a workspace of Yocto's devtool, or the copy that `devtool finish` keeps.

What ships is `devtool-patched..devtool`. Both are named by their full ref, because git prefers a
tag to a branch of the same name, and HEAD may be on cve-corrector's branch, which does not ship.
"""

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
