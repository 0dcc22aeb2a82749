"""A unit of work, and the JSON that goes to and comes from whoever does it."""

import os
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import msgspec

from patchwarden import strict_json
from patchwarden.errors import CannotEvaluate, InputError, LimitExceeded, PatchwardenError
from patchwarden.limits.batch import ATTEMPTS, MESSAGE_BYTES

T = TypeVar("T")
Json: TypeAlias = dict[str, Any]


class Answer(NamedTuple):
    """What came of a job. `worker` is a remote worker's name for itself."""

    value: Json | PatchwardenError
    worker: str | None = None


@dataclass(frozen=True)
class Work(Generic[T]):
    """`prepare` and `finish` run on the coordinator, once each; `task` runs anywhere.

    `prepare` gives the task's job, or an answer if there is nothing to send. Neighbours with
    the same `key` are best done by one process.
    """

    task: str
    prepare: Callable[[], Json | Answer]
    finish: Callable[[Answer], T]
    key: Hashable = None

    def request(self) -> bytes | Answer:
        try:
            job = self.prepare()
            return job if isinstance(job, Answer) else encode({"task": self.task, "job": job})
        except Exception as error:
            return Answer(as_error(error))


Supply: TypeAlias = Iterator[Work[T] | None]
"""None means that the next job has not arrived yet, so results need not wait for it."""


class _Failure(msgspec.Struct):
    message: str
    code: str
    bad_input: bool


class _Reply(msgspec.Struct):
    result: Json | None = None
    error: _Failure | None = None


def encode(message: Json) -> bytes:
    data = strict_json.compact(message).encode()
    if len(data) > MESSAGE_BYTES:
        raise LimitExceeded(f"a job or its result is past the limit of {MESSAGE_BYTES:,} bytes")
    return data


def error_reply(error: PatchwardenError) -> Json:
    bad_input = isinstance(error, InputError)
    return {"error": {"message": str(error), "code": error.code, "bad_input": bad_input}}


def read_reply(message: object) -> Json | PatchwardenError:
    """A reply as plain data: it chooses a message and a code, never a class."""
    try:
        reply = strict_json.convert(message, _Reply, what="the reply")
    except InputError:
        return malformed_result()
    if failure := reply.error:
        kind = InputError if failure.bad_input else CannotEvaluate
        return kind(failure.message, code=failure.code)
    return malformed_result() if reply.result is None else reply.result


def as_error(error: Exception) -> PatchwardenError:
    """Whatever goes wrong with one job is that job's result, and the others go on."""
    if isinstance(error, PatchwardenError):
        return error
    if isinstance(error, OSError | MemoryError):
        return CannotEvaluate(f"could not evaluate: {str(error) or 'out of memory'}")
    if os.environ.get("PATCHWARDEN_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    return CannotEvaluate(
        f"internal error ({type(error).__name__}); "
        "run again with PATCHWARDEN_DEBUG=1 and report it",
        code="internal_error",
    )


def malformed_result() -> CannotEvaluate:
    return CannotEvaluate(
        "a worker's result is not well formed; check who can write to the broker",
        code="malformed_result",
    )


def worker_lost() -> CannotEvaluate:
    return CannotEvaluate(
        f"a worker died at this job {ATTEMPTS} times; run it alone, and watch its memory",
        code="worker_lost",
    )


def past_deadline(seconds: float) -> CannotEvaluate:
    return CannotEvaluate(
        f"the job took over {seconds:g} s; raise --deadline if it needs longer",
        code="deadline_exceeded",
    )
