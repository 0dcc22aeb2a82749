"""The review page: one HTML file that loads nothing, and reads in full without its script."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from patchwarden.audit.records import Audit, Row
from patchwarden.backport.records import Excerpt, Validation
from patchwarden.files import write_atomic
from patchwarden.findings import Note
from patchwarden.report import wording
from patchwarden.report.markup import Content, Markup, tag
from patchwarden.report.page_entry import WAIVED, entry, group
from patchwarden.verdict import Status
from patchwarden.waivers import Waiver

_OPEN_AT_FIRST = 3
_SHORT_LIST = 8
_WAIVERS = "waivers.json"
_NEED_A_PERSON = (Status.REJECTED, Status.DIVERGENT, Status.NEEDS_REVIEW)
_GROUPS: dict[str, str] = {
    **{str(status): wording.LABELS[status] for status in _NEED_A_PERSON},
    Status.NOT_EVALUATED: wording.LABELS[Status.NOT_EVALUATED],
    WAIVED: "Waived",
    **{str(status): wording.LABELS[status] for status in Status if status.accepted},
}
_MEANINGS = {str(status): text for status, text in wording.MEANINGS.items()} | {
    WAIVED: "Accepted by a named reviewer"
}


def write_html(audit: Audit, path: Path, *, waivers: Path | None = None) -> None:
    """Write an audit's review page. `waivers` is the file that its `waive` commands name."""
    rows = _in_order(audit.patches)
    scope = [audit.path, audit.kind, f"tests {audit.tests}"]
    scope += [f"changed since {audit.since}"] if audit.since else []
    scope += [audit.range] if audit.range else []
    clones = list(map(wording.clone_line, audit.clones_to_get))
    panels = [
        _panel(f"Clones to get ({len(clones):,})", clones),
        _panel(f"Notes ({len(audit.notes):,})", (note.message for note in audit.notes)),
    ]
    body = [
        _masthead(wording.audit_headline(audit), " \u00b7 ".join(scope)),
        _statuses(rows),
        panels,
        tag("div.columns", _recipes(rows), _entries(rows, str(waivers or _WAIVERS)))
        if rows
        else None,
        tag("footer", _limitations(audit.limitations, rows)),
    ]
    _write(path, f"Audit of {audit.path}", body)


def write_verdict_html(
    validation: Validation,
    excerpts: Sequence[Excerpt],
    path: Path,
    *,
    waivers: Sequence[Waiver] = (),
) -> None:
    """Write one backport's review page. `waivers` are those under which it passes, if any."""
    commit = validation.candidate_commit or validation.candidate_tree or ""
    row = _row(f"backport {commit[:12]}".strip(), validation, excerpts)
    headline = f"{wording.LABELS[row.status]}: {wording.MEANINGS[row.status].lower()}"
    body = [
        _masthead(headline, wording.gate_line(validation)),
        [tag("p.aside.waiver", wording.waiver_line(waiver)) for waiver in waivers],
        _entries([row]),
        tag("footer", _limitations((), [row])),
    ]
    _write(path, f"{validation.cve or row.path}: {wording.LABELS[row.status]}", body)


def write_verdicts_html(
    verdicts: Mapping[str, tuple[Validation, Sequence[Excerpt]]],
    path: Path,
    *,
    title: str = "Backports",
) -> None:
    """Write one review page for several backports, each under its name."""
    rows = _in_order(_row(name, *verdict) for name, verdict in verdicts.items())
    body = [
        _masthead(wording.rows_headline(rows, "backport"), title),
        _statuses(rows),
        _entries(rows),
        tag("footer", _limitations((), rows)),
    ]
    _write(path, title, body)


def _in_order(rows: Iterable[Row]) -> list[Row]:
    """A layer may have hundreds of unjudged rows, which would bury those that need a person."""
    return sorted(wording.worst_first(rows), key=lambda row: not row.needs_person)


def _row(name: str, validation: Validation, excerpts: Sequence[Excerpt]) -> Row:
    return Row(
        path=name,
        cves=(validation.cve,) if validation.cve else (),
        status=validation.status,
        reason_code=validation.reason_code,
        reason=validation.reason,
        recipe="",
        reference_commits=validation.reference_commits,
        reference_claimed=validation.reference_claimed,
        findings=validation.findings,
        notes=tuple(Note("note", text) for text in validation.notes),
        validation=validation,
        excerpts=tuple(excerpts),
    )


def _masthead(headline: str, scope: str) -> Markup:
    theme = tag("button.scripted", "Dark", id="theme", type="button", aria_pressed="false")
    titles = tag("div", tag("p.brand", "Patchwarden"), tag("h1", headline), tag("p.scope", scope))
    return tag("header", titles, theme)


def _statuses(rows: Sequence[Row]) -> Content:
    counts = Counter(map(group, rows))
    buttons = [
        tag(
            f"button.{name}",
            tag("strong", counts[name]),
            tag("span", label),
            tag("small", _MEANINGS[name]),
            type="button",
            aria_pressed="false",
            data_group=name,
        )
        for name, label in _GROUPS.items()
        if counts[name]
    ]
    return tag("section.statuses", buttons, aria_label="Filter by status") if rows else None


def _recipes(rows: Sequence[Row]) -> Markup:
    """Recipes come in the order of their worst patch."""
    recipes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        recipes[row.recipe].append(row)
    buttons = []
    for name, own in recipes.items():
        counts = Counter(map(group, own))
        tally = ", ".join(f"{number} {_GROUPS[key].lower()}" for key, number in counts.items())
        buttons.append(
            tag(
                "button",
                tag("span", name),
                tag("small", f"{sum(row.needs_person for row in own)} of {len(own)}"),
                _bar(counts),
                type="button",
                title=tally,
                aria_label=f"{name}: {tally}",
                aria_pressed="false",
                data_recipe=name,
            )
        )
    heading = tag("h2", "Branch" if rows[0].commit else "Recipes", tag("small", "need a person"))
    return tag("nav.recipes", heading, tag("div", buttons), aria_label="Filter by recipe")


def _bar(counts: Counter[str]) -> Markup:
    """SVG, since the page's policy allows no style attribute."""
    parts, start = [], 0
    for name, number in counts.items():
        parts.append(tag(f"rect.{name}", x=start, width=number, height=1))
        start += number
    return tag(
        "svg", parts, viewBox=f"0 0 {start} 1", preserveAspectRatio="none", aria_hidden="true"
    )


def _entries(rows: Sequence[Row], waivers_file: str | None = None) -> Markup:
    entries = (
        entry(
            row,
            is_open=len(rows) == 1 or (at < _OPEN_AT_FIRST and bool(row.exit_code)),
            waivers_file=waivers_file,
        )
        for at, row in enumerate(rows)
    )
    toolbar = _toolbar(rows) if len(rows) > 1 else None
    nothing = tag("p.nothing", "Nothing matches. Press Esc to clear.", id="nothing", hidden=True)
    return tag("main", toolbar, tag("p", id="printed"), tag("div.entries", entries), nothing)


def _toolbar(rows: Sequence[Row]) -> Markup:
    search = tag(
        "input",
        id="search",
        type="search",
        aria_label="Search",
        placeholder="Search CVE, file, function or code",
    )
    notes = tag("button", "With notes", id="notes", type="button", aria_pressed="false")
    person = tag("button", "Need a person", id="person", type="button", aria_pressed="false")
    keys = [tag("kbd", "/"), " search ", tag("kbd", "j"), tag("kbd", "k"), " move "]
    return tag(
        "div.toolbar.scripted",
        search,
        person,
        notes if any(row.notes for row in rows) else None,
        tag("button", "Open all", id="unfold", type="button"),
        tag("button", "Clear", id="clear", type="button"),
        tag("output", id="shown", aria_live="polite"),
        tag("span.keys", keys, tag("kbd", "Enter"), " open"),
    )


def _limitations(own: Sequence[str], rows: Sequence[Row]) -> Content:
    texts = [text for row in rows if row.validation for text in row.validation.limitations]
    return _panel("What this does not show", dict.fromkeys([*own, *texts]))


def _panel(title: str, texts: Iterable[str]) -> Content:
    items = [tag("li", text) for text in texts]
    panel = tag(
        "details.panel", tag("summary", title), tag("ul", items), open=len(items) <= _SHORT_LIST
    )
    return panel if items else None


def _write(path: Path, title: str, body: Content) -> None:
    style, script = (
        Markup(Path(__file__).with_name(name).read_text(encoding="utf-8"))
        for name in ("page.css", "page.js")
    )
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} - Patchwarden"),
        tag("style", style),
    )
    page = tag("html", head, tag("body", body, tag("script", script)), lang="en")
    write_atomic(path, f"<!doctype html>\n{page}\n".encode())


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
