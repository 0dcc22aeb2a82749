"""What an agent learns of its build, which attempt it goes on from, and its trajectory."""

import json

import pytest
from support.runs import BUGGY, FIXED, HALF, Run, writes

from patchwarden.attest import VerificationError
from patchwarden.limits.supervise import TRAJECTORY_BYTES, TRAJECTORY_FILES
from patchwarden.supervise import verify_statement
from patchwarden.supervise.trajectory import collect_trajectory


def test_an_attempt_that_builds_ranks_first_and_the_log_reaches_the_agent(tmp_path):
    """The fix is upstream's own in attempt 1, which does not build."""
    run = Run(tmp_path).with_reference({"lib.js": FIXED, "broken": "x"})
    build = "if [ -e broken ]; then echo lib.c:7: error: $TOKEN >&2; exit 2; fi"
    options = ("--build-cmd", build, "--build-env", "TOKEN=not-for-the-agent")
    run.improve("git cherry-pick upstream", *options, exits=4)
    agent = f"cat; {writes({'lib.js': HALF})}"
    result = json.loads(run.call(agent, *options, "--resume", "--attempts", 2).stdout)
    assert (result["attempts"][1]["started_from"], result["final_attempt"]) == (0, 2)
    assert "    lib.c:7: error: [withheld]\n" in run.agent_log(2)


def test_the_cases_run_on_the_builds_output_and_the_statement_binds_it(tmp_path):
    run, build = Run(tmp_path, {"lib.in": BUGGY}).with_suite(), "cp lib.in lib.js"
    agent = f"""cat; if [ $PATCHWARDEN_ATTEMPT = 1 ]; then rm lib.in; {writes({"lib.js": FIXED})}
        else {writes({"lib.in": FIXED})}; fi"""
    result = run.improve(agent, "--build-cmd", build, "--attempts", 2, exits=0)
    assert result["attempts"][0]["verdicts"]["hidden"]["reason_code"] == "build_failed"
    assert "cannot stat 'lib.in'" in run.agent_log(2)
    path = run.archive / "statement.json"
    receiver = {"public_key": run.operator.files.public_key, "repo": run.repo.path}
    claim = verify_statement(path, build_command=build, **receiver)
    assert claim.gates.hidden.built_digest.startswith("sha256:")
    with pytest.raises(VerificationError, match="--build-cmd"):
        verify_statement(path, build_command="true", **receiver)


def test_failed_tests_are_counted_and_not_called_a_failed_build(tmp_path):
    run = Run(tmp_path).with_suite().with_reference({"lib.js": FIXED, "word": "not "})
    tests = 'echo 1..130; for n in $(seq 130); do echo "$(cat word 2>&-)ok $n - case$n"; done'
    agent = "cat; cp $PATCHWARDEN_FEEDBACK $PATCHWARDEN_TRAJECTORY; "
    agent += writes({"lib.js": FIXED, "word": "not "})
    policy = ("--require", "make lint", "--event-log", "events.jsonl")
    done = run.call(agent, "--build-cmd", "true", "--test-cmd", tests, "--attempts", 2, *policy)
    assert done.returncode == 1 and "tests failed" in done.stderr
    assert "build failed" not in done.stderr and "build_failed" not in done.stdout
    report = json.loads(run.stored()["attempts/002/trajectory/feedback.json"])["attempts"][0]
    assert (len(report["failures"]), report["failures_left_out"]) == (50, 80)
    assert report["build_log"].endswith("not ok 130 - case130")
    for said in (
        "- a test failed",
        "and 125 more",
        "- and 80 more, left out",
        "- missing: make lint",
    ):
        assert said in run.agent_log(2)


def test_the_trajectory_is_archived_and_is_no_part_of_the_candidate(tmp_path):
    run = Run(tmp_path).with_reference({"lib.js": FIXED}, "--no-build")
    (tmp_path / "private").write_text("the host's own")
    agent = f"""cd $PATCHWARDEN_TRAJECTORY; echo "before: [$(ls -A)]"
        mkdir -p 'step 1'; echo "key $KEY" > 'step 1/é.json'; echo a > .a.partial
        ln -s {tmp_path}/private link; mkfifo pipe; echo b > "$(printf 'bad\\377')"
        [ $PATCHWARDEN_ATTEMPT = 2 ] || sleep 600; cd /workspace; git cherry-pick upstream"""
    options = ("--agent-env", "KEY=a-secret-value")
    run.improve(agent, *options, "--agent-timeout", 3, exits=1)
    (run.archive / "attempts/002/trajectory/.a.partial").mkdir(parents=True)  # left by a kill
    result = run.improve(agent, *options, "--resume", "--attempts", 2, exits=0)
    kept = {name: data for name, data in run.stored().items() if "/trajectory/" in name}
    assert kept == {
        f"attempts/00{number}/trajectory/{name}": data
        for number in (1, 2)
        for name, data in {"step 1/é.json": b"key [withheld]\n", ".a.partial": b"a\n"}.items()
    }
    assert result["attempts"][1]["agent"]["trajectory_left_out"] == 2
    assert "before: []" in run.agent_log(2)
    assert run.repo.git("diff", "upstream", result["branch"]) == ""
    (run.archive / "attempts/001/trajectory/.a.partial").write_text("edited")
    assert "damaged" in run.call(agent, "--resume").stderr


def test_a_trajectory_past_its_limits_is_kept_in_part(tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(TRAJECTORY_BYTES + 1)
    assert collect_trajectory(tmp_path, bytes) == ({}, 1)
    for number in range(TRAJECTORY_FILES + 2):
        (tmp_path / str(number)).touch()
    files, left_out = collect_trajectory(tmp_path, bytes)
    assert (len(files), left_out) == (TRAJECTORY_FILES, 3)
