"""One file of ours that upstream has since split into several, of which the fix changes some."""

from collections import defaultdict
from dataclasses import replace

from patchwarden.backport.file_review import FileReview


def reconciled(reviews: list[FileReview]) -> list[FileReview]:
    """Each part's review takes the others' hunks for extra changes, which they are not."""
    by_path: dict[str, list[FileReview]] = defaultdict(list)
    for review in reviews:
        by_path[review.case.path].append(review)
    whole = {path for path, parts in by_path.items() if len(parts) > 1 and _add_up(parts)}
    return [
        replace(review, outcomes=tuple(each for each in review.outcomes if each.upstream))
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
    places = [each.place for each in hunks if each.place and each.code == "same"]
    if len(places) < len(hunks):
        return False
    baseline, done = versions[0].baseline.text, 0
    expected: list[str] = []
    for place in sorted(places, key=lambda place: place.start):
        if expected and place.start <= done:
            return False  # two parts claim one spot, or their order is not known
        expected += [baseline[done : place.start], place.text]
        done = place.end
    return "".join(expected) + baseline[done:] == versions[0].candidate.text
