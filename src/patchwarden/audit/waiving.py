"""Waivers for an audit's rows: applying them, and recording new ones from a report."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchwarden import reasons, strict_json
from patchwarden.audit.records import SCHEMA_VERSION, Audit, Row
from patchwarden.errors import InputError
from patchwarden.limits.audit import REPORT_BYTES
from patchwarden.printable import printable
from patchwarden.reasons import Trait
from patchwarden.waivers import Binding, Waiver, Waivers
from patchwarden.waivers.binding import digest_of, fingerprints
from patchwarden.waivers.lookup import today
from patchwarden.waivers.storage import checked, editing

_SHORTEST_ID = 7


def with_waiver(row: Row, path: str, waivers: Waivers) -> Row:
    """The row with the waiver that holds for it, or with notes on those that lapsed."""
    if row.status.accepted or not waivers.all:
        return row
    waiver, notes = waivers.lookup(path, row.sha256, row.findings, _binding_of(row))
    return replace(row, waiver=waiver, notes=(*notes, *row.notes))


def obstacle_to_waiving(row: Row) -> str | None:
    """Why no waiver can be recorded for a row."""
    if row.status.accepted:
        return "it is accepted, and needs no waiver"
    for fault in row.findings:
        if not fault.status.accepted and reasons.has(fault.code, Trait.NEVER_WAIVED):
            return f"no waiver covers {fault.code}: {fault.message}"
    return None if row.sha256 else f"it has no text to bind a waiver to: {row.reason}"


def load_audit(path: Path) -> Audit:
    """Read what `audit --json` printed, in this release or an earlier one."""
    what = f"the report {path}"
    value = strict_json.load(path, limit=REPORT_BYTES, what="the report")
    if not isinstance(value, dict) or "patches" not in value:
        raise InputError(f"{what} has no rows; give the output of `patchwarden audit --json`")
    strict_json.require_version(value, SCHEMA_VERSION, what=what)
    return strict_json.convert(value, Audit, what=what)


def waive(
    audit: Audit,
    rows: Sequence[str],
    waivers: Path,
    *,
    reviewer: str | None = None,
    reason: str | None = None,
    expires: str | None = None,
) -> list[tuple[Row, Waiver]]:
    """Record a bound waiver for each row, named by its path or commit, in place of any earlier one.

    Without a reviewer and a reason, bind the waiver that holds for the row. Raises InputError, and
    then records none.
    """
    if (reviewer is None) != (reason is None):
        raise InputError("give both --reviewer and --reason; or neither, to bind an old waiver")
    chosen = {row.path: row for row in (_row_named(audit, name) for name in rows)}
    recorded = []
    with editing(waivers) as listed:
        known = Waivers(listed)
        for row in chosen.values():
            if obstacle := obstacle_to_waiving(row):
                raise InputError(f"{row.path} cannot be waived: {obstacle}")
            path, now = os.path.abspath(os.path.join(audit.path, row.path)), _binding_of(row)
            earlier = [
                each for each in known.naming(path, row.sha256, now) if _is_replaced(each, row, now)
            ]
            if reviewer is None or reason is None:
                decision = _holding(known, row, path, now)
            else:
                ends = (each.expires for each in earlier if (each.expires or "") >= today())
                end = min(filter(None, ends), default=None)
                decision = Waiver(sha256="", reviewer=reviewer, reason=reason, expires=end)
            if expires is not None:
                decision = replace(decision, expires=expires)
            waiver = _bound(decision, row, now)
            at = next((at for at, each in enumerate(listed) if each in earlier), len(listed))
            listed[at:] = [waiver, *(each for each in listed[at:] if each not in earlier)]
            recorded.append((row, waiver))
    return recorded


def _binding_of(row: Row) -> Binding:
    """Where several recipes apply the patch, a waiver answers for it in each of them."""
    rows = [each for each in (row, *row.also_in) if not each.status.accepted]
    is_new_work = bool(row.commit and not row.validation)
    found = {fingerprints(each.findings, with_messages=not is_new_work) for each in rows}
    codes = sorted({each.code_sha256 for each in rows if each.code_sha256})
    return Binding(
        package=None if row.commit else row.package,
        subject=row.subject,
        change=row.edits_sha256,
        cves=row.cves,
        reference=row.reference_commits,
        findings=tuple(sorted(each for group in found for each in group)),
        code=digest_of(codes) if len(codes) > 1 else next(iter(codes), None),
        source=row.validation.candidate_tree if row.validation else row.release,
    )


def _bound(decision: Waiver, row: Row, now: Binding) -> Waiver:
    assert row.sha256
    waiver = replace(
        decision,
        path=None if row.commit else row.path,
        sha256=row.sha256,
        codes=tuple(sorted({each.partition(" ")[0] for each in now.findings})),
        bound_to=replace(now, source=None) if now.code else now,
    )
    waiver = checked(waiver, "--")
    if waiver.expires is not None and waiver.expires < today():
        raise InputError(f"--expires {waiver.expires!r} is not today or later; give a later day")
    return waiver


def _is_replaced(waiver: Waiver, row: Row, now: Binding) -> bool:
    """One file may serve several packages and branches, whose waivers must stay."""
    if not waiver.bound_to:
        return waiver.sha256 == row.sha256
    if row.commit:
        is_here = waiver.bound_to.code == now.code and waiver.has_change(row.sha256, now)
        return is_here or waiver.sha256 == row.sha256
    return waiver.bound_to.package == now.package


def _holding(known: Waivers, row: Row, path: str, now: Binding) -> Waiver:
    waiver, notes = known.lookup(path, row.sha256, row.findings, now)
    if not waiver:
        why = notes[0].message if notes else "the file has none for it"
        raise InputError(f"{row.path} has no waiver to bind: {why}; give --reviewer and --reason")
    return waiver


def _row_named(audit: Audit, name: str) -> Row:
    """By its path, the end of that, the path from where the audit ran, or its commit."""
    path, digits = os.path.normpath(name.strip()), name.strip().lower()
    found = [
        row
        for row in audit.patches
        if path in (row.path, printable(row.path), os.path.normpath(f"{audit.path}/{row.path}"))
    ] or [
        row
        for row in audit.patches
        if row.path.endswith(f"/{path}")
        or (len(digits) >= _SHORTEST_ID and (row.commit or "").startswith(digits))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{name} fits {len(found)} rows ({_listed(found)}); name one in full")
    if of_cve := [row for row in audit.patches if name.strip().upper() in row.cves]:
        raise InputError(f"{name} is a CVE; name the rows that you reviewed: {_listed(of_cve)}")
    raise InputError(f"the report has no row {name}; give a row's path, or its commit")


def _listed(rows: Sequence[Row]) -> str:
    return ", ".join(row.path for row in rows[:5]) + ", ..." * (len(rows) > 5)
