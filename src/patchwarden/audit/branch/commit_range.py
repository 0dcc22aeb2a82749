"""The commits to audit and the upstream to hold them to, or why there are none."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from patchwarden.audit.jobs.clones import find_clones
from patchwarden.errors import InputError, LimitExceeded, PatchwardenError
from patchwarden.limits.audit import SERIES_PATCHES
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository

_USUAL_BRANCHES = ("main", "master")


class Logged(NamedTuple):
    """What git's log says of a commit. Only the id and the parents are more than claims."""

    id: str
    parents: tuple[str, ...]
    author: str
    authored: int
    subject: str


@dataclass(frozen=True)
class CommitRange:
    """`commits` has the merges too, parents first, so that the last is the tip."""

    repository: Repository
    base_name: str
    tip_name: str
    base: str
    commits: tuple[Logged, ...]

    @property
    def tip(self) -> str:
        return self.commits[-1].id


@dataclass(frozen=True)
class Mainline:
    """Upstream's branches. `shared` is the newest commit of the audited branch in their clone."""

    repository: Repository
    name: str
    tips: tuple[str, ...]
    shared: str


def log(repository: Repository, *selection: str) -> list[Logged]:
    """The selected commits, parents first."""
    form = "--format=%H %P%x00%ae%x00%at%x00%s"
    output = repository.git("log", "-z", "--reverse", "--topo-order", form, *selection, "--")
    fields = iter(output.decode("utf-8", "replace").split("\0"))
    commits = []
    for ids, author, when, subject in zip(fields, fields, fields, fields, strict=False):
        commit, *parents = ids.split()
        authored = int(when) if when.isdecimal() else 0
        commits.append(Logged(commit, tuple(parents), author.lower(), authored, subject))
    return commits


def read_range(repository: Repository, text: str) -> CommitRange:
    """List the commits of `BASE..TIP`. Raises InputError if there are none to list."""
    base_name, dots, tip_name = text.strip().partition("..")
    if not (base_name and dots) or tip_name.startswith(".") or ".." in tip_name:
        raise InputError(
            f"--range {text[:200]!r} is not a range; write BASE..TIP with two dots, "
            "as in v1.7.0..release/1.7",
            code="bad_range",
        )
    tip_name = tip_name or "HEAD"
    _refuse_shallow(repository)
    base, tip = (_resolve(repository, name).id for name in (base_name, tip_name))
    if not _are_related(repository, base, tip):
        raise InputError(
            f"{base_name} and {tip_name} have unrelated histories; start the range at a tag or "
            f"commit that {tip_name} descends from",
            code="unrelated_histories",
        )
    commits = log(repository, f"-{SERIES_PATCHES + 1}", f"{base}..{tip}")
    if not commits:
        cure = "start it earlier" if base == tip else f"did you mean {tip_name}..{base_name}?"
        raise InputError(
            f"the range {base_name}..{tip_name} is empty, since {base_name} has every commit of "
            f"{tip_name}; {cure}",
            code="empty_range",
        )
    if len(commits) > SERIES_PATCHES:
        raise LimitExceeded(
            f"the range has more than the limit of {SERIES_PATCHES:,} commits; "
            "start it at a later tag"
        )
    return CommitRange(repository, base_name, tip_name, base, tuple(commits))


def find_mainline(
    audited: CommitRange, names: Sequence[str], upstreams: Path | None, stack: contextlib.ExitStack
) -> Mainline:
    """Find upstream's branches in the audited clone, or in one under `upstreams`.

    With no `names`, the branch is `main`, else `master`. `stack` closes the clone.
    """
    if upstreams is None:
        found = _mainline_in(audited.repository, audited, names, None)
    else:
        found = _among_clones(audited, names, upstreams, stack)
    is_at_hand = found.shared == audited.tip
    if is_at_hand and not found.repository.git(
        "rev-list", "-n1", audited.tip, "--not", *found.tips
    ):
        raise InputError(
            f"{found.name} has every commit of the range, so none is a backport; give as "
            "--upstream-branch the branch that the commits were taken from",
            code="empty_range",
        )
    return found


def _among_clones(
    audited: CommitRange, names: Sequence[str], folder: Path, stack: contextlib.ExitStack
) -> Mainline:
    ours = audited.repository
    line = ours.git("rev-list", "--first-parent", audited.tip).decode().split()
    found, problems = [], []
    for path in find_clones(folder):
        try:
            with Repository(path) as clone:
                found.append(_mainline_in(clone, audited, names, line))
        except PatchwardenError as error:
            problems.append(error)
    found = [each for each in found if each.repository.git_dir != ours.git_dir] or found
    if len({each.tips for each in found}) > 1:
        paths = ", ".join(str(each.repository.path) for each in found[:5])
        raise InputError(f"several clones could be upstream ({paths}); give one as --upstreams")
    if found:
        stack.enter_context(found[0].repository)
        return found[0]
    telling = [each for each in problems if each.code != "unrelated_histories"]
    if telling or len(problems) == 1:
        raise (telling or problems)[0]
    raise InputError(
        f"no clone in {folder} shares history with {audited.tip_name}; clone its upstream there",
        code="unrelated_histories",
    )


def _mainline_in(
    clone: Repository, audited: CommitRange, names: Sequence[str], line: Sequence[str] | None
) -> Mainline:
    """`line` is the tip and its first parents, if the clone is not the audited one."""
    shared = audited.tip if line is None else _newest_held(clone, line)
    if shared or line is None or _has_any(clone, audited):
        _refuse_shallow(clone)
    if shared:
        names = names or [next((n for n in _USUAL_BRANCHES if _branch(clone, n)), "main")]
        tips = tuple((_branch(clone, name) or _resolve(clone, name)).id for name in names)
        if all(_are_related(clone, shared, tip) for tip in tips):
            return Mainline(clone, " or ".join(names), tips, shared)
    raise InputError(
        f"{audited.tip_name} and {' or '.join(names) or 'upstream'} in {clone.path} have unrelated "
        "histories; name the clone (--upstreams) and the branch (--upstream-branch) that it was "
        "forked from, or audit its `git format-patch` files as a series",
        code="unrelated_histories",
    )


def _has_any(clone: Repository, audited: CommitRange) -> bool:
    """Whether a clone that lacks the branch's history may be a shallow one of the same project."""
    if not _is_shallow(clone):
        return False
    tree = audited.repository.commit(audited.tip).tree
    ids = [entry.id for entry in audited.repository.entries(tree).values()]
    return bool(_held(clone, ids))


def _newest_held(clone: Repository, line: Sequence[str]) -> str | None:
    for start in range(0, len(line), SERIES_PATCHES):
        if held := _held(clone, line[start : start + SERIES_PATCHES]):
            return held[0]
    return None


def _held(clone: Repository, ids: Sequence[str]) -> list[str]:
    question = "".join(f"{each}\n" for each in ids).encode()
    answers = clone.git("cat-file", "--batch-check=%(objectname)", stdin=question)
    return [line for line in answers.decode().splitlines() if " " not in line]


def _branch(clone: Repository, name: str) -> Commit | None:
    """A checkout made for CI has only the remote's branches."""
    spellings = (name, f"refs/remotes/upstream/{name}", f"refs/remotes/origin/{name}")
    for spelling in spellings:
        try:
            return clone.resolve(spelling)
        except InputError as error:
            if error.code != "unknown_revision":
                raise
    return None


def _resolve(clone: Repository, name: str) -> Commit:
    if not clone.find(name) and clone.find(f"refs/remotes/origin/{name}"):
        raise InputError(
            f"unknown revision {name!r} in {clone.path}; write origin/{name}",
            code="unknown_revision",
        )
    return clone.resolve(name)


def _are_related(clone: Repository, one: str, other: str) -> bool:
    return bool(clone.git("merge-base", one, other, ok=(0, 1)))


def _is_shallow(clone: Repository) -> bool:
    boundary = clone.git_dir.common / "shallow"
    return boundary.is_file() and boundary.stat().st_size > 0


def _refuse_shallow(clone: Repository) -> None:
    if _is_shallow(clone):
        raise InputError(
            f"{clone.path} is a shallow clone, which hides commits and their origins; run "
            "`git fetch --unshallow` in it, or in CI check out with depth 0",
            code="shallow_clone",
        )
