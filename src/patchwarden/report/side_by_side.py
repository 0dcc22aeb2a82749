"""A hunk as rows of upstream beside backport, in text that is safe to show anywhere."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from patchwarden.backport.records import Excerpt, ExcerptLine
from patchwarden.limits.report import LINE_CHARACTERS
from patchwarden.printable import printable
from patchwarden.report.highlights import matching, with_marks

_CUT = " [...] "
_AROUND = 3
"""Rows kept on each side of one that differs, or is changed."""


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
    tab = _tab_width(lines)
    margin = min((_margin(line, tab) for line in lines if line.text.strip()), default=0)
    result: list[Pair | Gap] = []
    for is_shown, run in groupby(range(len(rows)), key=shown.__contains__):
        if is_shown:
            result += (Pair(*(_cell(line, margin, tab) for line in rows[index])) for index in run)
            continue
        hidden = list(run)
        is_inside = hidden[0] > 0 and hidden[-1] < len(rows) - 1
        if is_inside or any(_is_changed(rows[index]) for index in hidden):
            result.append(Gap(len(hidden)))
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
    """A line that one side removes goes beside the same line kept on the other."""
    return line.sign.replace("-", " ") + "".join(line.text.split())


def _is_changed(row: _Lines) -> bool:
    return any(line and line.sign != " " for line in row)


def _rows_to_show(rows: Sequence[_Lines], limit: int) -> set[int]:
    """The changed rows with some context. If they are too many, those that differ come first."""
    changed = [i for i, row in enumerate(rows) if _is_changed(row)]
    marked = [i for i, row in enumerate(rows) if any(line and line.marks for line in row)]
    shown = _around(changed or range(len(rows)), len(rows), len(rows) + 1) | set(marked)
    if len(shown) > limit:
        unlike = [
            i for i in changed if len({line and line.sign + _key(line) for line in rows[i]}) > 1
        ]
        shown = _around(marked + unlike or sorted(shown), len(rows), limit)
    hidden = set(range(len(rows))) - shown
    return shown | {i for i in hidden if not {i - 1, i + 1} & hidden}


def _around(indexes: Iterable[int], count: int, limit: int) -> set[int]:
    shown: set[int] = set()
    for index in indexes:
        shown.update(range(max(index - _AROUND, 0), min(index + _AROUND + 1, count)))
        if len(shown) >= limit:
            break
    return shown


def _tab_width(lines: Sequence[ExcerptLine]) -> int:
    """Code that indents with both spaces and tabs lines up only at 8; else 4 saves room."""
    return 8 if any(line.text.startswith(("  ", "\t  ", "\t\t  ")) for line in lines) else 4


def _margin(line: ExcerptLine, tab: int) -> int:
    """The columns of indentation before anything that is marked."""
    end = min([len(line.text) - len(line.text.lstrip(" \t")), *(start for start, _ in line.marks)])
    return len(line.text[: min(end, LINE_CHARACTERS // 8)].expandtabs(tab))


def _cell(line: ExcerptLine | None, margin: int, tab: int) -> Cell | None:
    if not line:
        return None
    text = line.text.removesuffix("\n")
    if text.endswith("\r") and not any(end >= len(text) for _, end in line.marks):
        text = text[:-1]
    spans, column = [], 0
    for raw, marked in _shortened(list(_split(text, line.marks))):
        shown = (" " * column + printable(raw, keep="\t")).expandtabs(tab)
        spans.append(Span(shown[max(column, margin) :], marked))
        column = len(shown)
    return Cell(line.sign, line.number, tuple(span for span in spans if span.text))


def _split(text: str, marks: Sequence[tuple[int, int]]) -> Iterator[Span]:
    at = 0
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
