"""What tokens leave out and can still matter: encodings, comments that tools read, and spacing."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator

from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules.file_review import FileReview
from patchwarden.findings import Finding
from patchwarden.syntax.language import Language

_BROKEN_FIRST_LINE = re.compile(rb"#![ \t]*/[^\n]*\r\n|%s#![ \t]*/" % BOM_UTF8)
_NEXT_CODE = re.compile(rb"\s*(?:(?:#|//)[^\n]*\s+){0,50}(\w*)")


def findings(review: FileReview, sources: Sources) -> Iterator[Finding]:
    """Where a file that has the expected tokens would still not do what upstream's does."""
    case = review.case
    texts = texts_of(sources, case.parent, case.fixed, case.baseline, case.candidate)
    if not review.versions or not texts or not case.candidate or texts[:2] == texts[2:]:
        return
    code = review.versions.candidate
    if code.exact:
        return
    yield from _encoding(case, code.language, texts)
    if case.path_class != PathClass.RUNTIME:
        return
    yield from _read_comments(case, code.language, texts)
    if case.quoted_spacing:
        yield Finding.of("spacing_is_text", case.quoted_spacing, case.path)


def _encoding(case: FileCase, language: Language, texts: list[bytes]) -> Iterator[Finding]:
    """A fault that the candidate brings, or that upstream mends and the candidate does not."""
    for fault_of in (_first_line_fault, language.text.encoding_fault):
        if fault := fault_of(texts[3]):
            parent, fixed, baseline = (fault_of(text) == fault for text in texts[:3])
            if (parent and not fixed) or not (baseline or (fixed and not parent)):
                message = f"the file would not build or start as it is saved: {fault}"
                yield Finding.of("encoding_breaks_file", message, case.path)


def _first_line_fault(text: bytes) -> str | None:
    if not _BROKEN_FIRST_LINE.match(text):
        return None
    return "its `#!` line ends in CRLF" if text[:2] == b"#!" else "a byte order mark hides its `#!`"


def _read_comments(case: FileCase, language: Language, texts: list[bytes]) -> Iterator[Finding]:
    """Each line of such a comment, with the first word of the code that it is about."""
    patterns = [
        pattern
        for mark, pattern in language.text.read_comments
        if mark in texts[3] or mark in texts[1]
    ]
    parent, fixed, baseline, candidate = (
        Counter(
            (b" ".join(line.split()), _subject(text, match.end()))
            for pattern in patterns
            for match in pattern.finditer(text)
            for line in match[0].splitlines()
        )
        for text in texts
    )
    added, removed = fixed - parent, parent - fixed
    lacking = [line for line in added if candidate[line] < fixed[line]]
    kept = [line for line in removed if candidate[line] > fixed[line]]
    own = [*(candidate - baseline - added), *(baseline - candidate - removed)]
    for line, _ in (*lacking, *own, *kept)[:1]:
        shown = line.decode("utf-8", "replace")[:100]
        message = f"a comment that a tool reads differs from upstream's change: `{shown}`"
        yield Finding.of("read_comment_differs", message, case.path)


def _subject(text: bytes, at: int) -> bytes:
    match = _NEXT_CODE.match(text, at)
    return match[1] if match else b""
