"""Judges a sandbox's answers against a suite, on the host. Pure.

The answers are untrusted text. An evaluation passes only if every case passed and nothing cut a
sandbox short. It holds no input, no expected value and no text of the candidate's but a failed
build's log.
"""

import json
from dataclasses import dataclass

import msgspec

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.hidden import typed_values, values
from patchwarden.hidden.build_step import BuildResult
from patchwarden.hidden.driver_protocol import NOT_IMPORTED, Answer, Reason
from patchwarden.hidden.execution import Answers
from patchwarden.hidden.suite import Call, Case, Suite
from patchwarden.sandbox import Enforcement

_LONGEST_NUMBER = 32
"""Characters. Within a tolerance, such a number can equal an expected `0`."""


class CaseResult(msgspec.Struct, frozen=True):
    id: str
    passed: bool
    outcome: Reason


@dataclass(frozen=True)
class Evaluation:
    """How one tree fared on one suite."""

    reason_code: Reason
    cases: tuple[CaseResult, ...]
    source_digest: str
    enforcement: Enforcement
    build: BuildResult | None = None

    @property
    def passed(self) -> bool:
        return self.reason_code == Reason.PASSED

    @property
    def passed_count(self) -> int:
        return sum(case.passed for case in self.cases)

    @property
    def imported(self) -> bool:
        """False if a module is missing, does not load, or lacks its export."""
        return not any(case.outcome in NOT_IMPORTED for case in self.cases)


def compare(
    suite: Suite, answers: Answers, source_digest: str, build: BuildResult | None = None
) -> Evaluation:
    """The verdict. After a failed build, whatever the answers say, no case has run."""
    if build and build.digest is None:
        not_run = tuple(CaseResult(case.id, False, Reason.NOT_RUN) for case in suite.cases)
        return Evaluation(Reason.BUILD_FAILED, not_run, source_digest, answers.enforcement, build)
    room = suite.limits.max_output_bytes
    results = []
    for case, answer in zip(suite.cases, answers.each, strict=True):
        outcome, size = _judge(case, answer)
        if size > room:
            outcome = Reason.OUTPUT_LIMIT
        else:
            room -= size
        results.append(CaseResult(case.id, outcome == Reason.PASSED, outcome))
    first_failure = next((each.outcome for each in results if not each.passed), Reason.PASSED)
    reason = _failure(answers.stopped_by) if answers.stopped_by else first_failure
    return Evaluation(reason, tuple(results), source_digest, answers.enforcement, build)


def parse_output(call: Call, text: str) -> object:
    """An output as the call's language meant it: only Python has whole numbers past a double's."""
    try:
        parsed = strict_json.loads(text, what="an output")
    except InputError:
        raise values.NotJSON("is not JSON") from None
    as_doubles = values.normalised(parsed)
    output = parsed if call.is_python else as_doubles
    if call.typed:
        return typed_values.normalised(output, python=call.is_python, output=True)
    return output


def _judge(case: Case, answer: Answer) -> tuple[Reason, int]:
    """The outcome, and the bytes that the output counts for."""
    if answer.fault is not None or (answer.value is None) == (answer.raised is None):
        return _failure(answer.fault), 0
    if answer.value is None:
        met = case.expected_error is not None and answer.raised == f'"{case.expected_error}"'
        return Reason.PASSED if met else Reason.THREW, 0
    text = answer.value.encode(errors="surrogatepass")
    if text == case.expected and not case.call.is_python:
        return Reason.PASSED, len(text)
    if case.expected is None or len(text) > _LONGEST_NUMBER * len(case.expected):
        return Reason.MISMATCH, len(text)  # unparsed, so that its size costs the host nothing
    try:
        output = parse_output(case.call, answer.value)
    except values.NotJSON:
        return Reason.NOT_JSON, len(text)
    expected = values.normalised(json.loads(case.expected))
    if case.call.typed:
        met = typed_values.equal(output, expected, case.tolerance, python=case.call.is_python)
        return (Reason.PASSED, len(case.expected)) if met else (Reason.MISMATCH, len(text))
    met = values.equal(output, expected, case.tolerance)
    return Reason.PASSED if met else Reason.MISMATCH, len(values.canonical(output))


def _failure(claimed: Reason | None) -> Reason:
    """A worker may say why a call failed. Only the comparison can say that it passed."""
    return claimed if claimed and claimed != Reason.PASSED else Reason.CHANNEL_VIOLATION
