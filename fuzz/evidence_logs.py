"""Fuzz the readers of test logs and event logs: python fuzz/evidence_logs.py CORPUS_DIR"""

import contextlib
import sys
from pathlib import Path, PurePath

import atheris

with atheris.instrument_imports(include=["patchwarden"]):
    from patchwarden import strict_json
    from patchwarden.errors import InputError
    from patchwarden.evidence import check_commands, evidence_passes, logs
    from patchwarden.evidence.compare import evidence_from_logs
    from patchwarden.evidence.results import Recorder, Selection

RUNNER = (
    b"START: ptest-runner\nBEGIN: /usr/lib/z/ptest\nPASS: a\nFAIL:b\nSKIP: c # d\n"
    b"ERROR: Exit status is 1\nERROR: Exited from signal Killed (9)\nTIMEOUT: /usr/lib/z/ptest\n"
    b"END: /usr/lib/z/ptest\nSTOP: ptest-runner\n"
)
SEEDS = [
    RUNNER,
    b"PASSED: a\nFAILED: b\nSKIPPED: c\n",
    b"TAP version 14\n1..2\n    not ok 1 - a # TODO\n    1..1\nok 1 b # SKIP\n  ---\n  ...\n"
    b"ok\nBail out!\n",
    b'<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="s" tests="2" errors="1">'
    b'<testcase classname="c" name="a" file="f" status="run"><failure/></testcase>'
    b"<testcase><skipped/></testcase><error/></testsuite></testsuites>",
    b'{"r": {"result": {"ptestresult.z.b": {"status": "PASSED"}, "ptestresult.sections": '
    b'{"z": {"exitcode": "1", "timeout": true}}, "ptestresult.rawlogs": {"log": "%s"}}}}'
    % RUNNER.replace(b"\n", b"\\n"),
    b'{"type":"tool_call","tool":"execute_command","callId":"1","commandIdentity":"a"}\n'
    b'{"type":"tool_result","tool":"execute_command","callId":"1","commandIdentity":"a",'
    b'"isError":false}\n',
]


def judge(recorder: Recorder) -> None:
    log = recorder.finish()
    strict_json.dumps(alone := evidence_from_logs("tree", log))
    assert evidence_passes(alone) == (not log.failed and not log.problems)
    assert evidence_passes(evidence_from_logs("tree", log, log)) == (not log.problems)


def one_input(data: bytes) -> None:
    check_commands(data, ["a"])
    with contextlib.suppress(InputError):
        logs.read_files([(PurePath("log"), data)], file := Recorder(), "auto", Selection())
        judge(file)
    with contextlib.suppress(InputError):
        logs.read_output(data, b"", output := Recorder(), "auto")
        judge(output)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
