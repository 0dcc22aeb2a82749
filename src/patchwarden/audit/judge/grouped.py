"""A CVE's patches judged as one change.

One upstream commit may be split over several files, or a second patch may finish the first.
"""

from collections.abc import Sequence

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.backport import Metadata
from patchwarden.claims.references import NO_REFERENCE, NO_UPSTREAM, Citation, in_order
from patchwarden.findings import Finding
from patchwarden.limits.audit import SPLIT_PARTS

_UNCITED = (NO_REFERENCE, NO_UPSTREAM)


def compare_together(
    changes: Sequence[SeriesChange],
    citation: Citation,
    comparer: Comparer,
    metadata: Metadata | None,
) -> Comparison | None:
    """Compare several changes, as one, with the cited commits. None where they cannot be joined."""
    if not all(change.is_whole for change in changes):
        return None
    candidate = changes[0].after
    for change in changes[1:]:
        is_next = change.before.id == candidate.id  # else other patches stand between
        made = change.after if is_next else change.made_on(candidate)
        if made is None:
            return None
        candidate = made
    result = comparer.compare(changes, candidate, citation, metadata)
    if isinstance(result, Finding):
        return None
    # Without the patches between them, hunks can land elsewhere than they do in the build.
    built = changes[-1].after
    if built.id == candidate.id or not (result.is_accepted or result.is_the_same_code):
        return result
    own = {path for change in changes for path in change.paths}
    shared = (path for path in sorted(own) if built.entry(path) != candidate.entry(path))
    return None if any(result.gaps_in(built, path) for path in shared) else result


def compare_as_built(
    changes: Sequence[SeriesChange], citation: Citation | None, comparer: Comparer
) -> Comparison | None:
    """Changes that cannot be joined, with all that stands between them as changes of their own."""
    if len(changes) < 2 or not citation or not all(change.is_whole for change in changes):
        return None
    result = comparer.compare(changes, changes[-1].after, citation, None)
    return None if isinstance(result, Finding) else result


def with_their_repairs(changes: Sequence[SeriesChange]) -> dict[SeriesChange, list[SeriesChange]]:
    """Each backport that commits with no upstream soon follow in its files, with those commits.

    They may be its "fix the backport", and every member of a group leads to the group.
    """
    groups: dict[SeriesChange, list[SeriesChange]] = {}
    for at, change in enumerate(changes):
        if not (isinstance(change.citation, Finding) and change.citation.code == NO_UPSTREAM):
            continue
        for earlier in reversed(changes[max(at - SPLIT_PARTS, 0) : at]):
            if isinstance(earlier.citation, Citation) and earlier.paths & change.paths:
                groups[change] = groups.setdefault(earlier, [earlier])
                groups[change].append(change)
                break
    return groups


def joint_citation(cited: Sequence[Citation | Finding]) -> Citation | None:
    """All that several patches cite. One that cites nothing may be a part of what the others do."""
    citations = [each for each in cited if isinstance(each, Citation)]
    if not citations or any(isinstance(c, Finding) and c.code not in _UNCITED for c in cited):
        return None
    upstream = citations[0].upstream
    if any(each.upstream is not upstream for each in citations):
        return None
    return Citation(upstream, in_order(commit for each in citations for commit in each.commits))
