"""What `go test -json` and `go test -v` print."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import msgspec

from patchwarden.evidence.results import FAIL, LEAVE_IT_OUT, PASS, SKIP, Recorder, Result, shorten

EVENT = re.compile(r'(?m)^\{ ?"(?:Time|Action|ImportPath|Package)": ?"')

_RESULTS: dict[str, Result] = {"pass": PASS, "fail": FAIL, "skip": SKIP}
_RUN = re.compile(r"(?m)^=== RUN ++(\S++)")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S++) \(")
_PACKAGE = re.compile(r"(ok|FAIL) *+[\t ](\S++)[\t ]++(?:\d++\.\d++s|\(cached\)|\[\w++ failed\])")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


@dataclass
class _Package:
    results: list[tuple[str, Result]] = field(default_factory=list)
    running: Counter[str] = field(default_factory=Counter)
    has_panicked: bool = False
    has_failed: bool = False
    went_on: bool = False
    """It started a test after one had failed, which `-failfast` forbids."""

    def start(self, test: str) -> None:
        self.went_on |= self.has_failed
        if not test.startswith("Benchmark"):  # those get no verdict
            self.running[test] += 1

    def end(self, test: str, result: Result) -> None:
        self.running[test] -= 1
        self.results.append((test, result))
        self.has_failed |= result == FAIL

    def printed(self, line: str) -> None:
        """A test program that lives to its end says so, whatever its tests printed."""
        if line.startswith(("panic: ", "fatal error: ")):
            self.has_panicked = True
        elif line.rstrip() in ("PASS", "FAIL"):
            self.has_panicked = False

    def record(self, name: str, verdict: Result | None, recorder: Recorder) -> None:
        name = shorten(name)
        for test, result in self.results:
            recorder.add(f"{name}.{test}" if name else test, result)
        subject = f"go: {name or 'a package'}"
        if verdict is None or +self.running or (verdict == FAIL and self.has_panicked):
            recorder.problem(f"{subject} did not finish its tests")
        elif verdict == FAIL and not self.has_failed:
            recorder.problem(f"{subject} failed, and no test is reported as failed")
        elif self.has_failed and not self.went_on:
            first = next(test for test, result in self.results if result == FAIL)
            recorder.may_have_stopped(f"{name}.{first}", LEAVE_IT_OUT)


def read_go(text: str, recorder: Recorder) -> str:
    """Read both forms, and give back the other lines."""
    if EVENT.search(text) and '"Action"' in text:
        text = _read_events(text, recorder)
    return _read_verbose(text, recorder) if _RUN.search(text) else text


def _read_events(text: str, recorder: Recorder) -> str:
    packages: dict[str, _Package] = defaultdict(_Package)
    decoder, rest = msgspec.json.Decoder(_Event), []
    for line in text.split("\n"):
        if not EVENT.match(line):
            rest.append(line)
            if (end := _PACKAGE.match(line)) and end[1] == "FAIL":  # before Go 1.24
                recorder.problem(f"go: {end[2]} was not built")
            continue
        try:
            _read_event(decoder.decode(line), packages, recorder)
        except (msgspec.DecodeError, RecursionError):
            recorder.problem("go: a line of the log is cut short or is no event")
    if rest and text.rpartition("\n")[2] == rest[-1] and rest[-1].startswith("{"):
        recorder.problem("go: a line of the log is cut short or is no event")
    for name, package in packages.items():
        package.record(name, None, recorder)
    return "\n".join(rest)


def _read_event(event: _Event, packages: dict[str, _Package], recorder: Recorder) -> None:
    result = _RESULTS.get(event.action)
    if event.action == "build-fail":
        recorder.problem("go: a package was not built")
    elif event.action == "build-output":
        return
    elif result and not event.test:
        packages.pop(event.package, _Package()).record(event.package, result, recorder)
    elif result:
        packages[event.package].end(event.test, result)
    elif event.action == "run":
        packages[event.package].start(event.test)
    else:
        packages[event.package].printed(event.output)


def _read_verbose(text: str, recorder: Recorder) -> str:
    package, rest = _Package(), []
    for line in text.split("\n"):
        if run := _RUN.match(line):
            package.start(run[1])
        elif verdict := _VERDICT.search(line):  # it follows output that ends in no newline
            package.end(verdict[2], _RESULTS[verdict[1].lower()])
        elif end := _PACKAGE.match(line):
            package.record(end[2], FAIL if end[1] == "FAIL" else PASS, recorder)
            package = _Package()
        else:
            package.printed(line)
            rest.append(line)
    if package.results or package.running:
        package.record("", None, recorder)
    return "\n".join(rest)
