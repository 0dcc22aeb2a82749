"""Fuzz suites, a driver's output, typed values, a worker's outputs and signed envelopes.

python fuzz/hidden.py CORPUS_DIR -max_total_time=600
"""

import contextlib
import json
import sys
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["patchwarden"]):
    from patchwarden import strict_json
    from patchwarden.attest import PublicKey, VerificationError, open_envelope
    from patchwarden.errors import CannotEvaluate, InputError
    from patchwarden.hidden import typed_values, values
    from patchwarden.hidden.comparison import compare, parse_output
    from patchwarden.hidden.driver_protocol import Answer, DriverTranscript
    from patchwarden.hidden.execution import Answers
    from patchwarden.hidden.orders import read_outputs
    from patchwarden.hidden.suite_file import parse_document
    from patchwarden.hidden.validation import freeze
    from patchwarden.sandbox import Enforcement

LIMITS = {
    "timeoutMs": 5000,
    "maxMemoryMb": 64,
    "maxInputBytes": 4096,
    "maxOutputBytes": 4096,
    "maxCases": 8,
}
CASES = [
    {"id": "a", "modulePath": "m.js", "input": "\ud800é", "expected": {"k": [1e21, None, "x"]}},
    {"id": "b", "modulePath": "m.py", "args": [2**53], "kwargs": {"k": 0.1}, "expected": [2.5] * 9},
    {"id": "c", "modulePath": "m.ts", "input": {}, "expectedError": "E", "timeoutMs": 9},
]
DOCUMENT = {
    "protocol": "patchwarden.hidden-functions.v1",
    "limits": LIMITS,
    "tolerance": 0.5,
    "isolation": "run",
    "cases": [case | {"exportName": "f"} for case in CASES],
}
SUITE = freeze(DOCUMENT)
TYPED = {
    "$map": [
        [[{"$int": "1"}, {"$bytes": "AP8="}], {"$set": [{"$float": "NaN"}, 2, {"$set": []}]}],
        ["a", {"$object": {"$a": {"$float": "-0.0"}}}],
    ]
}
TYPED_CASE = {"id": "a", "adapter": "a.py", "exportName": "A.f", "input": TYPED, "expected": TYPED}
TYPED_DOCUMENT = DOCUMENT | {
    "protocol": "patchwarden.hidden-functions.v2",
    "adapters": {"a.py": ""},
    "cases": [TYPED_CASE],
}
TYPED_SUITE = freeze(TYPED_DOCUMENT)
ENFORCEMENT = {"provider": "bwrap", "mechanism": "cgroup-v2"}
ORDER = {"order_id": "o", "calls": CASES, "provider": "bwrap", "unsafe_rlimits_only": False}
ANSWERS = [
    {"value": '{"k":[1e21,null,"x"]}'},
    {"value": json.dumps([2.25] * 9)},
    {"raised": '"E"'},
]


def suite(data):
    with contextlib.suppress(InputError):
        document = parse_document(data, what="the suite")
        frozen = freeze(document)
        with contextlib.suppress(InputError):  # the canonical form may spell a Python case's 2^64
            assert freeze(json.loads(values.canonical(document))) == frozen


def channel(data):
    whole, pieces = (DriverTranscript("T", SUITE.calls, 5) for _ in range(2))
    whole.feed(data, 0)
    for start in range(0, len(data), 7):
        assert pieces.feed(data[start : start + 7], 0) >= 0
    assert (whole.answers, whole.violated) == (pieces.answers, pieces.violated)
    if whole.ended:
        judge(Answers(tuple(whole.answers), None, Enforcement(**ENFORCEMENT)))


def outputs(data):
    with contextlib.suppress(InputError, CannotEvaluate):
        judge(read_outputs(strict_json.loads(data, what="outputs"), ORDER, "d")[0])


def judge(answers):
    if compare(SUITE, answers, "d").passed:
        first, second, third = answers.each
        assert json.loads(first.value)["k"][1:] == [None, "x"]
        assert all(2 <= number <= 3 for number in json.loads(second.value))
        assert third.raised == '"E"'


def typed_output(data):
    text = data.decode(errors="replace")
    compare(TYPED_SUITE, Answers((Answer(value=text),), None, Enforcement(**ENFORCEMENT)), "d")
    for path in ("a.py", "a.js"):
        call = msgspec.structs.replace(TYPED_SUITE.calls[0], module_path=path)
        with contextlib.suppress(values.NotJSON):
            output = parse_output(call, text)
            assert typed_values.equal(output, output, python=call.is_python)


def envelope(data):
    with contextlib.suppress(VerificationError):
        open_envelope(data, PublicKey(bytes(range(32))), predicate_type="t")
        raise AssertionError("an envelope verified that nobody signed")


def seeds():
    lines = ["ready"]
    for index, answer in enumerate(ANSWERS):
        lines += [f"{index} start", "{} {} {}".format(index, *next(iter(answer.items())))]
    answers = {"each": ANSWERS, "stopped_by": None, "enforcement": ENFORCEMENT}
    signed = {"payload": "e30=", "signatures": [{"keyid": "", "sig": "A" * 86 + "=="}]}
    return [
        json.dumps(DOCUMENT),
        "".join(f"T {line}\n" for line in [*lines, "end"]),
        json.dumps({"order_id": "o", "source_digest": "d", "answers": answers}),
        json.dumps(signed | {"payloadType": "application/vnd.in-toto+json"}),
        json.dumps(TYPED),
        json.dumps(TYPED_DOCUMENT),
    ]


def one_input(data):
    if data:
        (suite, channel, outputs, envelope, typed_output, suite)[data[0] % 6](data[1:])


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()):
        (corpus / f"seed-{number}").write_bytes(bytes([number]) + seed.encode())
    atheris.Setup([*sys.argv, "-timeout=10", "-rss_limit_mb=1024"], one_input)
    atheris.Fuzz()
