"""Two real workers on a real Redis that speaks only TLS and wants a password."""

import base64
import json
import os
import pickle
import re
import signal

import pytest
from support.batches import CASES, EXPECTED, Graded, RunningBatch, Stall, batch, by_id
from support.broker import PASSWORD, SECRET, Redis, Worker, free_port, wait_for, write_certificate
from support.cli import patchwarden
from support.images import store_environment
from support.layers import CVE, World

from patchwarden.batch.broker import PASSWORD_VARIABLE, Broker
from patchwarden.batch.celery_app import QUEUE, TASK


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"), tls=True)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def started():
    workers = []
    yield workers
    for worker in workers:
        worker.kill()
    for worker in workers:
        said = worker.log.read_text() + worker.errors.read_text()
        assert SECRET not in said and "Traceback" not in said and EXPECTED[::-1] not in said


@pytest.fixture
def workers(redis, started):
    """Two live workers. Celery's own variables name a broker that must not be used."""
    environment = {**store_environment(), "CELERY_BROKER_URL": "memory://"}
    while len(live := [each for each in started if each.process.poll() is None]) < 2:
        started.append(Worker(redis.url(), f"worker-{len(started)}", redis.folder, environment))
    return [worker.wait_until_ready() for worker in live]


def at_work(workers):
    def find():
        busy = (
            each for each in workers if len(each.events("started")) > len(each.events("finished"))
        )
        return next(busy, None)

    return wait_for(find, "a worker to start the job")


def test_the_rows_and_files_are_a_local_runs(backports, redis, workers, tmp_path):
    jobs = backports.mixed(60)
    done = batch(
        *(jobs, "--broker", redis.url(password=None), "--out", tmp_path / "remote"),
        env={PASSWORD_VARIABLE: PASSWORD, "CELERY_BROKER_URL": "memory://"},
    )
    local = batch(jobs, "--jobs", 1, "--out", tmp_path / "local")
    assert (by_id(done.stdout), done.returncode) == (by_id(local.stdout), local.returncode)
    assert all(worker.events("finished") for worker in workers)

    def files(folder):
        paths = (tmp_path / folder).glob("*/*")
        return {path.parts[-2:]: (path.read_bytes(), path.stat().st_mode) for path in paths}

    assert files("remote") == files("local") != {}
    assert not redis.client.keys("patchwarden:*-*")


def test_an_audit_is_a_local_one(redis, workers, tmp_path):
    world = World(tmp_path)
    world.recipe({f"{CVE}.patch": world.good})
    before = sum(len(worker.events("started")) for worker in workers)
    remote = world.cli("--json", "--broker", redis.url())
    assert (remote.returncode, remote.stdout) == (0, world.cli("--json").stdout)
    assert sum(len(worker.events("started")) for worker in workers) > before


def test_a_worker_killed_midway_loses_no_job(backports, redis, workers, tmp_path):
    stall = Stall(tmp_path / "stall")
    jobs = [backports.job("held", **stall.fields), *backports.mixed(20)]
    with RunningBatch(jobs[:1], "--broker", redis.url()) as running:
        stall.wait_for_reader()
        victim = at_work(workers)
        stall.let_later_readers_pass()
        running.add(jobs[1:])
        victim.kill()
        rows = running.finish()
    assert rows == by_id(batch(jobs, "--jobs", 1).stdout)
    assert rows["held"]["status"] == "equivalent" and SECRET not in running.stderr


def test_hidden_jobs_outlive_a_worker_and_send_it_no_secret(candidates, operator, redis, workers):
    flags, out = operator.flags(CASES), operator.folder.parent / "out"
    with RunningBatch(
        [candidates.job("slow")], "--broker", redis.url(), "--out", out, *flags
    ) as running:
        victim = at_work(workers)
        # Folders come and go meanwhile, which `os.walk` bears and `rglob` does not.
        wait_for(lambda: any("f.js" in files for *_, files in os.walk(victim.scratch)), "its tree")
        victim.kill()
        running.add([candidates.job("bad")])
        rows = running.finish()
    assert (rows["slow"]["status"], rows["bad"]["status"]) == ("passed", "failed")

    survivor = next(worker for worker in workers if worker is not victim)
    signed = base64.b64decode(json.loads((out / "slow.json").read_text())["payload"]).decode()
    assert f'"{survivor.name}"' in signed and "reported" in signed
    verified = patchwarden(
        *("hidden", "verify", out / "slow.json", "--repo", candidates.repo.path),
        *("--commit", candidates.commits["slow"], "--session-id", "default", "--job-id", "slow"),
        *flags,
    )
    assert verified.returncode == 0, verified.stderr

    bodies = re.findall(rb'"body": "([^"]*)"', redis.everything_written())
    sent = b"".join(map(base64.b64decode, bodies)).decode(errors="replace")
    assert EXPECTED[::-1] in sent
    private = operator.files.private_key.read_text().splitlines()[1]
    for secret in (EXPECTED, CASES[0]["id"], private, str(operator.folder), rows["slow"]["nonce"]):
        assert secret not in sent


def test_own_suites_folders_and_patches_go_through_the_broker(
    candidates, operator, redis, workers, tmp_path
):
    graded = Graded(tmp_path, operator, candidates)
    rows = by_id(batch(graded.jobs, "--broker", redis.url(), *graded.flags, cwd=tmp_path).stdout)
    assert {id: row["status"] for id, row in rows.items()} == graded.STATUSES
    assert all(row["enforcement"]["worker"] for row in rows.values())
    bodies = re.findall(rb'"body": "([^"]*)"', redis.everything_written())
    sent = b"".join(map(base64.b64decode, bodies)).decode(errors="replace")
    assert EXPECTED not in sent and "reverse.json" not in sent

    (tmp_path / "answer/f.js").rename(tmp_path / "answer/f.in")
    options = ("--broker", redis.url(), *graded.flags, "--build-cmd", "cp f.in f.js")
    for more, code in (((), "passed"), (("--build-network",), "unsafe_refused")):
        done = batch(graded.jobs[:1], *options, *more, cwd=tmp_path)
        assert json.loads(done.stdout)["reason_code"] == code


def test_a_worker_runs_nothing_unsafely_on_a_coordinators_word(
    candidates, operator, redis, workers
):
    options = ("--broker", redis.url(), "--unsafe-rlimits-only", *operator.flags(CASES))
    done = batch([candidates.job("good")], *options)
    assert (done.returncode, by_id(done.stdout)["good"]["reason_code"]) == (4, "unsafe_refused")


def test_a_worker_takes_no_pickle_and_outlives_garbage(backports, redis, workers, tmp_path):
    class Touch:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    broker = Broker.parse(redis.url())
    with broker.connect().connection_for_write(broker.celery_url) as connection:
        connection.Producer().publish(
            pickle.dumps(Touch()),
            routing_key=QUEUE,
            content_type="application/x-python-serialize",
            content_encoding="binary",
            headers={"task": TASK, "id": "1"},
        )
    wait_for(lambda: any("Refusing" in each.log.read_text() for each in workers), "the refusal")
    redis.client.lpush(QUEUE, b"\xff not json", b"{}", b"[]")
    assert batch([backports.job("a")], "--broker", redis.url()).returncode == 0
    assert all(worker.process.poll() is None for worker in workers)
    assert not (tmp_path / "unpickled").exists()


def test_the_deadline_is_the_coordinators(backports, redis, workers, tmp_path):
    stall = Stall(tmp_path / "stall")
    done = batch([backports.job("stuck", **stall.fields)], "--broker", redis.url(), "--deadline", 1)
    assert (done.returncode, by_id(done.stdout)["stuck"]["reason_code"]) == (4, "deadline_exceeded")
    wait_for(lambda: any("time limit" in each.log.read_text() for each in workers), "its end")


def test_a_worker_stops_cleanly(workers):
    for worker in workers:
        worker.process.send_signal(signal.SIGTERM)
    assert [worker.process.wait(60) for worker in workers] == [0, 0]
    assert all(worker.events("ready") for worker in workers)  # and its stdout is JSON to the end
    assert not [path for worker in workers for path in worker.scratch.iterdir()]


@pytest.mark.parametrize("command", ["batch", "worker"])
def test_a_wrong_password_is_refused_and_not_shown(redis, command):
    arguments = ["batch", "-"] if command == "batch" else ["worker"]
    done = patchwarden(*arguments, "--broker", redis.url(password=f"{SECRET}!"))
    assert done.returncode == 2 and "refused the login" in done.stderr
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize("fault", ["another issuer", "another name", "no TLS", "nothing there"])
def test_a_broker_that_cannot_be_trusted_or_reached(backports, redis, tmp_path, fault):
    url = {
        "another issuer": redis.url(query=f"ssl_ca_certs={write_certificate(tmp_path / 'ca.pem')}"),
        "another name": redis.url(host="127.0.0.1"),
        "no TLS": redis.url(query="").replace("rediss:", "redis:"),
        "nothing there": redis.url().replace(f":{redis.port}/", f":{free_port()}/"),
    }[fault]
    done = batch([backports.job("a")], "--broker", url)
    assert (done.returncode, done.stdout) == (4, "")
    assert "cannot reach the broker" in done.stderr and SECRET not in done.stderr
