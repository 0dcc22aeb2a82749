"""JUnit XML, as pytest, Surefire, CTest, GoogleTest, Jest and Node write it."""

from dataclasses import dataclass
from xml.parsers.expat import ExpatError, ParserCreate

from patchwarden.errors import InputError
from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, Result, shorten
from patchwarden.limits.evidence import TEST_NESTING

_SUITES = ("testsuites", "testsuite")
_FAILURES = ("failure", "error", "rerunFailure", "rerunError")
_RAN = ("", "run", "completed", "pass", "passed", "ok", "success")
_DID_NOT_RUN = ("notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending")


@dataclass
class _Suite:
    attributes: dict[str, str]
    cases_before: int
    failures_before: int


@dataclass
class _Case:
    name: str
    result: Result


def read_junit(data: bytes | str, recorder: Recorder, *, what: str) -> None:
    """Entities need a DOCTYPE, which is refused. Expanding namespaces would take quadratic time."""
    reader, parser = _Reader(recorder, what), ParserCreate()
    parser.StartDoctypeDeclHandler = reader.refuse_doctype
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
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

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self._descend(tag)
        if tag in _SUITES:
            short = {key: shorten(value) for key, value in attributes.items()}
            self._suites.append(_Suite(short, self._recorder.count, self._recorder.failures))
        elif tag == "testcase":
            self._cases.append(_Case(self._name(attributes), _stated_result(attributes)))
        elif tag in _FAILURES and self._cases:
            self._cases[-1].result = FAIL
        elif tag in _FAILURES:
            self._problem(self._suites[-1], "has an error outside its test cases")
        elif tag == "skipped" and self._cases and self._cases[-1].result == PASS:
            self._cases[-1].result = SKIP

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        self._depth -= 1
        if tag in _SUITES:
            self._check_totals(self._suites.pop())
        elif tag == "testcase":
            case = self._cases.pop()
            self._recorder.add(case.name, case.result)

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

    def _name(self, attributes: dict[str, str]) -> str:
        suite = self._suites[-1].attributes
        name = attributes.get("name", "").strip() or "unnamed"
        group = attributes.get("classname", suite.get("name", "")).strip()
        if group and group != name:
            name = f"{group}.{name}"
        file = attributes.get("file") or suite.get("file")
        return f"{file}::{name}" if file else name

    def _check_totals(self, suite: _Suite) -> None:
        cases = self._recorder.count - suite.cases_before
        failed = self._recorder.failures - suite.failures_before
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
