"""`evidence run` and `evidence import`, through the command line."""

import json
from pathlib import Path

import pytest
from support.cli import patchwarden
from support.repos import Repo

from patchwarden.build_evidence import load_build_evidence
from patchwarden.errors import InputError
from patchwarden.evidence import (
    BuildPlan,
    build_and_test,
    evidence_of,
    evidence_passes,
    regressions,
    save_evidence,
)
from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

SAMPLE = Path(__file__).parents[1] / "samples/build-evidence-v1.json"

PROGRAM = """\
#include <stdio.h>
int main(void) {
    printf("1..3\\n%sok 1 - bounds\\nnot ok 2 - old\\nok 3 - ipv6 # SKIP\\n", BOUNDS ? "" : "not ");
    return 1;
}
"""
BUILD = ("--build-cmd", "gcc -o t t.c", "--test-cmd", "./t")
REPORT = '<testsuite><testcase name="a"/></testsuite>'


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"t.c": PROGRAM.replace("BOUNDS", "1")})
    return repo


def ran(test_command, files=None, **plan):
    store = ObjectStore()
    edits = {name: (FILE, text.encode()) for name, text in (files or {}).items()}
    tree = Tree(store, store.empty_tree).edited(edits)
    return build_and_test(tree, BuildPlan(test_command=test_command, **plan))


def test_a_failure_of_the_baseline_is_no_regression(repo, tmp_path):
    repo.commit({"README": "words"})
    (repo.path / "t.c").write_text("not committed")
    done = patchwarden(
        "evidence", "run", "--repo", repo.path, "--baseline", "HEAD~", *BUILD, cwd=tmp_path
    )
    evidence = load_build_evidence(tmp_path / "build-evidence.json")
    assert (done.returncode, evidence.tree, evidence.build) == (0, repo.tree(), "passed")
    assert evidence.tests == load_build_evidence(SAMPLE).tests
    assert not (repo.path / "t").exists()


def test_a_regression_is_refused(repo):
    repo.commit({"t.c": PROGRAM.replace("BOUNDS", "0")})
    done = patchwarden("evidence", "run", "--baseline", "HEAD~", *BUILD, "--json", cwd=repo.path)
    tests = json.loads(done.stdout)["tests"]
    assert (done.returncode, tests["failed"]) == (1, ["bounds", "old"])
    assert tests["failed_on_baseline"] == ["old"]


def test_a_failed_build_shows_why_and_runs_no_test(repo):
    repo.commit({"t.c": PROGRAM})
    done = patchwarden("evidence", "run", *BUILD, "--json", cwd=repo.path)
    evidence = json.loads(done.stdout)
    assert (done.returncode, evidence["build"], "tests" in evidence) == (1, "failed", False)
    assert "BOUNDS" in done.stderr


def test_sanitizers_work_in_the_sandbox():
    program = '#include <stdio.h>\nint main(void) { puts("PASS: a"); return 0; }\n'
    run = ran("./t", {"t.c": program}, build_command="gcc -fsanitize=address -o t t.c")
    assert (run.log.passed, run.log.problems) == (("a",), ())


def test_the_sandbox_options_arrive(repo, tmp_path):
    (tmp_path / "name").write_text("mounted")
    done = patchwarden(
        *("evidence", "run", "--json", "--build-timeout", "2", "--build-env", "PASSED_ON"),
        *("--build-env", "SET=set", "--build-mount", f"{tmp_path / 'name'}:/opt/name"),
        *("--test-cmd", "echo PASS: $PASSED_ON $SET $(cat /opt/name); sleep 100"),
        cwd=repo.path,
        env={"PASSED_ON": "mine"},
    )
    tests = json.loads(done.stdout)["tests"]
    assert (done.returncode, tests["passed"]) == (1, ["mine set mounted"])
    assert tests["failed"] == ["the test command timed out and was stopped"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run"], "nothing to run"),
        (["run", "--test-cmd", "echo all good"], "no tests were found"),
        (["run", "--build-cmd", " "], "empty"),
        (["run", "--test-cmd", "true", "--test-report", "../a.xml"], "inside the checkout"),
        (["run", "--build-cmd", "true", "--build-env", "NOT_SET_ANYWHERE"], "not set"),
        (["import", "t.c"], "no tests were found"),
        (["import", "absent.xml"], "cannot read"),
        (["import", "t.c", "--tree", "abc"], "tree id"),
    ],
)
def test_bad_input_writes_nothing(repo, arguments, said):
    (repo.path / "out.json").write_text("earlier")
    done = patchwarden("evidence", *arguments, "--out", "out.json", cwd=repo.path)
    assert (done.returncode, (repo.path / "out.json").read_text()) == (2, "earlier")
    assert said in done.stderr


def test_import_binds_to_the_commit_and_prints_names_safely(repo):
    (repo.path / "log").write_text("1..2\nok 1 - a\nnot ok 2 - \x1b]0;title\x07\n")
    done = patchwarden("evidence", "import", "log", cwd=repo.path)
    assert done.returncode == 1
    assert "\\x1b]0;title" in done.stdout
    assert load_build_evidence(repo.path / "build-evidence.json").tree == repo.tree()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo PASS: a; exit 1", "exit status 1"),
        ("echo FAIL: a; kill -SEGV $$", "signal 11"),
        ("echo PASS: a; echo FAIL: b >&2", "b"),
        (f"echo FAIL: beside; echo '{REPORT}'", "beside"),
        ("echo 1..2; echo ok 1", "planned"),
        ("echo '<testsuite><testcase name=\"a\"/>'", "cut short"),
        ("echo FAIL: a; head -c 34000000 /dev/zero; echo; echo PASS: b", "printed over"),
    ],
)
def test_a_run_that_went_wrong_never_passes(command, said):
    assert any(said in name for name in regressions(evidence_of(ran(command))))


@pytest.mark.parametrize(
    ("printed", "said"),
    [
        ("!!!!!! stopping after 1 failures !!!!!!", "pytest stopped"),
        ("1/2 Test #1: a ....***Failed    0.00 sec", "stopped early"),
    ],
)
def test_an_early_stop_that_the_report_hides_is_seen_in_the_output(printed, said):
    report = REPORT.replace("/>", "><failure/></testcase>")
    run = ran(f"echo '{report}' >r.xml; echo '{printed}'; exit 1", reports=("r.xml",))
    assert said in regressions(evidence_of(run, run))[0]


def test_only_an_exit_status_of_0_vouches_for_mesons_junit_report():
    files = {"kept": (SAMPLE.parent / "logs/meson-1.0.xml").read_text()}
    runs = [ran(f"cp kept r.xml; exit {status}", files, reports=("r.xml",)) for status in (0, 1)]
    assert [bool(run.log.problems) for run in runs] == [False, True]


@pytest.mark.parametrize(
    ("command", "code"),
    [("no-such-runner", 4), ("echo all good", 4), ("test -e README || echo PASS: a", 1)],
)
def test_no_result_on_the_baseline_either_is_the_machinerys_fault(repo, command, code):
    repo.commit({"README": "words"})
    done = patchwarden(
        "evidence", "run", "--baseline", "HEAD~", "--test-cmd", command, cwd=repo.path
    )
    assert (done.returncode, "baseline either" in done.stderr) == (code, code == 4)


def test_tests_that_fall_silent_are_missing():
    silent = ran("true")
    assert evidence_of(silent).tests is None
    assert not evidence_passes(evidence_of(silent, ran("echo PASS: a"), allow_missing_tests=True))


def test_reports_are_read_from_files_that_the_tests_wrote():
    command = f"mkdir -p out/a; echo '{REPORT}' >out/a/r.xml; echo FAIL: noise"
    evidence = evidence_of(ran(command, {"out/a/r.xml": "old"}, reports=("out/**/*.xml",)))
    assert (evidence.tests.passed, evidence_passes(evidence)) == (("a",), True)


def test_a_committed_or_linked_report_is_not_believed(tmp_path):
    (tmp_path / "r.xml").write_text(REPORT)
    for run in (
        ran("true", {"out/r.xml": REPORT}, reports=("out/*.xml",)),
        ran(f"ln -s {tmp_path} out", reports=("out/*.xml",)),
        ran(f"ln -s {tmp_path}/r.xml r.xml", reports=("r.xml",)),
    ):
        assert not run.log.named
        assert not evidence_passes(evidence_of(run))


def test_the_stored_format_is_kept_and_a_newer_one_refused(tmp_path):
    save_evidence(load_build_evidence(SAMPLE), tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == SAMPLE.read_text()
    (tmp_path / "new.json").write_text(SAMPLE.read_text().replace('version": 1', 'version": 2'))
    with pytest.raises(InputError, match="upgrade"):
        load_build_evidence(tmp_path / "new.json")


@pytest.mark.parametrize(
    ("command", "crashed"),
    [
        ("sh -c 'kill -SEGV $$'; exit $?", True),
        ("echo 1..2; echo ok 1; exit 2", True),
        ("echo 'BEGIN: /z/ptest'; echo 'ERROR: Exited from signal Aborted (6)'", True),
        ("sh -c 'kill -KILL $$'; exit $?", False),
        ("echo 1..2; echo ok 1; echo 'Bail out!'", False),
        ("echo 1..1; echo ok 1; echo ok 2; exit 2", False),
        ("""echo '<testsuite name="died from signal 11" tests="2"></testsuite>'""", False),
    ],
)
def test_a_crash_is_told_from_other_problems(command, crashed):
    log = ran(command).log
    assert log.problems and log.crashed == crashed
