"""Resuming, and all that can go wrong with an archive."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from support.cli import COMMAND
from support.operator import HEADLESSCODE, Operator
from support.runs import CASES, FIXED, HALF, Run, writes
from support.sandboxes import heed_ctrl_c

from patchwarden.errors import InputError
from patchwarden.supervise import Attempt, RunRequest, improve, run_archive

SAMPLE = Path(__file__).parents[1] / "samples/archive-v1"
TWO_STEPS = f"""echo "working on $PATCHWARDEN_ATTEMPT"; sleep 0.2
    if grep -q Math.min lib.js; then {writes({"lib.js": FIXED})}
    else {writes({"lib.js": HALF})}; fi"""


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)


@contextlib.contextmanager
def started(arguments, until):
    """A run that has just said `until`. It is killed with SIGKILL afterwards."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *arguments], **pipes, preexec_fn=heed_ctrl_c) as process:
        try:
            said = []
            for line in process.stderr:
                said.append(line)
                if until in line:
                    break
            else:
                pytest.fail(f"the run never said {until!r}: {''.join(said)}")
            yield process
        finally:
            process.kill()


def test_a_run_killed_at_each_stage_resumes_to_the_same_verdicts(run, tmp_path):
    run.with_suite().with_reference({"lib.js": FIXED}, "--build-cmd", "sleep 0.1")
    run.gates += ["--test-cmd", "sleep 0.1; echo 1..1; echo ok 1", "--attempts", "3"]
    run.gates += ["--worktree-dir", tmp_path / "work"]
    whole = run.improve(TWO_STEPS, exits=0)
    run.repo.git("branch", "-D", whole["branch"])
    shutil.rmtree(run.archive)

    stages = ["starting run", "building", "testing", "running the hidden suite", "baseline: "]
    stages += ["working on 1", "the agent exited", "building", "running the hidden suite"]
    stages += ["attempt 1: misses", "attempt 2: captured", "attempt 2: meets", "wrote the branch"]
    kept = {}
    for stage in stages:
        with started(run.arguments(TWO_STEPS, "--resume"), until=stage) as process:
            process.send_signal(signal.SIGKILL)
        listed = json.loads((run.archive / "run.json").read_text())["files"]
        stamps = {name: (run.archive / name).stat().st_mtime_ns for name in listed}
        assert stamps.items() >= kept.items(), f"a finished step was redone after {stage!r}"
        kept = stamps

    resumed = run.improve("exit 99", "--resume", exits=0)
    for field in ("baseline", "attempts", "commit"):
        assert resumed[field] == whole[field]
    assert os.listdir(tmp_path / "work") == []


def test_an_archive_cut_off_before_any_one_write_resumes(run, monkeypatch):
    """Covers the instants between two writes, which a signal cannot be aimed at."""
    run.with_reference({"lib.js": FIXED})
    request = RunRequest(
        repo=run.repo.path,
        agent="git cherry-pick upstream",
        archive=run.archive,
        references=("upstream",),
        no_build=True,
        resume=True,
    )
    request = replace(request, agent_confinement=replace(request.agent_confinement, network=False))
    write, copies = run_archive.write_atomic, []

    def copy_then_write(path, data, **options):
        copies.append(shutil.copytree(run.archive, run.root / f"cut-{len(copies)}"))
        write(path, data, **options)

    with monkeypatch.context() as patch:
        patch.setattr(run_archive, "write_atomic", copy_then_write)
        whole = improve(request)
    assert whole.gate_met and len(copies) > 10
    for copy in copies:
        resumed = improve(replace(request, archive=copy))
        assert (resumed.gate_met, resumed.attempts) == (True, whole.attempts)


def test_resume_refuses_every_change_of_the_gates(run, tmp_path):
    run.with_suite().with_reference({"lib.js": FIXED}, "--no-build")
    run.improve("true", exits=1)
    before = run.stored()

    def refusal(*options):
        done = run.call("true", "--resume", "--attempts", 2, *options)
        assert done.returncode == 2 and run.stored() == before
        return done.stderr

    other = Operator(tmp_path / "other")
    assert "the public key" in refusal(*other.flags(CASES))
    assert "the hidden suite." in refusal(*run.operator.flags(CASES[:2]))
    assert "protocol" in refusal(*run.operator.flags(CASES, protocol=HEADLESSCODE))
    run.operator.flags(CASES)
    assert "the image" in refusal("--hidden-image-digest", "sha256:" + "0" * 64)
    assert "--security-gate" in refusal("--security-gate", "verified")
    run.repo.git("branch", "-f", "upstream", run.repo.commit({"lib.js": HALF}, on=run.base))
    run.repo.git("checkout", "-q", "main")
    assert "the reference manifest" in refusal()
    run.repo.git("branch", "-f", "upstream", run.fix)
    run.repo.commit({"README.md": "moved on\n"})
    assert "--baseline" in refusal()
    run.improve("git cherry-pick upstream", "--resume", "--attempts=2", "--baseline=@^", exits=0)


def test_a_second_run_is_refused_during_the_first_and_after_it(run):
    run.with_reference({"lib.js": FIXED}, "--no-build")
    with started(run.arguments("echo thinking; sleep 60"), until="thinking"):
        before = run.stored()
        during = run.call("git cherry-pick upstream", "--resume")
    assert during.returncode == 4 and "locked by another run" in during.stderr
    assert json.loads(during.stdout)["gate_met"] is False
    after = run.call("git cherry-pick upstream")
    assert after.returncode == 2 and "--resume" in after.stderr
    assert run.stored() == before and not run.branches()


def test_ctrl_c_leaves_no_checkout_and_can_be_resumed(run, tmp_path):
    run.with_reference({"lib.js": FIXED}, "--no-build", "--worktree-dir", tmp_path / "work")
    with started(run.arguments("echo thinking; sleep 60"), until="thinking") as process:
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert os.listdir(tmp_path / "work") == []
    run.improve("git cherry-pick upstream", "--resume", exits=0)


def test_a_full_disk_is_no_pass_and_loses_no_finished_attempt(run):
    """The archive is on a file system of its own, in a mount namespace of its own."""
    run.with_reference({"lib.js": FIXED}, "--no-build").archive.mkdir()
    script = f"""
        mount -t tmpfs -o size=1m full {run.archive} || exit
        "$@" --agent true; cp -a {run.archive}/attempts/001 {run.root}/before
        cat /dev/zero > {run.archive}/.filler
        "$@" --resume --attempts 2 > {run.root}/full.json; echo "full: $?" >&2
        git -C {run.repo.path} branch > {run.root}/branches
        rm {run.archive}/.filler; diff -r {run.root}/before {run.archive}/attempts/001 || exit
        "$@" --resume --attempts 2
    """
    own = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    command = [*own, "sh", "-c", script, "sh", *COMMAND, *run.arguments("git cherry-pick upstream")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "full: 4" in done.stderr, done.stderr
    full = json.loads((run.root / "full.json").read_text())
    assert (full["workflow_status"], full["gate_met"], len(full["attempts"])) == (
        "failed",
        False,
        1,
    )
    assert "No space left" in full["reason"] and "--resume" in full["reason"]
    assert "patchwarden/" not in (run.root / "branches").read_text()


def open_sample(folder):
    with run_archive.open_archive(
        folder, run_archive.read_index(SAMPLE).pins, resume=True
    ) as opened:
        return opened.read("attempts/001/attempt.json", Attempt)


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "archive")


def test_the_kept_sample_opens_and_a_newer_one_is_refused(sample):
    assert open_sample(sample).verdicts.hidden.cases_passed == 3
    index = sample / "run.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"schema_version": 2}))
    with pytest.raises(InputError, match="upgrade patchwarden"):
        open_sample(sample)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2] or b"x",
        lambda data: data.replace(b"1", b"2", 2) + b"x",
        None,
    ],
    ids=["cut", "edited", "deleted"],
)
def test_damage_to_any_file_is_refused(sample, damage):
    for path in [path for path in sample.rglob("*") if path.is_file()]:
        data = path.read_bytes()
        path.write_bytes(damage(data)) if damage else path.unlink()
        with pytest.raises(InputError, match="damaged"):
            open_sample(sample)
        path.write_bytes(data)


def test_a_verdict_edited_into_a_pass_is_refused(run):
    run.with_reference({"lib.js": FIXED}, "--no-build").improve("true", exits=1)
    path = run.archive / "attempts/001/attempt.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"gate_met": True, "obstacles": []}))
    before = run.stored()
    done = run.call("true", "--resume")
    assert done.returncode == 2 and "attempts/001/attempt.json" in done.stderr
    assert run.stored() == before and not run.branches()
