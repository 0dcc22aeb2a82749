"""The decision as it is stored in `semantic-validation.json`. It holds no source text."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from patchwarden.findings import Finding
from patchwarden.verdict import Exit, Gate, Status, exit_code

SCHEMA_VERSION = 1

BuildStatus = Literal["passed", "failed", "not_run", "stale"]
TestPolicy = Literal["required", "optional"]


class PathClass(StrEnum):
    RUNTIME = "runtime"
    TEST = "test"
    DOCS = "docs"
    BUILD = "build"
    UNCERTAIN = "uncertain"


UNSHIPPED = (PathClass.TEST, PathClass.DOCS)


class HunkKind(StrEnum):
    SAME = "same"
    ADAPTED = "adapted"
    ALTERED = "altered"
    MISPLACED = "misplaced"
    MISSING = "missing"
    EXTRA = "extra"
    """A change of the candidate's own."""
    CONTEXT = "context"
    """No change, but code that a hunk relies on and that differs from upstream's."""


class Lines(Struct, frozen=True):
    """Where a change is: first line (from 1) and count, in the blobs before and after it."""

    old_blob: str | None
    old_start: int
    old_count: int
    new_blob: str | None
    new_start: int
    new_count: int


class Hunk(Struct, frozen=True, kw_only=True):
    """What became of one upstream hunk, or one change of the candidate's own."""

    kind: HunkKind
    status: Status
    code: str
    message: str
    path_class: PathClass
    path: str
    function: str | None = None
    line: int | None = None
    upstream_path: str | None = None
    upstream: Lines | None = None
    backport: Lines | None = None


class Passage(Struct, frozen=True):
    """Some lines of a file, from `first`. With none, it is where the other side's would be."""

    path: str
    blob: str | None
    first: int
    count: int


class ContextDifference(Struct, frozen=True, kw_only=True):
    """Something that the hunk at `path` and `line` relies on, and that differs from upstream's.

    `origin` is the upstream commit that made the difference, if it was found.
    """

    code: str
    why: str
    path: str
    function: str | None
    line: int
    upstream: Passage
    backport: Passage
    origin: str | None


class BehaviourComparison(Struct, frozen=True, kw_only=True):
    """How the candidate behaved beside upstream's two trees and the baseline. It holds no input."""

    compared: int
    """Inputs on which the baseline behaves as upstream's parent does."""
    witnesses: int
    releases_differ: int
    left_out: int
    differs: bool = False
    crashes: bool = False
    """Where it differs, the candidate crashes and upstream's fix does not."""
    counterexample: str | None = None
    """The private file that has the input; a relative name is in the output folder."""
    context_lifted: tuple[int, ...] = ()
    """Which of the capture's context differences ran, from 0."""


class ReproducerResult(Struct, frozen=True, kw_only=True):
    """A registered runner's result on the candidate's git tree `tree`.

    `passed`: it failed on the baseline and passed on the candidate, the same way twice.
    `failed`: it fails on the candidate. With neither, it proves nothing.
    """

    name: str
    tree: str
    passed: bool
    failed: bool
    reason: str
    limitations: tuple[str, ...] = ()
    comparison: BehaviourComparison | None = None
    cannot_lift: str | None = None
    """Why a pass does not answer for any logic of the author's own, if it does not."""


class Circumstances(Struct, frozen=True, kw_only=True):
    """What `check` or an audit knows of a patch beyond its two trees: an input to `decide`."""

    findings: tuple[Finding, ...] = ()
    """What its header, upstream's history or the rest of its series holds against it."""
    notes: tuple[str, ...] = ()
    skipped_hunks: tuple[str, ...] = ()
    """Warnings of hunks that the patch file shows and the build does not apply."""
    needs_no_code: bool = False
    """Another patch for the same CVE has the code, or this one claims no CVE."""
    prerequisites_come_later: bool = False
    """What it lacks is there at the end of its series."""
    context: tuple[ContextDifference, ...] | None = None
    """What differs around it at the end of its series, if more is applied after it."""


class DiffSize(Struct, frozen=True):
    exact_fingerprint: str
    normalized_fingerprint: str
    lines_added: int
    lines_removed: int
    bytes_examined: int


class Validation(Struct, frozen=True, kw_only=True):
    """The verdict on one backport. `findings` is worst first; the first decides."""

    schema_version: int
    status: Status
    reason_code: str
    reason: str
    workflow_status: Literal["completed", "failed"]
    security_gate: Gate
    gate_met: bool
    build_status: BuildStatus
    cve: str | None = None
    manifest_sha256: str | None = None
    baseline_commit: str | None = None
    candidate_commit: str | None = None
    candidate_tree: str | None = None
    reference_commits: tuple[str, ...] = ()
    reference_claimed: bool = False
    reference_paths: tuple[str, ...] = ()
    generated_paths: tuple[str, ...] = ()
    path_map: dict[str, str] = {}
    missing_runtime_paths: tuple[str, ...] = ()
    missing_test_paths: tuple[str, ...] = ()
    missing_symbols: tuple[str, ...] = ()
    prerequisite_issues: tuple[str, ...] = ()
    exact_match: bool = False
    normalized_match: bool = False
    reproducer: ReproducerResult | None = None
    findings: tuple[Finding, ...] = ()
    hunks: tuple[Hunk, ...] = ()
    review_items: tuple[str, ...] = ()
    limitations: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    diff_metrics: dict[str, DiffSize] = {}

    @property
    def exit_code(self) -> Exit:
        return exit_code(self.status, self.security_gate)


class ExcerptLine(Struct, frozen=True):
    """A line of a diff: its sign, its number, raw text, and the spans of text that differ."""

    sign: Literal[" ", "-", "+"]
    number: int
    text: str
    marks: tuple[tuple[int, int], ...] = ()


class Excerpt(Struct, frozen=True):
    """A hunk's source, for a person to read. It is never stored with the decision."""

    hunk: Hunk
    upstream: tuple[ExcerptLine, ...]
    backport: tuple[ExcerptLine, ...]
