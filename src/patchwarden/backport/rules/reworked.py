"""A backport that had to be reworked throughout is no near miss for a hunk that it sets aside."""

from dataclasses import replace

from patchwarden.backport.compare.deliberate import UNFITTING
from patchwarden.backport.compare.outcomes import HunkOutcome
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview

_LEAST, _SHARE = 3, 0.2
"""So many of the runtime hunks, and such a share of them, must have needed adapting."""


def reconsidered(reviews: list[FileReview]) -> list[FileReview]:
    """The reviews, with each departure that can be deliberate sent to review, not refused."""
    runtime = [review for review in reviews if review.case.path_class == PathClass.RUNTIME]
    codes = [each.code for review in runtime for each in review.outcomes if each.upstream]
    if sum(code in UNFITTING for code in codes) < max(_LEAST, _SHARE * len(codes)):
        return reviews
    return [replace(each, outcomes=tuple(map(_deliberate, each.outcomes))) for each in reviews]


def _deliberate(outcome: HunkOutcome) -> HunkOutcome:
    return replace(outcome, code=outcome.if_deliberate or outcome.code)
