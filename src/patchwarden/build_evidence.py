"""The build evidence file, which `evidence` writes and `backport` reads."""

import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.limits.source import BUILD_EVIDENCE_BYTES

SCHEMA_VERSION = 1

LOG_FORMATS = ("auto", "junit", "tap", "ptest", "testresults")

_TIME = r"\d{1,9}(?:[.,]\d{1,9})? ?(?:[nuµμm]?s|m?secs?|(?:milli)?seconds?)"
_DURATION = re.compile(
    rf" (?:[(\[<](?:in |took |time[=:] ?)?{_TIME}[)\]>]"
    rf"|(?:- )?(?:in |took |time[=:] ?|(?=\d{{1,9}}\.\d)){_TIME}(?=$| > ))"
    rf"|__{_TIME}_$"  # as testresults.json spells brackets
)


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


def without_duration(name: str) -> str:
    """`reads a header (12 ms)` is the same test as `reads a header (13 ms)`."""
    bare = _DURATION.sub("", name)
    return name if bare == name else bare.rstrip() or name


def refuse_with_no_build(evidence: object, *, no_build: bool) -> None:
    """Evidence that `--no-build` would ignore could hide a failed build."""
    if evidence is not None and no_build:
        raise InputError("give --build-evidence or --no-build, not both")


def load_build_evidence(path: Path) -> BuildEvidence:
    value = strict_json.load(path, limit=BUILD_EVIDENCE_BYTES, what="build evidence")
    strict_json.require_version(value, SCHEMA_VERSION, what=f"build evidence {path}")
    return strict_json.convert(value, BuildEvidence, what=f"build evidence {path}")
