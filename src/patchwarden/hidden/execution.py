"""Runs calls in sandboxes and gathers their answers. It never sees an id or an expected value."""

import secrets
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from patchwarden.errors import CannotEvaluate
from patchwarden.hidden.build_step import Runnable
from patchwarden.hidden.driver_job import ADAPTERS, driver_job
from patchwarden.hidden.driver_protocol import Answer, DriverTranscript, Reason, encode_request
from patchwarden.hidden.suite import Call, SuiteLimits, language_of
from patchwarden.limits.hidden import (
    DRIVER_START_SECONDS,
    DRIVER_STOP_SECONDS,
    MESSAGE_CHARACTERS,
    VALUE_DEPTH,
)
from patchwarden.sandbox import Enforcement, Image, Limit, Limits, Outcome, Provider
from patchwarden.sandbox.interface import PYTHON_PACKAGES

_LIMIT_REASONS = {
    Limit.MEMORY: Reason.MEMORY_LIMIT,
    Limit.PROCESSES: Reason.PROCESS_LIMIT,
    Limit.CPU_TIME: Reason.CPU_LIMIT,
    Limit.WALL_TIME: Reason.TIMEOUT,
    Limit.OUTPUT: Reason.OUTPUT_LIMIT,
}
_LINE_BYTES = 256
"""What a call's two lines may take beside its value."""


class Answers(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One answer for each call, in order, and what first cut a sandbox short."""

    each: tuple[Answer, ...]
    stopped_by: Reason | None
    enforcement: Enforcement


class SuiteRunner(msgspec.Struct, frozen=True):
    provider: Provider
    image: Image
    limits: SuiteLimits
    adapters: Mapping[str, str] = {}
    messages: bool = False
    """Whether an error's message follows its class. It may quote an input: for trusted code."""

    def require_languages(self, calls: Sequence[Call]) -> None:
        needed = {language_of(path) for path in {call.module_path for call in calls}}
        if lacking := sorted(map(str, needed - set(self.image.languages))):
            raise CannotEvaluate(
                f"the image {self.image.digest} cannot run {' or '.join(lacking)}; "
                "install Node and npm, run `patchwarden image build`, and pin the new digest",
                code="language_missing",
            )

    def run_built(self, ready: Runnable, calls: Sequence[Call]) -> Answers:
        """As `run`; if there is no tree to run, nothing is called."""
        if ready.folder is not None:
            return self.run(ready.folder, calls)
        not_run = (Answer(fault=Reason.NOT_RUN),) * len(calls)
        why = Reason.BUILD_FAILED if ready.build else Reason.UNWRITABLE_TREE
        return Answers(not_run, why, self.provider.check())

    def run(self, source: Path, calls: Sequence[Call], *, after_timeouts: bool = True) -> Answers:
        """The suite's time and output limits are shared by all the sandboxes that it needs.

        With `after_timeouts`, a fresh sandbox takes the calls that follow one that timed out.
        """
        self.require_languages(calls)
        answers = [Answer(fault=Reason.NOT_RUN)] * len(calls)
        seconds, room = self.limits.timeout_ms / 1000, self._channel_bytes
        faults: list[Reason] = []
        enforcements: set[Enforcement] = set()
        groups = deque(_groups(calls))
        while groups and seconds > 0 and room >= 0:
            group = groups.popleft()
            transcript, outcome = self._start(source, [calls[index] for index in group], seconds)
            enforcements.add(outcome.enforcement)
            fault = _fault(transcript, outcome)
            given = _settle(transcript, fault, len(group))
            for index, answer in zip(group, given, strict=False):
                answers[index] = answer
            faults += [fault] if fault else []
            if after_timeouts and fault == Reason.CASE_TIMEOUT and group[len(given) :]:
                groups.appendleft(group[len(given) :])
            seconds = 0 if fault == Reason.TIMEOUT else seconds - transcript.seconds_used
            room -= sum(len(answer.value or "") for answer in given)
        if groups:
            faults.append(Reason.OUTPUT_LIMIT if room < 0 else Reason.TIMEOUT)
        weakest = max(enforcements, key=lambda each: each.unsafe)
        return Answers(tuple(answers), faults[0] if faults else None, weakest)

    def explain_imports(self, source: Path, calls: Sequence[Call]) -> str:
        """What the modules print when loaded in a sandbox that holds no input to give away."""
        nothing = {"arguments": '{"args":[],"kwargs":{}}', "timeout_ms": None, "isolated": False}
        bare = list(dict.fromkeys(msgspec.structs.replace(call, **nothing) for call in calls))
        seconds = self.limits.timeout_ms / 1000
        outcomes = (
            self._start(source, [bare[index] for index in group], seconds, explain=True)[1]
            for group in _groups(bare)
        )
        return b"".join(outcome.printed for outcome in outcomes).decode(errors="replace").strip()

    @property
    def _channel_bytes(self) -> int:
        """A driver's JSON may be a little longer than the canonical form, which is what counts."""
        return 2 * self.limits.max_output_bytes

    def _start(
        self, source: Path, calls: list[Call], seconds: float, *, explain: bool = False
    ) -> tuple[DriverTranscript, Outcome]:
        token = secrets.token_hex(16)
        transcript = DriverTranscript(token, calls, seconds)
        settings = {
            "token": token,
            "explain": explain,
            "typed": calls[0].typed,
            "messageCharacters": MESSAGE_CHARACTERS if self.messages else 0,
            "adapters": ADAPTERS,
            "maxBytes": self._channel_bytes,
            "maxDepth": VALUE_DEPTH,
            "esbuild": self.image.programs.get("esbuild"),
            "packages": PYTHON_PACKAGES,
        }
        job = driver_job(
            self.image,
            source,
            calls[0].is_python,
            self.adapters,
            limits=self._sandbox_limits(len(calls), seconds),
            stdin=encode_request(calls, settings),
        )
        job = replace(job, pace=lambda data: transcript.feed(data, time.monotonic()))
        outcome = self.provider.run(job)
        transcript.finish(outcome.result, time.monotonic())
        if not transcript.ready:
            raise self._did_not_start(outcome)
        return transcript, outcome

    def _sandbox_limits(self, calls: int, seconds: float) -> Limits:
        """The transcript keeps the suite's clock; the wall time here is only a backstop."""
        line_bytes = _LINE_BYTES + (6 * MESSAGE_CHARACTERS if self.messages else 0)
        return Limits(
            wall_ms=int((DRIVER_START_SECONDS + seconds + DRIVER_STOP_SECONDS) * 1000),
            memory_mb=self.limits.max_memory_mb,
            cpu_seconds=int(seconds) + 2,
            result_bytes=self._channel_bytes + line_bytes * (calls + 1),
        )

    def _did_not_start(self, outcome: Outcome) -> CannotEvaluate:
        """None of the candidate's code has run. What was printed may quote the request."""
        why = f"{outcome.limit} limit" if outcome.limit else f"exit code {outcome.exit_code}"
        return CannotEvaluate(
            f'the driver did not start ({why}); raise "maxMemoryMb" from '
            f"{self.limits.max_memory_mb}, or check the image with `patchwarden doctor`",
            code="driver_failed",
        )


def _groups(calls: Sequence[Call]) -> list[list[int]]:
    """The calls that share a process: those of one interpreter, but for the isolated ones."""
    groups: dict[object, list[int]] = {}
    for index, call in enumerate(calls):
        interpreter = "python" if call.is_python else "node"
        groups.setdefault(index if call.isolated else interpreter, []).append(index)
    return list(groups.values())


def _fault(transcript: DriverTranscript, outcome: Outcome) -> Reason | None:
    if transcript.violated:
        return Reason.CHANNEL_VIOLATION
    if outcome.limit == Limit.WALL_TIME and transcript.waits_on_case_limit:
        return Reason.CASE_TIMEOUT
    if outcome.limit:
        return _LIMIT_REASONS[outcome.limit]
    if transcript.ended and outcome.exit_code == 0:
        return None
    out_of_heap = b"JavaScript heap out of memory" in outcome.printed
    return Reason.MEMORY_LIMIT if out_of_heap else Reason.EARLY_EXIT


def _settle(transcript: DriverTranscript, fault: Reason | None, count: int) -> list[Answer]:
    """The answers that stand. A fault falls on the call that it cut short, or else on all."""
    if fault is None:
        return transcript.answers
    if fault == Reason.CHANNEL_VIOLATION or len(transcript.answers) == count:
        return [Answer(fault=fault)] * count
    cut_short = fault if transcript.in_call else Reason.IMPORT_FAILED
    return [*transcript.answers, Answer(fault=cut_short)]
