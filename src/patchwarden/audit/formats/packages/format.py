"""One package or a tree of them: each is read alone, and then the patches that none applies."""

import os
from abc import abstractmethod
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.interface import PackageFormat
from patchwarden.audit.formats.packages.declared import (
    Declared,
    gives_other_reason,
    rows_without_patch,
    with_declared_cves,
)
from patchwarden.audit.formats.patch_file import BACKUP_SUFFIXES, content_of, is_diff, read_step
from patchwarden.audit.plan import (
    ListedPatch,
    Plan,
    Series,
    never_applied,
    row_for,
    uncertain,
    unjudged,
)
from patchwarden.audit.records import Row
from patchwarden.claims.headers import claimed_cves, cve_ids
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import SERIES_PATCHES
from patchwarden.source.patch.series import PATCH_SUFFIXES


@dataclass
class Package:
    """What one spec or makefile says."""

    name: str
    series: list[Series] = field(default_factory=list)
    declared: list[Declared] = field(default_factory=list)
    hints: list[Declared] = field(default_factory=list)
    """CVEs that a comment ties to a patch, which claim nothing without it."""
    set_aside: list[Declared] = field(default_factory=list)
    """CVEs that it says need no patch."""
    left_out: dict[str, Finding] = field(default_factory=dict)
    """By path, why a file is not applied, where more can be said than the format's `unlisted`."""
    blind: str | None = None
    """Why it may apply patches that were not seen."""
    problem: Finding | None = None

    def declare(self, claim: Declared) -> None:
        """Take a CVE to be fixed by a patch, unless its words give another reason."""
        (self.set_aside if gives_other_reason(claim.status) else self.declared).append(claim)


class PackageTree(PackageFormat):
    """A format in which one file defines a package, whose patches lie near it."""

    claim: ClassVar[str]
    """How a package declares a CVE as fixed; the ids follow these words."""
    unlisted: ClassVar[str]
    """Why a patch that a package does not mention is not applied, and the cure."""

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
        plan, by_home = Plan(), defaultdict(list)
        for path in self.definitions(folder):
            package = self._read(folder, path)
            by_home[self.home(folder, path)].append(package)
            if package.problem:
                subject = ListedPatch(path=folder.relative(path), data=content_of(folder, path))
                plan.rows.append(row_for(subject, package.name, package.problem))
            for series in package.series:
                is_audited = any(step.is_cve_patch for step in series.steps)
                (plan.series if is_audited else plan.others).append(series)
            steps = [step for series in package.series for step in series.steps]
            plan.rows += rows_without_patch(
                folder, package.name, package.declared, steps, self.claim
            )
            plan.notes += _notes_of(package, steps)
        plan.rows += self._unapplied(folder, plan, by_home)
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
        for path in (*folder.files, *(p for home in outside for p in files_under(folder, home))):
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


def read_patch(folder: AuditedFolder, path: str) -> ListedPatch:
    """Read a patch, with the CVEs in its name or its header."""
    name = os.path.basename(path)
    return read_step(folder, path, lambda _, header: claimed_cves(name, header, anywhere=True))


def downloaded(address: str, name: str) -> ListedPatch:
    """A patch that the build fetches, and saves as `name`."""
    message = f"the patch is downloaded from {address[:200]}; keep it with the package"
    cves = cve_ids(f"{name} {address}")
    problem = unjudged("patch_not_local", message)
    return ListedPatch(path=address, cves=cves, is_cve_patch=bool(cves), problem=problem)


def doubted(steps: Iterable[ListedPatch], why: str | None) -> list[ListedPatch]:
    return [replace(step, doubt=step.doubt or uncertain(why)) if why else step for step in steps]


def files_under(folder: AuditedFolder, place: str) -> list[str]:
    """The files at any depth, sorted."""
    if is_within(place, folder.root) and not os.path.islink(place):
        files = folder.files
    else:
        files = AuditedFolder(place, folder.earlier).files if os.path.isdir(place) else []
    return files[bisect_left(files, f"{place}/") : bisect_left(files, f"{place}0")]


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
