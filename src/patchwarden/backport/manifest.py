"""What is fixed before the patch's author starts, and what is captured when the author is done."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from patchwarden import strict_json
from patchwarden.backport.metadata import InitializationCheck
from patchwarden.backport.path_classes import classify
from patchwarden.backport.records import ContextDifference, DiffSize, PathClass, TestPolicy
from patchwarden.backport.surroundings import Surroundings
from patchwarden.source.objects import Entry
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Change

MANIFEST_VERSION = 1
SOURCES_VERSION = 2
CAPTURE_VERSION = 2

Sources = dict[str, bytes]
"""Text by blob id. A binary file, link or submodule has none, and is compared by its id."""


class ReferenceCommit(Struct, frozen=True):
    """One upstream commit, and the parent that it is measured against."""

    commit: str
    parent: str | None
    changes: tuple[Change, ...]


class LackingName(Struct, frozen=True):
    """Upstream's added code uses it, upstream's parent defines it, and the baseline does not."""

    name: str
    defined_in: str


class Manifest(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True, omit_defaults=True
):
    """`reference-manifest.json`. Paths are upstream's, except where a field says otherwise."""

    schema_version: int
    cve: str | None
    baseline_commit: str | None
    baseline_tree: str
    baseline_pinned: bool
    reference_commits: tuple[str, ...]
    reference_claimed: bool
    parent_basis: str | None
    steps: tuple[ReferenceCommit, ...]
    prerequisite_commits: tuple[str, ...]
    open_prerequisites: tuple[ReferenceCommit, ...]
    """Those that the baseline was not shown to have."""
    changed_paths: tuple[str, ...]
    file_statuses: dict[str, str]
    runtime_paths: tuple[str, ...]
    test_paths: tuple[str, ...]
    docs_paths: tuple[str, ...]
    build_paths: tuple[str, ...]
    uncertain_paths: tuple[str, ...]
    explicit_classes: dict[str, PathClass]
    path_map: dict[str, str]
    tests: TestPolicy
    required_tests: tuple[str, ...]
    equivalent_tests: tuple[str, ...]
    """Our paths."""
    expected_symbols: tuple[str, ...]
    prerequisite_symbols: tuple[str, ...]
    lacking_names: tuple[LackingName, ...]
    initialization_checks: tuple[InitializationCheck, ...]
    preexisting_fix_proven: bool
    preexisting_fix_evidence: tuple[str, ...]
    reproducer: str | None
    diff: DiffSize
    may_be_the_flaw: bool = False
    """Only a header or an untyped hash names the reference, so holding it proves nothing."""
    fix_in_history: bool = False
    """The baseline descends from the reference, and from no revert of it."""
    reverted_by: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file as it is written."""
        return hashlib.sha256(strict_json.dumps(self).encode()).hexdigest()

    def our_path(self, upstream_path: str) -> str:
        return self.path_map.get(upstream_path, upstream_path)


def class_of(explicit: Mapping[str, PathClass], upstream_path: str, path: str) -> PathClass:
    """The metadata's word; else the class by name, where code on either side is code."""
    if named := explicit.get(upstream_path) or explicit.get(path):
        return named
    return PathClass.RUNTIME if classify(path) == PathClass.RUNTIME else classify(upstream_path)


@dataclass(frozen=True)
class Reference:
    """A manifest, with upstream's text, which the manifest itself never holds."""

    manifest: Manifest
    sources: Sources
    origin_of: Callable[[LackingName], str | None]
    """The upstream commit that brought a name. It searches history, so it is asked sparingly."""
    read_blob: Callable[[str], bytes]
    surroundings: Surroundings | None = None
    """None if it was stored without the code around the fix."""
    upstream: Repository | None = None
    """None if it was read back from an output folder."""

    def test_files(self) -> dict[str, tuple[str, bytes]]:
        """The reference's test files after the fix, by our paths, with their modes."""
        return {
            self.manifest.our_path(path): (entry.mode, self.read_blob(entry.id))
            for path, entry in final_tests(self.manifest).items()
        }


def final_tests(manifest: Manifest) -> dict[str, Entry]:
    last = {change.path: change.new for step in manifest.steps for change in step.changes}
    return {path: e for path in manifest.test_paths if (e := last.get(path)) and e.is_file}


class FileCase(Struct, frozen=True, kw_only=True):
    """One file in four versions. `upstream_path` is None where only the candidate changes it."""

    path: str
    upstream_path: str | None
    path_class: PathClass
    parent: Entry | None
    fixed: Entry | None
    baseline: Entry | None
    candidate: Entry | None
    is_whole: bool = True
    """False if the series' commits could not be summed, so that some are not in `fixed`."""
    used_by: str | UnsetType = UNSET
    """The runtime code that imports or names it, though its name is a test's or a document's."""
    quoted_spacing: str | UnsetType = UNSET
    """Says which argument is spaced unlike upstream's, where a macro turns that into text."""


class Capture(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """All that `decide` needs of the workspace. It holds source, so it is a private file."""

    schema_version: int
    manifest_sha256: str
    candidate_commit: str | None
    candidate_tree: str
    file_statuses: dict[str, str]
    files: tuple[FileCase, ...]
    prerequisites: dict[str, Literal["carried", "absent", "unknown"]]
    absent_symbols: tuple[str, ...]
    absent_tests: tuple[str, ...]
    anchor_files: dict[str, str]
    """Blob ids of the result's files in which initialisation order is judged."""
    name_origins: dict[str, str | None]
    diff: DiffSize
    sources: Sources
    lacking_forms: tuple[str, ...] = ()
    """Upstream's uses of names, such as `check(2)`, that the baseline defines otherwise."""
    other_checkout: str | None = None
    """Says that the devtool workspace had something else checked out."""
    context: tuple[ContextDifference, ...] | None = None
    """None if the code around the fix was not compared, as in version 1."""
