"""The build evidence file, which `evidence` writes and `backport` reads."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.limits.source import BUILD_EVIDENCE_BYTES

SCHEMA_VERSION = 1


class TestResults(Struct, frozen=True, forbid_unknown_fields=True):
    """Test names by outcome. A misspelt key is an error, since it could hide a failure."""

    __test__ = False  # not a pytest class

    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    failed_on_baseline: tuple[str, ...] = ()


class BuildEvidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What happened when the git tree `tree` was built and tested."""

    schema_version: int
    tree: str
    build: Literal["passed", "failed", "not_run"]
    tests: TestResults | None = None
    origin: str = ""
    notes: tuple[str, ...] = ()


def load_build_evidence(path: Path) -> BuildEvidence:
    value = strict_json.load(path, limit=BUILD_EVIDENCE_BYTES, what="build evidence")
    strict_json.require_version(value, SCHEMA_VERSION, what=f"build evidence {path}")
    return strict_json.convert(value, BuildEvidence, what=f"build evidence {path}")
