"""The coordinator on a real Redis, with the test in a worker's place or with no worker."""

import contextlib
import json

import pytest
from support.batches import RunningBatch, batch, by_id
from support.broker import SECRET, Redis, Worker, wait_for


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path, tls=False)
    yield server
    server.stop()


def replies_key(redis, jobs):
    def waiting():
        keys = redis.client.keys("patchwarden:*:jobs")
        return keys and redis.client.hlen(keys[0]) == jobs and keys[0]

    return wait_for(waiting, "the jobs").replace(b":jobs", b":replies")


def test_results_are_plain_data_and_the_first_for_a_job_stands(backports, redis, tmp_path):
    def verdict(status, **more):
        return {"result": {"validation": {"status": status, "reason_code": "x", **more}}}

    exception = {"exc_module": "os", "exc_type": "mkdir", "exc_message": [str(tmp_path / "made")]}
    stray_file = verdict("verified")
    stray_file["result"]["files"] = {"../made": ""}
    replies = [
        (99, verdict("verified")),
        (1, {"status": "FAILURE", "result": exception}),
        (1, verdict("verified")),
        (2, verdict("splendid")),
        (3, stray_file),
        (4, verdict("divergent", id="job-0", exit_code=0)),
    ]
    jobs = [backports.job(f"job-{number}") for number in range(4)]
    with RunningBatch(jobs, "--broker", redis.url(), "--out", tmp_path / "out") as running:
        key = replies_key(redis, len(jobs))
        redis.client.rpush(key, b"\x80\x04not json", b"[" * 100_000, b'{"job": "1"}')
        for job, reply in replies:
            message = {"job": job, "ticket": job, "worker": "w", "reply": reply}
            redis.client.rpush(key, json.dumps(message))
        rows = running.finish()
    assert [rows[job["id"]]["reason_code"] for job in jobs] == [*["malformed_result"] * 3, "x"]
    assert running.process.returncode == 1 and not list(tmp_path.rglob("made"))


def test_with_no_worker_every_job_says_so(backports, redis):
    done = batch([*backports.mixed(50), "[]"], "--broker", redis.url(), "--wait", 0.5)
    codes = [row["reason_code"] for row in by_id(done.stdout).values()]
    assert codes == [*["no_worker"] * 50, "bad_input"] and SECRET not in done.stdout + done.stderr
    assert not redis.client.keys("patchwarden:*:jobs")


def test_a_broker_that_goes_away(backports, redis):
    with RunningBatch([backports.job("a")], "--broker", redis.url(), "--wait", 3) as running:
        replies_key(redis, 1)
        redis.stop()
        rows = running.finish()
    assert (rows["a"]["reason_code"], running.process.returncode) == ("broker_unreachable", 4)
    assert SECRET not in json.dumps(rows) + running.stderr


def test_a_broker_that_comes_back_empty(backports, redis, tmp_path):
    with RunningBatch([backports.job("a")], "--broker", redis.url(), "--wait", 100) as running:
        wait_for(lambda: redis.client.llen("patchwarden"), "the ticket")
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
