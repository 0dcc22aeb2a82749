"""JUnit XML, as pytest, Surefire, CTest, GoogleTest, gotestsum, Jest, Meson and Node write it."""

import re
from dataclasses import dataclass, field
from xml.parsers.expat import ExpatError, ParserCreate

from patchwarden.errors import InputError
from patchwarden.evidence.formats.junit_stops import EarlyStop
from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, Result, shorten
from patchwarden.limits.evidence import TEST_NESTING

_SUITES = ("testsuites", "testsuite")
_FAILURES = ("failure", "error", "rerunFailure", "rerunError")
_RAN = ("", "run", "completed", "pass", "passed", "ok", "success")
_DID_NOT_RUN = ("notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending")
_MESON_ROOT = ["tests", "errors", "failures"]
_MESON_SUITE = ["name", "tests", "errors", "failures", "skipped"]
_NODE_TOTAL = re.compile(r" (fail|cancelled) [1-9]\d*+ ")
_DIED = re.compile(r"internal error$|.{0,30}worker '\w++' crashed while running")
"""pytest's messages."""


@dataclass
class _Suite:
    attributes: dict[str, str]
    cases_before: int
    failures_before: int


@dataclass
class _Case:
    name: str
    attributes: dict[str, str]
    failure: dict[str, str] | None = None
    """The attributes of its failure or error."""
    skip: dict[str, str] | None = None
    failure_text: list[str] = field(default_factory=list)

    @property
    def result(self) -> Result:
        if self.skip and self.skip.get("type") == "todo":  # Node lists its failure too
            return SKIP
        stated = _stated_result(self.attributes)
        if self.failure is not None or stated == FAIL or self.never_started:
            return FAIL
        return stated if self.skip is None else SKIP

    @property
    def never_started(self) -> bool:
        """CTest lists such a test as skipped, or as failed in no time at all."""
        status = None if "result" in self.attributes else self.attributes.get("status")
        if status == "notrun" and self.skip is not None:
            return not self.skip.get("message", "").startswith(("SKIP_", "Disabled"))
        return status == "fail" and self.attributes.get("time") == "0"

    @property
    def ended_the_run(self) -> bool:
        """A pytest worker, or a Go test program, died in it."""
        text = "".join(self.failure_text)
        if text.startswith("=== RUN ") and ("--- FAIL" not in text or "\npanic: " in text):
            return True
        return bool(self.failure and _DIED.match(self.failure.get("message", "")))


def read_junit(data: bytes | str, recorder: Recorder, *, what: str) -> None:
    """Entities need a DOCTYPE, which is refused. Expanding namespaces would take quadratic time."""
    reader, parser = _Reader(recorder, what), ParserCreate()
    parser.StartDoctypeDeclHandler = reader.refuse_doctype
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    parser.CommentHandler = reader.comment
    parser.buffer_text = True
    try:
        parser.Parse(data, True)
    except (ExpatError, LookupError, ValueError) as error:
        raise InputError(
            f"{what} is cut short or is not well-formed XML ({error}); supply the whole report",
            code="damaged_log",
        ) from None


class _Reader:
    """Takes the parser's events, so that no tree is built."""

    def __init__(self, recorder: Recorder, what: str) -> None:
        self._recorder = recorder
        self._what = what
        self._depth = 0
        self._suites: list[_Suite] = []
        self._cases: list[_Case] = []
        self._listed = self._listed_failures = 0
        self._is_in_failure = self._any_ran = False
        self._uncollected: list[str] = []
        self._early_stop = EarlyStop()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self._descend(tag)
        self._early_stop.see_element(tag, attributes)
        self._is_in_failure = False
        if tag in _SUITES:
            self._check_writer(attributes)
            short = {key: shorten(value) for key, value in attributes.items()}
            self._suites.append(_Suite(short, self._listed, self._listed_failures))
        elif tag == "testcase":
            self._cases.append(_Case(self._name(attributes), attributes))
        elif tag in _FAILURES and self._cases:
            self._cases[-1].failure, self._is_in_failure = attributes, True
        elif tag in _FAILURES:
            self._problem(self._suites[-1], "has an error outside its test cases")
        elif tag == "skipped" and self._cases:
            self._cases[-1].skip = attributes

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        self._depth -= 1
        self._is_in_failure = False
        if tag in _SUITES:
            self._check_totals(self._suites.pop())
        elif tag == "testcase":
            self._record(self._cases.pop())
        if not self._depth:
            self._record_uncollected()
            self._early_stop.report(self._recorder)

    def text(self, text: str) -> None:
        if self._is_in_failure:
            self._cases[-1].failure_text.append(text)

    def comment(self, text: str) -> None:
        """Node's totals. A test with subtests is written as a suite, without its own failure."""
        self._early_stop.see_comment(text)
        total = _NODE_TOTAL.fullmatch(text)
        if total and total[1] == "cancelled":
            self._recorder.problem("JUnit: tests were cancelled, or timed out")
        elif total and not self._recorder.failures:
            self._recorder.problem("JUnit: the report counts failures and lists none")

    def refuse_doctype(self, *_: object) -> None:
        raise InputError(f"{self._what} has a DOCTYPE, which JUnit XML never needs; remove it")

    def _descend(self, tag: str) -> None:
        if not self._depth and tag not in _SUITES:
            raise InputError(
                f"{self._what} is XML but not JUnit: its root is <{tag[:40]}>; "
                "supply a report whose root is <testsuites> or <testsuite>",
                code="foreign_log",
            )
        self._depth += 1
        if self._depth > TEST_NESTING:
            raise InputError(
                f"{self._what} is nested deeper than the limit of {TEST_NESTING}; flatten it",
                code="limit_exceeded",
            )

    def _check_writer(self, attributes: dict[str, str]) -> None:
        root = list(self._suites[0].attributes) if self._suites else []
        if root == _MESON_ROOT and list(attributes)[: len(_MESON_SUITE)] == _MESON_SUITE:
            self._recorder.hides_failures = (
                "Meson's JUnit report can list a test that timed out or died as passed; "
                "supply what `meson test` prints instead"
            )

    def _name(self, attributes: dict[str, str]) -> str:
        suite = self._suites[-1].attributes
        name = attributes.get("name", "").strip() or "unnamed"
        group = attributes.get("classname", suite.get("name", "")).strip()
        if group == "test" and not self._suites[0].attributes and suite.get("name") != "pytest":
            outer = (each.attributes.get("name", "") for each in self._suites[1:])
            name = " > ".join([*outer, name])  # Node gives every test that class
        elif group and group != name:
            name = f"{group}.{name}"
        file = attributes.get("file") or suite.get("file")
        return f"{file}::{name}" if file else name

    def _record(self, case: _Case) -> None:
        self._listed += 1
        self._listed_failures += case.failure is not None or case.result == FAIL
        if not case.attributes.keys() & {"name", "classname"}:
            self._recorder.problem("JUnit: a test has no name, as when pytest is interrupted")
            return
        if case.failure and case.failure.get("message") == "collection failure":
            self._uncollected.append(shorten(case.name))
            return
        self._any_ran |= case.result != SKIP
        self._recorder.add(case.name, case.result)
        self._early_stop.see_result(case.name, case.result)
        if case.never_started:
            self._recorder.problem(f"JUnit: {case.name} could not be started")
        elif case.ended_the_run:
            self._recorder.problem(f"JUnit: the test process died in {case.name}")

    def _record_uncollected(self) -> None:
        """Unless it is told to go on, pytest runs no test once a file has failed to load."""
        for name in self._uncollected:
            if self._any_ran:
                self._recorder.add(name, FAIL)
            else:
                self._recorder.problem(f"JUnit: pytest could not load {name}, and ran no test")

    def _check_totals(self, suite: _Suite) -> None:
        cases = self._listed - suite.cases_before
        failed = self._listed_failures - suite.failures_before
        tests, failures, errors = (_total(suite, key) for key in ("tests", "failures", "errors"))
        if (failures or errors) and not failed:
            self._problem(suite, "counts failures or errors and lists none")
        if tests > cases and not (cases and _counts_subtests(suite)):
            self._problem(suite, f"counts {tests} tests and lists {cases}")

    def _problem(self, suite: _Suite, text: str) -> None:
        self._recorder.problem(f"JUnit: the suite {suite.attributes.get('name', '')!r} {text}")


def _stated_result(attributes: dict[str, str]) -> Result:
    """CTest and GoogleTest state the outcome in attributes. A word we do not know is a failure."""
    words = [attributes.get(key, "").strip().lower() for key in ("status", "result")]
    if any(word not in _RAN + _DID_NOT_RUN for word in words):
        return FAIL
    return SKIP if any(word in _DID_NOT_RUN for word in words) else PASS


def _total(suite: _Suite, key: str) -> int:
    stated = suite.attributes.get(key, "").strip()
    return int(stated) if stated.isdecimal() else 0


def _counts_subtests(suite: _Suite) -> bool:
    """pytest counts each subtest and lists only the test that holds them."""
    return suite.attributes.get("name") == "pytest" and "hostname" in suite.attributes
