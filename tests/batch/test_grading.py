"""Jobs that bring their own suite, and a folder or a patch as the candidate."""

import json
import os

import pytest
from support.batches import CASES, EXPECTED, Graded, as_lines, batch, by_id
from support.cli import patchwarden
from support.operator import V2, adapted, suite
from support.repos import Repo

from patchwarden.batch.candidates import open_candidate
from patchwarden.errors import LimitExceeded
from patchwarden.hidden import suite_digest
from patchwarden.limits.source import OBJECT_BYTES


@pytest.fixture
def graded(operator, candidates, tmp_path):
    return Graded(tmp_path, operator, candidates)


def test_each_job_is_judged_by_its_own_suite_and_its_report_verifies(graded, tmp_path):
    done = batch(graded.jobs, *graded.flags, "--jobs", 2, "--out", "reports", cwd=tmp_path)
    rows = by_id(done.stdout)
    assert {id: row["status"] for id, row in rows.items()} == graded.STATUSES
    assert all(rows[job["id"]]["suite_sha256"] == job["hidden_suite_sha256"] for job in graded.jobs)
    assert EXPECTED not in done.stdout + done.stderr

    def verify(job, *candidate):
        return patchwarden(
            *("hidden", "verify", f"reports/{job['id']}.json", *candidate, *graded.flags),
            *("--hidden-suite-sha256", job["hidden_suite_sha256"]),
            *("--session-id", "default", "--job-id", job["id"]),
            cwd=tmp_path,
        ).returncode

    folder, _, patch, _ = graded.jobs
    base = ("--repo", patch["repo"], "--commit", patch["commit"])
    assert (verify(patch, *base), verify(patch, *base, "--patch", patch["patch"])) == (1, 0)
    (tmp_path / "answer/more.js").touch()
    assert verify(folder, "--folder", "answer") == 1
    (tmp_path / "answer/more.js").unlink()
    assert verify(folder, "--folder", "answer") == 0


def test_a_bad_job_gets_its_cause_and_spoils_no_other(graded, backports, tmp_path):
    folder, other, patch, _ = graded.jobs
    (tmp_path / "empty").mkdir()
    (tmp_path / "open.json").write_bytes((tmp_path / "reverse.json").read_bytes())
    (tmp_path / "open.json").chmod(0o644)
    before = (tmp_path / other["hidden_suite"]).read_bytes()
    bad = {
        "approved digest": folder | {"hidden_suite_sha256": other["hidden_suite_sha256"]},
        "go together": folder | {"hidden_suite_sha256": None},
        "64 hex digits": folder | {"hidden_suite_sha256": ""},
        "hidden_suite`": folder | {"hidden_suite": 7},
        "there is no suite": {"folder": "answer"},
        "chmod 600": folder | {"hidden_suite": "open.json"},
        "within the candidate's reach": folder | {"folder": "."},
        "No such file": folder | {"folder": "absent"},
        "Not a directory": folder | {"folder": "fix.patch"},
        "has no files": folder | {"folder": "empty"},
        "name the candidate once": patch | {"folder": "answer"},
        "patch with no name": patch | {"patch": ""},
        "cannot read the patch": patch | {"patch": "absent.patch"},
        "f.js": folder | {"patch": "fix.patch"},
        "hidden_suite_sha256, hidden_image_digest": folder | {"suite": "reverse.json"},
        "pins nothing": folder | {"hidden_image_digest": "latest"},
        "would replace a suite": folder | {"out": other["hidden_suite"]},
        "is a backport job": backports.job("") | {"hidden_image_digest": "sha256:" + "0" * 64},
    }
    jobs = [job | {"id": said} for said, job in bad.items()]
    rows = by_id(batch([*jobs, folder], *graded.flags, "--jobs", 1, cwd=tmp_path).stdout)
    assert rows.pop("folder")["status"] == "passed"
    assert {said: row["reason"] for said, row in rows.items() if said not in row["reason"]} == {}
    assert {row["status"] for row in rows.values()} == {"error"} and len(rows) == len(bad)
    assert (tmp_path / other["hidden_suite"]).read_bytes() == before
    assert "no keys" in json.loads(batch([folder], cwd=tmp_path).stdout)["reason"]


@pytest.mark.parametrize("held", ["suite", "adapter"])
def test_no_candidate_holds_another_jobs_suite_or_adapter(graded, tmp_path, held):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/f.js").write_text("exports.f = (x) => x")
    path = tmp_path / ("theirs/suite.json" if held == "suite" else "suite.json")
    adapters = {"a.js": {"file": "theirs/f.js"} if held == "adapter" else "exports.f = () => null"}
    path.touch(0o600)
    path.write_text(json.dumps(suite([adapted("a.js")], protocol=V2, adapters=adapters)))
    holder = graded.jobs[0] | {"id": "holder", "folder": "theirs"}
    owner = graded.jobs[0] | {"id": "owner", "hidden_suite": str(path)}
    owner["hidden_suite_sha256"] = suite_digest(path)

    def refused(done):
        return [id for id, row in by_id(done.stdout).items() if row["reason_code"] == "not_private"]

    flags = (*graded.flags, "--jobs", 1)
    (tmp_path / "jobs.jsonl").write_text(as_lines([holder, owner]))
    assert refused(patchwarden("batch", "jobs.jsonl", *flags, cwd=tmp_path)) == ["holder"]
    assert refused(batch([holder, owner], *flags, cwd=tmp_path)) == ["owner"]


def test_a_jobs_own_suite_wins_over_the_batchs(graded, operator, tmp_path):
    jobs = [graded.jobs[1], {"id": "shared", "folder": "answer"}]
    rows = by_id(batch(jobs, *operator.flags(CASES), "--jobs", 1, cwd=tmp_path).stdout)
    assert [row["status"] for row in rows.values()] == ["failed", "passed"]


def test_a_folder_is_the_tree_that_git_would_make_of_it(tmp_path):
    repo = Repo(tmp_path / "repo")
    (repo.path / "link").symlink_to(tmp_path)
    (repo.path / "run.sh").touch(0o755)
    (repo.path / os.fsdecode(b"caf\xe9")).write_text("x")
    repo.commit({"a/b/c.py": "pass\n"})
    os.mkfifo(repo.path / "pipe")
    with open_candidate(folder=repo.path) as candidate:
        assert candidate.tree.id == repo.git("rev-parse", "HEAD^{tree}").strip()
    with (repo.path / "big").open("wb") as big:
        big.truncate(OBJECT_BYTES + 1)
    with pytest.raises(LimitExceeded, match="'big'"), open_candidate(folder=repo.path):
        pass


def test_a_backport_job_is_built_by_the_batchs_commands(backports):
    jobs = [backports.job("right", no_build=False)]
    assert batch(jobs, "--build-cmd", "grep -q LIMIT put.c", "--jobs", 2).returncode == 0
    assert batch(jobs, "--build-cmd", "! grep -q LIMIT put.c", "--jobs", 1).returncode == 4


def test_the_cases_run_on_the_builds_output(graded, tmp_path):
    (tmp_path / "answer/f.js").rename(tmp_path / "answer/f.in")
    build, jobs = ("--build-cmd", "cp f.in f.js"), graded.jobs[::2]
    rows = by_id(batch(jobs, *graded.flags, *build, "--jobs", 2, cwd=tmp_path).stdout)
    codes = {id: (row["reason_code"], row["exit_code"]) for id, row in rows.items()}
    assert codes == {"folder": ("passed", 0), "patch": ("build_failed", 1)}
    shown = batch(jobs[:1], *graded.flags, *build, "--build-mount", tmp_path, cwd=tmp_path)
    assert json.loads(shown.stdout)["reason_code"] == "not_private"
