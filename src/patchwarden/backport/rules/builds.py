"""What build evidence shows about one tree and its required tests."""

import re
from collections.abc import Iterable, Sequence
from posixpath import basename, splitext

from patchwarden.backport.records import BuildStatus
from patchwarden.build_evidence import BuildEvidence

PROBLEMS = {
    "not_run": "there is no build evidence; give --build-evidence, or --no-build for source alone",
    "stale": "the build evidence is for another tree; build this candidate",
    "failed": "the build or a test failed; mend it and build again",
}


def status_of(build: BuildEvidence | None, tree: str, required: Sequence[str]) -> BuildStatus:
    if build is None:
        return "not_run"
    if build.tree.lower() != tree:
        return "stale"
    if build.build == "passed" and build.tests:
        failed = build.tests.failed
        is_regression = not set(failed) <= set(build.tests.failed_on_baseline)
        if is_regression or any(_names(failed, path, whole=False) for path in required):
            return "failed"
    return build.build


def all_ran(build: BuildEvidence | None, required: Sequence[str]) -> bool:
    tests = build and build.tests
    return all(
        tests
        and _names(tests.passed, path, whole=True)
        and not _names(tests.skipped, path, whole=False)
        for path in required
    )


def _names(tests: Iterable[str], path: str, *, whole: bool) -> bool:
    """Whether a test's name has the path or its stem. A pass of `test12` is none of `test1`."""
    stem = splitext(basename(path))[0]
    pattern = re.escape(stem) + (r"(?!\d)" if whole and stem[-1:].isdigit() else "")
    return any(path in name or re.search(pattern, name) for name in tests)
