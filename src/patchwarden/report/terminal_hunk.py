"""One hunk for the terminal: two columns where the lines fit, else one that merges the sides."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from patchwarden.backport.records import Excerpt, Hunk
from patchwarden.limits.report import TERMINAL_HUNK_ROWS
from patchwarden.report import wording
from patchwarden.report.screen import COLOURS, Screen, cells
from patchwarden.report.side_by_side import Cell, Gap, Pair, Span, side_by_side

_SIDES = ("upstream", "backport")
_STYLES = {"+": "green", "-": "red", " ": ""}
_INDENT, _DIVIDER, _HANG = "  ", " | ", "  "
_NO_SIDE = " " * len("upstream ")
_PIPE_WIDTH = 160
_NARROWEST_COLUMN = 24

_Rows = Sequence[Pair | Gap]


def hunk_lines(excerpt: Excerpt, screen: Screen, *, reason: str) -> Iterator[str]:
    """The hunk's message is not repeated if it is the verdict's `reason`."""
    hunk = excerpt.hunk
    style = f"bold {COLOURS[hunk.status]}"
    yield from screen.prose(
        wording.place(hunk), lead=f"{hunk.kind}: ", style="bold", lead_style=style
    )
    if reason != f"{wording.place(hunk)}: {hunk.message}":
        yield from screen.prose(hunk.message, lead=_INDENT)
    if hunk.upstream_path not in (None, hunk.path):
        yield from screen.prose(f"upstream's file is {hunk.upstream_path}", lead=_INDENT)
    if rows := side_by_side(excerpt, max_rows=TERMINAL_HUNK_ROWS):
        yield ""
        yield from (_INDENT + line for line in _Table(hunk, rows, screen).lines())


class _Table:
    def __init__(self, hunk: Hunk, rows: _Rows, screen: Screen) -> None:
        self._hunk, self._rows, self._screen = hunk, rows, screen
        self._sides = [
            [cell for row in rows if isinstance(row, Pair) and (cell := row[side])]
            for side in (0, 1)
        ]
        self._digits = max(len(str(cell.number)) for side in self._sides for cell in side)
        self._gutter = self._digits + 3

    def lines(self) -> Iterator[str]:
        room = (self._screen.width or _PIPE_WIDTH) - len(_INDENT)
        both = room - len(_DIVIDER) - 2 * self._gutter
        needs = [max([_NARROWEST_COLUMN, *(cells(c.text) for c in side)]) for side in self._sides]
        left = min(needs[0], max(both // 2, both - needs[1]))
        widths = (left, min(needs[1], both - left))
        lengths = [
            cells(c.text) / max(w, 1)
            for w, side in zip(widths, self._sides, strict=True)
            for c in side
        ]
        may_wrap = len(lengths) // 4 if self._screen.width else 0
        fits = max(lengths) <= 2 and sum(length > 1 for length in lengths) <= may_wrap
        if fits and all(self._sides) and min(widths) >= _NARROWEST_COLUMN:
            return self._beside(widths)
        return self._merged(room - len(_NO_SIDE) - self._gutter if self._screen.width else None)

    def _beside(self, widths: tuple[int, int]) -> Iterator[str]:
        paint = self._screen.paint
        full, divider = self._gutter + widths[0], paint(_DIVIDER, "dim")
        yield paint(_SIDES[0].ljust(full), "bold") + divider + paint(_SIDES[1], "bold")
        yield paint("-" * full + "-+-" + "-" * (self._gutter + widths[1]), "dim")
        for row in self._rows:
            if isinstance(row, Gap):
                yield self._gap(row)
                continue
            left, right = map(self._cell, row, widths)
            for (text, used), (other, _) in zip_longest(left, right, fillvalue=("", 0)):
                yield text + " " * (full - used) + divider + other

    def _merged(self, width: int | None) -> Iterator[str]:
        """A line that both sides have stands once, under the backport's number."""
        for is_unlike, run in groupby(self._rows, key=_is_unlike):
            rows = list(run)
            for side in (0, 1) if is_unlike else (1,):
                name = f"{_SIDES[side] if is_unlike else 'both':>8} "
                for row in rows:
                    if isinstance(row, Gap):
                        yield _NO_SIDE + self._gap(row)
                        continue
                    for text, _ in self._cell(row[side], width):
                        yield self._screen.paint(name, "bold" if is_unlike else "dim") + text
                        name = _NO_SIDE
        for side, name in enumerate(_SIDES):
            if not self._sides[side]:
                remark = wording.empty_side(self._hunk, upstream=not side)
                yield f"{self._screen.paint(name, 'bold')} ({remark})"

    def _gap(self, gap: Gap) -> str:
        return self._screen.paint(f"[{wording.count(gap.rows, 'line')} not shown]", "dim")

    def _cell(self, cell: Cell | None, width: int | None) -> Iterator[tuple[str, int]]:
        """A source line's screen lines, each with the columns it fills."""
        if not cell:
            return
        paint, style = self._screen.paint, _STYLES[cell.sign]
        gutter = f"{paint(str(cell.number).rjust(self._digits), 'dim')} {paint(cell.sign, style)} "
        for spans in _wrapped(cell.spans, width):
            text = "".join(
                paint(s.text, f"{style} bold reverse" if s.marked else style) for s in spans
            )
            yield gutter + text, self._gutter + sum(cells(span.text) for span in spans)
            gutter = " " * self._gutter
            if not self._screen.colour and any(span.marked for span in spans):
                carets = "".join(" ^"[span.marked] * cells(span.text) for span in spans)
                yield gutter + carets, self._gutter + len(carets)


def _is_unlike(row: Pair | Gap) -> bool:
    return isinstance(row, Pair) and len({cell and (cell.sign, cell.spans) for cell in row}) > 1


def _wrapped(spans: Sequence[Span], width: int | None) -> Iterator[list[Span]]:
    """Break after a space or a bracket where there is one in the second half of the line."""
    chars = [Span(char, span.marked) for span in spans for char in span.text]
    while width and sum(cells(char.text) for char in chars) > width:
        end = used = 0
        while (used := used + cells(chars[end].text)) <= width:
            end += 1
        end = next((at for at in range(end, end // 2, -1) if chars[at - 1].text in " (,"), end)
        yield _joined(chars[:end])
        chars = [Span(char, False) for char in _HANG] + chars[end:]
    yield _joined(chars)


def _joined(chars: Sequence[Span]) -> list[Span]:
    runs = groupby(chars, key=lambda char: char.marked)
    return [Span("".join(char.text for char in run), marked) for marked, run in runs]
