"""What a test log says, whatever its format.

A failure is a named test that failed. A problem is a sign that the log does not tell the whole
story: a crash, a timeout, a cut. Only a failure can be excused by the baseline.
"""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Final, Literal

from msgspec import Struct

from patchwarden.build_evidence import without_duration
from patchwarden.errors import InputError
from patchwarden.limits.evidence import TEST_NAME_CHARACTERS, TEST_NAME_TOTAL, TEST_RESULTS

Result = Literal["P", "F", "S"]
PASS: Final = "P"
FAIL: Final = "F"
SKIP: Final = "S"

LEAVE_IT_OUT = "leave that test out, or run it before one that passes"

_OWN_FAULTS = {4, 6, 7, 8, 11}
"""Linux's SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV. A SIGKILL comes from outside."""


class TestLog(Struct, frozen=True, kw_only=True):
    """The results of one run of a test suite."""

    __test__ = False  # not a pytest class

    results: dict[str, str] = {}
    """For each name, a letter for each time that it was reported: `P`, `F` or `S`."""
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    possible_stops: tuple[str, ...] = ()
    """Failures after which nothing shows that the run went on, each with what to do about it."""
    crashed: bool = False
    """A program died of its own fault, or exited non-zero partway through its plan."""

    @property
    def named(self) -> bool:
        return bool(self.results)

    @property
    def failed(self) -> tuple[str, ...]:
        return self._worst_is(FAIL)

    @property
    def skipped(self) -> tuple[str, ...]:
        return self._worst_is(SKIP)

    @property
    def passed(self) -> tuple[str, ...]:
        return self._worst_is(PASS)

    def _worst_is(self, result: Result) -> tuple[str, ...]:
        return tuple(sorted(name for name, all_ in self.results.items() if _worst(all_) == result))


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The part of a Yocto log to read; by default, all of it."""

    packages: tuple[str, ...] = ()
    run_id: str | None = None

    def wants(self, package: str) -> bool:
        return not self.packages or package in self.packages


class Recorder:
    """Where the parsers put what they read, within the limits."""

    def __init__(self) -> None:
        self.count = 0
        self.failures = 0
        self.packages: set[str] = set()
        self.stopped_partway = False
        """Some of the planned tests were reported, and not all."""
        self.hides_failures: str | None = None
        """Why a report may list a failed test as passed. Only an exit status of 0 clears it."""
        self.possible_stops: dict[str, None] = {}
        self.shows_failed_command = False
        """Make or a CI service says that something failed, which a failed test would explain."""
        self._faulted = self._exited_badly = False
        self._characters = 0
        self._results: dict[str, list[Result]] = defaultdict(list)
        self._timed: Counter[str] = Counter()
        self._problems: dict[str, None] = {}
        self._notes: dict[str, None] = {}

    def add(self, name: str, result: Result) -> None:
        """Record a result. Names that differ only in a duration are told apart by their order."""
        bare = without_duration(name)
        if bare != name:
            self._timed[bare] += 1
            name = f"{bare} ({self._timed[bare]})" if self._timed[bare] > 1 else bare
        self._results[self._admit(name)].append(result)
        self.count += 1
        self.failures += result == FAIL

    def problem(self, text: str) -> None:
        self._problems[self._admit(text)] = None

    def may_have_stopped(self, where: str, advice: str) -> None:
        """The log ends as it would had a failure ended the run, and as it would had none."""
        text = f"nothing shows that the run went on after {where} failed; {advice}"
        self.possible_stops[self._admit(text)] = None

    def note(self, text: str) -> None:
        self._notes[self._admit(text)] = None

    def died(self, text: str, signal: int | None) -> None:
        self._faulted |= signal in _OWN_FAULTS
        self.problem(text)

    def exit_status(self, subject: str, status: int, *, explained: bool) -> None:
        """A failed test explains a plain non-zero status; nothing explains death by a signal."""
        self._exited_badly |= status != 0
        if status < 0 or 128 < status <= 192:
            number = abs(status) % 128
            self.died(f"{subject}: died from signal {number} (exit status {status})", number)
        elif status and self.hides_failures:
            self.problem(f"{subject}: exit status {status}, and {self.hides_failures}")
        elif status and not explained:
            self.problem(f"{subject}: exit status {status}, yet no test is reported as failed")

    def finish(self) -> TestLog:
        if self.shows_failed_command and self.count and not (self.failures or self._problems):
            self.problem("make, ninja or the CI job failed, yet no test is reported as failed")
        results = {name: "".join(each) for name, each in self._results.items()}
        return TestLog(
            results=results,
            problems=tuple(self._problems),
            notes=tuple(self._notes),
            possible_stops=tuple(self.possible_stops),
            crashed=self._faulted or (self.stopped_partway and self._exited_badly),
        )

    def _admit(self, text: str) -> str:
        text = shorten(text)
        self._characters += len(text)
        if self.count + len(self._problems) >= TEST_RESULTS or self._characters > TEST_NAME_TOTAL:
            raise too_many_results()
        return text


def too_many_results() -> InputError:
    return InputError(
        f"the test logs are past the limit of {TEST_RESULTS:,} results or {TEST_NAME_TOTAL:,} "
        "characters of names; keep only the tests of the patched code",
        code="limit_exceeded",
    )


def shorten(name: str) -> str:
    """A name of bounded length that no other name shares."""
    if len(name) <= TEST_NAME_CHARACTERS:
        return name
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:32]
    return f"{name[: TEST_NAME_CHARACTERS - 35]}...{digest}"


def _worst(results: str) -> Result:
    return FAIL if FAIL in results else SKIP if SKIP in results else PASS
