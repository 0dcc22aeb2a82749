"""Yocto's `testresults.json`."""

from collections import Counter
from typing import Any

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.evidence.formats import ptest
from patchwarden.evidence.results import FAIL, PASS, SKIP, Recorder, Result, Selection, shorten

_PREFIX = "ptestresult."
_STATUSES: dict[str, Result] = {
    **dict.fromkeys(("PASSED", "PASS"), PASS),
    **dict.fromkeys(("SKIPPED", "SKIP", "EXPECTEDFAIL", "XFAIL", "UNSUPPORTED", "UNTESTED"), SKIP),
}
_AS_OEQA_SPELLS = str.maketrans("()", "__")


class _Run(Struct):
    result: dict[str, Any]


class _Test(Struct):
    status: str


class _Section(Struct):
    exitcode: int | str | None = None
    timeout: bool | int | str | None = None


def read_testresults(text: str, recorder: Recorder, selection: Selection, *, what: str) -> None:
    runs = strict_json.loads(text, what=what)
    if not isinstance(runs, dict) or not all(
        isinstance(run, dict) and "result" in run for run in runs.values()
    ):
        raise InputError(
            f"{what} is JSON but not Yocto's testresults.json; "
            'supply a file of the form {"run id": {"configuration": ..., "result": ...}}',
            code="foreign_log",
        )
    if selection.run_id is not None:
        if selection.run_id not in runs:
            last = ", ".join(name[:100] for name in list(runs)[-5:])
            raise InputError(f"{what} has no run {selection.run_id!r}; its last runs are: {last}")
        runs = {selection.run_id: runs[selection.run_id]}
    if len(runs) > 1:
        recorder.note(f"{len(runs)} runs were merged, the worst result deciding; see --run-id")
    for run_id, run in runs.items():
        where = f"{what}, run {run_id[:100]!r}"
        _read_run(strict_json.convert(run, _Run, what=where).result, recorder, selection, where)


def _read_run(result: dict[str, Any], recorder: Recorder, selection: Selection, what: str) -> None:
    listed = result.get(f"{_PREFIX}sections")
    sections = strict_json.convert(listed or {}, dict[str, _Section], what=f"{what}, sections")
    known = {*sections, *selection.packages}
    tests: Counter[str] = Counter()
    failed: set[str] = set()
    for key, value in result.items():
        if key.partition(".")[2] in ("sections", "rawlogs"):
            continue
        name = key.removeprefix(_PREFIX)
        package = _package(name, known) if name != key else ""
        if selection.wants(package):
            test = strict_json.convert(value, _Test, what=f"{what}, {key[:100]!r}")
            outcome = _outcome(test.status, recorder)
            recorder.add(name, outcome)
            tests[package] += 1
            if outcome == FAIL:
                failed.add(package)
    del tests[""]
    recorder.packages.update(tests)
    for package, section in sections.items():
        if selection.wants(package):
            _check_section(recorder, package, section, tests[package], package in failed)
    if listed is not None:
        for package in sorted(tests.keys() - sections.keys()):
            recorder.problem(f"{package}: did not finish: it has results and no section")
    elif tests:
        recorder.note("ptestresult.sections is absent, so a crash or a timeout would not show")
    _check_raw_log(result, recorder, selection)


def _outcome(status: str, recorder: Recorder) -> Result:
    word = status.strip().upper()
    if word not in _STATUSES and word not in ("FAILED", "FAIL", "ERROR"):
        recorder.note(f"the status {status[:40]!r} is not known, so it counts as a failure")
    return _STATUSES.get(word, FAIL)


def _package(name: str, known: set[str]) -> str:
    """A package's name may hold dots (glib-2.0), so the longest known one wins."""
    parts = shorten(name).split(".", 8)
    prefixes = (".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    return next((prefix for prefix in prefixes if prefix in known), parts[0])


def _check_section(
    recorder: Recorder, package: str, section: _Section, tests: int, has_failure: bool
) -> None:
    recorder.packages.add(package)
    if section.timeout:
        recorder.problem(f"{package}: timed out")
    if not tests:
        recorder.problem(f"{package}: reported no test")
    try:
        recorder.exit_status(package, int(section.exitcode or 0), explained=has_failure)
    except ValueError:
        recorder.problem(f"{package}: exit status {section.exitcode}")


def _check_raw_log(result: dict[str, Any], recorder: Recorder, selection: Selection) -> None:
    """Yocto's own reading of the log misses death by signal, and lets a PASS overwrite a FAIL."""
    raw = result.get(f"{_PREFIX}rawlogs")
    text = raw.get("log") if isinstance(raw, dict) else None
    if not isinstance(text, str) or "BEGIN:" not in text:
        return
    second = Recorder()
    ptest.read_runner_log(text.replace("\r", "\n"), second, selection)
    log = second.finish()
    for problem in log.problems:
        recorder.problem(problem)
    for name in log.failed:
        spelt = "_".join(name.translate(_AS_OEQA_SPELLS).split())
        stated = result.get(_PREFIX + spelt)
        if isinstance(stated, dict) and _outcome(str(stated.get("status")), recorder) != FAIL:
            recorder.add(spelt, FAIL)
