"""Run work on a broker's workers, by the coordinator's own deadlines."""

import time
from collections.abc import Generator, Iterator
from typing import Generic

from patchwarden.batch.broker import Broker
from patchwarden.batch.channel import BrokerAway, Channel, parse_message
from patchwarden.batch.ledger import Ledger
from patchwarden.batch.work import Answer, Supply, T, read_reply
from patchwarden.batch.workers import Workers
from patchwarden.errors import CannotEvaluate
from patchwarden.limits.batch import HEARTBEAT_SECONDS


def run_on_broker(supply: Supply[T], broker: Broker, workers: Workers) -> Generator[T, None, None]:
    channel = Channel(broker, workers.deadline)
    try:
        yield from _Coordinator(supply, channel, broker, workers).run()
    finally:
        channel.close()


class _Coordinator(Generic[T]):
    def __init__(
        self, supply: Supply[T], channel: Channel, broker: Broker, workers: Workers
    ) -> None:
        self._supply, self._channel, self._wait = supply, channel, workers.wait
        self._ledger: Ledger[T] = Ledger(deadline=workers.deadline, most=workers.jobs)
        self._more_to_come = True
        self._last_life = self._last_look = time.monotonic()
        self._nobody = CannotEvaluate(
            f"no worker answered on {broker} for {workers.wait:g} s; "
            "start one with `patchwarden worker --broker URL`, or raise --wait",
            code="no_worker",
        )

    def run(self) -> Iterator[T]:
        while self._more_to_come or self._ledger.entries:
            trouble = self._nobody
            yield from self._admit_one()
            now = time.monotonic()
            try:
                self._dispatch()
                yield from self._listen()
                yield from self._look(now)
            except BrokerAway as away:
                trouble = away
                time.sleep(HEARTBEAT_SECONDS / 4)
            if self._ledger.entries and now - self._last_life > self._wait:
                yield from self._give_up(Answer(trouble))

    def _wants_more(self) -> bool:
        return self._more_to_come and self._ledger.has_room()

    def _admit_one(self) -> Iterator[T]:
        if not self._wants_more():
            return
        try:
            work = next(self._supply)
        except StopIteration:
            self._more_to_come, work = False, None
        if not work:
            return
        if not isinstance(request := work.request(), bytes):
            yield work.finish(request)
            return
        if not self._ledger.entries:
            self._last_life = time.monotonic()
        self._ledger.add(work, request)

    def _dispatch(self) -> None:
        for entry in self._ledger.undispatched():
            try:
                self._channel.send(entry.number, self._ledger.issue_ticket(entry), entry.request)
            except BrokerAway:
                entry.ticket = None
                raise

    def _listen(self) -> Iterator[T]:
        """Hear everything that has been said, so that a slow reader blames no worker."""
        block = bool(self._ledger.entries) and not self._wants_more()
        while (data := self._channel.receive(block=block)) is not None:
            block = False
            if not (message := parse_message(data)):
                continue
            self._last_life = time.monotonic()
            self._ledger.hear(message.job, message.ticket, self._last_life)
            if message.reply is not None:
                answer = Answer(read_reply(message.reply), message.worker)
                yield from self._settle(message.job, answer)

    def _look(self, now: float) -> Iterator[T]:
        if now - self._last_look < HEARTBEAT_SECONDS / 2:
            return
        self._last_look = now
        queued, busy = self._channel.look()
        if busy:
            self._last_life = time.monotonic()
        if not queued:
            self._ledger.left_queue(time.monotonic())
        for number, answer in self._ledger.overdue(now):
            yield from self._settle(number, answer)

    def _settle(self, number: int, answer: Answer) -> Iterator[T]:
        if work := self._ledger.settle(number):
            self._channel.forget(number)
            yield work.finish(answer)

    def _give_up(self, answer: Answer) -> Iterator[T]:
        for number in list(self._ledger.entries):
            yield self._ledger.entries.pop(number).work.finish(answer)
        self._more_to_come = False
        for work in filter(None, self._supply):
            yield work.finish(answer)
