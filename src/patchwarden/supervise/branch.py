"""The winner's branch. It is the only thing that a run writes to the user's repository.

Objects are added and one new ref is made, by a git that sees none of that repository's
configuration or hooks. HEAD, the index, the work tree and every other ref stay as they are.
"""

import os
from pathlib import Path

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.source.repository import Repository
from patchwarden.supervise.staging import Staging, run_git

PREFIX = "patchwarden"


def require_room_for_branch(repository: Repository) -> None:
    """Refuse before any attempt is spent, not after the last."""
    if repository.find(f"refs/heads/{PREFIX}"):
        raise InputError(
            f"{repository.path} has a branch named {PREFIX}, so git cannot make "
            f"{PREFIX}/<run> for the winner; rename that branch"
        )
    if not os.access(repository.git_dir.common / "objects", os.W_OK):
        raise InputError(f"cannot write the winner's branch to {repository.path}; it is read-only")


def write_branch(repository: Repository, staging: Staging, commit: str, run: str) -> str:
    """Make `patchwarden/<run>` point at `commit`. Doing it twice changes nothing."""
    branch = f"{PREFIX}/{run}"
    ref = f"refs/heads/{branch}"
    if existing := repository.find(ref):
        if existing.id == commit:
            return branch
        raise InputError(
            f"the branch {branch} was moved since it was made, and is left as it is; "
            "rename it, then run again with --resume",
            code="branch_moved",
        )
    common = repository.git_dir.common
    try:
        _copy_objects(staging, commit, common / "objects")
        (common / f"{ref}.lock").unlink(missing_ok=True)  # left by a run that was killed
        repository.git("update-ref", ref, commit, "")
    except (CannotEvaluate, OSError) as error:
        raise CannotEvaluate(
            f"cannot write the branch {branch} to {repository.path}: {error}; "
            "mend that, then run again with --resume",
            code="branch_not_written",
        ) from error
    return branch


def _copy_objects(staging: Staging, commit: str, objects: Path) -> None:
    wanted = f"{commit}\n^{staging.baseline.id}\n".encode()
    run_git(
        staging.path,
        *("pack-objects", "--revs", "--quiet", str(objects / "pack/pack")),
        stdin=wanted,
        variables={
            "GIT_OBJECT_DIRECTORY": str(objects),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": "objects",
        },
    )
