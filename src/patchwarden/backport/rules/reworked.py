"""A backport that had to be reworked throughout is no near miss for a hunk that it sets aside."""

from dataclasses import replace

from patchwarden.backport.compare.deliberate import UNFITTING
from patchwarden.backport.compare.outcomes import HunkOutcome
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.syntax.structure import only_declares

_LEAST, _SHARE = 3, 0.2
"""So many of the runtime hunks, and such a share of them, must have needed adapting."""
_OWN = 2
"""So many changes of the candidate's own count as one of those."""


def reconsidered(reviews: list[FileReview]) -> list[FileReview]:
    """The reviews, with each departure that can be deliberate sent to review, not refused."""
    runtime = [review for review in reviews if review.case.path_class == PathClass.RUNTIME]
    codes = [each.code for review in runtime for each in review.outcomes if each.upstream]
    own = sum(each.code == "extra_change" for review in runtime for each in review.outcomes)
    adapted = sum(code in UNFITTING for code in codes) + own // _OWN
    if adapted < max(_LEAST, _SHARE * len(codes)):
        return [_without_relocated(each, runtime) for each in reviews]
    return [replace(each, outcomes=tuple(map(_deliberate, each.outcomes))) for each in reviews]


def _without_relocated(review: FileReview, runtime: list[FileReview]) -> FileReview:
    """Whole functions that the candidate adds to another file were not forgotten."""
    if not review.versions or all(each.code != "hunk_missing" for each in review.outcomes):
        return review
    fixed = review.versions.fixed
    others = [each.versions for each in runtime if each is not review and each.versions]

    def is_relocated(outcome: HunkOutcome) -> bool:
        span = outcome.upstream
        if outcome.code != "hunk_missing" or not span or span.a0 < span.a1:
            return False
        names = [each.name for each in fixed.scopes_starting(span.b0, span.b1)]
        return bool(names and only_declares(fixed, span.b0, span.b1)) and any(
            names[0] in each.candidate.scopes_by_name.keys() - each.baseline.scopes_by_name.keys()
            and names[0] not in each.fixed.scopes_by_name
            for each in others
        )

    outcomes = (_deliberate(each) if is_relocated(each) else each for each in review.outcomes)
    return replace(review, outcomes=tuple(outcomes))


def _deliberate(outcome: HunkOutcome) -> HunkOutcome:
    return replace(outcome, code=outcome.if_deliberate or outcome.code)
