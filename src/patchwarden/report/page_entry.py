"""One patch on the review page: a line that opens onto its header, its notes and its hunks."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence

from patchwarden.audit.records import Row
from patchwarden.audit.waiving import obstacle_to_waiving
from patchwarden.findings import Finding, Note
from patchwarden.limits.report import PAGE_HUNKS
from patchwarden.printable import printable
from patchwarden.report import wording
from patchwarden.report.markup import Content, Markup, lines_of, link, tag
from patchwarden.report.page_hunk import hunk_figure
from patchwarden.verdict import Status

WAIVED = "waived"

_SHORT = 12
_COMMIT = re.compile(r"\b([0-9a-f]{12}(?:[0-9a-f]{28})?)\b")


def group(row: Row) -> str:
    """The filter that a row falls under."""
    return WAIVED if row.waiver and not row.status.accepted else row.status


def badge(status: Status) -> Markup:
    return tag(f"span.badge.{status}", wording.LABELS[status], title=wording.MEANINGS[status])


def row_id(row: Row) -> str:
    """From the path alone, so that a link outlives changes to the verdict and to other rows."""
    name = "-".join(re.findall(r"[A-Za-z0-9]+", os.path.basename(row.path).removesuffix(".patch")))
    digest = hashlib.sha256(ascii(row.path).encode()).hexdigest()
    return f"row-{name[:40]}-{digest[:10]}"


def entry(row: Row, *, is_open: bool, waivers_file: str | None) -> Markup:
    """`waivers_file` is None unless the row is an audit's."""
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
    offer = _offer(row, waivers_file) if waivers_file else None
    return tag(
        "details.entry",
        summary,
        tag("div.body", _body(row, in_audit=bool(waivers_file))),
        offer,
        id=row_id(row),
        open=is_open,
        data_group=group(row),
        data_recipe=row.recipe,
        data_cves=" ".join(row.cves) or None,
        data_notes=bool(row.notes),
        data_person=row.needs_person,
    )


def _body(row: Row, *, in_audit: bool) -> Iterator[Content]:
    yield _definitions(_sources(row))
    if row.waiver:
        yield tag("p.aside", wording.waiver_line(row.waiver))
    yield (_note(note, row) for note in row.notes)
    yield _header(row)
    hunks = row.validation.hunks if row.validation else ()
    to_read = wording.without_echoes(wording.excerpts_to_read(row.excerpts, hunks))
    yield _findings(wording.other_findings(row.findings, to_read, row.reason), row)
    yield map(hunk_figure, to_read[:PAGE_HUNKS])
    if (more := len(to_read) - PAGE_HUNKS) > 0:
        yield tag("p.aside", f"{wording.count(more, 'more hunk')} to read: --json lists them.")
    yield _definitions(_facts(row, in_audit))


def _definitions(facts: Iterator[tuple[str, Content]]) -> Content:
    items = [tag("div", tag("dt", name), tag("dd", fact)) for name, fact in facts if fact]
    return tag("dl", items) if items else None


def _sources(row: Row) -> Iterator[tuple[str, Content]]:
    for cve in row.cves:
        tie = f" ({wording.TIES[row.cve_ties[cve]]})" if cve in row.cve_ties else None
        yield "CVE", [link(cve, wording.cve_url(cve)), tie]
    yield "Commit", row.commit and link(row.commit, row.commit_url)
    origin = wording.origin(row, digits=64)
    yield "Reference", origin and _with_links(origin, row, row.reference_commits)
    # On a branch, a short id may be one of its own commits.
    named = dict.fromkeys(
        commit
        for finding in row.findings
        for commit in _COMMIT.findall(finding.message)
        if (len(commit) > _SHORT or not row.commit) and commit not in origin
    )
    yield "Findings name", _with_links(", ".join(named), row, list(named)) if named else None


def _with_links(text: str, row: Row, commits: Sequence[str]) -> Content:
    """Upstream's other commits have pages like the reference's."""
    pages = dict(zip(row.reference_commits, row.reference_urls, strict=False))
    for known, url in list(pages.items())[:1]:
        pages = {each: url.replace(known, each) for each in commits if known in url} | pages
    pages |= {each[:_SHORT]: url for each, url in pages.items()}
    return [link(part, pages.get(part)) for part in _COMMIT.split(text)]


def _note(note: Note, row: Row) -> Markup:
    text = _with_links(note.message, row, [note.commit] if note.commit else [])
    return tag("p.aside", tag("strong", "Note "), text)


def _header(row: Row) -> Content:
    if not (row.header or "").strip():
        return None
    what = "The commit's message" if row.commit else "The patch's header"
    label = tag("p.label", tag("strong", what), ": its author's words, which nothing has checked")
    text = tag("blockquote", lines_of((row.header or "").strip()))
    return tag("section.claimed", label, text, aria_label=what)


def _findings(findings: Sequence[Finding], row: Row) -> Content:
    commits = [note.commit for note in row.notes if note.commit]
    items = [
        tag("li", badge(finding.status), tag("span", _with_links(str(finding), row, commits)))
        for finding in findings
    ]
    return tag("ul.findings", items) if items else None


def _facts(row: Row, in_audit: bool) -> Iterator[tuple[str, Content]]:
    yield "Verdict", f"{row.status} ({row.reason_code})"
    yield "Upstream", row.upstream
    yield "Release", row.release
    yield "Also in", ", ".join(each.recipe for each in row.also_in)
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


def _offer(row: Row, waivers_file: str) -> Content:
    """The reviewer and the reason are left empty, so that a mere paste records nothing."""
    if not row.exit_code or obstacle_to_waiving(row):
        return None
    name = printable(f"./{row.path}" if row.path.startswith("-") else row.path)
    words = ["patchwarden", "waive", "report.json", name, "--waivers", printable(waivers_file)]
    return tag(
        "div.offer",
        tag("p.label", "If it is right as it is, say who read it and why:"),
        tag("code", shlex.join([*words, "--reviewer", "", "--reason", ""])),
        tag("button.scripted", "Copy", type="button"),
    )
