"""A verdict or an audit for a person at a terminal: only what needs them, worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence

from patchwarden.audit.records import Audit, Row
from patchwarden.backport.records import Excerpt, Validation
from patchwarden.limits.report import TERMINAL_HUNKS, TERMINAL_LIST
from patchwarden.report import wording
from patchwarden.report.screen import COLOURS, Screen
from patchwarden.report.terminal_hunk import hunk_lines
from patchwarden.verdict import Status


def print_verdict(validation: Validation, excerpts: Sequence[Excerpt] = ()) -> None:
    """Print the verdict, its reason, and the hunks that need a person."""
    screen = Screen.detect()
    screen.show(verdict_lines(validation, excerpts, screen))


def print_audit(audit: Audit) -> None:
    """Print the patches that need a person, the notes, the clones to get, and a summary."""
    screen = Screen.detect()
    screen.show(audit_lines(audit, screen))


def verdict_lines(
    validation: Validation, excerpts: Sequence[Excerpt], screen: Screen
) -> Iterator[str]:
    yield from _status_line(validation.status, validation.reason_code, [validation.cve], screen)
    yield from screen.prose(validation.reason, lead="  ")
    every = wording.excerpts_to_read(excerpts, validation.hunks)
    to_read = wording.without_echoes(every)
    for excerpt in to_read[:TERMINAL_HUNKS]:
        yield ""
        yield from hunk_lines(excerpt, screen, reason=validation.reason)
    if (more := len(to_read) - TERMINAL_HUNKS) > 0:
        yield ""
        yield from screen.prose(f"{wording.count(more, 'more hunk')} to read: use --html FILE.")
    others = wording.other_findings(validation.findings, every, validation.reason)
    yield from _list("Also found", list(map(str, others)), screen)
    yield ""
    commits = wording.references(validation.reference_commits, validation.reference_claimed)
    reproducer = validation.reproducer
    for name, fact in (
        ("Reference", commits),
        ("Hunks", wording.hunk_tally(validation.hunks)),
        ("Reproducer", f"{reproducer.name}: {reproducer.reason}" if reproducer else ""),
        ("Result", wording.gate_line(validation)),
        ("Limits", " ".join(validation.limitations)),
    ):
        if fact:
            style = "dim" if name == "Limits" else ""
            yield from screen.prose(fact, lead=f"{name:<11}", style=style, lead_style="dim")


def audit_lines(audit: Audit, screen: Screen) -> Iterator[str]:
    """The summary comes last, where a long run leaves the eye."""
    rows = [
        row
        for row in wording.worst_first(audit.patches)
        if row.exit_code or row.waiver or row.notes
    ]
    crowds = Counter(map(_crowd, rows))
    for row in rows:
        if not _crowd(row) or crowds[_crowd(row)] <= TERMINAL_LIST:
            yield from _row_lines(row, screen)
            yield ""
    for crowd, size in crowds.items():
        if crowd and size > TERMINAL_LIST:
            yield from screen.prose(f"{size:,} {crowd}; --html and --json list them.")
            yield ""
    audited = f"{audit.range} in {audit.path}" if audit.range else audit.path
    yield from screen.prose(f"Audit of {audited}: {wording.audit_headline(audit)}", style="bold")
    counts = Counter(row.status for row in audit.patches)
    waived = Counter(row.status for row in audit.patches if row.waiver)
    digits = len(f"{len(audit.patches):,}")
    for status in Status:
        if counts[status]:
            tally = screen.paint(f"  {counts[status]:>{digits},} {status}", COLOURS[status])
            yield tally + (f" ({waived[status]:,} waived)" if waived[status] else "")
    yield from _list("Clones to get", list(map(wording.clone_line, audit.clones_to_get)), screen)
    yield from _list("Notes", [note.message for note in audit.notes], screen)
    if any(row.excerpts and row.exit_code for row in audit.patches):
        yield ""
        yield from screen.prose("--html FILE shows each hunk, upstream beside backport.")
    if audit.limitations:
        yield ""
        yield from screen.prose(" ".join(audit.limitations), lead="Limits: ", style="dim")


def _crowd(row: Row) -> str:
    """Rows like this come in hundreds, and would push the faults off the screen."""
    if row.reason_code == "clone_missing":
        return "patches wait for a clone"
    noun = "commits" if row.commit else "patches"
    return f"accepted {noun} have notes" if row.status.accepted else ""


def _row_lines(row: Row, screen: Screen) -> Iterator[str]:
    yield from _status_line(row.status, row.reason_code, row.cves, screen)
    yield from screen.prose(wording.title(row), lead="  ", style="bold")
    if row.found_by:
        yield from screen.prose(wording.origin(row), lead="  upstream: ", lead_style="dim")
    for cve in row.cve_ties if row.needs_person else ():
        yield from screen.prose(wording.TIES[row.cve_ties[cve]], lead=f"  {cve}: ", style="dim")
    if row.waiver:
        yield from screen.prose(wording.waiver_line(row.waiver), lead="  ", style="dim")
    elif row.exit_code:
        yield from screen.prose(row.reason, lead="  ")
    for note in row.notes:
        yield from screen.prose(note.message, lead="  note: ", lead_style="cyan")


def _status_line(
    status: Status, code: str, cves: Sequence[str | None], screen: Screen
) -> list[str]:
    text = " ".join([f"({code})", *filter(None, cves)])
    return screen.prose(text, lead=f"{status} ", lead_style=f"bold {COLOURS[status]}")


def _list(title: str, items: Sequence[str], screen: Screen) -> Iterator[str]:
    if not items:
        return
    yield ""
    yield screen.paint(title, "bold")
    for item in items[:TERMINAL_LIST]:
        yield from screen.prose(item, lead="  - ")
    if len(items) > TERMINAL_LIST:
        yield f"  and {len(items) - TERMINAL_LIST:,} more, which --json and --html list"
