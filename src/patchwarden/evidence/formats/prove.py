"""What Perl's `prove` prints: a verdict for each file, and with `-v` the file's TAP before it."""

import re

from patchwarden.evidence.formats.tap import read_tap
from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, shorten

_LOOKS_LIKE = re.compile(
    r"(?m)^(?:Files=\d++, Tests=\d|\S{1,500}\.t \.\.++ |\S++ \.\.++ *+\n(?:1\.\.\d|ok 1|TAP v))"
)
_FILE = re.compile(r"(?=\S*?[./]\w)(\S++) \.\.++(?: (.*))?$")
_SUMMARY = re.compile(r"Test Summary Report|All tests successful\.|Files=\d++, Tests=")
_FILES = re.compile(r"Files=(\d{1,9}), Tests=")
_PASSED = re.compile(r"ok(?: ++\d++ m?s\b.*| *+)$")
_FAILED = re.compile(
    r"Dubious, |Failed \d++/\d++ subtests|All \d++ subtests passed|No subtests run"
)
_STATUS = re.compile(r"(\S++) ++\(Wstat: (\d{1,9})\b.{0,100}?Failed: (\d{1,9})\)")


def read_prove(text: str, recorder: Recorder, *, what: str) -> str:
    """Read every run of `prove` in the text, and give back the lines outside them."""
    if not _LOOKS_LIKE.search(text):
        return text
    rest: list[str] = []
    run: _Run | None = None
    for line in text.split("\n"):
        if not run and (_FILE.match(line) or _FILES.match(line)):
            run = _Run(recorder, what)
        if not run:
            rest.append(line)
        elif line.startswith("Result: ") and run.is_summing_up:
            run.finish(line)
            run = None
        else:
            run.read(line)
    if run:
        run.finish(None)
    return "\n".join(rest)


class _Run:
    def __init__(self, recorder: Recorder, what: str) -> None:
        self._recorder, self._what = recorder, what
        self._files: dict[str, list[str]] = {}
        self._lines: list[str] = []
        self._summary: list[str] = []

    @property
    def is_summing_up(self) -> bool:
        return bool(self._summary)

    def read(self, line: str) -> None:
        if self._summary or _SUMMARY.match(line):
            self._summary.append(line)
        elif file := _FILE.match(line):
            self._lines = self._files.setdefault(shorten(file[1]), [])
            self._lines.append(file[2] or "")
        else:
            self._lines.append(line)

    def finish(self, result: str | None) -> None:
        recorder, failures = self._recorder, self._recorder.failures
        for name, lines in self._files.items():
            self._read_file(name, lines)
        self._read_summary()
        if result is None:
            recorder.problem("prove: the log is cut short: it has no result")
        elif result.strip() != "Result: PASS" and recorder.failures == failures:
            recorder.problem("prove: the result is no pass, and no test is reported as failed")

    def _read_file(self, name: str, lines: list[str]) -> None:
        passed = [at for at, line in enumerate(lines) if _PASSED.match(line)]
        if any(map(_FAILED.match, lines)):
            self._recorder.add(name, FAIL)
        elif any(line.startswith("skipped: ") for line in lines) and not passed:
            self._recorder.add(name, SKIP)
        elif passed:
            del lines[passed[-1]]  # the harness's own word, which is no test point
            self._recorder.add(name, PASS)
        else:
            self._recorder.problem(f"prove: {name} has no verdict")
        read_tap("\n".join(lines), self._recorder, what=self._what, parent=name)

    def _read_summary(self) -> None:
        name = ""
        for line in self._summary:
            if status := _STATUS.match(line):
                name, (code, signal) = f"prove: {status[1]}", divmod(int(status[2]), 256)
                ending = -(signal % 128) or code
                self._recorder.exit_status(name, ending, explained=int(status[3]) > 0)
            elif line.startswith("  Parse errors: "):
                self._recorder.problem(f"{name} did not keep to its plan")
            elif (files := _FILES.match(line)) and int(files[1]) != len(self._files):
                self._recorder.problem(
                    f"prove: it ran {files[1]} files and {len(self._files)} show"
                )
