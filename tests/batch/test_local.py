"""`batch` on this machine, through the command line."""

import contextlib
import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from support.batches import RunningBatch, Stall, as_lines, batch, by_id
from support.broker import wait_for
from support.cli import COMMAND, patchwarden

from patchwarden.batch import Workers, run_batch
from patchwarden.limits.batch import ATTEMPTS


def children(running):
    pid = running.process.pid
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def reader_of(stall, running, *, but=()):
    """The pool's process that has the stall open."""

    def find():
        for pid in set(children(running)) - set(but):
            with contextlib.suppress(OSError):
                if stall.path in [link.readlink() for link in Path(f"/proc/{pid}/fd").iterdir()]:
                    return pid

    stall.wait_for_reader()
    return wait_for(find, "the process at the job")


def statuses(jobs, tmp_path, **options):
    (tmp_path / "jobs").write_text(as_lines(jobs))
    rows = list(run_batch(tmp_path / "jobs", workers=Workers(jobs=1), **options))
    return [(row.status, row.exit_code) for row in rows]


def test_a_row_is_what_check_says_and_the_pool_changes_nothing(backports):
    jobs = backports.mixed(12)
    alone, pooled = batch(jobs, "--jobs", 1), batch(jobs, "--jobs", 3)
    rows = by_id(alone.stdout)
    assert list(rows) == [job["id"] for job in jobs] and rows == by_id(pooled.stdout)
    seen = [row["status"] for row in rows.values()][:4]
    assert seen == ["equivalent", "divergent", "plausible_needs_review", "error"]
    assert alone.returncode == pooled.returncode == 1
    assert "12 jobs: 3 divergent, 3 equivalent, 3 error" in pooled.stderr
    checked = patchwarden(
        *("check", "--repo", backports.repo.path, "--baseline", backports.baseline),
        *("--candidate", jobs[1]["candidate"], "--reference", backports.fix),
        *("--no-build", "--json"),
    )
    assert rows["job-1"] == json.loads(checked.stdout) | {"id": "job-1", "exit_code": 1}


@pytest.mark.parametrize(
    ("kinds", "code"),
    [("right", 0), ("right padded", 3), ("padded unbuilt", 4), ("unbuilt unknown", 2)],
)
def test_the_combined_exit_code(backports, kinds, code):
    jobs = [
        backports.job(kind, no_build=False) if kind == "unbuilt" else backports.job(kind, kind)
        for kind in kinds.split()
    ]
    assert batch(jobs, "--jobs", 1).returncode == code


def test_bad_jobs_get_error_rows_and_the_rest_go_on(backports, tmp_path):
    bad = [
        "not json",
        backports.job("first"),
        {"id": "bare"},
        backports.job("typo", refrence="x"),
        backports.job("type", reference_commits=7, out=[1]),
        backports.job("nowhere", repo=str(tmp_path / "absent")),
        backports.job("nul", cve_info="a\0b", cve_id="CVE-2024-0001"),
        backports.job("\x1b[2J", "\x1b]0;title\x07"),
        backports.job("unwritable", out=__file__),
        backports.job("kind", kind=["x"]),
        {"id": "hidden", "repo": ".", "commit": "HEAD"},
    ]
    done = batch([backports.job("first"), *bad, backports.job("last")], "--jobs", 2)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    errors = {row["line"]: row for row in rows if row["status"] == "error"}
    assert sorted(errors) == list(range(2, 2 + len(bad))) and len(rows) == len(bad) + 2
    assert all(row["reason_code"] and row["exit_code"] == 2 for row in errors.values())
    assert (errors[2]["id"], errors[3]["reason_code"]) == (None, "duplicate_id")
    assert "refrence" in errors[5]["reason"]
    assert done.returncode == 2 and "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "arguments", [["absent.jsonl"], ["."], ["-"], ["-", "--jobs", 0], ["-", "--deadline", "nan"]]
)
def test_what_spoils_every_job_is_one_message(arguments):
    done = patchwarden("batch", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_a_jobs_own_fields_win_but_cannot_lower_the_gate(backports, tmp_path):
    tree = backports.repo.tree(backports.candidates["right"])
    evidence = tmp_path / "evidence.json"
    evidence.write_text(json.dumps({"schema_version": 1, "tree": tree, "build": "passed"}))
    jobs = [
        backports.job("built", build_evidence=str(evidence)),
        backports.job("lax", security_gate="equivalent"),
    ]
    seen = statuses(jobs, tmp_path, no_build=True, security_gate="verified")
    assert seen == [("verified", 0), ("equivalent", 3)]


def test_each_job_has_its_own_folder_inside_out(backports, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repo = os.path.relpath(backports.repo.path)
    jobs = [backports.job(id, repo=repo) for id in ("a", "..", "../b")]
    jobs.append(backports.job("twin", out="out/a/"))
    seen = statuses(jobs, tmp_path, no_build=True, out=Path("out"))
    assert seen == [*[("equivalent", 0)] * 3, ("error", 2)]
    folders = {path.parent for path in tmp_path.rglob("semantic-validation.json")}
    assert len(folders) == 3 and {folder.parent for folder in folders} == {tmp_path / "out"}


def test_rows_stream_past_a_slow_job_and_before_the_file_ends(backports, tmp_path):
    stall = Stall(tmp_path / "stall")
    jobs = [backports.job("slow", **stall.fields), backports.job("quick")]
    with RunningBatch(jobs, "--jobs", 2) as running:
        assert running.next_row()["id"] == "quick"
        running.add([backports.job("later")])
        assert running.next_row()["id"] == "later"
        stall.wait_for_reader()
        stall.let_go()
        assert running.finish()["slow"]["status"] == "equivalent"


def test_a_killed_process_loses_no_job_and_leaves_nothing(backports, tmp_path):
    stall, scratch = Stall(tmp_path / "stall"), tmp_path / "tmp"
    scratch.mkdir()
    jobs = backports.mixed(10)
    jobs.insert(2, backports.job("held", **stall.fields))
    with RunningBatch(jobs, "--jobs", 2, env={"TMPDIR": str(scratch)}) as running:
        victim = reader_of(stall, running)
        stall.let_later_readers_pass()
        os.kill(victim, signal.SIGKILL)
        rows = running.finish()
    assert rows == by_id(batch(jobs, "--jobs", 1).stdout)
    assert rows["held"]["status"] == "equivalent" and not list(scratch.iterdir())


def test_a_job_that_kills_every_process_is_not_evaluated(backports, tmp_path):
    stall, killed = Stall(tmp_path / "stall"), []
    jobs = [backports.job("fatal", **stall.fields), backports.job("fine")]
    with RunningBatch(jobs, "--jobs", 2) as running:
        for _ in range(ATTEMPTS):
            killed.append(reader_of(stall, running, but=killed))
            os.kill(killed[-1], signal.SIGKILL)
        rows = running.finish()
    assert (rows["fatal"]["status"], rows["fatal"]["reason_code"]) == (
        "not_evaluated",
        "worker_lost",
    )
    assert (rows["fine"]["status"], running.process.returncode) == ("equivalent", 4)


def test_a_job_past_its_deadline(backports, tmp_path):
    job = backports.job("stuck", **Stall(tmp_path / "stall").fields)
    done = batch([job], "--jobs", 2, "--deadline", 1)
    assert (done.returncode, by_id(done.stdout)["stuck"]["reason_code"]) == (4, "deadline_exceeded")


def test_an_interrupt_ends_the_pool(backports, tmp_path):
    stall, scratch = Stall(tmp_path / "stall"), tmp_path / "tmp"
    scratch.mkdir()
    jobs = [backports.job("held", **stall.fields), backports.job("done")]
    with RunningBatch(jobs, "--jobs", 2, env={"TMPDIR": str(scratch)}) as running:
        running.next_row()
        pool = children(running)
        running.process.terminate()
        assert running.finish() == {} and running.process.returncode == 130
    assert pool and not any(Path(f"/proc/{pid}").exists() for pid in pool)
    assert not list(scratch.iterdir())


def test_a_closed_pipe_is_not_a_refusal(backports):
    with RunningBatch([], "--jobs", 1) as running:
        running.process.stdout.close()
        running.add([backports.job("a")])
        assert running.process.wait(60) == 4
        assert running.process.stderr.read().count(b"\n") == 1


def test_the_pool_imports_nothing_from_the_working_folder(backports, tmp_path):
    (tmp_path / "msgspec.py").write_text("raise SystemExit(9)")
    command = [COMMAND[0], "-P", *COMMAND[1:], "batch", "-", "--no-build", "--jobs", "2"]
    jobs = as_lines([backports.job("a")]).encode()
    assert subprocess.run(command, input=jobs, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_terminal_gets_a_progress_bar(backports, tmp_path):
    (tmp_path / "jobs").write_text(as_lines(backports.mixed(3)))
    screen, terminal = pty.openpty()
    command = [*COMMAND, "batch", tmp_path / "jobs", "--no-build", "--jobs", "1"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, text=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            shown += chunk
    assert b"1/3" in shown and b"3/3" in shown and len(by_id(done.stdout)) == 3
