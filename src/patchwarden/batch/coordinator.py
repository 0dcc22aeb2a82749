"""Run work on Celery's workers, by the coordinator's own deadlines.

It acts on the states as they are now, never on having seen an event. So whatever a restart of Redis
loses or brings back, and however long the caller takes over a row, the next look puts it right.
"""

import contextlib
import itertools
import math
import secrets
import time
from collections.abc import Iterator
from typing import Generic

from celery import Celery

from patchwarden.batch.broker import Broker
from patchwarden.batch.celery_app import ANY_JOB, BROKER_ERRORS, QUEUE, TASK
from patchwarden.batch.ledger import SENT, LedgerEntry
from patchwarden.batch.tasks import release
from patchwarden.batch.work import Answer, Supply, T
from patchwarden.batch.workers import Workers
from patchwarden.errors import CannotEvaluate
from patchwarden.limits.batch import DISPATCHED_BYTES, HEARTBEAT_SECONDS, KEPT_SECONDS, QUEUED_JOBS


class Coordinator(Generic[T]):
    """One batch on a broker."""

    def __init__(self, app: Celery, broker: Broker, workers: Workers, supply: Supply[T]) -> None:
        self._app, self._broker, self._workers, self._supply = app, broker, workers, supply
        self._redis = app.backend.client
        self._connection = app.connection_for_write(broker.celery_url)
        self._run, self._numbers = secrets.token_hex(16), itertools.count(1)
        self._out: dict[int, LedgerEntry[T]] = {}
        self._settled: list[bytes] = []
        self._more_to_come = True
        self._any_job: bytes | None = None
        self._last_life = self._last_answer = self._latest_begun = 0.0

    def run(self) -> Iterator[T]:
        """Each job's outcome, exactly once, as they finish."""
        away = None
        try:
            while self._more_to_come or self._out:
                yield from self._admit_one()
                was_away, away, answers = away, None, {}
                try:
                    self._dispatch()
                    answers = self._look()
                except BROKER_ERRORS as error:
                    away = self._broker.unreachable(error, "run this job again when it is back")
                    for entry in self._out.values():  # this silence is no worker's fault
                        entry.heard, entry.begun = time.monotonic(), None
                if bool(away) != bool(was_away):  # the broker and the workers each get the wait
                    self._last_life = time.monotonic()
                waited = time.monotonic() - self._last_life
                for number, answer in answers.items():
                    self._settled.append(self._key(number))
                    yield self._out.pop(number).work.finish(answer)
                if self._out and waited > self._workers.wait:
                    yield from self._give_up(Answer(away or self._nobody()))
                    break
                if self._out and not self._wants_more():  # look less often as the jobs take longer
                    time.sleep(min((time.monotonic() - self._last_answer) / 8 + 0.002, 0.25))
        finally:
            with contextlib.suppress(*BROKER_ERRORS), self._connection:
                self._withdraw()

    def _wants_more(self) -> bool:
        entries = self._out.values()
        return (
            self._more_to_come
            and len(entries) < (self._workers.jobs or math.inf)
            and sum(entry.begun is None for entry in entries) < QUEUED_JOBS
            and sum(len(entry.request) for entry in entries) < DISPATCHED_BYTES
        )

    def _admit_one(self) -> Iterator[T]:
        try:
            work = next(self._supply) if self._wants_more() else None
        except StopIteration:
            self._more_to_come, work = False, None
        if not work:
            return
        if not isinstance(request := work.request(), bytes):
            yield work.finish(request)
            return
        if not self._out:
            self._last_life = self._last_answer = time.monotonic()
        self._out[next(self._numbers)] = LedgerEntry(work, request)

    def _key(self, number: int) -> bytes:
        return bytes(self._app.backend.get_key_for_task(f"{self._run}-{number}"))

    def _dispatch(self) -> None:
        for number, entry in self._out.items():
            if entry.state is None:
                self._redis.set(self._key(number), SENT, ex=KEPT_SECONDS)
                self._app.send_task(
                    TASK,
                    args=(self._run, number, release(), entry.request.decode()),
                    argsrepr="",  # else Celery's logs would show the job
                    task_id=f"{self._run}-{number}",
                    # The worker ends a job only after it has been seen to pass its deadline.
                    time_limit=math.ceil(self._workers.deadline + 4 * HEARTBEAT_SECONDS),
                    connection=self._connection,
                    retry=False,
                )
                entry.state, entry.begun = SENT, None
                entry.sent = entry.heard = time.monotonic()

    def _look(self) -> dict[int, Answer]:
        """The answers that have come. Asking keeps the queue and the states from expiring."""
        keys = list(map(self._key, self._out))
        ask = self._redis.pipeline()
        ask.llen(QUEUE).mget(self._app.backend.get_key_for_task(ANY_JOB), *keys)
        for key in (QUEUE, *keys):
            ask.expire(key, KEPT_SECONDS)
        if self._settled:
            ask.delete(*self._settled)
        length, (any_job, *states), *_ = ask.execute()
        self._settled.clear()
        now, answers = time.monotonic(), {}
        if any_job not in (None, self._any_job):
            self._any_job, self._last_life = any_job, now
        for (number, entry), state in zip(self._out.items(), states, strict=True):
            if state not in (None, SENT, entry.state):
                self._last_life, self._latest_begun = now, max(self._latest_begun, entry.sent)
            queued = length > 0 and entry.sent > self._latest_begun  # the queue keeps its order
            if answer := entry.see(state, now, queued=queued, deadline=self._workers.deadline):
                answers[number], self._last_answer = answer, now
        return answers

    def _nobody(self) -> CannotEvaluate:
        return CannotEvaluate(
            f"no worker answered on {self._broker} for {self._workers.wait:g} s; "
            "start one with `patchwarden worker --broker URL`, or raise --wait",
            code="no_worker",
        )

    def _give_up(self, answer: Answer) -> Iterator[T]:
        open_work = (entry.work for entry in self._out.values())
        for work in itertools.chain(open_work, filter(None, self._supply)):
            yield work.finish(answer)

    def _withdraw(self) -> None:
        """Take this batch's states and waiting jobs off the broker."""
        for key in (*self._settled, *map(self._key, self._out)):
            self._redis.delete(key)
        for message in self._redis.lrange(QUEUE, 0, -1):
            if self._run.encode() in message:
                self._redis.lrem(QUEUE, 0, message)
