"""A CVE's patches judged as one change.

One upstream commit may be split over several files, or a second patch may finish the first.
"""

from collections.abc import Sequence

from patchwarden.audit.apply.replay import AppliedPatch, Applier, Parsed
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.backport import Metadata
from patchwarden.claims.references import NO_REFERENCE, Citation, in_order
from patchwarden.findings import Finding


def compare_together(
    links: Sequence[AppliedPatch], comparer: Comparer, applier: Applier, metadata: Metadata | None
) -> Comparison | None:
    """None where the patches cannot be taken as one change."""
    citation = _joint_citation([comparer.citation(link) for link in links])
    if not citation or any(link.problem or link.failures for link in links):
        return None
    candidate = links[0].after
    for link in links[1:]:
        if link.before.id != candidate.id:  # other patches stand between
            link = applier.link(candidate, Parsed(link.step, link.patch, None))
            if link.problem or link.failures:
                return None
        candidate = link.after
    result = comparer.compare(links, candidate, citation, metadata)
    if isinstance(result, Finding):
        return None
    # Without the patches between them, hunks can land elsewhere than they do in the build.
    built = links[-1].after
    moved = built.id != candidate.id and result.validation.status.accepted
    return None if moved and result.gaps_in(built) else result


def _joint_citation(cited: Sequence[Citation | Finding]) -> Citation | None:
    """A patch that cites nothing may be a part of what the others cite."""
    citations = [each for each in cited if isinstance(each, Citation)]
    if not citations or any(isinstance(c, Finding) and c.code != NO_REFERENCE for c in cited):
        return None
    upstream = citations[0].upstream
    if any(each.upstream is not upstream for each in citations):
        return None
    return Citation(upstream, in_order(commit for each in citations for commit in each.commits))
