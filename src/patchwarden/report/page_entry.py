"""One patch on the review page: a line that opens onto its hunks."""

from collections.abc import Iterator, Sequence

from patchwarden.audit.records import Row
from patchwarden.backport.records import Excerpt
from patchwarden.findings import Finding
from patchwarden.limits.report import PAGE_HUNK_ROWS, PAGE_HUNKS
from patchwarden.report import wording
from patchwarden.report.markup import Content, Markup, tag
from patchwarden.report.side_by_side import Cell, Gap, side_by_side
from patchwarden.verdict import Status

WAIVED = "waived"

_SIGNS = {"+": "add", "-": "del", " ": "same"}


def group(row: Row) -> str:
    """The filter that a row falls under."""
    return WAIVED if row.waiver and not row.status.accepted else row.status


def badge(status: Status) -> Markup:
    return tag(f"span.badge.{status}", wording.LABELS[status], title=wording.MEANINGS[status])


def entry(row: Row, *, number: int, is_open: bool, in_audit: bool) -> Markup:
    summary = tag(
        "summary",
        badge(row.status),
        tag(
            "span.what",
            tag("strong", ", ".join(row.cves)) if row.cves else None,
            " ",
            tag("span.path", wording.title(row)),
            " ",
            tag("span.flag", "waived") if row.waiver else None,
            tag("span.flag", wording.count(len(row.notes), "note")) if row.notes else None,
        ),
        tag("span.recipe", row.recipe),
        tag("span.why", row.reason),
    )
    return tag(
        "details.entry",
        summary,
        tag("div.body", _body(row, in_audit)),
        id=f"patch-{number}",
        open=is_open,
        data_group=group(row),
        data_recipe=row.recipe,
        data_notes=bool(row.notes),
    )


def _body(row: Row, in_audit: bool) -> Iterator[Content]:
    if row.waiver:
        yield tag("p.aside", wording.waiver_line(row.waiver))
    to_read = wording.excerpts_to_read(row.excerpts, row.validation.hunks if row.validation else ())
    yield map(_hunk, to_read[:PAGE_HUNKS])
    if (more := len(to_read) - PAGE_HUNKS) > 0:
        yield tag("p.aside", f"{wording.count(more, 'more hunk')} to read: --json lists them.")
    yield _findings(wording.other_findings(row.findings, to_read, row.reason))
    yield (tag("p.aside", tag("strong", "Note "), note.message) for note in row.notes)
    facts = _facts(row, in_audit)
    yield tag("dl", (tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts if fact))


def _findings(findings: Sequence[Finding]) -> Content:
    items = [tag("li", badge(finding.status), tag("span", str(finding))) for finding in findings]
    return tag("ul.findings", items) if items else None


def _facts(row: Row, in_audit: bool) -> Iterator[tuple[str, str | None]]:
    yield "Verdict", f"{row.status} ({row.reason_code})"
    yield "Commit", row.commit
    yield "Reference", wording.origin(row, digits=64)
    yield "Upstream", row.upstream
    yield "Release", row.release
    yield "Judged with", ", ".join(row.judged_with)
    if validation := row.validation:
        yield "Hunks", wording.hunk_tally(validation.hunks)
        if validation.reproducer:
            yield "Reproducer", f"{validation.reproducer.name}: {validation.reproducer.reason}"
        if not in_audit:
            yield "Baseline", validation.baseline_commit
            yield "Candidate", validation.candidate_commit or validation.candidate_tree
            yield "Result", wording.gate_line(validation)
    yield "SHA-256", row.sha256


def _hunk(excerpt: Excerpt) -> Markup:
    hunk = excerpt.hunk
    caption = tag(
        "figcaption",
        tag(f"span.kind.{hunk.status}", hunk.kind),
        tag("code", wording.place(hunk)),
        tag("span.message", hunk.message),
    )
    return tag("figure", caption, _table(excerpt) if excerpt.upstream or excerpt.backport else None)


def _table(excerpt: Excerpt) -> Markup:
    hunk = excerpt.hunk
    moved = hunk.upstream_path not in (None, hunk.path)
    titles = (
        ("Upstream", excerpt.upstream, hunk.upstream_path if moved else None),
        ("Backport", excerpt.backport, None),
    )
    heads = []
    for side, (title, lines, path) in enumerate(titles):
        remark = path if lines else wording.empty_side(hunk, upstream=not side)
        heads.append(tag("th", title, remark and tag("small", remark), colspan=2, scope="col"))
    rows = [
        tag("tr", tag("td.gap", f"{wording.count(row.rows, 'line')} not shown", colspan=4))
        if isinstance(row, Gap)
        else tag("tr", map(_cells, row))
        for row in side_by_side(excerpt, max_rows=PAGE_HUNK_ROWS)
    ]
    columns = tag("colgroup", [tag("col.number"), tag("col")] * 2)
    return tag("table", columns, tag("thead", tag("tr", heads)), tag("tbody", rows))


def _cells(cell: Cell | None) -> Content:
    if not cell:
        return tag("td.none", colspan=2)
    kind = _SIGNS[cell.sign]
    text = (tag("mark", span.text) if span.marked else span.text for span in cell.spans)
    return tag(f"td.n.{kind}", f"{cell.number} {cell.sign}"), tag(f"td.{kind}", text)
