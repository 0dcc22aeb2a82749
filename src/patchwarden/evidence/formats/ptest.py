"""ptest-runner's log, the files under `ptest_log/`, and bare `PASS:` lines as Automake prints."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from patchwarden.evidence.results import (
    FAIL,
    LEAVE_IT_OUT,
    PASS,
    SKIP,
    Recorder,
    Result,
    Selection,
    shorten,
)

_RESULTS: dict[str, Result] = {
    **dict.fromkeys(("PASS", "PASSED"), PASS),
    **dict.fromkeys(("FAIL", "FAILED", "XPASS"), FAIL),
    **dict.fromkeys(("SKIP", "SKIPPED", "XFAIL"), SKIP),
}
_WORDS = "|".join(_RESULTS)

RESULT_LINE = re.compile(rf"(?m)^[ \t]*+({_WORDS}):(.*)")
RUNNER_LINE = re.compile(
    r"(?m)^[ \t]*+(?:(?:START|STOP): ?ptest-runner|(?:BEGIN|END|TIMEOUT): ?.*/ptest/?[ \t]*+$)"
)
PACKAGE_FILE_LINE = re.compile(r"(?m)^(?:PASSED|FAILED|SKIPPED):")

_MARKED_LINE = re.compile(rf"(?m)^[ \t]*+({_WORDS}|START|STOP|BEGIN|END|TIMEOUT|ERROR):(.*)")
_STRAY_LINE = re.compile(rf"(?m)^[ \t]*+(?!(?:{_WORDS}):)\S")
_EXIT_STATUS = re.compile(r"Exit status is (-?\d{1,9})\b")
_SIGNAL = re.compile(r"\((\d{1,3})\)$")
_AUTOMAKE_TOTAL = re.compile(r"(?m)^# TOTAL: *+(\d{1,9})")
_AUTOMAKE_NUMBER = re.compile(r"^( \S++) \d++(?= \S)")
"""Its TAP driver numbers a file's tests, so a new test would rename all that follow."""
_AUTOMAKE_ERRORS = re.compile(r"(?m)^# ERROR: *+[1-9]")


def read_result_lines(text: str, recorder: Recorder, *, package: str = "") -> None:
    totals, before = _AUTOMAKE_TOTAL.findall(text), recorder.count
    for line in RESULT_LINE.finditer(text):
        name = _AUTOMAKE_NUMBER.sub(r"\1", line[2]) if totals else line[2]
        _record(recorder, package, _RESULTS[line[1]], name)
    if _AUTOMAKE_ERRORS.search(text):
        recorder.problem("Automake's summary counts a hard error")
    elif sum(map(int, totals)) > recorder.count - before > 0:
        recorder.problem("Automake's summary counts more tests than the log lists")


def check_last_line(text: str, recorder: Recorder) -> None:
    """A script under `set -e` ends at its first failure. Automake's totals show a whole suite."""
    ran = [line for line in RESULT_LINE.findall(text) if _RESULTS[line[0]] != SKIP]
    if ran and _RESULTS[ran[-1][0]] == FAIL and not _AUTOMAKE_TOTAL.search(text):
        recorder.may_have_stopped(shorten(ran[-1][1].strip()), LEAVE_IT_OUT)


def read_package_file(text: str, recorder: Recorder, *, package: str) -> None:
    """A file under `ptest_log/`, which holds results and nothing else."""
    read_result_lines(text, recorder, package=package)
    if stray := _STRAY_LINE.search(text):
        number = text.count("\n", 0, stray.start()) + 1
        recorder.problem(f"{package or 'ptest_log'}: line {number} is cut short or is no result")


def read_runner_log(text: str, recorder: Recorder, selection: Selection) -> None:
    reader = _RunnerReader(recorder, selection)
    for line in _MARKED_LINE.finditer(text):
        reader.read(line[1], line[2].strip())
    reader.finish()


@dataclass
class _Section:
    folder: str
    package: str
    count_before: int
    failures_before: int


class _RunnerReader:
    def __init__(self, recorder: Recorder, selection: Selection) -> None:
        self._recorder = recorder
        self._selection = selection
        self._running = False
        self._section: _Section | None = None

    def read(self, marker: str, rest: str) -> None:
        if marker in ("START", "STOP"):
            if rest == "ptest-runner":
                self._start_or_stop(starting=marker == "START")
        elif marker == "BEGIN":
            self._begin(rest)
        elif marker == "END":
            self._end(rest)
        elif not self._section or self._selection.wants(self._section.package):
            self._event(marker, rest)

    def finish(self) -> None:
        self._close(ended=False)
        if self._running:
            self._recorder.problem("ptest-runner: the log is cut short: it has no STOP")

    def _start_or_stop(self, *, starting: bool) -> None:
        if starting:
            self.finish()
        else:
            self._require_start()
            self._close(ended=False)
        self._running = starting

    def _require_start(self) -> None:
        if not self._running:
            self._recorder.problem("ptest-runner: the log is cut short: it has no START")
        self._running = True

    def _begin(self, folder: str) -> None:
        if self._section and not _is_ptest_folder(folder):
            return  # a test's own output
        self._require_start()
        self._close(ended=False)
        recorder = self._recorder
        self._section = _Section(folder, _package(folder), recorder.count, recorder.failures)

    def _end(self, folder: str) -> None:
        if self._section and folder == self._section.folder:
            self._close(ended=True)
        elif _is_ptest_folder(folder) and self._selection.wants(package := _package(folder)):
            self._recorder.problem(f"{package}: END with no BEGIN, so part of the log is missing")

    def _event(self, marker: str, rest: str) -> None:
        section = self._section
        package = section.package if section else "ptest-runner"
        if result := _RESULTS.get(marker):
            if section or result == FAIL:
                _record(self._recorder, package, result, rest)
        elif marker == "TIMEOUT":
            self._recorder.problem(f"{package}: timed out")
        elif rest.startswith("Exited from signal"):
            number = _SIGNAL.search(rest)
            self._recorder.died(f"{package}: {rest.lower()}", int(number[1]) if number else None)
        elif section and (status := _EXIT_STATUS.match(rest)):
            explained = self._recorder.failures > section.failures_before
            self._recorder.exit_status(package, int(status[1]), explained=explained)
        elif rest.startswith("Exit status is"):
            self._recorder.problem(f"{package}: {rest.lower()}")

    def _close(self, *, ended: bool) -> None:
        section, self._section = self._section, None
        if not section or not self._selection.wants(section.package):
            return
        self._recorder.packages.add(section.package)
        if not ended:
            self._recorder.problem(f"{section.package}: did not finish: the log has no END for it")
        elif self._recorder.count == section.count_before:
            self._recorder.problem(f"{section.package}: reported no test")


def _record(recorder: Recorder, package: str, result: Result, text: str) -> None:
    name = (text.partition(" #")[0] if result == SKIP else text).strip() or "unnamed"
    recorder.add(f"{package}.{name}" if package else name, result)


def _is_ptest_folder(folder: str) -> bool:
    return folder.rstrip("/").endswith("/ptest")


def _package(folder: str) -> str:
    path = PurePosixPath(shorten(folder))
    return (path.parent if path.name == "ptest" else path).name or "unnamed"
