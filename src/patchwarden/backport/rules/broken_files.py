"""Files that the candidate leaves unusable: half merged, or refused by their compiler."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from patchwarden.backport.gather.blobs import language_for, texts_of
from patchwarden.backport.gather.line_changes import first_added
from patchwarden.backport.manifest import Sources
from patchwarden.backport.path_classes import is_build_file, is_code, is_prose
from patchwarden.backport.records import UNSHIPPED, PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.errors import LimitExceeded
from patchwarden.findings import Finding
from patchwarden.syntax.reader import Reader

_USUAL_SIZE = 7
_MARKER = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:(<{7,}+|>{7,}+|\|{7})(?: .*)?|(={7}) *)\r?$")
_SIGNS = (b"<<<<<<<", b">>>>>>>", b"|||||||", b"\n=======")
_DIVIDER = b"======="


def conflict_markers(
    reader: Reader, reviews: Sequence[FileReview], sources: Sources
) -> Iterator[Finding]:
    """Markers of a merge that neither the baseline nor upstream's change accounts for."""
    for review, (_, fixed, before, after) in _changed(reviews, sources):
        case = review.case
        if case.path_class == PathClass.DOCS and is_prose(case.path):
            continue
        gained = _markers(after)
        if gained:
            gained -= (_markers(before) + _added_upstream(reviews, sources)) | _markers(fixed)
        left = {marker for marker in gained if _is_telling(reader, review, marker, gained)}
        if left:
            line = first_added(_MARKER.search, before, after)
            message = "the markers of a merge conflict were left in; resolve it"
            yield Finding.of("conflict_markers", message, case.path, None, line)


def syntax_errors(reviews: Sequence[FileReview], sources: Sources) -> Iterator[Finding]:
    """Files that their compiler refuses, though it accepts upstream's and the baseline's."""
    upstreams = {review.case.fixed.id for review in reviews if review.case.fixed}
    for review, texts in _changed(reviews, sources):
        case, refusal_of = review.case, language_for(review.case.path, texts).refusal_of
        _, fixed, before, after = texts
        is_copy = bool(case.candidate and case.candidate.id in upstreams)
        if not refusal_of or is_copy or review.is_upstreams_change:
            continue
        try:
            refusal = refusal_of(after)
            if refusal and not any(refusal_of(text) for text in (before, fixed) if text):
                yield Finding.of("syntax_error", refusal.reason, case.path, None, refusal.line)
        except LimitExceeded as error:
            yield Finding.of("syntax_unreadable", str(error), case.path)


def ill_formed_files(
    reader: Reader, reviews: Sequence[FileReview], sources: Sources
) -> Iterator[Finding]:
    """Shipped files that have tokens, but that their grammar refuses on upstream or the baseline
    too. The tokens may be wrong, and so may what the context rules made of them."""
    for review, texts in _changed(reviews, sources):
        case, code = review.case, review.versions and review.versions.candidate
        is_fixed = case.path_class not in UNSHIPPED and case.upstream_path
        if not (is_fixed and code and code.exact) or review.lost_syntax:
            continue
        if not reader.read_alike(texts, code.language)[-1].exact:
            message = "the file cannot be read as its language, and it differs from upstream's"
            yield Finding.of("context_unreadable", message, case.path)


def _changed(
    reviews: Sequence[FileReview], sources: Sources
) -> Iterator[tuple[FileReview, list[bytes]]]:
    """Each file with a text of the candidate's own. A version that is no text counts as empty."""
    for review in reviews:
        case = review.case
        if case.candidate and case.candidate not in (case.baseline, case.fixed):
            entries = case.parent, case.fixed, case.baseline, case.candidate
            yield review, [(texts_of(sources, entry) or [b""])[0] for entry in entries]


def _markers(text: bytes) -> Counter[bytes]:
    if not text.startswith(_DIVIDER) and not any(sign in text for sign in _SIGNS):
        return Counter()
    return Counter(match[1] or match[2] for match in _MARKER.finditer(text))


def _added_upstream(reviews: Sequence[FileReview], sources: Sources) -> Counter[bytes]:
    """In all files, as a test of a merge tool may be moved to another."""
    pairs = (texts_of(sources, review.case.parent, review.case.fixed) for review in reviews)
    return sum((_markers(new) - _markers(old) for old, new in filter(None, pairs)), Counter())


def _is_telling(reader: Reader, review: FileReview, marker: bytes, all_new: Counter[bytes]) -> bool:
    """A longer run may be a banner unless it has its mate, and `=======` may underline a title."""
    if len(marker) > _USUAL_SIZE:
        return b"<" * len(marker) in all_new and b">" * len(marker) in all_new
    if marker != _DIVIDER:
        return True
    code, path = review.versions and review.versions.candidate, review.case.path
    if code and not code.exact:
        return code.has(reader.read_fragment(_DIVIDER.decode(), code))
    if code and code.language.is_known:
        return review.lost_syntax
    return is_build_file(path) or is_code(path)
