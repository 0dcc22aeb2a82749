"""One hunk on the review page: upstream beside backport, or above it on a narrow screen."""

from patchwarden.backport.records import Excerpt, HunkKind
from patchwarden.limits.report import PAGE_HUNK_ROWS
from patchwarden.report import wording
from patchwarden.report.highlights import are_alike
from patchwarden.report.markup import Content, Markup, tag
from patchwarden.report.side_by_side import Cell, Gap, Pair, side_by_side

_SIGNS = {"+": "add", "-": "del", " ": "same"}
_SIDES = ("theirs", "ours")
_ALIKE = "These lines are the same on both sides. The marked change differs in where it stands."


def hunk_figure(excerpt: Excerpt) -> Markup:
    hunk = excerpt.hunk
    has_text = bool(excerpt.upstream or excerpt.backport)
    is_alike = has_text and hunk.kind == HunkKind.ADAPTED and are_alike(excerpt)
    caption = tag(
        "figcaption",
        tag(f"span.kind.{hunk.status}", hunk.kind),
        tag("code", wording.place(hunk)),
        tag("span.message", hunk.message),
        tag("small", _ALIKE) if is_alike else None,
        None if has_text else tag("small", "This is about the whole file, so no lines are shown."),
    )
    return tag("figure", caption, _table(excerpt) if has_text else None)


def _table(excerpt: Excerpt) -> Markup:
    hunk = excerpt.hunk
    moved = hunk.upstream_path not in (None, hunk.path)
    titles = (
        ("Upstream", excerpt.upstream, hunk.upstream_path if moved else None),
        ("Backport", excerpt.backport, None),
    )
    heads = []
    for side, (title, lines, path) in zip(_SIDES, titles, strict=True):
        remark = path if lines else wording.empty_side(hunk, upstream=side == _SIDES[0])
        heads += [tag(f"th.n.{side}", name, scope="col") for name in ("old", "new")]
        heads.append(tag(f"th.{side}", title, remark and tag("small", remark), scope="col"))
    rows = (tag("tr", _row(row)) for row in side_by_side(excerpt, max_rows=PAGE_HUNK_ROWS))
    return tag("table", tag("thead", tag("tr", heads)), tag("tbody", rows))


def _row(row: Pair | Gap) -> Content:
    if isinstance(row, Gap):
        text = f"{wording.count(row.rows, 'line')} not shown"
        return [tag(f"td.gap.{side}", text, colspan=3) for side in _SIDES]
    return map(_cells, row, _SIDES)


def _cells(cell: Cell | None, side: str) -> Content:
    """A removed line has its number in the old file, and any other its number in the new."""
    if not cell:
        return tag(f"td.none.{side}", colspan=3)
    kind = f"{_SIGNS[cell.sign]}.{side}"
    old, new = (str(cell.number), "") if cell.sign == "-" else ("", str(cell.number))
    text = (tag("mark", span.text) if span.marked else span.text for span in cell.spans)
    return tag(f"td.n.old.{kind}", old), tag(f"td.n.new.{kind}", new), tag(f"td.code.{kind}", text)
