"""The comparison of one file, in memory."""

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.compare.outcomes import NEAR_MISSES, compare
from patchwarden.syntax.reader import shared_reader
from patchwarden.syntax.tokens.language import language_of

ACCEPTED, REVIEW, DIVERGENT = "accepted", "review", "divergent"


def read(suffix, *texts):
    """Versions of a file. Text is Latin-1, so that a test can spell any byte."""
    data = [text.encode("latin-1") for text in texts]
    return shared_reader().read_alike(data, language_of(f"file.{suffix}"))


def verdict(suffix, parent, fixed, baseline, candidate):
    outcomes = compare(Versions(*read(suffix, parent, fixed, baseline, candidate)))
    codes = {each.code for each in outcomes}
    if codes <= {"same", "already_present"}:
        return ACCEPTED
    return DIVERGENT if codes & NEAR_MISSES else REVIEW
