"""The coordinator's own record of the jobs that are out. It does no I/O and reads no clock.

1. A job leaves the ledger once, so it has one answer; a late or second result finds nothing.
2. A job is dispatched again when its ticket has left the queue and its worker falls silent.
3. Only an attempt that a worker was heard to begin counts against the job.
"""

from dataclasses import dataclass, field
from typing import Generic

from patchwarden.batch.work import Answer, T, Work, past_deadline, worker_lost
from patchwarden.limits.batch import ATTEMPTS, DISPATCHED_BYTES, QUEUED_JOBS, SILENCE_SECONDS


@dataclass
class LedgerEntry(Generic[T]):
    number: int
    work: Work[T]
    request: bytes = field(repr=False)
    deaths: int = 0
    ticket: int | None = None
    """Tickets are numbered as they join the queue. None: it has to be dispatched."""
    heard: float | None = None
    """The last sign that the ticket is with a worker. None: it may still be in the queue."""
    begun: float | None = None


class Ledger(Generic[T]):
    def __init__(self, *, deadline: float, most: int | None) -> None:
        self._deadline, self._most = deadline, most
        self._jobs = self._tickets = 0
        self.entries: dict[int, LedgerEntry[T]] = {}

    def has_room(self) -> bool:
        entries = self.entries.values()
        return (
            (self._most is None or len(entries) < self._most)
            and sum(entry.begun is None for entry in entries) < QUEUED_JOBS
            and sum(len(entry.request) for entry in entries) < DISPATCHED_BYTES
        )

    def add(self, work: Work[T], request: bytes) -> None:
        self._jobs += 1
        self.entries[self._jobs] = LedgerEntry(self._jobs, work, request)

    def undispatched(self) -> list[LedgerEntry[T]]:
        return [entry for entry in self.entries.values() if entry.ticket is None]

    def issue_ticket(self, entry: LedgerEntry[T]) -> int:
        self._tickets += 1
        entry.ticket = self._tickets
        return self._tickets

    def hear(self, number: int, ticket: int, now: float) -> None:
        """A worker is at a ticket. The queue keeps order, so all earlier ones have left it."""
        entry = self.entries.get(number)
        if entry and entry.ticket == ticket:
            entry.heard = now
            if entry.begun is None:
                entry.begun = now
                self.left_queue(now, before=ticket)

    def left_queue(self, now: float, *, before: int | None = None) -> None:
        for entry in self.entries.values():
            if entry.ticket and entry.heard is None and (before is None or entry.ticket < before):
                entry.heard = now

    def settle(self, number: int) -> Work[T] | None:
        entry = self.entries.pop(number, None)
        return entry.work if entry else None

    def overdue(self, now: float) -> list[tuple[int, Answer]]:
        """Mark for dispatch the jobs of silent workers; return those that get no more tries."""
        failed = []
        for entry in self.entries.values():
            if entry.heard is None:
                continue
            if entry.begun is not None and entry.heard - entry.begun >= self._deadline:
                failed.append((entry.number, Answer(past_deadline(self._deadline))))
            elif now - entry.heard >= SILENCE_SECONDS:
                entry.deaths += entry.begun is not None
                entry.ticket = entry.heard = entry.begun = None
                if entry.deaths == ATTEMPTS:
                    failed.append((entry.number, Answer(worker_lost())))
        return failed
