"""Under `--since`: fixes that were taken out, and CVEs that an old patch newly claims."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.patch_file import header_of
from patchwarden.audit.jobs.schedule import Scheduler
from patchwarden.audit.plan import ListedPatch, Plan, Series, row_for
from patchwarden.audit.records import Row
from patchwarden.claims.headers import read_claims
from patchwarden.claims.upstream_history import SHORT
from patchwarden.findings import Finding, Note

_CHANGED_LINE = re.compile(rb"^[-+](?![-+]{2}|- \r?$).*", re.M)


def with_added_cves(series: Series, earlier: Plan) -> Series:
    """Mark the CVEs that each patch did not have before, under this name or another.

    A patch that cites the same commits as an old one is taken for it, however it was edited.
    """
    old = [step for each in _all(earlier) if each.project == series.project for step in each.steps]
    by_path = {step.path: step for each in _all(earlier) for step in each.steps}
    by_change = {_change(step): step for step in old}
    by_citation = defaultdict(list)
    for step in old:
        by_citation[_cited(step)].append(step)
    steps = []
    for step in series.steps:
        was = by_path.get(step.path) or (by_change.get(_change(step)) if _change(step) else None)
        before = [was] if was else by_citation[_cited(step)] if _cited(step) else []
        had = {cve for each in before for cve in each.cves}
        added = tuple(cve for cve in step.cves if cve not in had) if before else ()
        steps.append(replace(step, added_cves=added))
    return replace(series, steps=tuple(steps))


def removed_fixes(
    plan: Plan, earlier: Plan, folder: AuditedFolder, scheduler: Scheduler
) -> tuple[list[Row], list[Note]]:
    """Give each CVE patch that is gone a row, or a note if it is no longer needed."""
    rows, notes, requests = [], [], []
    successors, has_row = _Successors(plan, earlier), {row.path for row in plan.rows}
    for old in _all(earlier):
        fixes = [step for step in old.steps if step.is_cve_patch and step.path not in has_row]
        if not fixes:
            continue
        for series in successors.of(old):
            lost = tuple(step for step in fixes if not _is_kept(step, series))
            requests += [replace(series, removed=lost)] if lost else []
        if successors.of(old):
            continue
        if folder.has(old.file) or old.source:
            rows += [_row(step, old.recipe) for step in fixes]
        else:
            notes += [_note(step, f"with {old.recipe}") for step in fixes]
    results = scheduler.run([(series, ()) for series in requests])
    for series, result in zip(requests, results, strict=True):
        for step in series.removed:
            if step.path in result.still_fixed:
                notes.append(_note(step, f"and {series.recipe} has its fix without it"))
            else:
                rows.append(_row(step, series.recipe))
    return rows, notes


class _Successors:
    """Finds the series that build now what an earlier one built."""

    def __init__(self, plan: Plan, earlier: Plan) -> None:
        self._by_file = {series.file: series for series in _all(plan)}
        old_files = {series.file for series in _all(earlier)}
        self._new = [series for series in _all(plan) if series.file not in old_files]
        self._new_by_project = defaultdict(list)
        for series in self._new:
            self._new_by_project[series.project].append(series)

    def of(self, old: Series) -> list[Series]:
        """The same file; else a new one for the project; else a new one with the same source."""
        if old.file in self._by_file:
            return [self._by_file[old.file]]
        return self._new_by_project.get(old.project) or [
            series
            for series in self._new
            if (series.version, series.revision) == (old.version, old.revision)
            or (old.url and series.url == old.url)
        ]


def _all(plan: Plan) -> Iterator[Series]:
    yield from plan.series
    yield from plan.others


def _change(step: ListedPatch) -> tuple[bytes, ...]:
    return tuple(_CHANGED_LINE.findall(step.data or b""))


def _cited(step: ListedPatch) -> frozenset[str]:
    claims = read_claims(header_of(step.data or b""))
    return frozenset(each[:SHORT] for each in claims.cited or claims.picked or claims.exported)


def _is_kept(old: ListedPatch, series: Series) -> bool:
    """A patch that stays, or is only renamed, is judged in its own row."""
    heirs = [each for each in series.steps if each.is_cve_patch and {*old.cves} <= {*each.cves}]
    if any(each.path == old.path for each in heirs):
        return True
    return bool(_change(old)) and any(_change(each) == _change(old) for each in heirs)


def _row(step: ListedPatch, recipe: str) -> Row:
    message = (
        f"it was taken out, and {recipe} is not shown to have the fix without it; restore it, "
        "or give the clone that has the new release"
    )
    return row_for(step, recipe, Finding.of("fix_removed", message))


def _note(step: ListedPatch, why: str) -> Note:
    return Note("patch_removed", f"{step.path} was removed, {why}")
