"""The local process pool. Every job gets exactly one answer, whatever happens to a process."""

import select
import time
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Generic

from patchwarden.batch.child import PoolProcess
from patchwarden.batch.operator import Operator
from patchwarden.batch.work import Answer, Supply, T, Work, past_deadline, read_reply, worker_lost
from patchwarden.batch.workers import Workers
from patchwarden.limits.batch import ATTEMPTS, NEIGHBOURS


class Backlog(Generic[T]):
    """Shares out jobs so that neighbours with one key meet one process's caches.

    A lane takes a whole run of neighbours. When no run is left it takes the far half of the
    longest lane, so no process idles while another has a queue.
    """

    def __init__(self, supply: Supply[T], lanes: int) -> None:
        self._supply = supply
        self._lanes: list[deque[Work[T]]] = [deque() for _ in range(lanes)]
        self._ahead: Work[T] | None = None
        self.more_to_come = True

    def take(self, lane: int) -> Work[T] | None:
        own = self._lanes[lane]
        if not own:
            self._read_run(own)
        if not own:
            longest = max(self._lanes, key=len)
            own.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return own.popleft() if own else None

    def _read_run(self, run: deque[Work[T]]) -> None:
        while len(run) < NEIGHBOURS and (work := self._ahead or self._read()):
            self._ahead = None
            if run and work.key != run[0].key:
                self._ahead = work
                return
            run.append(work)

    def _read(self) -> Work[T] | None:
        try:
            return next(self._supply)
        except StopIteration:
            self.more_to_come = False
            return None


@dataclass
class _Slot(Generic[T]):
    """A process, started when first needed, and the job that it is at."""

    operator: Operator
    child: PoolProcess | None = None
    work: Work[T] | None = None
    request: bytes = field(default=b"", repr=False)
    attempts: int = 0
    due: float = 0.0

    def send(self, deadline: float) -> None:
        self.child = self.child or PoolProcess(self.operator)
        self.child.send(self.request)
        self.attempts += 1
        self.due = time.monotonic() + deadline

    def end_child(self) -> None:
        if child := self.child:
            self.child = None
            child.ask_to_stop()
            child.close()


def run_on_pool(
    supply: Supply[T], workers: Workers, operator: Operator
) -> Generator[T, None, None]:
    slots: list[_Slot[T]] = [_Slot(operator) for _ in range(workers.processes)]
    backlog = Backlog(supply, len(slots))
    answered: deque[tuple[Work[T], Answer]] = deque()

    def finished() -> Iterator[T]:
        while answered:
            work, answer = answered.popleft()
            yield work.finish(answer)

    try:
        while True:
            for unsent in _fill(slots, backlog, workers.deadline):
                answered.append(unsent)
                yield from finished()
            yield from finished()  # only now, so that the processes work on meanwhile
            busy = [slot for slot in slots if slot.work]
            if not busy and not backlog.more_to_come:
                return
            starved = backlog.more_to_come and len(busy) < len(slots)
            answered.extend(_collect(busy, workers.deadline, wait=not starved))
    finally:
        children = [slot.child for slot in slots if slot.child]
        for child in children:
            child.ask_to_stop()
        for child in children:
            child.close()


def _fill(
    slots: list[_Slot[T]], backlog: Backlog[T], deadline: float
) -> Iterator[tuple[Work[T], Answer]]:
    """Gives every idle process a job, and yields those that were answered without one."""
    for lane, slot in enumerate(slots):
        while not slot.work and (work := backlog.take(lane)):
            if isinstance(request := work.request(), bytes):
                slot.work, slot.request, slot.attempts = work, request, 0
                slot.send(deadline)
            else:
                yield work, request


def _collect(
    busy: list[_Slot[T]], deadline: float, *, wait: bool
) -> Iterator[tuple[Work[T], Answer]]:
    poll = select.poll()
    for slot in busy:
        assert slot.child
        poll.register(slot.child, select.POLLIN)
    seconds = min(slot.due for slot in busy) - time.monotonic() if wait else 0
    readable = {descriptor for descriptor, _ in poll.poll(max(seconds, 0) * 1000)}
    now = time.monotonic()
    for slot in busy:
        assert slot.child and slot.work
        answer = None
        if slot.child.fileno() in readable:
            answer = _receive(slot, deadline)
        elif now >= slot.due:
            slot.end_child()
            answer = Answer(past_deadline(deadline))
        if answer:
            work, slot.work, slot.request = slot.work, None, b""
            yield work, answer


def _receive(slot: _Slot[T], deadline: float) -> Answer | None:
    assert slot.child
    try:
        reply = slot.child.receive()
    except EOFError:
        slot.end_child()
        if slot.attempts == ATTEMPTS:
            return Answer(worker_lost())
        slot.send(deadline)
        return None
    return None if reply is None else Answer(read_reply(reply))
