"""Who gets which job, and when a job goes out again. No process or clock is involved."""

import itertools
import random

import pytest

from patchwarden.batch.ledger import Ledger
from patchwarden.batch.pool import Backlog
from patchwarden.batch.work import Work
from patchwarden.limits.batch import ATTEMPTS, NEIGHBOURS, QUEUED_JOBS, SILENCE_SECONDS


def work(key=None):
    return Work("check", dict, print, key)


def test_neighbours_share_a_lane_until_another_would_idle():
    backlog = Backlog(map(work, "aaaaaaaaabb"), 2)
    taken = [backlog.take(lane).key for lane in (0, 1, 0, 1, 0, 1)]
    assert "".join(taken) == "ababaa"


def test_the_jobs_file_is_read_only_a_little_ahead():
    read = itertools.count()
    backlog = Backlog((work("a") for _ in read), 2)
    assert backlog.take(0) and backlog.take(1)
    assert next(read) == 2 * NEIGHBOURS


@pytest.mark.parametrize("seed", range(5))
def test_every_job_is_taken_once(seed):
    chance = random.Random(seed)
    jobs = [work(chance.random() < 0.9) if chance.random() < 0.9 else None for _ in range(500)]
    backlog, taken = Backlog(iter(jobs), 3), []
    while (job := backlog.take(chance.randrange(3))) or backlog.more_to_come:
        taken.append(job)
    assert sorted(map(id, filter(None, taken))) == sorted(map(id, filter(None, jobs)))


def ledger_of(count, **settings):
    ledger = Ledger(**{"deadline": 100, "most": None} | settings)
    for _ in range(count):
        ledger.add(work(), b"{}")
    for entry in ledger.undispatched():
        ledger.issue_ticket(entry)
    return ledger


def again(ledger):
    return [entry.number for entry in ledger.undispatched()]


def test_a_job_waits_in_the_queue_without_blame():
    ledger = ledger_of(1)
    assert ledger.overdue(1e6) == [] and again(ledger) == []


def test_a_ticket_that_left_the_queue_unheard_goes_out_again():
    ledger = ledger_of(3)
    ledger.hear(2, 2, now=0)
    ledger.hear(2, 2, now=SILENCE_SECONDS)
    assert ledger.overdue(SILENCE_SECONDS) == [] and again(ledger) == [1]
    ledger.left_queue(SILENCE_SECONDS)
    assert ledger.overdue(2 * SILENCE_SECONDS) == [] and again(ledger) == [1, 2, 3]
    assert [entry.deaths for entry in ledger.entries.values()] == [0, 1, 0]


def test_a_job_that_kills_every_worker_is_given_up():
    ledger, failed = ledger_of(1), []
    for ticket in range(1, ATTEMPTS + 1):
        assert not failed
        ledger.hear(1, ticket, now=0)
        ledger.hear(1, ticket - 1, now=SILENCE_SECONDS)  # an earlier worker's word is no sign
        failed = ledger.overdue(SILENCE_SECONDS)
        ledger.issue_ticket(ledger.entries[1])
    assert [answer.value.code for _, answer in failed] == ["worker_lost"]
    assert ledger.settle(1) and not ledger.settle(1)


def test_heartbeats_do_not_outlast_the_deadline():
    ledger = ledger_of(1)
    for now in range(100):
        ledger.hear(1, 1, now)
        assert ledger.overdue(now) == []
    ledger.hear(1, 1, 100)
    assert ledger.overdue(100)[0][1].value.code == "deadline_exceeded"


def test_the_queue_stays_short_however_many_workers_there_are():
    ledger = ledger_of(QUEUED_JOBS)
    assert not ledger.has_room()
    ledger.hear(1, 1, now=0)
    assert ledger.has_room() and not ledger_of(2, most=2).has_room()
