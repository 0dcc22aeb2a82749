"""An audit from end to end: plan, judge, waive and sum up."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from patchwarden.audit import since as changes
from patchwarden.audit.advised_patches import advised_patches
from patchwarden.audit.branch import run as branch
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import FormatOptions, PackageFormat
from patchwarden.audit.formats.registry import format_of
from patchwarden.audit.jobs.cache import Cache, KnownClaims
from patchwarden.audit.jobs.clones import find_clones
from patchwarden.audit.jobs.schedule import Mapper, Progress, Scheduler, in_this_process
from patchwarden.audit.lost_and_added import removed_fixes, with_added_cves
from patchwarden.audit.plan import Plan, Series
from patchwarden.audit.records import Audit, Row
from patchwarden.audit.shared_patches import one_a_patch, with_version
from patchwarden.audit.upstreams.fetch import Say, fetch_upstreams
from patchwarden.audit.upstreams.links import with_links, with_own_links
from patchwarden.audit.upstreams.listing import clones_to_get
from patchwarden.audit.waiving import with_waiver
from patchwarden.backport import CveInfo, load_cve_info
from patchwarden.backport.records import TestPolicy
from patchwarden.claims.osv import Advisories
from patchwarden.errors import InputError
from patchwarden.findings import Note
from patchwarden.verdict import Status
from patchwarden.waivers import Waivers, load_waivers

_LIMITATIONS = (
    "Nothing was built or run, so equivalent is the best status.",
    "Unless an advisory names it, a reference is the commit that the patch cites or is like.",
    "A match with upstream does not show that upstream's fix is complete.",
)


def run_audit(
    path: Path | str,
    *,
    upstreams: Path | str | None = None,
    commit_range: str | None = None,
    upstream_branch: str | Sequence[str] = (),
    cve_info: Path | None = None,
    osv: Path | None = None,
    fetch: Path | None = None,
    since: str | None = None,
    waivers: Path | None = None,
    tests: TestPolicy = "required",
    bitbake_env: Sequence[Path] = (),
    rpmspec: Sequence[Path] = (),
    release: str | None = None,
    cache: Path | None = None,
    map_jobs: Mapper = in_this_process,
    progress: Progress | None = None,
    on_fetch: Say | None = None,
) -> Audit:
    """Judge every CVE patch of a layer, a package, a folder of packages or a quilt series.

    `upstreams` is a folder of clones. `release` is the tag or commit that a single series applies
    to, where its version does not lead there. `cache` is a private folder for earlier results.
    `fetch` lists repositories to clone or update there first, and `on_fetch` hears of each.
    With `commit_range`, as `BASE..TIP`, judge each commit of that range of the repository `path`
    against `upstream_branch`, in this process; `upstreams` is needed if that is in another clone.
    Raises InputError for bad arguments; whatever is wrong with one patch is in its row.
    """
    branches = [upstream_branch] if isinstance(upstream_branch, str) else list(upstream_branch)
    if fetch and upstreams is None:
        raise InputError("--fetch needs --upstreams DIR, the folder to fetch into")
    advisories = Advisories(Path(osv)) if osv else None

    def prepared() -> tuple[Note, ...]:
        """Fetch, once the other arguments are known to be good."""
        fetched = (
            fetch_upstreams(Path(fetch), Path(upstreams), on_fetch) if fetch and upstreams else ()
        )
        return (*fetched, *(advisories.notes if advisories else ()))

    if commit_range is not None:
        if since is not None or release is not None or bitbake_env or rpmspec:
            raise InputError(
                "--since, --release, --bitbake-env and --rpmspec are for patch files, not --range"
            )
        waived, kept = load_waivers(waivers) if waivers else Waivers(), Cache(cache)
        first_notes = prepared()
        rows = branch.judge_range(
            path,
            commit_range,
            upstream_branches=branches,
            upstreams=None if upstreams is None else Path(upstreams),
            cve_info=cve_info,
            osv=advisories,
            tests=tests,
            cache=kept,
            progress=progress,
        )
        kept.prune()
        audit = Audit(
            path=str(path), kind="branch", tests=tests, range=commit_range, notes=first_notes
        )
        rows = with_own_links(with_links(rows), str(path))
        rows = [with_waiver(row, row.path, waived) for row in rows]
        return _with_rows(replace(audit, limitations=branch.LIMITATIONS), rows)
    if branches:
        raise InputError("--upstream-branch is for a branch's commits; give --range BASE..TIP too")
    if upstreams is None:
        raise InputError("give --upstreams DIR, a folder of clones; or for a branch, --range")
    if not os.path.isdir(path):
        raise InputError(f"{path} is not a folder; name a layer, a package or a series' folder")
    folder = AuditedFolder(os.path.realpath(path))
    waived = load_waivers(waivers) if waivers else Waivers()
    kept = Cache(cache)
    reader = format_of(folder, FormatOptions.of(kept, bitbake_env=bitbake_env, rpmspec=rpmspec))
    plan = reader.plan(folder)
    if advisories and (advised := advised_patches(plan, advisories)):
        folder.advise(advised)  # a package is read more closely once it has a CVE patch
        plan = reader.plan(folder)
    plan = _pinned(plan, release)
    if cve_info:
        _check_entries(load_cve_info(cve_info), plan)
    first_notes = prepared()
    clones = find_clones(Path(upstreams))
    is_named = len(plan.series) == 1 and clones == [os.path.abspath(upstreams)]
    scheduler = Scheduler(
        folder.root,
        clones,
        tests,
        cve_info,
        map_jobs,
        kept,
        KnownClaims(kept, folder.root),
        progress,
        advisories,
        named_homes=clones if is_named else (),
    )
    if since is None:
        rows, notes = _everything(plan, scheduler)
    else:
        sources = [series.source.folder for series in plan.series + plan.others if series.source]
        before = changes.folder_at(folder, since, sources=sources)
        earlier = _earlier_plan(reader, before, plan, release)
        lost, notes = removed_fixes(plan, earlier, folder, scheduler)
        rows = _what_changed(plan, earlier, scheduler) + lost
    rows = with_links(rows, plan.series)
    scheduler.claims.save()
    kept.prune()
    rows = [
        with_waiver(row, os.path.normpath(os.path.join(folder.root, row.path)), waived)
        for row in sorted(one_a_patch(rows, plan), key=lambda row: (row.recipe, row.path))
    ]
    audit = Audit(
        path=str(path),
        kind=reader.name,
        tests=tests,
        since=since,
        clones_to_get=clones_to_get(plan, rows, scheduler.claims),
        notes=tuple(dict.fromkeys([*first_notes, *scheduler.notes, *notes])),
        limitations=(*_LIMITATIONS, *reader.limitations),
    )
    return _with_rows(audit, rows)


def _with_rows(audit: Audit, rows: Sequence[Row]) -> Audit:
    counts = Counter(row.status for row in rows)
    return replace(
        audit,
        summary={status.value: counts[status] for status in Status},
        waived=sum(bool(row.waiver) for row in rows),
        patches=tuple(sorted(rows, key=lambda row: (bool(row.waiver), row.status.rank))),
    )


def _check_entries(info: CveInfo, plan: Plan) -> None:
    """A bad entry is the operator's mistake, and is refused before any work is done."""
    for cve in (cve for series in plan.series for step in series.steps for cve in step.cves):
        if cve in info:
            info.metadata(cve)


def _pinned(plan: Plan, release: str | None) -> Plan:
    """The plan with each distinct series once: `gcc` and `gcc-cross` apply the same patches."""
    distinct: dict[object, Series] = {}
    for series in sorted(plan.series, key=lambda each: (len(each.recipe), each.recipe)):
        distinct.setdefault(series.work, series)
    judged = {series.file for series in distinct.values()}
    plan.others += [series for series in plan.series if series.file not in judged]
    plan.series = list(distinct.values())
    if release is not None:
        if len({(series.version, series.revision) for series in plan.series}) > 1:
            raise InputError("--release is for one recipe or series; audit that folder alone")
        plan.series = [replace(series, revision=release) for series in plan.series]
        plan.others = [replace(series, revision=release) for series in plan.others]
    return plan


def _everything(plan: Plan, scheduler: Scheduler) -> tuple[list[Row], list[Note]]:
    outcomes = scheduler.run([(series, None) for series in plan.series])
    pairs = zip(plan.series, outcomes, strict=True)
    rows = [with_version(row, series) for series, outcome in pairs for row in outcome.rows]
    return plan.rows + rows, plan.notes + [note for outcome in outcomes for note in outcome.notes]


def _earlier_plan(
    reader: PackageFormat, before: AuditedFolder, plan: Plan, release: str | None
) -> Plan:
    if not before.earlier:
        return plan
    try:
        earlier = _pinned(reader.earlier_plan(before), release)
    except InputError:  # it could not be audited then, so all of it is new
        return Plan()
    earlier.series = [changes.with_earlier_source(series, before) for series in earlier.series]
    return earlier


def _what_changed(plan: Plan, earlier: Plan, scheduler: Scheduler) -> list[Row]:
    """Rows for the patches that changed, and for others that are now worse off than they were."""
    then = {series.recipe: series for series in earlier.series}
    pairs = [
        (series, *changes.concerned(series, then.get(series.recipe))) for series in plan.series
    ]
    pairs = [pair for pair in pairs if pair[1] or pair[2]]
    outcomes = scheduler.run(
        [(with_added_cves(series, earlier), changed | others) for series, changed, others in pairs]
    )
    old_rows = {(row.path, row.sha256, row.reason) for row in earlier.rows}
    rows = [row for row in plan.rows if (row.path, row.sha256, row.reason) not in old_rows]
    doubtful = []
    for (series, changed, _), outcome in zip(pairs, outcomes, strict=True):
        own = [with_version(row, series) for row in outcome.rows]
        rows += [row for row in own if row.path in changed]
        if unsure := [r for r in own if r.path not in changed and not r.status.accepted]:
            doubtful.append((then[series.recipe], unsure))
    old = scheduler.run([(series, {row.path for row in unsure}) for series, unsure in doubtful])
    for (_, unsure), outcome in zip(doubtful, old, strict=True):
        known = {row.path: _faults(row) for row in outcome.rows}
        rows += [row for row in unsure if _faults(row) - known.get(row.path, Counter())]
    return rows


def _faults(row: Row) -> Counter[object]:
    """Findings without their line numbers, which any earlier patch can shift."""
    return Counter((each.status, each.code, each.path, each.function) for each in row.findings)
