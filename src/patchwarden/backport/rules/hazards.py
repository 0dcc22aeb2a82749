"""What no passing test can excuse in code of the candidate's own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from patchwarden.backport.compare.expected import Versions
from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.gather.line_changes import first_added
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.path_classes import is_code
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.backport.rules.in_literals import names_in_literals
from patchwarden.findings import Finding
from patchwarden.syntax.tokens.code import Code

_BIDI = re.compile(rb"\xe2(?:\x80[\x8e\x8f\xaa-\xae]|\x81[\xa6-\xa9])")
_ARABIC_LETTER_MARK = b"\xd8\x9c"
"""Kept out of the pattern, which is far quicker with one first byte."""


def new_powers(reviews: Sequence[FileReview]) -> Iterator[Finding]:
    """Names that the candidate uses more often than upstream's change does. It is a word list:
    it catches the plain forms, and cannot catch a name that is put together at run time."""
    for review in reviews:
        versions = review.versions
        if not versions or all(each.code == "same" for each in review.outcomes):
            continue
        code = versions.candidate
        if not code.language.is_known and not is_code(review.case.path):
            continue
        powers = code.language.dangerous_names
        is_test = review.case.path_class == PathClass.TEST
        hidden = names_in_literals(code)
        for name, power in powers.items():
            own = code.lexicon.get(name)
            tokens = [*([own] if own and own in code.text else []), *hidden.get(name, ())]
            if not tokens or not _is_used_more(versions, name, is_test):
                continue
            spans = (each.ours for each in review.outcomes if each.ours and each.code != "same")
            found = (code.text.find(each, span.b0, span.b1) for span in spans for each in tokens)
            at = next((at for at in found if at >= 0), code.text.find(tokens[0]))
            message = f"new code {power}, and upstream's does not"
            place = review.case.path, code.name_at(at, at + 1), code.line_of(at)
            yield Finding.of("dangerous_call", message, *place)


def _is_used_more(versions: Versions, name: str, is_test: bool) -> bool:
    uses = partial(_uses, name=name, is_test=is_test)
    if (gained := uses(versions.candidate) - uses(versions.baseline)) <= 0:
        return False
    if is_test and not uses(versions.baseline) and _is_only_upstreams(versions, name):
        return False
    return gained > uses(versions.fixed) - uses(versions.parent)


def _is_only_upstreams(versions: Versions, name: str) -> bool:
    """A test that the baseline lacks comes whole, with uses that are older than the fix."""
    code, token = versions.candidate, versions.candidate.lexicon[name]
    ours, theirs = (
        Counter(each.units[each.units.at(at)] for at in each.occurrences(token))
        for each in (code, versions.fixed)
    )
    quoted = [set(names_in_literals(each).get(name, ())) for each in (code, versions.fixed)]
    return ours <= theirs and quoted[0] <= quoted[1]


def _uses(code: Code, name: str, is_test: bool) -> int:
    """Without harmless methods, and without the `exit 1` by which a test fails."""
    token = code.lexicon[name]
    harmless = [f".{token}("] if name in code.language.harmless_methods else []
    if is_test and name == "exit":
        harmless += [f"{token}1", f"{token}(1)"]
    in_literals = len(names_in_literals(code).get(name, ()))
    return code.text.count(token) - sum(map(code.text.count, harmless)) + in_literals


def bidirectional_text(case: FileCase, sources: Sources) -> Iterator[Finding]:
    texts = texts_of(sources, case.baseline, case.candidate)
    if texts and not texts[1].isascii() and (line := first_added(_has_bidi, *texts)):
        message = "added text has bidirectional control characters, which can disguise code"
        yield Finding.of("bidirectional_text", message, case.path, None, line)


def _has_bidi(text: bytes) -> bool:
    return bool(_BIDI.search(text)) or (b"\xd8" in text and _ARABIC_LETTER_MARK in text)
