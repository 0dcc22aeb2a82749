"""What the coordinator makes of a job's states, by a clock that the test holds."""

from patchwarden.batch.ledger import SENT, LedgerEntry
from patchwarden.limits.batch import ATTEMPTS, SILENCE_SECONDS


def sent():
    return LedgerEntry(None, b"", state=SENT)


def see(entry, state, now, *, queued=False):
    answer = entry.see(state, now, queued=queued, deadline=100)
    return answer.value.code if answer else "again" if entry.state is None else "wait"


def test_a_job_waits_in_the_queue_for_as_long_as_it_takes():
    entry = sent()
    assert see(entry, SENT, 1000, queued=True) == see(entry, SENT, 1001) == "wait"


def test_a_job_that_the_broker_lost_goes_out_again_and_counts_no_death():
    forgotten, taken = sent(), sent()
    see(forgotten, b"1", 1)
    assert see(forgotten, None, 2) == see(taken, SENT, SILENCE_SECONDS) == "again"
    assert forgotten.deaths == taken.deaths == 0


def test_a_job_whose_workers_keep_falling_silent_is_given_up():
    entry, outcomes = sent(), []
    for start in range(1, 20 * ATTEMPTS, 20):
        entry.state, entry.begun = SENT, None
        outcomes += [see(entry, b"1", start), see(entry, b"1", start + SILENCE_SECONDS)]
    assert outcomes == [*["wait", "again"] * (ATTEMPTS - 1), "wait", "worker_lost"]


def test_the_deadline_runs_from_when_a_worker_began():
    entry = sent()
    outcomes = [see(entry, b"%d" % now, now) for now in (500, 599, 600)]
    assert outcomes == ["wait", "wait", "deadline_exceeded"]
