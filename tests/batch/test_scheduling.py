"""Which worker gets which job. No process or clock is involved."""

import itertools
import random

import pytest

from patchwarden.batch.pool import Backlog
from patchwarden.batch.work import Work
from patchwarden.limits.batch import NEIGHBOURS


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
