"""Many candidates against one frozen suite."""

import json

import pytest
from support.batches import CASES, CVE, EXPECTED, batch, by_id
from support.cli import patchwarden
from support.repos import Repo


@pytest.mark.parametrize("processes", [1, 2])
def test_each_candidate_gets_a_report_that_verifies(candidates, operator, tmp_path, processes):
    flags = operator.flags(CASES)
    jobs = [candidates.job("good"), candidates.job("bad"), candidates.job("lost", "no-such")]
    done = batch(jobs, *flags, "--jobs", processes, "--session-id", "s1", "--out", tmp_path / "out")
    rows = by_id(done.stdout)
    assert {id: row["status"] for id, row in rows.items()} == {
        "good": "passed",
        "bad": "failed",
        "lost": "error",
    }
    assert done.returncode == 1 and EXPECTED not in done.stdout + done.stderr
    assert [case["passed"] for case in rows["bad"]["cases"]] == [False]
    for name, code in (("good", 0), ("bad", 1)):
        assert rows[name]["report"] == str(tmp_path / "out" / f"{name}.json")
        verified = patchwarden(
            *("hidden", "verify", rows[name]["report"], "--repo", candidates.repo.path),
            *("--commit", candidates.commits[name], "--session-id", "s1", "--job-id", name, *flags),
        )
        assert verified.returncode == code, verified.stderr


def test_both_kinds_in_one_file_and_bad_hidden_jobs(backports, candidates, operator):
    nonce, key = "ab" * 16, operator.files.private_key
    before = key.read_bytes()
    jobs = [
        backports.job("backport"),
        {"id": 1, "repo": str(candidates.repo.path), "candidate": candidates.commits["good"]},
        candidates.job("chosen", "good", nonce=nonce),
        candidates.job("reused", "good", nonce=nonce),
        candidates.job("own-suite", "good", hidden_suite="mine.json"),
        candidates.job("over-the-key", "good", out=str(key)),
        candidates.job("unwritable", "good", out=f"{__file__}/report.json"),
    ]
    rows = by_id(batch(jobs, *operator.flags(CASES), "--jobs", 1).stdout)
    seen = [row["status"] for row in rows.values()]
    assert seen == ["equivalent", "passed", "passed", *["error"] * 4]
    assert rows["reused"]["reason_code"] == "nonce_reused" and key.read_bytes() == before
    assert rows[1]["envelope"]["signatures"] and rows["unwritable"]["envelope"]["signatures"]


def test_a_changed_suite_stops_the_batch_before_any_job(candidates, operator):
    flags = operator.flags(CASES)
    suite = json.loads(operator.files.suite.read_text())
    suite["cases"][0]["expected"] = "easier"
    operator.files.suite.write_text(json.dumps(suite))
    done = batch([candidates.job("good")], *flags)
    assert (done.returncode, done.stdout) == (2, "") and "approved digest" in done.stderr


def test_the_suite_is_the_reproducer_of_a_backport_job(operator, tmp_path):
    source = (
        "exports.f = function (text) {\n  var chars = [...text];\n%s  return chars.join('');\n};\n"
    )
    own = "  for (var out = []; chars.length; ) out.%s(chars.pop());\n  chars = out;\n"
    repo = Repo(tmp_path / "repo")
    baseline = repo.commit({"f.js": source % ""})
    fix = repo.commit({"f.js": source % "  chars.reverse();\n"})
    entry = {"hashes": [fix], "semantic_validation": {"reproducer": "hidden_functions"}}
    (tmp_path / "cves.json").write_text(json.dumps({CVE: entry}))

    def job(method):
        candidate = repo.commit({"f.js": source % (own % method)}, on=baseline)
        fields = {"id": method, "repo": str(repo.path), "baseline": baseline}
        return fields | {"candidate": candidate, "cve_info": f"{tmp_path}/cves.json", "cve_id": CVE}

    jobs = [job("push"), job("unshift")]
    done = batch(jobs, *operator.flags(CASES), "--jobs", 2)
    seen = {id: (r["status"], r["reproducer"]["passed"]) for id, r in by_id(done.stdout).items()}
    assert seen == {"push": ("equivalent", True), "unshift": ("rejected", False)}
    assert done.returncode == 1 and EXPECTED not in done.stdout + done.stderr
    assert batch(jobs[:1], "--jobs", 1).returncode == 3
