"""From a header's claim to upstream commits.

A claim counts only if upstream published the commit: anyone can push to `refs/pull/`, and an
author's own commit proves nothing about itself.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from patchwarden.claims.headers import Claims, Header, first_paragraph, read_claims
from patchwarden.claims.job_memo import Memo
from patchwarden.claims.lines import LineChange, commit_change
from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.audit import CITED_COMMITS
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

T = TypeVar("T")

NO_REFERENCE = "no_reference"
NO_UPSTREAM = "no_upstream_commit"
NOT_FOUND = "reference_not_found"

_REQUEST_REFS = [f"--exclude=refs/remotes/*/{name}/*" for name in ("pr", "pull", "merge-requests")]
_FETCHED = tuple(
    argument
    for remote in ("origin", "upstream")
    for argument in (*_REQUEST_REFS, f"--glob=refs/remotes/{remote}/*")
)
PUBLISHED = ("--branches", "--tags", *_FETCHED)
"""Arguments to `git rev-list` for everything that upstream published."""
_MAIN_LINE = tuple(
    f"refs/{place}/{name}"
    for place in ("heads", "remotes/origin", "remotes/upstream")
    for name in ("main", "master", "trunk")
)

SearchedBy = Literal["subject", "same_change", "names_cve"]


class Upstream:
    """A clone. `is_own` says that the patch's author works in it, so its branches are theirs.

    `tips` select what counts as published, as arguments to `git rev-list`.
    """

    def __init__(
        self,
        repository: Repository,
        *,
        is_own: bool = False,
        memo: Memo | None = None,
        tips: tuple[str, ...] = PUBLISHED,
    ) -> None:
        self.repository, self.is_own, self.tips = repository, is_own, tips
        self._memo = memo or Memo()
        self._found: dict[str, Commit | None] = {}
        self._published: dict[str, bool] = {}

    def remembered(self, key: tuple[object, ...], kind: Any, compute: Callable[[], T]) -> T:
        """A value that depends on this clone, and on nothing else that `key` does not name."""
        return self._memo.value((str(self.repository.path), *key), kind, compute)

    def change_of(self, commit: Commit) -> dict[str, LineChange]:
        compute = partial(commit_change, self.repository, commit)
        return self.remembered(("change", commit.id), dict[str, LineChange], compute)

    def find(self, commit_id: str) -> Commit | None:
        if commit_id not in self._found:
            self._found[commit_id] = self.repository.find(commit_id, ids_only=True)
        return self._found[commit_id]

    def published(self, commits: Iterable[Commit]) -> bool:
        """Whether all are. One walk answers for many, so ask for a whole series first."""
        ids = [commit.id for commit in commits]
        if new := [each for each in ids if each not in self._published]:
            has_remote = self.is_own and self.repository.git("rev-list", "-n1", *_FETCHED)
            outside = self._outside(new, ("--tags", *_FETCHED) if has_remote else self.tips)
            self._published.update({each: each not in outside for each in new})
        return all(self._published[each] for each in ids)

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether `newer` is `older` or descends from it."""
        return not self.listed("-n1", older, "--not", newer)

    def made(self, commits: Sequence[Commit], candidate: Tree) -> bool:
        """Whether the commits are the author's own way to the candidate."""
        same = [commit.id for commit in commits if commit.tree == candidate.id]
        return self.is_own and bool(same) and bool(self._outside(same, _FETCHED))

    def merges_into_a_line(self, merge: Commit) -> bool:
        """Whether a merge's first parent is on the main line, so that it brings the other's work.

        A release branch is such a line too, unless it is the main line that was merged into it.
        """

        def decide() -> bool:
            main = self._first_parents(*_MAIN_LINE, *(() if self.is_own else ("HEAD",)))
            if merge.parents[0] in main or main.intersection(merge.parents):
                return merge.parents[0] in main
            return merge.parents[0] in self._first_parents(*self.tips)

        return self.remembered(("merge", merge.id, self.tips), bool, decide)

    def _first_parents(self, *tips: str) -> set[str]:
        listed = self.repository.git("rev-list", "--first-parent", "--ignore-missing", *tips, "--")
        return set(listed.decode().split())

    def merged(self, request: str) -> list[Commit]:
        """The commits by which a pull or merge request was merged, where a message says so."""
        merge = rf"^(Merge pull request #{request} |See merge request [^ ]*!{request}$)"
        part = rf"^Part-of: <?[^ ]*/merge_requests/{request}>?$"
        patterns = (f"--grep={each}" for each in (merge, part, rf"\(#{request}\)$"))
        found = self.listed("-E", "--topo-order", *patterns, *self.tips)[: CITED_COMMITS + 1]
        named = [self.repository.commit(each) for each in found]
        if parts := [c for c in named if len(c.parents) == 1 and re.search(part, c.message, re.M)]:
            return parts[::-1]
        commits = [
            commit
            for commit in named
            if re.search(merge, commit.message, re.M)
            or subject_of(commit).endswith(f"(#{request})")
        ]
        if not commits or len(commits[-1].parents) < 2:
            return commits[-1:]
        first, second = commits[-1].parents[:2]
        inside = self.listed("--no-merges", "--reverse", "--topo-order", f"{first}..{second}")
        return [self.repository.commit(each) for each in inside[: CITED_COMMITS + 1]]

    def _outside(self, ids: list[str], tips: Sequence[str]) -> set[str]:
        return set(self.listed(*ids, "--not", *tips))

    def listed(self, *arguments: str) -> list[str]:
        """What `git rev-list` prints."""

        def listed() -> list[str]:
            return self.repository.git("rev-list", *arguments).decode().split()

        return self.remembered(("rev-list", arguments), list[str], listed)


class Rivals(NamedTuple):
    """The commits that one sign led a search to. The series should carry one of them."""

    sign: str
    commits: tuple[Commit, ...]


@dataclass(frozen=True)
class Citation:
    """Commits of one clone. They are a header's claim, or else a fix that the metadata lists."""

    upstream: Upstream
    commits: tuple[Commit, ...]
    is_claimed: bool = True
    found_by: SearchedBy | None = None
    """Set if the header cites nothing. The patch led the search, so this is a claim too."""
    rivals: tuple[Rivals, ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(commit.id for commit in self.commits)


def subject_of(commit: Commit) -> str:
    return first_paragraph(commit.message)


def cite(header: Header, upstreams: Sequence[Upstream]) -> Citation:
    """The published commits that a header claims, from the first clone that has them all."""
    claims = read_claims(header.text)
    if max(len(claims.ids), len(claims.requests)) > CITED_COMMITS:
        raise LimitExceeded(f"it cites more than the limit of {CITED_COMMITS} commits; split it")
    unpublished = None
    for upstream in upstreams:
        if commits := _claimed(header, claims, upstream):
            if upstream.published(commits):
                return Citation(upstream, in_order(commits))
            unpublished = next(each for each in commits if not upstream.published([each]))
    if unpublished:
        raise CannotEvaluate(
            f"the cited commit {unpublished.id[:12]} is on no branch or tag of the clone, and "
            "anyone can push to a pull request; cite the commit that was merged",
            code="reference_unreachable",
        )
    raise _not_found(claims, upstreams)


def in_order(commits: Iterable[Commit]) -> tuple[Commit, ...]:
    """Without repeats, oldest first; commits made in one second go by their parents."""
    distinct = {commit.id: commit for commit in commits}

    def depth(commit: Commit) -> int:
        count = 0
        while commit.parents and commit.parents[0] in distinct:
            commit, count = distinct[commit.parents[0]], count + 1
        return count

    return tuple(sorted(distinct.values(), key=lambda commit: (commit.time, depth(commit))))


def _claimed(header: Header, claims: Claims, upstream: Upstream) -> list[Commit]:
    """A citation that fails is never made good by a weaker one, such as the `From` line."""
    cited = [each for each in claims.cited if each not in claims.numbers or upstream.find(each)]
    found = [upstream.find(each) for each in cited]
    if None in found:
        return []
    commits = [commit for commit in found if commit]
    if len(commits) < len(header.mails):
        for own in map(read_claims, header.mails):
            if set(own.cited) <= own.numbers - set(cited):
                commits += _origin_of_mail(own, upstream)
    if claims.requests and not cited and not (commits and upstream.published(commits)):
        merged = [upstream.merged(request) for request in claims.requests]
        return [commit for each in merged for commit in each] if all(merged) else commits
    if claims.linked and not (cited or claims.picked or (commits and upstream.published(commits))):
        linked = list(filter(None, map(upstream.find, claims.linked)))
        return linked if len(linked) == len(claims.linked) else commits
    return commits


def _origin_of_mail(claims: Claims, upstream: Upstream) -> list[Commit]:
    """Several cherry-pick lines trace a change from branch to branch; the last is nearest.

    Lines that the `From` commit has itself are upstream's, and may name a commit that it hid.
    """
    found = list(filter(None, map(upstream.find, reversed(claims.picked))))
    found += [
        commit
        for commit in filter(None, map(upstream.find, claims.exported))
        if set(claims.picked) <= set(read_claims(commit.message).picked)
    ]
    return [commit for commit in found if upstream.published([commit])][:1] or found[:1]


def _not_found(claims: Claims, upstreams: Sequence[Upstream]) -> CannotEvaluate:
    cited = [each for each in claims.cited if each not in claims.numbers] or claims.picked
    cited = cited or claims.linked
    clone = claims.url or "its upstream"
    if cited:
        lacking = [each for each in cited if not any(one.find(each) for one in upstreams)] or cited
        message = f"no clone has the cited commit {lacking[0][:12]}; clone or update {clone}"
    elif claims.requests:
        message = (
            f"it cites request {claims.requests[0]}, and no clone shows that as merged; "
            f"cite the merged commit, or clone {clone}"
        )
    elif claims.exported and not upstreams:
        message = (
            f"no clone has {claims.exported[0][:12]}, the commit on its From line; "
            "clone its upstream, or cite the commit in Upstream-Status or Origin"
        )
    else:
        return CannotEvaluate(
            "its header names no upstream commit, and none was found for it; "
            "cite one in Upstream-Status or Origin",
            code=NO_REFERENCE,
        )
    return CannotEvaluate(message, code=NOT_FOUND)


def is_the_candidate(commit: str) -> CannotEvaluate:
    return CannotEvaluate(
        f"the cited commit {commit[:12]} is the candidate itself, in the candidate's own "
        "repository; use a separate clone of upstream",
        code="reference_is_candidate",
    )
