"""What speaks against the reference of a patch or a cherry-pick, for `check` and `audit` alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from patchwarden.claims.followups import Carried, FollowUps
from patchwarden.claims.known_fixes import KnownFixes
from patchwarden.claims.other_cves import other_cves
from patchwarden.claims.references import Citation, Rivals, subject_of
from patchwarden.findings import Finding, Note
from patchwarden.source.objects import Commit


def judge_reference(
    reference: Citation,
    cves: Sequence[str],
    known: Mapping[KnownFixes, Sequence[Commit]],
    follow_ups: FollowUps,
    carried: Carried,
) -> tuple[list[Finding], list[Note]]:
    """Say whether the reference is the CVE's fix, all of it, and still upstream's last word.

    `known` has the metadata's entries for `cves`, each with all that the CVE's patches carry.
    """
    findings = other_cves(cves, reference.commits) if reference.is_claimed else []
    for fixes, commits in known.items():
        findings += fixes.findings(commits, carried)
    lacking, notes = follow_ups.lacking(reference.commits, cves, carried)
    rivals: Iterable[Rivals] = reference.rivals
    if reference.is_claimed and not (reference.found_by or findings or lacking):
        unlisted = [cve for cve in cves if cve not in {each.metadata.cve for each in known}]
        rivals = follow_ups.named_instead(reference.commits, unlisted)
    return [*findings, *lacking, *_passed_over(reference, rivals, carried)], notes


def _passed_over(
    reference: Citation, rivals: Iterable[Rivals], carried: Carried
) -> Iterator[Finding]:
    """A patch may be a true copy of some commit, while it passes itself off as another."""
    for sign, commits in rivals:
        if commits and not any(carried.has(commit, reference.upstream) for commit in commits):
            message = (
                f"the patch is like {reference.ids[-1][:12]}, but it is {commits[0].id[:12]} "
                f"({subject_of(commits[0])[:120]}) that {sign} upstream; check which is the fix"
            )
            yield Finding.of("reference_in_doubt", message)
