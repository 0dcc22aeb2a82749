"""What a driver is sent, and what it may write back. Pure: the caller supplies the time.

A driver reads one JSON request on stdin, then writes these lines to the result channel, each
after the request's random token and a space:

    ready                 before any of the candidate's code runs
    N start               once call N's function is loaded, just before the call
    N value JSON          or `N raised "ClassName"`, or `N FAULT`; once for each call, in order
    end

For trusted code, a request can ask for each error's message too: `N raised "ClassName" "message"`.

Anything else fails the run. The token stops blind forgery. A candidate that digs it out of the
driver's memory can send only what it could have returned or raised: no expected value is there.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cache

import msgspec

from patchwarden import strict_json
from patchwarden.hidden.driver_job import ADAPTERS
from patchwarden.hidden.suite import Call
from patchwarden.limits.hidden import DRIVER_START_SECONDS, DRIVER_STOP_SECONDS


class Reason(StrEnum):
    """How a case, or a run, came out."""

    PASSED = "passed"
    MISMATCH = "mismatch"
    THREW = "threw"
    NOT_JSON = "not_json"
    MISSING_MODULE = "missing_module"
    IMPORT_FAILED = "import_failed"
    MISSING_EXPORT = "missing_export"
    EARLY_EXIT = "early_exit"
    CHANNEL_VIOLATION = "channel_violation"
    TIMEOUT = "timeout"
    CASE_TIMEOUT = "case_timeout"
    CPU_LIMIT = "cpu_limit"
    MEMORY_LIMIT = "memory_limit"
    PROCESS_LIMIT = "process_limit"
    OUTPUT_LIMIT = "output_limit"
    NOT_RUN = "not_run"
    BUILD_FAILED = "build_failed"
    UNWRITABLE_TREE = "unwritable_tree"


NOT_IMPORTED = (Reason.MISSING_MODULE, Reason.IMPORT_FAILED, Reason.MISSING_EXPORT)
_DRIVER_FAULTS = {
    reason.encode(): reason for reason in (*NOT_IMPORTED, Reason.NOT_JSON, Reason.OUTPUT_LIMIT)
}


class Answer(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What came of one call, unjudged. One field is set; the first two hold unparsed JSON."""

    value: str | None = None
    raised: str | None = None
    fault: Reason | None = None

    def __repr__(self) -> str:
        return f"Answer({self.fault or '...'})"


def encode_request(calls: Sequence[Call], settings: Mapping[str, object]) -> bytes:
    @cache
    def head(path: str, name: str) -> str:
        return strict_json.compact({"path": path, "name": name})[:-1]

    rows = [f"{head(_path(call), call.export_name)},{call.arguments[1:]}" for call in calls]
    return f'{{"calls":[{",".join(rows)}],{strict_json.compact(settings)[1:]}'.encode()


def _path(call: Call) -> str:
    """A driver knows an adapter by its absolute path, which no `modulePath` can be."""
    return f"{ADAPTERS}/{call.module_path}" if call.adapter else call.module_path


class DriverTranscript:
    """Reads a driver's lines as they arrive, and keeps the run's clock and each call's."""

    def __init__(self, token: str, calls: Sequence[Call], seconds: float) -> None:
        self.answers: list[Answer] = []
        self.ready = self.in_call = self.ended = self.violated = False
        self.seconds_used = 0.0
        self._prefix = token.encode() + b" "
        self._calls, self._seconds = calls, seconds
        self._partial = bytearray()
        self._bytes_fed = 0
        self._ready_at = 0.0
        self._call_deadline: float | None = None

    @property
    def waits_on_case_limit(self) -> bool:
        """Whether the next deadline is the current call's own, and not the whole run's."""
        deadline = self._call_deadline
        return deadline is not None and deadline < self._ready_at + self._seconds

    def feed(self, data: bytes, now: float) -> float:
        """Take the next piece, and return the seconds that the driver has for the one after."""
        self._bytes_fed += len(data)
        *lines, rest = data.split(b"\n")
        for line in lines:
            if not self.violated:
                self.violated = not self._accept(bytes(self._partial + line), now)
            self._partial.clear()
        self._partial += rest
        start = self._partial[: len(self._prefix)]
        if start and (self.ended or not self._prefix.startswith(start)):
            self.violated = True
        return self._seconds_left(now)

    def finish(self, everything: bytes, now: float) -> None:
        """Take what was written and not yet fed. A run that was cut short is charged to `now`."""
        self.feed(everything[self._bytes_fed :], now)
        if self.ready and not self.ended:
            self.seconds_used = now - self._ready_at

    def _seconds_left(self, now: float) -> float:
        if self.violated:
            return 0
        if not self.ready:
            return DRIVER_START_SECONDS
        if self.ended:
            return DRIVER_STOP_SECONDS
        deadline = self._ready_at + self._seconds
        if self._call_deadline is not None:
            deadline = min(deadline, self._call_deadline)
        return max(deadline - now, 0)

    def _accept(self, line: bytes, now: float) -> bool:
        if self.ended or not line.startswith(self._prefix):
            return False
        line = line[len(self._prefix) :]
        if not self.ready:
            self.ready, self._ready_at = line == b"ready", now
            return self.ready
        self.seconds_used = now - self._ready_at
        if len(self.answers) == len(self._calls):
            self.ended = line == b"end"
            return self.ended
        index, _, rest = line.partition(b" ")
        return index == b"%d" % len(self.answers) and self._accept_for_call(rest, now)

    def _accept_for_call(self, text: bytes, now: float) -> bool:
        if text == b"start" and not self.in_call:
            self.in_call = True
            if timeout_ms := self._calls[len(self.answers)].timeout_ms:
                self._call_deadline = now + timeout_ms / 1000
            return True
        answer = _parse_answer(text)
        if answer is None:
            return False
        may_import = self.in_call and self._calls[len(self.answers)].adapter
        if self.in_call == (answer.fault in NOT_IMPORTED) and not may_import:
            return False
        self.answers.append(answer)
        self.in_call, self._call_deadline = False, None
        return True


def _parse_answer(text: bytes) -> Answer | None:
    kind, _, payload = text.partition(b" ")
    try:
        if kind == b"value":
            return Answer(value=payload.decode())
        if kind == b"raised":
            return Answer(raised=payload.decode())
    except UnicodeDecodeError:
        return None
    return Answer(fault=_DRIVER_FAULTS[text]) if text in _DRIVER_FAULTS else None
