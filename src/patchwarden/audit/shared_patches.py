"""One row for a patch file, however many recipes apply it."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from patchwarden.audit.plan import Plan, Series
from patchwarden.audit.records import Row
from patchwarden.findings import Note


def with_version(row: Row, series: Series) -> Row:
    """A series' row, with the version of its package."""
    return replace(row, version=series.package_version or series.version)


def one_a_patch(rows: Iterable[Row], plan: Plan) -> list[Row]:
    """Where several recipes apply one file, its row is the worst of theirs, and holds the rest."""
    twins, versions = defaultdict(list), defaultdict(list)
    for series in plan.series + plan.others:
        versions[series.recipe].append(series)
    judged = {series.work: series for series in plan.series}
    for series in plan.others:
        if same := judged.get(series.work):
            twins[same.recipe, same.package_version or same.version].append(series)
    by_path: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if row.version is None and len(versions[row.recipe]) == 1:
            row = with_version(row, versions[row.recipe][0])
        by_path[row.path].append(row)
    for own in by_path.values():
        recipes = {row.recipe for row in own}
        own += [
            with_version(replace(row, recipe=series.recipe), series)
            for row in own
            for series in twins[row.recipe, row.version]
            if series.recipe not in recipes
        ]
    return [_merged(*sorted(each, key=lambda row: row.status.rank)) for each in by_path.values()]


def _merged(worst: Row, *others: Row) -> Row:
    notes = [
        Note("also_applied", f"in {row.recipe} it is {row.status.value}: {row.reason}")
        for row in others
        if (row.status, row.reason_code) != (worst.status, worst.reason_code)
    ]
    cves = tuple(dict.fromkeys(cve for row in (worst, *others) for cve in row.cves))
    also_in = tuple(replace(row, validation=None, excerpts=(), header=None) for row in others)
    return replace(worst, cves=cves, notes=(*worst.notes, *notes), also_in=also_in)
