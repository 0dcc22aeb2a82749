"""What an audit found. Every record here converts to and from plain JSON."""

import re
from typing import Literal

from msgspec import Struct

from patchwarden.backport.records import Excerpt, TestPolicy, Validation
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import HEADER_CHARACTERS
from patchwarden.verdict import Exit, Status, combined_exit
from patchwarden.waivers import Waiver, exit_code_for

SCHEMA_VERSION = 1

FoundBy = Literal[
    "same_commit",
    "cherry_pick_line",
    "upstream_line",
    "pull_request",
    "author_and_subject",
    "same_change",
    "subject",
    "names_cve",
]
"""How the upstream of a commit, or of a patch that cites none, was found."""

CveTie = Literal["advisory", "upstream_message", "patch"]
"""Who says that the reference fixes a CVE: `--osv` or `--cve-info`, upstream, or only the patch."""


class Row(Struct, frozen=True, kw_only=True):
    """One CVE patch, one commit of a branch, or one recipe that could not be read.

    `findings` is worst first and the first decides. It holds the audit's own findings beside
    those of `validation`, which is None for a patch that was never compared with upstream.
    A waiver leaves the status as it is and takes the row out of the exit code.
    Only a commit has `commit`, `subject` and `file`; its `path` is its short id.
    """

    path: str
    cves: tuple[str, ...]
    status: Status
    reason_code: str
    reason: str
    recipe: str
    sha256: str | None = None
    waiver: Waiver | None = None
    upstream: str | None = None
    release: str | None = None
    reference_commits: tuple[str, ...] = ()
    reference_claimed: bool = False
    judged_with: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[Note, ...] = ()
    validation: Validation | None = None
    excerpts: tuple[Excerpt, ...] = ()
    commit: str | None = None
    subject: str | None = None
    found_by: FoundBy | None = None
    file: str | None = None
    """The file to read first."""
    header: str | None = None
    """The patch's prose, cut at a limit. It is the author's word."""
    reference_urls: tuple[str, ...] = ()
    """A web page for each of `reference_commits`; empty if the clone has no known web address."""
    cve_ties: dict[str, CveTie] = {}
    """For each of `cves`, what ties the reference to it; empty if there is no reference."""
    commit_url: str | None = None
    """A web page for `commit`, if its clone has a known web address."""
    version: str | None = None
    """The package's version, or the commit at the branch's tip."""
    code_sha256: str | None = None
    """Of the code that the findings are about. A waiver is bound to it."""
    edits_sha256: str | None = None
    """Of the lines that a commit removes and adds, which a rebase keeps."""
    cves_before_range: tuple[str, ...] = ()
    """Those of a commit's CVEs that the branch also has commits for before the range."""
    also_in: tuple["Row", ...] = ()
    """How the same file fares in the other recipes that apply it, without their hunks."""

    @property
    def exit_code(self) -> Exit:
        return exit_code_for(self.status, self.findings, [self.waiver] if self.waiver else [])

    @property
    def needs_person(self) -> bool:
        """It was judged, and is neither accepted nor waived."""
        return self.exit_code in (Exit.REFUSED, Exit.NEEDS_REVIEW)

    @property
    def package(self) -> str:
        """The recipe's name, less a version that is part of it: `demo-1.2` or `demo_git`."""
        version = re.escape(self.version or "/")
        return re.sub(rf"(?<=.)(?:[-_]v?{version}|_(?:git|[\d%][^_]*))$", "", self.recipe)


def shown_header(text: str) -> str | None:
    """A patch's prose as a row keeps it. A byte that is not UTF-8 has been replaced already."""
    text = text.strip()
    return f"{text[:HEADER_CHARACTERS]}\n[...]" if len(text) > HEADER_CHARACTERS else text or None


class MissingClone(Struct, frozen=True):
    """A repository to clone or update, and the patches that wait for it.

    `url` is read from those patches' headers, so it is foreign text; None if they give none.
    """

    url: str | None
    recipes: tuple[str, ...]
    patches: int


class Audit(Struct, frozen=True, kw_only=True):
    """A whole audit. `patches` is worst first; `summary` counts its rows by status."""

    schema_version: int = SCHEMA_VERSION
    path: str
    kind: str
    tests: TestPolicy = "required"
    since: str | None = None
    range: str | None = None
    summary: dict[str, int] = {}
    waived: int = 0
    patches: tuple[Row, ...] = ()
    clones_to_get: tuple[MissingClone, ...] = ()
    notes: tuple[Note, ...] = ()
    limitations: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        return combined_exit(row.exit_code for row in self.patches)
