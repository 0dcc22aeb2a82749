"""The source of the hunks that need a person, from the capture. It is shown, never stored."""

from collections.abc import Iterator
from functools import cache

from patchwarden.backport.manifest import Capture
from patchwarden.backport.records import Excerpt, ExcerptLine, Lines, Validation
from patchwarden.syntax.tokens.diff import diff

_CONTEXT = 3
_MOST_LINES = 20_000


def excerpts(capture: Capture, validation: Validation) -> tuple[Excerpt, ...]:
    @cache
    def lines_of(blob: str | None) -> list[bytes]:
        data = capture.sources.get(blob or "", b"")
        return data.removesuffix(b"\n").split(b"\n") if data else []

    def side(span: Lines | None) -> tuple[ExcerptLine, ...]:
        if span is None:
            return ()
        return tuple(_diff_lines(span, lines_of(span.old_blob), lines_of(span.new_blob)))

    flagged = {each.path for each in validation.findings if not each.status.accepted}
    return tuple(
        Excerpt(hunk, side(hunk.upstream), side(hunk.backport))
        for hunk in validation.hunks
        if not hunk.status.accepted
        or (hunk.path in flagged and hunk.path_class == "test" and hunk.kind != "same")
    )


def _diff_lines(span: Lines, old: list[bytes], new: list[bytes]) -> Iterator[ExcerptLine]:
    a, b = span.old_start - 1, span.new_start - 1
    olds = old[a : a + min(span.old_count, _MOST_LINES)]
    news = new[b : b + min(span.new_count, _MOST_LINES)]
    done = max(b - _CONTEXT, 0)
    for edit in diff(olds, news):
        for at in range(done, b + edit.b0):
            yield ExcerptLine(" ", at + 1, _text(new[at]))
        for at in range(a + edit.a0, a + edit.a1):
            yield ExcerptLine("-", at + 1, _text(old[at]))
        for at in range(b + edit.b0, done := b + edit.b1):
            yield ExcerptLine("+", at + 1, _text(new[at]))
    after = _CONTEXT if span.new_count <= _MOST_LINES else 0
    for at in range(done, min(b + len(news) + after, len(new))):
        yield ExcerptLine(" ", at + 1, _text(new[at]))


def _text(line: bytes) -> str:
    return line.removesuffix(b"\r").decode(errors="backslashreplace")
