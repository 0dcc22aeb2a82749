"""Tells a fix that is absent from one that is in a file which we failed to map."""

from collections.abc import Iterator, Sequence

from patchwarden.backport.compare.placement import Fit
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.syntax.names import names_in
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity

_ALIKE = 0.6
_MOST_STATEMENTS = 100


def likely_host(fix_files: Sequence[FileReview], reviews: Sequence[FileReview]) -> str | None:
    """Another runtime file in which the candidate makes a change like upstream's; any change, if
    none of upstream's files was found.

    None if upstream's hunks fit where they belong, for then they were simply left out.
    """
    places = (each.place for review in fix_files for each in review.outcomes if each.place)
    if any(p.fit in (Fit.EXACT, Fit.MERGED) and p.start < p.end for p in places):
        return None
    if any(each.code == "hunk_missing" for review in fix_files for each in review.outcomes):
        return None
    versions = [review.versions for review in fix_files if review.versions]
    theirs = [unit for each in versions for unit in _changed(each.parent, each.fixed)]
    theirs, shares = theirs[:_MOST_STATEMENTS], {}
    for review in reviews:
        is_other = not review.case.upstream_path and review.case.path_class == PathClass.RUNTIME
        if is_other and review.versions and review.case.baseline and review.changes_code:
            code = review.versions.candidate
            ours = list(_changed(review.versions.baseline, code))[:_MOST_STATEMENTS]
            shares[review.case.path] = sum(_has_like(code, unit, ours) for unit in theirs)
    is_like = theirs and 3 * sum(shares.values()) >= len(theirs)
    is_unfound = not any(review.case.baseline or not review.case.parent for review in fix_files)
    return max(shares, key=shares.__getitem__) if shares and (is_like or is_unfound) else None


def _changed(old: Code, new: Code) -> Iterator[str]:
    """The statements with names that a change adds; if it adds none, those that it removes."""
    for a0, a1, b0, b1 in old.units.edits_to(new.units):
        yield from (unit for unit in new.units[b0:b1] or old.units[a0:a1] if names_in(new, unit))


def _has_like(code: Code, unit: str, others: list[str]) -> bool:
    names = names_in(code, unit)
    return any(similarity(unit, each) >= _ALIKE and not names.isdisjoint(each) for each in others)
