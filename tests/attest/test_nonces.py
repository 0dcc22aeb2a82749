import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from patchwarden.attest import NonceStore, lock_file, nonces
from patchwarden.errors import CannotEvaluate, InputError

SAMPLES = Path(__file__).parents[1] / "samples"

RACERS = """
import os, sys
from patchwarden.attest import NonceStore
gate, opener = os.pipe()
for _ in range(32):
    if not os.fork():
        os.close(opener)
        os.read(gate, 1)
        os.write(1, b"%d" % NonceStore(sys.argv[1]).spend("n"))
        os._exit(0)
os.close(opener)
for _ in range(32):
    os.wait()
"""

KILLED_WRITERS = """
import os, random, sys, time
from patchwarden.attest import NonceStore
rng = random.Random(1)
for writer in range(60):
    started, start = os.pipe()
    if not (pid := os.fork()):
        for count in range(10_000):
            if NonceStore(sys.argv[1]).spend(f"{writer}-{count}"):
                os.write(1, b"%d-%d\\n" % (writer, count))
                os.write(start, b".")
        os._exit(1)
    os.close(start)
    assert os.read(started, 1)
    time.sleep(rng.random() * 0.004)
    os.kill(pid, 9)
    os.wait()
"""


@pytest.fixture(params=["sqlite", "json"])
def path(request, tmp_path):
    path = tmp_path / "odd name?#%41"
    if request.param == "sqlite":
        return NonceStore.create(path).path
    path.touch(0o600)
    path.write_bytes(b"\xef\xbb\xbf[]\r\n")
    return path


def test_issued_and_spent_are_recorded_apart(path):
    store = NonceStore(path)
    assert [store.issue("a"), store.issue("a")] == [True, False]
    assert [store.spend("a"), store.spend("a")] == [True, False]
    assert [store.spend("b"), store.issue("b")] == [True, False]
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError):
        store.spend("issued c")


def test_a_json_store_stays_an_array_of_strings_behind_its_link(tmp_path):
    (tmp_path / "real").write_text('["old"]')
    (tmp_path / "link").symlink_to("real")
    store = NonceStore(tmp_path / "link")
    assert [store.spend("old"), store.issue("new"), store.spend("new")] == [False, True, True]
    assert json.loads((tmp_path / "real").read_text()) == ["old", "issued new", "new"]


def test_of_32_processes_exactly_one_spends_a_nonce(path):
    assert sorted(subprocess.check_output([sys.executable, "-c", RACERS, path])) == [
        *b"0" * 31,
        *b"1",
    ]


def test_threads_lose_no_nonce(path):
    with ThreadPoolExecutor(4) as pool:
        spent = list(pool.map(lambda n: NonceStore(path).spend(str(n // 2)), range(80)))
    assert sum(spent) == 40


def test_a_killed_writer_loses_no_spent_nonce(path):
    spent = subprocess.check_output([sys.executable, "-c", KILLED_WRITERS, path], text=True).split()
    store = NonceStore(path)
    assert len(spent) >= 60 and not any(store.spend(nonce) for nonce in spent)


def test_a_lock_that_stays_held_fails_closed(path, monkeypatch):
    monkeypatch.setattr(nonces, "LOCK_SECONDS", 0.05)
    with contextlib.ExitStack() as held:
        if path.read_bytes().startswith(b"SQLite"):
            held.enter_context(contextlib.closing(sqlite3.connect(path))).execute("BEGIN EXCLUSIVE")
        else:
            held.enter_context(lock_file.hold(Path(f"{path}.lock"), wait=0))
        with pytest.raises(CannotEvaluate, match="still locked"):
            NonceStore(path).spend("n")
    assert NonceStore(path).spend("n")


def test_the_lock_file_of_another_program_is_waited_for_and_never_broken(tmp_path, monkeypatch):
    path, lock = tmp_path / "store.json", tmp_path / "store.json.lock"
    path.write_text("[]")
    lock.touch()
    with ThreadPoolExecutor(1) as pool:
        spending = pool.submit(NonceStore(path).spend, "n")
        with pytest.raises(TimeoutError):
            spending.result(0.1)
        path.write_text('["n"]')
        lock.unlink()
        assert spending.result() is False
    monkeypatch.setattr(nonces, "LOCK_SECONDS", 0.05)
    lock.touch()
    with pytest.raises(CannotEvaluate, match=r"remove .*store\.json\.lock"):
        NonceStore(path).spend("m")
    assert (lock.exists(), path.read_text()) == (True, '["n"]')


def test_another_program_cannot_create_the_lock_file_while_we_write(tmp_path, monkeypatch):
    path, write = tmp_path / "store.json", nonces.write_atomic
    path.write_text("[]")

    def contested(*arguments, **options):
        with pytest.raises(FileExistsError):
            Path(f"{path}.lock").touch(exist_ok=False)
        write(*arguments, **options)

    monkeypatch.setattr(nonces, "write_atomic", contested)
    assert NonceStore(path).spend("n")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "content", [None, b"", b"\n", b"[", b"{}", b"[1]", b"SQLite format 3\0", 5000]
)
def test_a_missing_or_malformed_store_fails_closed_and_is_left_alone(tmp_path, content):
    path = tmp_path / "store"
    if isinstance(content, int):
        content = (SAMPLES / "nonce-store-v1.db").read_bytes()[:content]
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match="nonce store"):
        NonceStore(path).spend("n")
    assert (path.read_bytes() if path.exists() else None) == content


@pytest.mark.parametrize("name", ["nonce-store-v1.db", "nonce-store-v1.json"])
def test_the_kept_samples_open(tmp_path, name):
    store = NonceStore(shutil.copy(SAMPLES / name, tmp_path))
    assert [store.spend("spent"), store.issue("open"), store.spend("open")] == [False, False, True]


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version", "upgrade"), ("application_id", "some other")]
)
def test_a_newer_or_foreign_database_is_refused(tmp_path, pragma, message):
    path = NonceStore.create(tmp_path / "store").path
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA {pragma} = 2")
    with pytest.raises(InputError, match=message):
        NonceStore(path).check()
