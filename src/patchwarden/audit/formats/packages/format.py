"""One package or a tree of them: each is read alone, and then the patches that none applies."""

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.interface import FormatOptions, PackageFormat
from patchwarden.audit.formats.packages.declared import (
    rows_without_patch,
    with_declared_cves,
)
from patchwarden.audit.formats.packages.kept import KeptPackage, read_once
from patchwarden.audit.formats.packages.package import Package, read_patch
from patchwarden.audit.formats.patch_file import BACKUP_SUFFIXES, content_of, is_diff
from patchwarden.audit.plan import (
    ListedPatch,
    Plan,
    never_applied,
    row_for,
    uncertain,
    unjudged,
)
from patchwarden.audit.records import Row
from patchwarden.claims.headers import cve_ids
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import SERIES_PATCHES
from patchwarden.source.patch.series import PATCH_SUFFIXES


class PackageTree(PackageFormat):
    """A format in which one file defines a package, whose patches lie near it."""

    claim: ClassVar[str] = ""
    """How a package declares a CVE as fixed; the ids follow these words."""
    unlisted: ClassVar[str]
    """Why a patch that a package does not mention is not applied, and the cure."""

    def __init__(self, options: FormatOptions) -> None:
        super().__init__(options)
        self._kept: dict[str, KeptPackage] = {}

    @classmethod
    @abstractmethod
    def definitions(cls, folder: AuditedFolder) -> Iterator[str]:
        """List the files that each define a package."""

    @abstractmethod
    def read(self, folder: AuditedFolder, path: str) -> Package:
        """Read one package. Raises a PatchwardenError with the cause if it cannot."""

    def home(self, folder: AuditedFolder, path: str) -> str:
        """The folder that holds the package's patches, at any depth."""
        return os.path.dirname(path)

    def plan(self, folder: AuditedFolder) -> Plan:
        store = None if self.options.tool_output else self.options.store
        key = store.key("packages", self.name, folder.root) if store else None
        kept = (store.get(key, dict[str, KeptPackage]) if store else None) or {}
        self._kept = {path: each for path, each in kept.items() if os.path.isfile(path)}
        plan = self._plan(folder)
        if store and self._kept != kept:
            store.put(key, self._kept)
        return plan

    def earlier_plan(self, before: AuditedFolder) -> Plan:
        if self.options.tool_output:
            self._kept = {}
        return self._plan(before)

    def _plan(self, folder: AuditedFolder) -> Plan:
        plan, by_home = Plan(), defaultdict(list)
        for path in self.definitions(folder):
            package = read_once(self._kept, folder, path, partial(self._read, folder, path))
            by_home[self.home(folder, path)].append(package)
            if package.problem:
                subject = ListedPatch(path=folder.relative(path), data=content_of(folder, path))
                plan.rows.append(row_for(subject, package.name, package.problem))
            for series in package.series:
                is_audited = any(step.is_cve_patch for step in series.steps)
                (plan.series if is_audited else plan.others).append(series)
        unapplied = list(self._unapplied(folder, plan, by_home))
        for package in (each for packages in by_home.values() for each in packages):
            steps = [step for series in package.series for step in series.steps]
            has_row = {cve for row in unapplied if row.recipe == package.name for cve in row.cves}
            declared = [each for each in package.declared if each.cve not in has_row]
            plan.rows += rows_without_patch(folder, package.name, declared, steps, self.claim)
            plan.notes += _notes_of(package, steps)
        plan.rows += unapplied
        return plan

    def _read(self, folder: AuditedFolder, path: str) -> Package:
        try:
            package = self.read(folder, path)
            if any(len(series.steps) > SERIES_PATCHES for series in package.series):
                raise LimitExceeded(f"it is past the limit of {SERIES_PATCHES:,} patches")
            return package
        except (PatchwardenError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            stem, suffix = os.path.splitext(os.path.basename(path))
            message = f"{folder.relative(path)} cannot be read: {cause}"
            name = stem if suffix else os.path.basename(os.path.dirname(path))
            return Package(name, problem=unjudged("recipe_unreadable", message))

    def _unapplied(
        self, folder: AuditedFolder, plan: Plan, by_home: dict[str, list[Package]]
    ) -> Iterator[Row]:
        steps = (step for series in (*plan.series, *plan.others) for step in series.steps)
        used = {os.path.normpath(os.path.join(folder.root, step.path)) for step in steps}
        used |= set(map(folder.real, used))
        outside = (home for home in by_home if not is_within(home, folder.root))
        for path in (*folder.files, *(p for home in outside for p in folder.files_under(home))):
            is_named = path.endswith(PATCH_SUFFIXES)
            home = _nearest(path, by_home)
            owners = by_home.get(home, [])
            is_listed = any(path in each.left_out for each in owners)
            if path in used or path.endswith(BACKUP_SUFFIXES):
                continue
            if not (is_named or is_listed or (owners and _may_be_misnamed(path))):
                continue
            declared = [each for package in owners for each in (*package.declared, *package.hints)]
            step = with_declared_cves(read_patch(folder, path), declared)
            if step.is_cve_patch and (is_named or is_diff(step.data)):
                name = owners[0].name if owners else os.path.dirname(step.path) or "."
                yield row_for(step, name, self._why_unused(path, owners))

    def _why_unused(self, path: str, owners: list[Package]) -> Finding:
        if not owners:
            return uncertain("it is in no package's folder; check that the build is given it")
        for package in owners:
            if package.problem:
                return package.problem
            if package.blind:
                return uncertain(f"it was not seen to be applied, but {package.blind}")
        reasons = (each.left_out[path] for each in owners if path in each.left_out)
        return next(reasons, never_applied(self.unlisted))


def _nearest(path: str, homes: dict[str, list[Package]]) -> str:
    while path != "/" and path not in homes:
        path = os.path.dirname(path)
    return path


def _may_be_misnamed(path: str) -> bool:
    name = os.path.basename(path)
    return bool(cve_ids(name)) or ".patch" in name or "/patches/" in path


def _notes_of(package: Package, steps: list[ListedPatch]) -> Iterator[Note]:
    patched = {cve for step in steps for cve in step.cves}
    if cves := [each.cve for each in package.set_aside if each.cve not in patched]:
        listed = ", ".join(dict.fromkeys(cves))
        yield Note("cve_set_aside", f"{package.name} says that no patch is needed for {listed}")
