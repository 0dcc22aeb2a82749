"""One file of ours that upstream has since split into several, of which the fix changes some."""

from collections import defaultdict
from dataclasses import replace

from patchwarden.backport.rules.file_review import FileReview


def reconciled(reviews: list[FileReview]) -> list[FileReview]:
    """Each part's review takes the others' hunks for extra changes, which they are not."""
    by_path: dict[str, list[FileReview]] = defaultdict(list)
    for review in reviews:
        by_path[review.case.path].append(review)
    whole = {path for path, parts in by_path.items() if len(parts) > 1 and _add_up(parts)}
    return [
        replace(
            review,
            outcomes=tuple(each for each in review.outcomes if each.upstream),
            is_upstreams_change=True,
        )
        if review.case.path in whole
        else review
        for review in reviews
    ]


def _add_up(parts: list[FileReview]) -> bool:
    """Every part's hunks are in their places, and the candidate has those and nothing else."""
    versions = [part.versions for part in parts if part.versions]
    hunks = [each for part in parts for each in part.outcomes if each.upstream]
    if len(versions) < len(parts) or len({each.baseline.exact for each in versions}) > 1:
        return False
    if any(each.code not in ("same", "already_present") for each in hunks):
        return False
    edits = {(p.start, p.end, p.text) for each in hunks if (p := each.place) and p.applies}
    baseline, done = versions[0].baseline.text, 0
    expected: list[str] = []
    for start, end, text in sorted(edits):
        if expected and start <= done:
            return False  # two parts claim one spot, or their order is not known
        expected += [baseline[done:start], text]
        done = end
    return "".join(expected) + baseline[done:] == versions[0].candidate.text
