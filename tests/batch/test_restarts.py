"""Redis is killed and started again under a real worker. Every job still gets its result."""

import contextlib

import pytest
from support.batches import RunningBatch, Stall, batch, by_id
from support.broker import SECRET, Redis, Worker, wait_for


@pytest.fixture(params=[False, True], ids=["empty", "persistent"])
def site(request, tmp_path):
    with contextlib.ExitStack() as stack:
        redis = Redis(tmp_path, tls=False, persistent=request.param)
        stack.callback(redis.stop)
        worker = Worker(redis.url(), "only", tmp_path)
        stack.callback(worker.kill)
        yield redis, worker.wait_until_ready()
    said = worker.log.read_text() + worker.errors.read_text()
    assert SECRET not in said and "Traceback" not in said and "DUMP" not in said


def test_a_worker_whose_job_ends_while_redis_is_away_goes_on(backports, site, tmp_path):
    redis, worker = site
    stall, others = Stall(tmp_path / "stall"), backports.mixed(45)
    jobs = [backports.job("held", **stall.fields), *others]
    with RunningBatch(jobs, "--broker", redis.url(), "--wait", 60) as running:
        stall.wait_for_reader()
        stall.let_later_readers_pass()
        redis.stop()
        stall.let_go()
        wait_for(lambda: worker.events("warning"), "the worker to miss Redis")
        redis.start()
        early = [running.next_row() for _ in range(10)]
        redis.stop()  # now at any point of a job
        redis.start()
        rows = running.finish()
    assert len(early) + len(rows) == len(jobs)
    assert rows | {row["id"]: row for row in early} == by_id(batch(jobs, "--jobs", 1).stdout)

    redis.stop()  # and now under an idle worker
    redis.start()
    assert batch([backports.job("a")], "--broker", redis.url(), "--wait", 60).returncode == 0
