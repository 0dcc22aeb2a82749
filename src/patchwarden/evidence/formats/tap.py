"""The Test Anything Protocol, versions 12 to 14, with subtests and documents in a row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from patchwarden.errors import InputError
from patchwarden.evidence.names import is_absolute
from patchwarden.evidence.results import (
    FAIL,
    PASS,
    SKIP,
    Recorder,
    Result,
    shorten,
    too_many_results,
)
from patchwarden.limits.evidence import (
    TEST_NAME_CHARACTERS,
    TEST_NAME_TOTAL,
    TEST_NESTING,
    TEST_RESULTS,
)

LOOKS_LIKE = re.compile(r"(?m)^ *+(?:TAP version \d|1\.\.\d++ *+(?:#|$)|not ok\b|ok (?:\d++\b|- ))")
"""A bare `ok`, as scripts and `go test` print it, is not enough."""

_LINE = re.compile(r"(?m)^( *+)(\S.*)")
_POINT = re.compile(r"(not )?ok(?!\S)\s*+(\d{1,9}(?![^\s#]))?\s*+(?:-(?!\S))?(.*)")
_PLAN = re.compile(r"1\.\.(\d{1,18})\s*+(?:#|$)")
_CANCELLED = re.compile(r"# cancelled [1-9]")
_NODE_TOTALS = re.compile(r"(?m)^# duration_ms \d")
_DIRECTIVE = re.compile(r"(?i)(?<!\S)#\s*+(skip|todo\b|time=)")


@dataclass
class _Document:
    """One plan and its test points, at one depth."""

    plan: int | None = None
    plan_came_last: bool = False
    numbers: list[int] = field(default_factory=list)
    last_failure: str | None = None
    """No test has passed since."""

    def ends_before(self, number: int | None) -> bool:
        return self.plan_came_last or (number == 1 and self.plan == len(self.numbers))

    def problem(self) -> str | None:
        count = len(self.numbers)
        if self.plan is None:
            return "there is no plan (1..N), so the log may be cut short" if count else None
        if self.plan != count:
            return f"{self.plan} tests were planned and {count} reported"
        if sorted(self.numbers) != list(range(1, count + 1)):
            return f"the tests are not numbered 1 to {count}"
        return None


@dataclass
class _Level:
    indent: int
    document: _Document = field(default_factory=_Document)
    results: list[tuple[str, Result]] = field(default_factory=list)


def read_tap(text: str, recorder: Recorder, *, what: str, parent: str = "") -> None:
    """Read TAP. `parent` is the file that printed it, where a harness says so."""
    reader = _Reader(recorder, what, runs_all=bool(parent or _NODE_TOTALS.search(text)))
    for indent, line in _outside_yaml((len(each[1]), each[2]) for each in _LINE.finditer(text)):
        reader.read(indent, line)
    reader.finish(f"{parent} > " if parent else "")


def _outside_yaml(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Drop the block of diagnostics under a test point, which may quote any text."""
    point, block = None, None
    for indent, line in lines:
        if block is not None and indent >= block:
            if indent == block and line.rstrip() == "...":
                block = None
            continue
        if point is not None and indent > point and line.rstrip() == "---":
            point, block = None, indent
            continue
        point, block = indent if _POINT.match(line) else None, None
        yield indent, line


class _Reader:
    """`runs_all` says that the harness goes on after a failure, or says that it did not."""

    def __init__(self, recorder: Recorder, what: str, *, runs_all: bool) -> None:
        self._runs_all = runs_all
        self._recorder = recorder
        self._what = what
        self._levels = [_Level(0)]
        self._points = 0
        self._prefixed = 0

    def read(self, indent: int, line: str) -> None:
        if line[:9].lower() == "bail out!":
            self._recorder.problem("TAP: the tests bailed out")
        elif _CANCELLED.match(line):
            self._recorder.problem("TAP: tests were cancelled, or timed out")
        elif line.startswith("TAP version ") and not indent:
            self._leave_orphans(0)
            self._close(self._levels[0])
        elif plan := _PLAN.match(line):
            self._plan(indent, int(plan[1]))
        elif (point := _POINT.match(line)) and (point[1] or point[2] or indent % 4 == 0):
            self._point(indent, bool(point[1]), int(point[2]) if point[2] else None, point[3])

    def finish(self, prefix: str) -> None:
        self._leave_orphans(0)
        self._close(self._levels[0])
        for name, result in self._levels[0].results:
            self._recorder.add(prefix + name, result)

    def _plan(self, indent: int, count: int) -> None:
        self._leave_orphans(indent)
        level = self._level(indent)
        if level.document.plan is not None:
            self._close(level)
        level.document.plan = count
        level.document.plan_came_last = bool(level.document.numbers)

    def _point(self, indent: int, failed: bool, number: int | None, rest: str) -> None:
        subtests = self._leave(indent)
        level = self._level(indent)
        if level.document.ends_before(number):
            self._close(level)
        numbers = level.document.numbers
        name, result = _describe(rest, failed)
        if number is None or is_absolute(name[:TEST_NAME_CHARACTERS]):  # Node numbers files apart
            number = len(numbers) + 1
        numbers.append(number)
        name = shorten(name or f"test {numbers[-1]}")
        if result != SKIP:
            level.document.last_failure = name if result == FAIL else None
        self._points += 1
        self._prefixed += len(name) * len(subtests)
        if self._points > TEST_RESULTS or self._prefixed > TEST_NAME_TOTAL:
            raise too_many_results()
        level.results.extend((shorten(f"{name} > {inner}"), each) for inner, each in subtests)
        level.results.append((name, result))

    def _level(self, indent: int) -> _Level:
        if self._levels[-1].indent < indent:
            self._levels.append(_Level(indent))
        if len(self._levels) > TEST_NESTING or indent > 4 * TEST_NESTING:
            raise InputError(
                f"{self._what} nests subtests deeper than the limit of {TEST_NESTING}; "
                "flatten them",
                code="limit_exceeded",
            )
        return self._levels[-1]

    def _leave(self, indent: int) -> list[tuple[str, Result]]:
        """Close every level deeper than `indent`, and give their results."""
        results: list[tuple[str, Result]] = []
        while self._levels[-1].indent > indent:
            level = self._levels.pop()
            self._close(level)
            results = level.results + results
        return results

    def _leave_orphans(self, indent: int) -> None:
        if orphans := self._leave(indent):
            self._recorder.problem("TAP: subtests are followed by no result of their parent")
            self._level(indent).results.extend(orphans)

    def _close(self, level: _Level) -> None:
        if problem := level.document.problem():
            self._recorder.problem(f"TAP: {problem}")
        if 0 < len(level.document.numbers) < (level.document.plan or 0):
            self._recorder.stopped_partway = True
        last = level.document.last_failure
        if last and level.document.plan_came_last and not (level.indent or self._runs_all):
            self._recorder.may_have_stopped(last, "have the plan (1..N) printed first")
        level.document = _Document()


def _describe(rest: str, failed: bool) -> tuple[str, Result]:
    """A test marked TODO counts as skipped, whatever it gave. A failure marked SKIP stands."""
    found = _DIRECTIVE.search(rest)
    name = rest[: found.start()] if found else rest
    directive = found[1].lower() if found else ""
    name = re.sub(r"\\([\\#])", r"\1", name.strip())
    if failed:
        return name, SKIP if directive == "todo" else FAIL
    return name, SKIP if directive in ("skip", "todo") else PASS
