"""What the candidate of one `check` says that it is: its patches' headers or commits' messages."""

from collections.abc import Sequence
from typing import NamedTuple

from patchwarden.claims.headers import Header, claimed_cves, cve_ids
from patchwarden.claims.references import (
    NO_REFERENCE,
    Citation,
    Upstream,
    cite,
    in_order,
    is_the_candidate,
)
from patchwarden.claims.search import Home, ReferenceFinder, Sought
from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.audit import CITED_COMMITS
from patchwarden.source.patch import Patch
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


class Claim(NamedTuple):
    """One patch or commit of the candidate, and the tree that it leads to."""

    name: str
    header: Header
    cves: tuple[str, ...]
    after: Tree
    patch: Patch | None = None


def claims_of_commits(repository: Repository, baseline: str, candidate: str) -> list[Claim]:
    """The messages of the commits from the baseline to the candidate, oldest first."""
    selection = ("--reverse", "--no-merges", f"-{CITED_COMMITS + 1}", f"{baseline}..{candidate}")
    ids = repository.git("rev-list", *selection).decode().split()
    return [
        Claim(
            commit.id,
            Header.of_message(commit.message),
            claimed_cves("", f"Subject: {commit.message}", anywhere=True) or (),
            Tree(repository, commit.tree),
        )
        for commit in map(repository.commit, ids)
    ]


def cited_by(
    claims: Sequence[Claim], upstream: Upstream, home: Home | None, cves: Sequence[str]
) -> Citation | None:
    """The published commits that the claims cite. One that cites none must not add to them.

    With `home`, a CVE patch that cites none is searched for there. `cves` are the operator's.
    """
    sought = {
        claim.name: Sought(claim.patch, tuple(dict.fromkeys((*claim.cves, *cves))))
        for claim in claims
        if claim.patch
    }
    for_a_cve = [each for each in sought.values() if each.cves or cve_ids(each.patch.header)]
    finder = ReferenceFinder([upstream], lambda: home, for_a_cve)
    found: list[Citation] = []
    own = {claim.name for claim in claims} if upstream.is_own else set()
    for claim in claims:
        try:
            patch = sought.get(claim.name)
            found.append(finder.reference(patch) if patch else cite(claim.header, [upstream]))
        except CannotEvaluate as error:
            if error.code == NO_REFERENCE:
                continue
            raise CannotEvaluate(f"{claim.name}: {error}", code=error.code) from None
        cited = found[-1].commits
        if upstream.made(cited, claim.after) or any(each.id in own for each in cited):
            raise is_the_candidate(cited[-1].id)
    commits = [commit for each in found for commit in each.commits]
    if len(commits) > CITED_COMMITS:
        raise LimitExceeded(f"it cites over {CITED_COMMITS} commits; check fewer at a time")
    found_by = next((each.found_by for each in found if each.found_by), None)
    rivals = tuple(rival for each in found for rival in each.rivals)
    return Citation(upstream, in_order(commits), True, found_by, rivals) if commits else None
