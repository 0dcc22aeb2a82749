"""The coordinator on a real Redis, with the test in a worker's place or with no worker."""

import contextlib
import json

import pytest
from support.batches import RunningBatch, Stall, batch, by_id
from support.broker import SECRET, Redis, Worker, wait_for


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path, tls=False)
    yield server
    server.stop()


def state_keys(redis, jobs):
    wait_for(lambda: len(redis.waiting()) == jobs, "the jobs")
    return [f"patchwarden:state:{each['headers']['id']}" for each in redis.waiting()]


def test_results_are_plain_data(backports, redis, tmp_path):
    def verdict(status, **more):
        return {"result": {"validation": {"status": status, "reason_code": "x", **more}}}

    exception = {"exc_module": "os", "exc_type": "mkdir", "exc_message": [str(tmp_path / "made")]}
    stray_file = verdict("verified")
    stray_file["result"]["files"] = {"../made": ""}
    replies = [exception, verdict("splendid"), stray_file, verdict("divergent", id="job-0")]
    results = [exception, *({"worker": "w", "reply": json.dumps(each)} for each in replies)]
    failure = json.dumps({"status": "FAILURE", "result": exception})
    jobs = [backports.job(f"job-{number}") for number in range(5)]
    with RunningBatch(jobs, "--broker", redis.url(), "--out", tmp_path / "out") as running:
        keys = state_keys(redis, len(jobs))
        noises = (b"\x80\x04not json", b'{"a":' + b"[" * 100_000, b"[]", failure)
        redis.client.mset(dict(zip(keys[1:], noises, strict=True)))
        for key, result in zip(keys, results, strict=True):
            redis.client.set(key, json.dumps({"status": "SUCCESS", "result": result}))
            if key == keys[0]:
                first = running.next_row()  # so it has seen the noise
        rows = {first["id"]: first, **running.finish()}
    assert [rows[job["id"]]["reason_code"] for job in jobs] == [*["malformed_result"] * 4, "x"]
    assert running.process.returncode == 1 and not list(tmp_path.rglob("made"))


def test_with_no_worker_every_job_says_so(backports, redis):
    done = batch([*backports.mixed(50), "[]"], "--broker", redis.url(), "--wait", 0.5)
    codes = [row["reason_code"] for row in by_id(done.stdout).values()]
    assert codes == [*["no_worker"] * 50, "bad_input"] and SECRET not in done.stdout + done.stderr
    assert not redis.client.keys("patchwarden*")


def test_a_killed_batchs_jobs_expire_and_are_not_done_afterwards(backports, redis, tmp_path):
    with RunningBatch([backports.job("a")], "--broker", redis.url()) as running:
        (key,) = state_keys(redis, 1)
        wait_for(lambda: 0 < redis.client.ttl("patchwarden") <= 120, "the queue's expiry")
        running.process.kill()
    assert 0 < redis.client.ttl(key) <= 120
    redis.client.delete(key)
    worker = Worker(redis.url(), "late", tmp_path)
    try:
        assert batch([backports.job("b")], "--broker", redis.url(), "--wait", 100).returncode == 0
    finally:
        worker.kill()
    assert len(worker.events("started")) == 1


def test_a_worker_that_is_told_to_stop_finishes_its_job_first(backports, redis, tmp_path):
    stall, worker = Stall(tmp_path / "stall"), Worker(redis.url(), "leaving", tmp_path)
    try:
        jobs = [backports.job("held", **stall.fields)]
        with RunningBatch(jobs, "--broker", redis.url(), "--wait", 100) as running:
            stall.wait_for_reader()
            worker.process.terminate()
            (key,), states = redis.client.keys("patchwarden:state:*-1"), set()
            wait_for(lambda: states.add(redis.client.get(key)) or len(states) > 2, "signs of life")
            stall.let_go()
            assert running.finish()["held"]["status"] == "equivalent"
        assert worker.process.wait(60) == 0
    finally:
        worker.kill()


def test_a_broker_that_goes_away(backports, redis):
    with RunningBatch([backports.job("a")], "--broker", redis.url(), "--wait", 3) as running:
        state_keys(redis, 1)
        redis.stop()
        rows = running.finish()
    assert (rows["a"]["reason_code"], running.process.returncode) == ("broker_unreachable", 4)
    assert SECRET not in json.dumps(rows) + running.stderr


def test_a_broker_that_comes_back_empty(backports, redis, tmp_path):
    with RunningBatch([backports.job("a")], "--broker", redis.url(), "--wait", 100) as running:
        wait_for(lambda: redis.client.llen("patchwarden"), "the job")
        redis.client.flushall()
        redis.stop()
        redis.start()
        worker = Worker(redis.url(), "late", tmp_path)
        try:
            running.add([backports.job("b")])
            rows = running.finish()
        finally:
            worker.kill()
    assert rows["a"]["status"] == rows["b"]["status"] == "equivalent"


def test_a_client_certificate_and_a_worker_of_another_release(backports, tmp_path):
    installed = tmp_path / "other/patchwarden-99.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: patchwarden\nVersion: 99\n")
    with contextlib.ExitStack() as stack:
        redis = Redis(tmp_path, tls=True)
        stack.callback(redis.stop)
        redis.client.config_set("tls-auth-clients", "yes")
        url = f"{redis.url()}&ssl_certfile={redis.certificate}&ssl_keyfile={redis.certificate}"
        stack.callback(Worker(url, "newer", tmp_path, {"PYTHONPATH": str(installed.parent)}).kill)
        assert "cannot reach" in batch([backports.job("a")], "--broker", redis.url()).stderr
        done = batch([backports.job("a")], "--broker", url, "--wait", 100)
    assert (done.returncode, by_id(done.stdout)["a"]["reason_code"]) == (4, "worker_release")
