"""The coordinator's own record of the jobs that are out. It does no I/O and reads no clock.

1. A job leaves the ledger once, so it has one answer.
2. A job is dispatched again when its state is gone, or stands still after it has left the queue.
3. Only an attempt that a worker was seen to begin counts against the job.
4. A state is plain data. One that cannot be read is a sign of life, never a result.
"""

from dataclasses import dataclass, field
from typing import Annotated, Generic, Literal

import msgspec

from patchwarden import strict_json
from patchwarden.batch.work import (
    Answer,
    T,
    Work,
    malformed_result,
    past_deadline,
    read_reply,
    worker_lost,
)
from patchwarden.errors import InputError
from patchwarden.limits.batch import ATTEMPTS, ID_CHARACTERS, MESSAGE_BYTES, SILENCE_SECONDS

SENT = b'{"status": "SENT"}'
"""A job's state until a worker begins it."""


@dataclass
class LedgerEntry(Generic[T]):
    """A job that is out, with the times of its present attempt."""

    work: Work[T]
    request: bytes = field(repr=False)
    deaths: int = 0
    state: bytes | None = None
    """As last seen. None: the job has to be dispatched."""
    sent: float = 0.0
    heard: float = 0.0
    begun: float | None = None

    def see(
        self, state: bytes | None, now: float, *, queued: bool, deadline: float
    ) -> Answer | None:
        """Take in the job's state on the broker, and give its answer if it now has one."""
        if state not in (None, SENT, self.state):
            if answer := _read_result(state):
                return answer
            self.heard, self.begun = now, self.begun or now
            if now - self.begun >= deadline:
                return Answer(past_deadline(deadline))
        elif state == SENT and queued:
            self.heard = now
        elif state and now - self.heard >= SILENCE_SECONDS:
            self.deaths += self.begun is not None
            state = None
        self.state = state
        return Answer(worker_lost()) if self.deaths == ATTEMPTS else None


class _Result(msgspec.Struct):
    worker: Annotated[str, msgspec.Meta(min_length=1, max_length=ID_CHARACTERS)]
    reply: Annotated[str, msgspec.Meta(max_length=MESSAGE_BYTES)]


class _Success(msgspec.Struct):
    status: Literal["SUCCESS"]
    result: msgspec.Raw


def _read_result(state: bytes) -> Answer | None:
    try:
        success = msgspec.json.decode(state, type=_Success)
    except (ValueError, RecursionError):
        return None
    try:
        result = msgspec.json.decode(success.result, type=_Result)
        return Answer(read_reply(strict_json.loads(result.reply, what="it")), result.worker)
    except (ValueError, RecursionError, InputError):
        return Answer(malformed_result())
