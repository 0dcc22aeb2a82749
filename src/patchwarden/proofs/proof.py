"""What a reproducer's runs prove. Pure.

A reproducer passes only if it fails on the baseline and passes on the candidate, the same way
twice. A baseline that merely does not build or load has not failed. Whatever is neither a pass
nor a steady failure of the candidate proves nothing.
"""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from patchwarden.backport.records import BehaviourComparison
from patchwarden.backport.rules import builds
from patchwarden.backport.rules.required_tests import Outcome, RequiredTest
from patchwarden.build_evidence import TestResults
from patchwarden.evidence import BuildRun, TestLog

UNSAFE_LIMITS = "The hidden suite ran under --unsafe-rlimits-only, which enforces fewer limits."


class Shown(Enum):
    FIXED = auto()
    NOT_FIXED = auto()
    NOTHING = auto()


class Proof(NamedTuple):
    shown: Shown
    reason: str
    limitations: tuple[str, ...] = ()
    comparison: BehaviourComparison | None = None
    cannot_lift: str | None = None
    counterexample: dict[str, bytes] | None = None
    """Private files by their suffixes."""
    is_suspect: bool = False
    """It is not merely that evidence is lacking."""


class Cases(NamedTuple):
    """One run of a hidden suite. Cases are told apart by position, so no id is at hand to leak."""

    passed: bool
    outcomes: tuple[str, ...]
    """Each case's reason code."""
    misbehaved: bool
    """A function that had loaded was called and did not give what was expected."""
    built: bool = True


def nothing(reason: str) -> Proof:
    return Proof(Shown.NOTHING, reason)


def prove_by_cases(before: tuple[Cases, Cases], after: tuple[Cases, Cases]) -> Proof:
    """Judge two runs of the hidden suite on the baseline, and two on the candidate."""
    if before[0] != before[1] or after[0] != after[1]:
        return nothing("the hidden suite gave different results on the same tree")
    baseline, candidate = before[0], after[0]
    if not baseline.built and not candidate.misbehaved:
        return nothing("the baseline does not build")
    loads = baseline.passed or baseline.misbehaved
    if not candidate.passed and (loads or candidate.misbehaved):
        return Proof(Shown.NOT_FIXED, "the hidden suite fails on the candidate")
    if baseline.passed:
        return nothing("the baseline passes the hidden suite too; add a case that shows the flaw")
    if not loads:
        return nothing(
            "the baseline fails the hidden suite only because a module or export does not load; "
            "add a case that shows the flaw in a function that it has"
        )
    return Proof(Shown.FIXED, "the hidden suite fails on the baseline and passes on the candidate")


def prove_by_tests(
    before: tuple[BuildRun, BuildRun],
    after: tuple[BuildRun, BuildRun],
    *,
    untouched: TestLog,
    required: Sequence[RequiredTest],
) -> Proof:
    """Judge two runs of each tree with the reference's tests, `required`, laid over it.

    `untouched` is what the baseline gives with its own tests.
    """
    if _essence(before[0]) != _essence(before[1]) or _essence(after[0]) != _essence(after[1]):
        return nothing("the tests gave different results on the same tree")
    if not before[0].built:
        return nothing("the baseline does not build with the reference's tests")
    if not after[0].built:
        return nothing("the candidate does not build with the reference's tests")
    baseline, candidate = before[0].log, after[0].log
    if not (baseline.named or candidate.named):
        return nothing("the test command named no test; it must give TAP, JUnit or ptest results")
    results = TestResults(candidate.passed, candidate.failed, candidate.skipped)
    outcomes = [Outcome(test, results) for test in required]
    unrelated = _unrelated_failures(candidate, untouched, outcomes)
    if failed := sorted(set(candidate.failed) - unrelated):
        return Proof(Shown.NOT_FIXED, f"tests fail on the candidate: {_some(failed)}")
    if candidate.crashed:
        return Proof(Shown.NOT_FIXED, "the reference's tests crash on the candidate")
    if candidate.problems:
        return nothing(f"the candidate's tests did not finish: {candidate.problems[0]}")
    if missing := builds.not_run([each for each in outcomes if each.named_cases]):
        return nothing(f"the reference's cases are not shown to have passed: {_some(missing)}")
    old_failures_count = not unrelated and any(each.ran for each in outcomes)
    return _compare(baseline, candidate, () if old_failures_count else untouched.failed, unrelated)


def _compare(
    baseline: TestLog, candidate: TestLog, ignored: Collection[str], unrelated: set[str]
) -> Proof:
    """The candidate's run is whole, and fails in nothing but `unrelated`.

    `ignored` failed before the reference's tests came. Those prove nothing if no test of the
    reference's is shown to have run, or if the fix's own might be among `unrelated`.
    """
    passed = set(candidate.passed)
    if lost := sorted({*baseline.passed, *baseline.failed} - passed - unrelated):
        return nothing(f"tests that ran on the baseline do not on the candidate: {_some(lost)}")
    fixed = passed.intersection(baseline.failed)
    if baseline.crashed:
        fixed |= passed.difference(baseline.results)
    fixed.difference_update(ignored)
    if not fixed:
        return nothing("no named test fails on the baseline and passes on the candidate")
    still = (f"These tests fail with or without the fix: {_some(unrelated)}.",) if unrelated else ()
    reason = f"tests fail on the baseline and pass on the candidate: {_some(fixed)}"
    return Proof(Shown.FIXED, reason, still)


def _unrelated_failures(log: TestLog, untouched: TestLog, required: list[Outcome]) -> set[str]:
    """Tests that fail just as they did before the reference's came, and are none of those."""
    old = {name for name in log.failed if untouched.results.get(name) == log.results[name]}
    return old.difference(*(outcome.failures for outcome in required))


def _essence(run: BuildRun) -> object:
    return run.built, run.log.results, run.log.problems, run.log.crashed


def _some(names: Collection[str]) -> str:
    shown = ", ".join(name[:120] for name in sorted(names)[:5])
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"
