"""What is read of one package, and its patches as steps."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.packages.declared import Declared, gives_other_reason
from patchwarden.audit.formats.patch_file import read_step
from patchwarden.audit.plan import ListedPatch, Series, uncertain, unjudged
from patchwarden.claims.headers import claimed_cves, cve_ids
from patchwarden.findings import Finding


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


def read_patch(folder: AuditedFolder, path: str) -> ListedPatch:
    """Read a patch, with the CVEs in its name or its header."""
    name = os.path.basename(path)
    if not folder.is_near(path):
        problem = unjudged("unsafe_path", "it is far outside the package; move the patch into it")
        return ListedPatch(path=folder.relative(path), is_cve_patch=True, problem=problem)
    return read_step(folder, path, lambda _, header: claimed_cves(name, header, anywhere=True))


def downloaded(address: str, name: str) -> ListedPatch:
    """A patch that the build fetches, and saves as `name`."""
    message = f"the patch is downloaded from {address[:200]}; keep it with the package"
    cves = cve_ids(f"{name} {address}")
    problem = unjudged("patch_not_local", message)
    return ListedPatch(path=address, cves=cves, is_cve_patch=bool(cves), problem=problem)


def doubted(steps: Iterable[ListedPatch], why: str | None) -> list[ListedPatch]:
    return [replace(step, doubt=step.doubt or uncertain(why)) if why else step for step in steps]
