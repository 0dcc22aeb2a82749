"""What `cargo test` prints."""

import re
from collections import Counter
from dataclasses import dataclass, field

from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, Result, shorten

_TEST = re.compile(r"(?m)^test (?!result: )(\S.{0,2000}?) \.\.\.(?: (.*))?$")
_START = re.compile(r"(?m)^running (\d{1,9}) tests?[ \t]*+$")
_TOTALS = re.compile(
    r"test result: \w++\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) measured"
)
_TARGET = re.compile(r" ++(?:Doc-tests (\S++)|Running (unittests )?(\S++)(?: \((\S*)\))?) *+$")
_HASH = re.compile(r"-[0-9a-f]{16}(?:\.exe)?$")
_NO_PART_OF_NAME = re.compile(r" \(line \d++\)| - should panic$")
_STOPPED = re.compile(r"(?m)^error: (?:doc)?test failed, to rerun pass (.*)")
_KEPT_GOING = re.compile(r"(?m)^error: \d++ targets? failed")
_SIGNAL = re.compile(r"(?m)^ ++process didn't exit successfully: .*\(signal: (\d{1,3})")
_NOT_BUILT = re.compile(r"(?m)^error: could not compile ")


@dataclass
class _Program:
    """One test program's lines. Under `--nocapture`, a test's output hides its verdict."""

    planned: int
    target: str
    verdicts: list[tuple[str, str]] = field(default_factory=list)
    failures: set[str] = field(default_factory=set)
    is_quoting: bool = False
    totals: Counter[Result] | None = None

    def read(self, line: str) -> None:
        if totals := _TOTALS.match(line):
            passed, failed, ignored, measured = map(int, totals.groups())
            self.totals = Counter({PASS: passed + measured, FAIL: failed, SKIP: ignored})
        elif line in ("failures:", "successes:"):
            self.is_quoting, self.failures = True, set()
        elif self.is_quoting:
            self.failures.add(line.strip())
        elif test := _TEST.match(line):
            self.verdicts.append((test[1], test[2] or ""))

    def result_of(self, name: str, verdict: str) -> Result | None:
        has_failures = bool(self.totals and self.totals[FAIL])
        is_listed = has_failures and name.removesuffix(" - should panic") in self.failures
        if verdict.startswith("FAILED") or is_listed:
            return FAIL
        if verdict.partition(",")[0].strip() == "ignored":
            return SKIP
        return PASS if verdict.strip() == "ok" or self.totals is not None else None


def read_cargo(text: str, recorder: Recorder) -> str:
    """Read every test program in the text, and give back the lines outside them."""
    if not (_START.search(text) and _TEST.search(text)):
        return text
    programs: list[_Program] = []
    targets: list[str] = []
    rest: list[str] = []
    for line in text.split("\n"):
        program = programs[-1] if programs and programs[-1].totals is None else None
        if target := _TARGET.match(line):
            targets.append(_target_name(target))
        elif (start := _START.match(line)) and not (program and program.is_quoting):
            programs.append(_Program(int(start[1]), targets[-1] if targets else ""))
        elif program:
            program.read(line)
        elif _TOTALS.match(line):
            recorder.problem("cargo: the log lacks the start of a test program")
        else:
            rest.append(line)
    if len(targets) == len(programs):  # they come on stderr, so perhaps late, but in order
        for program, name in zip(programs, targets, strict=True):
            program.target = name
    failed = sum(_record(program, recorder) for program in programs)
    _read_errors(text, failed, recorder)
    return "\n".join(rest)


def _target_name(line: re.Match[str]) -> str:
    """An integration test goes by its file; other tests by their crate."""
    crate, is_unit, path, program = line.groups()
    if not crate and (is_unit or not program):
        crate = _HASH.sub("", re.split(r"[/\\]", program or path)[-1])
    return shorten(crate or path)


def _record(program: _Program, recorder: Recorder) -> bool:
    """Says whether a test failed."""
    listed: Counter[Result] = Counter()
    for name, verdict in program.verdicts:
        if result := program.result_of(name, verdict):
            listed[result] += 1
            bare = _NO_PART_OF_NAME.sub("", name)
            recorder.add(f"{program.target}::{bare}" if program.target else bare, result)
    subject = f"cargo: {program.target or 'a test program'}"
    if program.totals is None:
        recorder.stopped_partway = True
        recorder.problem(f"{subject} did not finish")
    elif listed != program.totals or listed.total() != program.planned:
        recorder.problem(f"{subject} does not list the results that it counts")
    return listed[FAIL] > 0


def _read_errors(text: str, failed_programs: int, recorder: Recorder) -> None:
    stops = _STOPPED.findall(text)
    if len(stops) > failed_programs or _NOT_BUILT.search(text):
        recorder.problem("cargo: a target failed, and none of its tests is reported as failed")
    elif stops and stops[-1].strip("`' ") != "--doc" and not _KEPT_GOING.search(text):
        recorder.problem("cargo stopped at the first target that failed; give it --no-fail-fast")
    for signal in _SIGNAL.findall(text):
        recorder.died(f"cargo: a test program died from signal {signal}", int(signal))
