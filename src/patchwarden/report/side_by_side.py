"""A hunk as rows of upstream beside backport, in text that is safe to show anywhere."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from patchwarden.backport.records import Excerpt, ExcerptLine
from patchwarden.limits.report import LINE_CHARACTERS
from patchwarden.printable import printable
from patchwarden.report.marks import matching, with_marks

_TAB = 4
_CUT = " [...] "
_AROUND = 3
"""Rows kept on each side of one that differs, when a hunk is too long to show whole."""


class Span(NamedTuple):
    text: str
    marked: bool


class Cell(NamedTuple):
    sign: str
    number: int
    spans: tuple[Span, ...]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class Pair(NamedTuple):
    upstream: Cell | None
    backport: Cell | None


class Gap(NamedTuple):
    """Rows that are left out."""

    rows: int


def side_by_side(excerpt: Excerpt, *, max_rows: int) -> list[Pair | Gap]:
    """Like lines share a row. The indentation that all rows have is taken off."""
    excerpt = with_marks(excerpt)
    rows = list(_aligned(excerpt.upstream, excerpt.backport))
    shown = _rows_to_show(rows, max_rows)
    lines = [line for index in shown for line in rows[index] if line]
    margins = [_margin(line) for line in lines if line.text.strip()]
    margin = os.path.commonprefix(margins)  # noqa: RUF071 (these are no paths)
    result: list[Pair | Gap] = []
    for is_shown, run in groupby(range(len(rows)), key=shown.__contains__):
        if is_shown:
            result += (Pair(*(_cell(line, margin) for line in rows[index])) for index in run)
        else:
            result.append(Gap(len(list(run))))
    return result


_Lines = tuple[ExcerptLine | None, ExcerptLine | None]


def _aligned(left: Sequence[ExcerptLine], right: Sequence[ExcerptLine]) -> Iterator[_Lines]:
    a = b = 0
    for next_a, next_b in matching(list(map(_key, left)), list(map(_key, right))):
        yield from _unlike(left[a:next_a], right[b:next_b])
        yield left[next_a], right[next_b]
        a, b = next_a + 1, next_b + 1
    yield from _unlike(left[a:], right[b:])


def _unlike(left: Sequence[ExcerptLine], right: Sequence[ExcerptLine]) -> Iterator[_Lines]:
    """Between like lines, an added line goes beside an added line, and so on."""
    a = b = 0
    for next_a, next_b in matching([line.sign for line in left], [line.sign for line in right]):
        yield from zip_longest(left[a:next_a], right[b:next_b])
        yield left[next_a], right[next_b]
        a, b = next_a + 1, next_b + 1
    yield from zip_longest(left[a:], right[b:])


def _key(line: ExcerptLine) -> str:
    return line.sign + "".join(line.text.split())


def _rows_to_show(rows: Sequence[_Lines], limit: int) -> set[int]:
    if len(rows) <= limit:
        return set(range(len(rows)))
    marked = [i for i, row in enumerate(rows) if any(line and line.marks for line in row)]
    unlike = [i for i, (a, b) in enumerate(rows) if not (a and b and _key(a) == _key(b))]
    shown: set[int] = set()
    for index in marked + unlike or range(len(rows)):
        shown.update(range(max(index - _AROUND, 0), min(index + _AROUND + 1, len(rows))))
        if len(shown) >= limit:
            break
    return shown


def _margin(line: ExcerptLine) -> str:
    width = len(line.text) - len(line.text.lstrip(" \t"))
    return line.text[: min([width, *(start for start, _ in line.marks)])]


def _cell(line: ExcerptLine | None, margin: str) -> Cell | None:
    if not line:
        return None
    text = line.text.removesuffix("\n")
    if text.endswith("\r") and not any(end >= len(text) for _, end in line.marks):
        text = text[:-1]
    spans, column = [], 0
    at = len(margin) if text.startswith(margin) else 0
    for raw, marked in _shortened(list(_split(text, at, line.marks))):
        shown = (" " * (column % _TAB) + printable(raw, keep="\t")).expandtabs(_TAB)
        spans.append(Span(shown[column % _TAB :], marked))
        column += len(spans[-1].text)
    return Cell(line.sign, line.number, tuple(spans))


def _split(text: str, at: int, marks: Sequence[tuple[int, int]]) -> Iterator[Span]:
    for start, end in [*sorted(marks), (len(text), len(text))]:
        start, end = max(start, at), max(start, end, at)
        yield from (
            span for span in (Span(text[at:start], False), Span(text[start:end], True)) if span.text
        )
        at = end


def _shortened(spans: list[Span]) -> Iterator[Span]:
    """A minified line can be megabytes long; keep the ends of each span, as far as they fit."""
    if sum(len(span.text) for span in spans) <= LINE_CHARACTERS:
        yield from spans
        return
    keep, room = LINE_CHARACTERS // 8, LINE_CHARACTERS
    for text, marked in spans:
        if room <= 0:
            yield Span(_CUT, False)
            return
        if len(text) > 2 * keep + len(_CUT):
            text = text[:keep] + _CUT + text[-keep:]
        room -= len(text)
        yield Span(text, marked)
