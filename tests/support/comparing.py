"""The comparison of one file, in memory."""

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.compare.outcomes import compare
from patchwarden.reasons import status_of
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.reader import shared_reader
from patchwarden.verdict import Status

ACCEPTED, REVIEW, DIVERGENT = "accepted", "review", "divergent"


def read(suffix, *texts):
    """Versions of a file. Text is Latin-1, so that a test can spell any byte."""
    data = [text.encode("latin-1") for text in texts]
    return shared_reader().read_alike(data, language_of(f"file.{suffix}"))


def verdict(suffix, parent, fixed, baseline, candidate):
    outcomes, is_upstreams_change = compare(
        Versions(*read(suffix, parent, fixed, baseline, candidate))
    )
    codes = {each.code for each in outcomes}
    if codes <= {"same", "already_present"}:
        assert is_upstreams_change
        return ACCEPTED
    return DIVERGENT if Status.DIVERGENT in map(status_of, codes) else REVIEW
