"""A `series` file and the patches beside it, which quilt and Debian both have."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.patch_file import BACKUP_SUFFIXES, is_diff, read_step
from patchwarden.audit.plan import ListedPatch, Plan, Series, never_applied, row_for, unjudged
from patchwarden.claims.headers import claimed_cves
from patchwarden.source.objects import is_safe_path
from patchwarden.source.patch.series import PATCH_SUFFIXES, SeriesLine, parse_series


def listed_patches(folder: AuditedFolder, series_file: str) -> list[ListedPatch]:
    """Read the patches that a series file lists, each with its line's options."""
    patches = os.path.dirname(series_file)
    return [_listed(folder, patches, line) for line in _lines(folder, series_file)]


def plan_series(folder: AuditedFolder, series: Series) -> Plan:
    """Plan one series, with a row for each CVE patch that its file leaves out."""
    finding = never_applied(
        f"{folder.relative(series.file)} does not list it; add it there, or remove the file"
    )
    rows = [row_for(patch, series.recipe, finding) for patch in _unlisted(folder, series.file)]
    is_audited = any(patch.is_cve_patch or patch.problem for patch in series.steps)
    return Plan([series], rows) if is_audited else Plan(rows=rows, others=[series])


def _read(folder: AuditedFolder, patches: str, name: str) -> ListedPatch:
    def cves_of(_: ListedPatch, header: str) -> tuple[str, ...] | None:
        return claimed_cves(name, header, anywhere=True)

    return read_step(folder, f"{patches}/{name}", cves_of)


def _lines(folder: AuditedFolder, series_file: str) -> list[SeriesLine]:
    return parse_series(folder.text(series_file), folder.relative(series_file))


def _listed(folder: AuditedFolder, patches: str, line: SeriesLine) -> ListedPatch:
    name = os.path.normpath(line.name)
    if not is_safe_path(name):
        message = "the series names a file outside its folder; move the patch into it"
        return ListedPatch(
            path=line.name, is_cve_patch=True, problem=unjudged("unsafe_path", message)
        )
    patch = _read(folder, patches, name)
    return replace(patch, strip=line.strip, reverse=line.reverse)


def _unlisted(folder: AuditedFolder, series_file: str) -> Iterator[ListedPatch]:
    patches = os.path.dirname(series_file)
    names = (line.name for line in _lines(folder, series_file))
    listed = {os.path.normpath(os.path.join(patches, name)) for name in names}
    only_patches = os.path.basename(patches) == "patches"
    for path in AuditedFolder(patches, folder.earlier).files if os.path.isdir(patches) else ():
        if path in listed or not is_within(path, patches) or path.endswith(BACKUP_SUFFIXES):
            continue
        named = path.endswith(PATCH_SUFFIXES)
        if named or only_patches:
            patch = _read(folder, patches, path[len(patches) + 1 :])
            if patch.is_cve_patch and (named or is_diff(patch.data)):
                yield patch
