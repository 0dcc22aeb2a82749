"""What build evidence shows about one tree and its required tests."""

from collections.abc import Sequence

from patchwarden.backport.records import BuildStatus
from patchwarden.backport.rules.required_tests import Outcome
from patchwarden.build_evidence import BuildEvidence

_PROBLEMS = {
    "not_run": "there is no build evidence; give --build-evidence, or --no-build for source alone",
    "stale": "the build evidence is for another tree; build this candidate",
    "failed": "the build failed; mend it and build again",
}


def status_of(build: BuildEvidence | None, tree: str, required: Sequence[Outcome]) -> BuildStatus:
    """The baseline excuses a failed test, unless it is a required one."""
    if build is None:
        return "not_run"
    if build.tree.lower() != tree:
        return "stale"
    if build.build == "passed" and build.tests:
        is_regression = not set(build.tests.failed) <= set(build.tests.failed_on_baseline)
        if is_regression or any(outcome.failures for outcome in required):
            return "failed"
    return build.build


def problem(status: BuildStatus, build: BuildEvidence | None) -> str:
    """Why evidence of any status but `passed` will not do."""
    if status == "failed" and build and build.build == "passed":
        return "a test failed; mend the code and run the tests again"
    return _PROBLEMS[status]


def not_run(required: Sequence[Outcome]) -> list[str]:
    """The cases, or else the files, that are not shown to have passed."""
    return [
        name
        for outcome in required
        if not outcome.ran
        for name in [f"{case.name[:80]} in {outcome.test.path}" for case in outcome.not_passed]
        or [outcome.test.path]
    ]
