"""From test logs to build evidence. Pure.

Only a named test that failed in the same way on the baseline is excused. A problem, and a test
that the baseline passed and the candidate does not report, are listed as failed and never excused.
Nor is a failure at which both runs may have stopped: the tests after it are in neither log.
"""

from typing import Literal

from msgspec.structs import replace

from patchwarden.build_evidence import SCHEMA_VERSION, BuildEvidence, TestResults
from patchwarden.evidence.names import as_in_checkout
from patchwarden.evidence.results import FAIL, TestLog

Build = Literal["passed", "failed", "not_run"]


def evidence_from_logs(
    tree: str,
    log: TestLog,
    baseline: TestLog | None = None,
    *,
    build: Build = "passed",
    allow_missing_tests: bool = False,
    origin: str = "",
) -> BuildEvidence:
    """Evidence that the git tree `tree` gave `log`, where the baseline gave `baseline`."""
    before = baseline or TestLog()
    moved = as_in_checkout(before.results, log.results)
    before = replace(before, results={moved[name]: each for name, each in before.results.items()})
    missing = tuple(name for name in before.passed if name not in log.results)
    failed, skipped = log.failed, log.skipped
    excused = tuple(name for name in failed if _failed_before(name, log, before))
    newly_skipped = set(skipped) & set(before.passed)
    notes = list(log.notes)
    if missing:
        notes.append(f"tests that the baseline passed and this run lacks: {len(missing)}")
    if newly_skipped:
        notes.append(f"tests that the baseline passed and this run skipped: {len(newly_skipped)}")
    notes += [f"on the baseline: {problem}" for problem in before.problems[:10]]
    problems = log.problems
    if excused and not problems and (before.possible_stops or missing):
        problems = log.possible_stops
    if allow_missing_tests and log.named:
        skipped += missing
    else:
        problems += tuple(map(as_missing, missing))
    tests = TestResults(
        passed=log.passed,
        failed=failed + problems,
        skipped=skipped,
        failed_on_baseline=_without(excused, problems),
    )
    return BuildEvidence(
        schema_version=SCHEMA_VERSION,
        tree=tree,
        build=build,
        tests=tests if tests != TestResults() else None,
        origin=origin,
        notes=tuple(notes),
    )


def as_missing(name: str) -> str:
    """How a test that has vanished is listed among the failures."""
    return f"{name} (passed on the baseline, now missing)"


def regressions(evidence: BuildEvidence) -> tuple[str, ...]:
    """The failures that the baseline does not excuse."""
    tests = evidence.tests or TestResults()
    return _without(tests.failed, tests.failed_on_baseline)


def evidence_passes(evidence: BuildEvidence) -> bool:
    return evidence.build == "passed" and not regressions(evidence)


def _failed_before(name: str, log: TestLog, baseline: TestLog) -> bool:
    """Tests may share a name, so each failure must have its twin, in order, on the baseline."""
    then = baseline.results.get(name, "")
    return all(then[at : at + 1] == FAIL for at, now in enumerate(log.results[name]) if now == FAIL)


def _without(names: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    unwanted = set(others)
    return tuple(name for name in names if name not in unwanted)
