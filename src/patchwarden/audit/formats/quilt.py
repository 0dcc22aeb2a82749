"""A quilt series, or a Debian source package, as a series of patches."""

import os
import re
from collections.abc import Iterator

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.patch_file import BACKUP_SUFFIXES, is_diff, read_step
from patchwarden.audit.plan import (
    ListedPatch,
    Plan,
    Series,
    SourceOnDisk,
    never_applied,
    row_for,
    uncertain,
    unjudged,
)
from patchwarden.limits.audit import RECIPE_BYTES
from patchwarden.source.objects import is_safe_path
from patchwarden.source.patch.series import PATCH_SUFFIXES, SeriesLine, parse_series, text_of

_CHANGELOG = re.compile(r"^(\S++) \((?:\d++:)?([^)\s]++)\)", re.M)
_NAMED_VERSION = re.compile(r"(.*?)[-_]v?(\d.*)")


def plan_debian(folder: AuditedFolder, package: str) -> Plan:
    def text(name: str) -> str:
        return _text(folder, f"{package}/debian/{name}")

    patches = f"{package}/debian/patches"
    vendor = f"{patches}/debian.series"
    series_file = vendor if folder.has(vendor) else f"{patches}/series"
    source_format = text("source/format").strip()
    as_dpkg = "quilt" in source_format or not source_format
    plan, steps = _plan("debian", folder, series_file, as_dpkg=as_dpkg)
    if not as_dpkg and not re.search("quilt|patchsys|patch ", text("rules")):
        doubt = uncertain(
            f"dpkg-source applies no series in format {source_format[:20]}, "
            "and debian/rules does not use quilt"
        )
        steps = [replace(step, doubt=doubt) for step in steps]
    newest = _CHANGELOG.search(text("changelog"))
    name = newest[1] if newest else os.path.basename(package)
    version = newest[2].rsplit("-", 1)[0].rpartition("+really")[2] if newest else None
    series = Series(
        recipe=name,
        project=name,
        steps=tuple(steps),
        version=version and re.sub(r"[+~.](?:dfsg|ds|repack).*", "", version),
        source=SourceOnDisk(folder=package, patches=patches),
        as_dpkg=as_dpkg,
    )
    return _with_series(plan, series)


def plan_quilt(folder: AuditedFolder, series_file: str) -> Plan:
    patches = os.path.dirname(series_file)
    top = os.path.dirname(patches) if os.path.basename(patches) == "patches" else patches
    plan, steps = _plan("quilt", folder, series_file, as_dpkg=False)
    name = os.path.basename(top)
    named = _NAMED_VERSION.fullmatch(name)
    series = Series(
        recipe=name,
        project=named[1] if named else name,
        steps=tuple(steps),
        version=named[2] if named else None,
        source=SourceOnDisk(folder=top, patches=patches),
    )
    return _with_series(plan, series)


def _with_series(plan: Plan, series: Series) -> Plan:
    plan.rows = [replace(row, recipe=series.recipe) for row in plan.rows]
    if any(step.is_cve_patch or step.problem for step in series.steps):
        plan.series.append(series)
    return plan


def _plan(
    kind: str, folder: AuditedFolder, series_file: str, *, as_dpkg: bool
) -> tuple[Plan, list[ListedPatch]]:
    patches = os.path.dirname(series_file)
    entries = parse_series(_text(folder, series_file), folder.relative(series_file))
    listed = {os.path.normpath(os.path.join(patches, entry.name)) for entry in entries}
    finding = never_applied(
        f"{folder.relative(series_file)} does not list it; add it there, or remove the file"
    )
    rows = [row_for(step, "", finding) for step in _unlisted(folder, patches, listed)]
    return Plan(kind, rows=rows), [_step(folder, patches, entry, as_dpkg) for entry in entries]


def _step(folder: AuditedFolder, patches: str, entry: SeriesLine, as_dpkg: bool) -> ListedPatch:
    name = os.path.normpath(entry.name)
    if not is_safe_path(name):
        message = "the series names a file outside its folder; move the patch into it"
        return ListedPatch(
            path=entry.name, is_cve_patch=True, problem=unjudged("unsafe_path", message)
        )
    step = read_step(folder, f"{patches}/{name}", anywhere=True, name=name)
    # dpkg-source ignores a line's options.
    return step if as_dpkg else replace(step, strip=entry.strip, reverse=entry.reverse)


def _unlisted(folder: AuditedFolder, patches: str, listed: set[str]) -> Iterator[ListedPatch]:
    only_patches = os.path.basename(patches) == "patches"
    for path in AuditedFolder(patches, folder.earlier).files if os.path.isdir(patches) else ():
        if path in listed or not is_within(path, patches) or path.endswith(BACKUP_SUFFIXES):
            continue
        if (named := path.endswith(PATCH_SUFFIXES)) or only_patches:
            step = read_step(folder, path, anywhere=True, name=path[len(patches) + 1 :])
            if step.is_cve_patch and (named or is_diff(step)):
                yield step


def _text(folder: AuditedFolder, path: str) -> str:
    if not folder.has(path):
        return ""
    return text_of(folder.read(path, limit=RECIPE_BYTES, what="the file"))
