"""Which adaptations a passing reproducer answers for.

Behaving as upstream's fix does, with every adapted line run, answers for any. Code can be written
to suit given cases, so those answer only for upstream's own logic under the baseline's names.
"""

from collections.abc import Iterator, Sequence

from patchwarden import reasons
from patchwarden.backport.compare.own_logic import own_logic
from patchwarden.backport.metadata import ReproducerName
from patchwarden.backport.records import Hunk, PathClass, ReproducerResult
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.findings import Finding
from patchwarden.reasons import Trait

_UNSEEN_BY_TOKENS = {
    "name_out_of_scope": "the hunk uses a variable that this function lacks",
    "series_not_summed": "upstream's change to this file is not known in full",
}


def is_adaptation(hunk: Hunk) -> bool:
    """Whether a hunk is of a kind that some proof can lift."""
    return reasons.has(hunk.code, Trait.LIFTED) and hunk.path_class == PathClass.RUNTIME


def obstacles(
    result: ReproducerResult, reviews: Sequence[FileReview], hunks: Sequence[Hunk]
) -> Iterator[Finding]:
    """Say why a pass does not lift the adaptations, if it does not."""
    are_read = result.name == ReproducerName.REFERENCE_TESTS
    if not (weakness := "its author can read those tests" if are_read else result.cannot_lift):
        return
    start = f"{result.name} passes, but {weakness}"
    adapted = [hunk for hunk in hunks if is_adaptation(hunk) and not hunk.status.accepted]
    for hunk in adapted:
        if hunk.code in _UNSEEN_BY_TOKENS:
            yield _finding(start, _UNSEEN_BY_TOKENS[hunk.code], hunk.path, hunk.function, hunk.line)
    paths = {hunk.path for hunk in adapted}
    for review in reviews:
        if review.case.path in paths and review.versions:
            code = review.versions.candidate
            for why, at in own_logic(review.versions):
                place = (None, None) if at is None else (code.name_at(at, at + 1), code.line_of(at))
                yield _finding(start, why, review.case.path, *place)


def _finding(start: str, why: str, path: str, function: str | None, line: int | None) -> Finding:
    return Finding.of("reproducer_cannot_lift", f"{start}, and {why}", path, function, line)
