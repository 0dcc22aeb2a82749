"""Telling the formats of test logs apart, and reading them into one `TestLog`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

from patchwarden.errors import InputError
from patchwarden.evidence.console import plain_text, read_stop_signs
from patchwarden.evidence.formats import cargo, go, numbered, prove, ptest, pytest_verbose, tap
from patchwarden.evidence.formats.junit import read_junit
from patchwarden.evidence.formats.testresults import read_testresults
from patchwarden.evidence.results import Recorder, Selection, TestLog
from patchwarden.files import read_bytes
from patchwarden.limits.evidence import TEST_LOG_BYTES, TEST_LOG_FILES

SUPPORTED = (
    "JUnit XML, TAP, ptest (PASS: and FAIL: lines), testresults.json, or the output of prove, "
    "cargo test, go test -json, ctest, meson test or pytest -v"
)

_XML_START = re.compile(r"\s*+<[?!A-Za-z]")
_JSON_START = re.compile(r'\s*+\{\s*+["}]')
_JUNIT_LINE = re.compile(r"(?m)^(?:<\?xml [^>\n]*+>)?<testsuites?[\s>]")
_JUNIT_END = re.compile(r"(?s).*</testsuites?>")
_RUNNER_LOG = "ptest-runner.log"


def load_test_logs(
    paths: Sequence[Path],
    *,
    log_format: str = "auto",
    packages: Sequence[str] = (),
    run_id: str | None = None,
) -> TestLog:
    """Read log files, or folders of them, as one run. A log that names no test is an error."""
    recorder = Recorder()
    selection = Selection(packages=tuple(packages), run_id=run_id)
    read_files(_load(paths), recorder, log_format, selection)
    if absent := sorted(set(packages) - recorder.packages):
        raise InputError(f"the logs have no ptest package {absent[0]!r}; check --package")
    if not recorder.count:
        raise _no_tests(", ".join(map(str, paths)) or "an empty list of logs", recorder)
    if recorder.hides_failures:
        raise InputError(recorder.hides_failures, code="foreign_log")
    return recorder.finish()


def read_files(
    files: Iterable[tuple[PurePath, bytes]],
    recorder: Recorder,
    log_format: str,
    selection: Selection,
) -> None:
    size = 0
    for number, (path, data) in enumerate(files, 1):
        size += len(data)
        if size > TEST_LOG_BYTES or number > TEST_LOG_FILES:
            raise InputError(
                f"the test logs are past the limit of {TEST_LOG_BYTES:,} bytes or "
                f"{TEST_LOG_FILES:,} files; keep only the tests of the patched code",
                code="limit_exceeded",
            )
        _read_file(path, data, recorder, log_format, selection)


def read_output(stdout: bytes, stderr: bytes, recorder: Recorder, log_format: str) -> None:
    """Read what a test command printed, where results stand among other text."""
    what = "the test command's output"
    text = plain_text(stdout)
    if log_format == "testresults":
        read_testresults(text, recorder, Selection(), what=what)
    if log_format in ("auto", "junit") and (start := _JUNIT_LINE.search(text)):
        end = _JUNIT_END.match(text, start.start())
        stop = end.end() if end else len(text)
        read_junit(text[start.start() : stop], recorder, what=what)
        text = text[: start.start()] + text[stop:]
    text = f"{text}\n{plain_text(stderr)}"
    if log_format in ("auto", "ptest") and ptest.RUNNER_LINE.search(text):
        ptest.read_runner_log(text, recorder, Selection())
    else:
        _read_lines(text, recorder, log_format, what)


def read_output_beside_reports(stdout: bytes, stderr: bytes, recorder: Recorder) -> None:
    """Read the end of what a test command printed for the early stop that a report can hide."""
    text = f"{plain_text(stdout)}\n{plain_text(stderr)}"
    if numbered.check_last_number(text, recorder) or pytest_verbose.LAST_LINE.search(text):
        recorder.possible_stops.clear()  # these tools say so when they stop
    read_stop_signs(text, recorder)


def _load(paths: Sequence[Path]) -> Iterator[tuple[PurePath, bytes]]:
    for path in paths:
        try:
            files = sorted(path.iterdir()) if path.is_dir() else [path]
        except OSError as error:
            raise InputError(f"cannot list {path}: {error.strerror}; check it") from error
        for file in files:
            if file == path or not file.name.startswith("."):
                yield file, read_bytes(file, limit=TEST_LOG_BYTES, what="test log")


def _read_file(
    path: PurePath, data: bytes, recorder: Recorder, log_format: str, selection: Selection
) -> None:
    what, text, before = f"test log {path}", plain_text(data), recorder.count
    if log_format == "auto":
        log_format = _detect(text)
    in_ptest_log = path.parent.name.startswith("ptest_log") and path.name != _RUNNER_LOG
    if log_format == "junit":
        in_another_encoding = "\ufffd" in text  # which the XML declaration then names
        read_junit((data if in_another_encoding else text).lstrip(), recorder, what=what)
        return  # a class with no tests gets a report of its own
    if log_format == "testresults":
        read_testresults(text, recorder, selection, what=what)
    elif log_format != "tap" and ptest.RUNNER_LINE.search(text):
        ptest.read_runner_log(text, recorder, selection)
    elif log_format != "tap" and (in_ptest_log or _is_package_file(text)):
        package = path.name if in_ptest_log else ""
        if selection.wants(package):
            recorder.packages.add(package)
            ptest.read_package_file(text, recorder, package=package)
            recorder.note(
                "files under ptest_log/ show no crash, timeout or cut; see " + _RUNNER_LOG
            )
    else:
        _read_lines(text, recorder, log_format, what)
        if ptest.RESULT_LINE.search(text) and not tap.LOOKS_LIKE.search(text):
            recorder.note("bare PASS: lines have no end mark, so a cut would not show")
    if recorder.count == before and not selection.packages:
        raise _no_tests(what, recorder)


def _read_lines(text: str, recorder: Recorder, log_format: str, what: str) -> None:
    """Left to choose, read every kind of line, so that none hides another's failures."""
    read_stop_signs(text, recorder)
    if log_format == "auto":
        text = go.read_go(cargo.read_cargo(text, recorder), recorder)
        numbered.read_numbered(text, recorder)
        pytest_verbose.read_pytest(text, recorder)
    if log_format in ("auto", "tap"):
        text = prove.read_prove(text, recorder, what=what)
    if log_format == "tap" or (log_format == "auto" and tap.LOOKS_LIKE.search(text)):
        tap.read_tap(text, recorder, what=what)
    if log_format in ("auto", "ptest"):
        ptest.read_result_lines(text, recorder)
        ptest.check_last_line(text, recorder)


def _detect(text: str) -> str:
    if _XML_START.match(text) or (_JUNIT_LINE.search(text) and not ptest.RUNNER_LINE.search(text)):
        return "junit"
    return "testresults" if _JSON_START.match(text) and not go.EVENT.search(text) else "auto"


def _is_package_file(text: str) -> bool:
    return bool(ptest.PACKAGE_FILE_LINE.match(text.lstrip())) and not tap.LOOKS_LIKE.search(text)


def _no_tests(what: str, recorder: Recorder) -> InputError:
    seen = "".join(f" ({problem})" for problem in recorder.finish().problems[:1])
    return InputError(
        f"no tests were found in {what}{seen}; supply the whole log, as {SUPPORTED}",
        code="no_tests",
    )
