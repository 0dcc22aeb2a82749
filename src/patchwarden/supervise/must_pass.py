"""`--must-pass`: named tests that fail on the baseline and must pass afterwards. Pure.

Every run here has the overlay laid over its tree, so its names and its output are never for
the agent. The results come from a process that runs the candidate's code.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from patchwarden.errors import InputError
from patchwarden.evidence import BuildRun
from patchwarden.evidence.compare import as_missing
from patchwarden.limits.supervise import LISTED_TESTS
from patchwarden.printable import some_of
from patchwarden.source.objects import encode_name
from patchwarden.supervise.records import MustPassVerdict

_BETWEEN_PARTS = re.compile(r"\.py::|::| > |[./]")
_PARAMETERS = re.compile(r"\[.*\]\Z", re.S)
_NOT_FAILING = "must_pass_not_failing"


def reported_as(wanted: Sequence[str], reported: Collection[str]) -> dict[str, list[str]]:
    """For each wanted test, its exact name; or else all that end with it, whatever parameters.

    So pytest's `tests/test_a.py::test_b` is found in JUnit's `tests.test_a.test_b[1]`.
    """
    by_last_part = defaultdict(list)
    for name in reported:
        for parts in {_parts(name), _parts(_PARAMETERS.sub("", name))}:
            by_last_part[parts[-1]].append((parts, name))

    def names(test: str) -> list[str]:
        end = _parts(test)
        return [name for parts, name in by_last_part[end[-1]] if parts[-len(end) :] == end]

    return {test: [test] if test in reported else names(test) for test in wanted}


def may_define(path: str, text: bytes, test: str) -> bool:
    """Whether a file is the one that a test's name gives, or else has the name's last part."""
    file, found, _ = test.partition("::")
    if found and "." in file:
        return f"/{path}".endswith(f"/{file.removeprefix('./')}")
    return encode_name(_parts(_PARAMETERS.sub("", test))[-1]) in text


def _parts(name: str) -> tuple[str, ...]:
    return tuple(_BETWEEN_PARTS.split(name))


@dataclass(frozen=True, kw_only=True)
class MustPass:
    """The named tests, and what the baseline gave with the overlay and with its own tests."""

    tests: Sequence[str]
    before: BuildRun
    untouched: BuildRun
    overlay_stems: Collection[str]
    allow_missing_tests: bool

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        return reported_as(self.tests, self.before.log.results)

    @cached_property
    def unseen(self) -> list[str]:
        """The tests that the baseline's run does not report."""
        return [test for test in self.tests if not self._names[test]]

    def require_failing(self) -> None:
        """Refuse a test that would show nothing about a change."""
        failed = set(self.before.log.failed)
        seen = [test for test in self.tests if self._names[test]]
        if idle := [test for test in seen if failed.isdisjoint(self._names[test])]:
            raise InputError(
                "--must-pass names tests that pass or are skipped on the baseline, so they would "
                f"show nothing: {some_of(idle)}; leave them out, as no passing test may regress",
                code=_NOT_FAILING,
            )
        if self.unseen and not self._stopped_before_the_tests:
            raise InputError(self._why_unseen(), code=_NOT_FAILING)

    def verdict(self, after: BuildRun) -> MustPassVerdict:
        """A test that the baseline reported must pass under the names that it had there.

        One of those that was skipped there, as for one parameter, may stay so.
        """
        names = self._names | reported_as(self.unseen, after.log.results)
        passed = set(after.log.passed)
        no_worse = passed | set(after.log.skipped).intersection(self.before.log.skipped)
        missed = [
            test
            for test in self.tests
            if passed.isdisjoint(names[test]) or not no_worse.issuperset(names[test])
        ]
        named = {name for each in names.values() for name in each}
        lost = sorted(self._lost(after) - named) if after.log.named else []
        problems = after.log.problems if after.built else after.notes
        if self.unseen:  # a namesake in another file must not answer for one that does not load
            problems += tuple(
                f"{name} failed" for name in after.log.failed if self._is_a_file(name)
            )
        is_met = not (missed or lost or problems)
        return MustPassVerdict(
            status="passed" if is_met else "failed",
            reason_code="passed" if is_met else "must_pass_failed",
            tests_passed=len(self.tests) - len(missed),
            tests_total=len(self.tests),
            not_run_on_baseline=len(self.unseen),
            tests_lost=len(lost),
            not_passed=(*missed, *lost)[:LISTED_TESTS],
            problems=problems[:LISTED_TESTS],
        )

    def outdated(self, after: BuildRun) -> set[str]:
        """How the run without the overlay lists the old tests that the overlay ends or corrects."""
        log, before = after.log, self.before.log
        if log.problems or not log.named:
            return set()
        old = set(self.untouched.log.passed).difference(log.failed, log.skipped)
        if self._was_cut_short:  # then an absent test may just not have been reached
            return old
        return old | set(map(as_missing, old.difference(before.results, log.results)))

    def _lost(self, after: BuildRun) -> set[str]:
        """Other tests that passed. Of those that the baseline ran only without the overlay,
        one that is now absent may have been removed by the overlay.
        """
        log, before = after.log, self.before.log
        worse = {*log.failed, *(() if self.allow_missing_tests else log.skipped)}
        passed = {*before.passed, *set(self.untouched.log.passed).difference(before.results)}
        gone = set() if self.allow_missing_tests else set(before.passed).difference(log.results)
        lost = (passed & worse) | gone
        own = self.untouched.log
        if self._was_cut_short and (own.problems or not own.named):
            # Neither run of the baseline was whole, so it excuses only what it was seen to fail.
            lost |= set(log.failed).difference(before.failed, own.failed)
        return lost

    @property
    def _was_cut_short(self) -> bool:
        return bool(self.unseen or self.before.log.problems)

    @property
    def _stopped_before_the_tests(self) -> bool:
        """As when the tests use a function that the change is to add, or crash without it."""
        log = self.before.log
        if not self.before.built or any(map(self._is_a_file, log.failed)):
            return True
        said = " ".join((*log.problems, self.before.output_tail))
        words = {*self.overlay_stems, *(_parts(test)[-2] for test in self.tests if "::" in test)}
        command_works = log.named or self.untouched.log.named or any(w in said for w in words)
        return bool(log.problems) and command_works

    def _is_a_file(self, name: str) -> bool:
        return any(f".{name}".endswith((f".{stem}", f"/{stem}")) for stem in self.overlay_stems)

    def _why_unseen(self) -> str:
        log = self.before.log
        if not log.named:
            return (
                "--test-cmd names no test on the baseline, so --must-pass cannot be judged; it "
                "must give named results, such as TAP, JUnit (--test-report) or `pytest -v`. "
                f"It printed:\n{self.before.output_tail}"
            )
        return (
            f"--must-pass names tests that --test-cmd does not report: {some_of(self.unseen)}; "
            f"these fail on the baseline: {some_of(log.failed) or 'none'}"
        )
