"""The coordinator's line to a broker.

A job waits in a Redis hash and Celery carries a ticket for it, so that no job shows in Celery's
logs and a ticket that outlives its batch finds nothing to do. Replies come back on a Redis list
as plain JSON: Celery's result backend, which rebuilds exceptions by name, is never used.
"""

import contextlib
import math
import secrets
from collections.abc import Iterator
from typing import Annotated, Any, cast

import msgspec

from patchwarden import strict_json
from patchwarden.batch import broker as names
from patchwarden.batch.broker import Broker
from patchwarden.batch.tasks import release
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.limits.batch import HEARTBEAT_SECONDS, ID_CHARACTERS, MESSAGE_BYTES

_JOBS_KEPT_SECONDS = 120
_BLOCK_SECONDS = 0.25


class BrokerAway(CannotEvaluate):
    code = "broker_unreachable"


class Message(msgspec.Struct):
    """From a worker: a reply, or with none a sign of life."""

    job: int
    ticket: int
    worker: Annotated[str, msgspec.Meta(min_length=1, max_length=ID_CHARACTERS)]
    reply: Any = None


class Channel:
    def __init__(self, broker: Broker, deadline: float) -> None:
        self._broker = broker
        self._redis = broker.client()
        self._app = broker.celery()
        self._connection = self._app.connection_for_write(broker.celery_url)
        self._run = secrets.token_hex(16)
        self._jobs, self._replies = names.jobs_key(self._run), names.replies_key(self._run)
        # The worker ends a job only after the coordinator has seen it pass its deadline.
        self._time_limit = math.ceil(deadline + 4 * HEARTBEAT_SECONDS)

    def send(self, number: int, ticket: int, request: bytes) -> None:
        with self._away():
            store = self._redis.pipeline()
            store.hset(self._jobs, str(number), request)
            store.expire(self._jobs, _JOBS_KEPT_SECONDS)
            store.execute()
            self._app.send_task(
                names.TASK,
                args=(self._run, number, ticket, release()),
                queue=names.QUEUE,
                serializer="json",
                time_limit=self._time_limit,
                ignore_result=True,
                connection=self._connection,
                retry=False,
            )

    def receive(self, *, block: bool) -> bytes | None:
        with self._away():
            if not block:
                return cast(bytes | None, self._redis.lpop(self._replies))
            popped = self._redis.blpop([self._replies], timeout=_BLOCK_SECONDS)
            return cast(tuple[bytes, bytes], popped)[1] if popped else None

    def forget(self, number: int) -> None:
        with contextlib.suppress(BrokerAway), self._away():
            self._redis.hdel(self._jobs, str(number))

    def look(self) -> tuple[int, bool]:
        """The length of the queue and whether any worker is busy. Keeps the jobs alive."""
        with self._away():
            ask = self._redis.pipeline()
            ask.llen(names.QUEUE)
            ask.exists(names.BUSY_KEY)
            ask.expire(self._jobs, _JOBS_KEPT_SECONDS)
            queued, busy, _ = ask.execute()
            return queued, bool(busy)

    def close(self) -> None:
        with contextlib.suppress(BrokerAway), self._away():
            self._redis.delete(self._jobs, self._replies)
        with contextlib.suppress(BrokerAway), self._away():
            self._connection.release()
        self._redis.close()
        self._app.close()

    @contextlib.contextmanager
    def _away(self) -> Iterator[None]:
        from kombu.exceptions import KombuError
        from redis import RedisError

        try:
            yield
        except (RedisError, KombuError, OSError) as error:
            raise BrokerAway(
                f"lost the broker {self._broker} ({self._broker.scrub(str(error))}); "
                "run this job again when it is back"
            ) from None


def parse_message(data: bytes) -> Message | None:
    """What cannot be read is as if it had not been said, so its job is dispatched again."""
    if len(data) > MESSAGE_BYTES + 4096:
        return None
    try:
        return strict_json.convert(strict_json.loads(data, what="it"), Message, what="it")
    except InputError:
        return None
