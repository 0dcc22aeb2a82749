"""What a layer, package or series asks to be applied, before anything is judged."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from patchwarden.audit.records import Row, shown_header
from patchwarden.findings import Finding, Note, worst_first
from patchwarden.source.patch import header_text


class PatchRules(Struct, frozen=True, kw_only=True):
    """How strictly a build applies its patches. The defaults are GNU patch's."""

    max_fuzz: int = 2
    removes_empty_files: bool = False
    decodes_mail: bool = False
    """Whether a mail's transfer encoding is undone first, as by `git am`."""


class ListedPatch(Struct, frozen=True, kw_only=True, dict=True):
    """One patch of a series, and how the build applies it.

    `problem` keeps it from being applied at all; `doubt` is why it may not be in the build.
    """

    path: str
    data: bytes | None = None
    cves: tuple[str, ...] = ()
    is_cve_patch: bool = False
    added_cves: tuple[str, ...] = ()
    """Under `--since`, those of `cves` that the patch did not claim before."""
    strip: int = 1
    directory: str = ""
    reverse: bool = False
    rules: PatchRules | None = None
    """Its own, where they are not those of its series."""
    problem: Finding | None = None
    doubt: Finding | None = None
    notes: tuple[Note, ...] = ()

    @cached_property
    def sha256(self) -> str | None:
        return None if self.data is None else hashlib.sha256(self.data).hexdigest()


class SourceOnDisk(Struct, frozen=True, kw_only=True):
    """A package's own source on disk. `earlier` replaces files' content; None removes one."""

    folder: str
    patches: str
    earlier: dict[str, bytes | None] = {}


class Series(Struct, frozen=True, kw_only=True):
    """A release and its patches, in order. The release is `source`, `revision` or `version`."""

    format: str
    recipe: str
    project: str
    file: str
    """The recipe or list that defines it."""
    steps: tuple[ListedPatch, ...]
    version: str | None = None
    tag: str | None = None
    """The tag or version that the address of its source spells, which is tried first."""
    package_version: str | None = None
    """The package's own version, where it says more than `version`: `2.9.14+dfsg-1.3`."""
    revision: str | None = None
    source: SourceOnDisk | None = None
    url: str | None = None
    """Where the package gets its source, as written: a repository or an archive."""
    other_urls: tuple[str, ...] = ()
    """Its other addresses for the project, as written and best first, such as a home page."""
    rules: PatchRules = PatchRules()
    removed: tuple[ListedPatch, ...] = ()
    """Under `--since`, CVE patches that it had before. Its job says which are not needed."""

    @property
    def release(self) -> tuple[str | None, ...]:
        return self.version, self.tag, self.revision

    @property
    def work(self) -> object:
        """What two series have in common if one job judges both."""
        return self.steps, self.release


@dataclass
class Plan:
    """`rows` are decided already: patches that nothing applies, recipes that cannot be read.

    `others` are the series with nothing to judge. `--since` looks there for a fix that was deleted.
    """

    series: list[Series] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    others: list[Series] = field(default_factory=list)


def unjudged(code: str, message: str) -> Finding:
    return Finding.unjudged(code, message)


def uncertain(message: str) -> Finding:
    return Finding.of("application_uncertain", message)


def never_applied(message: str) -> Finding:
    return Finding.of("patch_not_applied", message)


def row_for(step: ListedPatch, recipe: str, *findings: Finding) -> Row:
    """A row that its findings alone decide."""
    ordered = worst_first(findings)
    return Row(
        path=step.path,
        cves=step.cves,
        status=ordered[0].status,
        reason_code=ordered[0].code,
        reason=str(ordered[0]),
        recipe=recipe,
        sha256=step.sha256,
        header=shown_header(header_text(step.data)) if step.data else None,
        findings=ordered,
        notes=step.notes,
    )
