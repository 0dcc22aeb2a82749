"""The readers against what real tools write: run here, or kept in samples/logs."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from patchwarden.errors import InputError
from patchwarden.evidence import evidence_passes, import_evidence, regressions

SAMPLES = Path(__file__).parents[1] / "samples/logs"
PYTEST = f"{shlex.quote(sys.executable)} -m pytest -p no:cacheprovider"

PYTHON_TESTS = """\
import os, pytest
def test_good(): pass
@pytest.mark.xfail
def test_expected(): assert False
def test_stops():
    exec(os.environ.get("DO", ""))
def test_last(): pass
"""

NODE_TESTS = """\
const {describe, it, test} = require('node:test');
describe('pkt', () => {
  it('good', () => {});
  it.todo('unwritten');
  it('unfinished', {todo: true}, () => { throw new Error('no'); });
});
test('parent', async (t) => { await t.test('child', () => {}); if (process.env.DO) throw 1; });
"""


def sample(name):
    return (SAMPLES / name).read_text()


@pytest.fixture
def read(tmp_path):
    def read(log, baseline=None):
        (tmp_path / "after.log").write_text(log)
        (tmp_path / "before.log").write_text(baseline or "")
        before = [tmp_path / "before.log"] if baseline else []
        return import_evidence([tmp_path / "after.log"], tree="a" * 40, baseline_logs=before)

    return read


def output(command, folder, files, **variables):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    environment = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    command = f"exec 2>&1; {command}"
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True)
    return done.stdout.decode()


def never_passes(read, log):
    """Even where the baseline's run went just the same way."""
    return regressions(read(log, log))


def test_a_whole_pytest_run_passes_and_an_old_failure_is_excused(tmp_path, read):
    log = output(f"{PYTEST} -v", tmp_path, {"test_a.py": PYTHON_TESTS}, DO="assert False")
    evidence = read(log, log)
    assert evidence_passes(evidence)
    assert evidence.tests.passed == ("test_a.py::test_good", "test_a.py::test_last")
    assert evidence.tests.failed_on_baseline == ("test_a.py::test_stops",)
    assert evidence.tests.skipped == ("test_a.py::test_expected",)
    assert never_passes(read, log[: log.index("test_a.py::test_last")])


@pytest.mark.parametrize("action", ["raise KeyboardInterrupt", "pytest.exit('', returncode=0)"])
def test_an_interrupted_pytest_run_never_passes(tmp_path, read, action):
    log = output(f"{PYTEST} -v --junitxml=r.xml", tmp_path, {"test_a.py": PYTHON_TESTS}, DO=action)
    assert "pytest stopped" in never_passes(read, log)[0]
    assert "interrupted" in never_passes(read, (tmp_path / "r.xml").read_text())[0]


def test_pytest_that_stops_at_an_old_failure_never_passes(tmp_path, read):
    log = output(f"{PYTEST} -vx", tmp_path, {"test_a.py": PYTHON_TESTS}, DO="assert False")
    assert "pytest stopped" in never_passes(read, log)[0]


def test_a_junit_report_excuses_a_failure_only_if_the_run_went_on(tmp_path, read):
    command = f"{PYTEST} --junitxml=r.xml $MORE >/dev/null; cat r.xml"
    files = {"test_a.py": PYTHON_TESTS}
    whole = output(command, tmp_path, files, DO="assert False")
    stopped = output(command, tmp_path, files, DO="assert False", MORE="-x")
    assert evidence_passes(read(whole, whole))
    assert "went on after test_a.test_stops failed" in never_passes(read, stopped)[0]


def test_make_excuses_a_failure_only_if_it_kept_going(tmp_path, read):
    rules = (
        "check: a b\na: ; @printf '1..2\\nnot ok 1 old\\nok 2 a\\n'; false\nb: ; @echo PASS: b\n"
    )
    stopped = output("make check", tmp_path, {"Makefile": rules})
    assert "give make -k" in never_passes(read, stopped)[0]
    for option in ("-k", "-i"):
        assert not never_passes(read, output(f"make {option} check", tmp_path, {}))


@pytest.mark.parametrize("rest", ["; @false", "; @kill -SEGV $$$$", "absent"])
def test_an_error_of_make_that_no_test_explains_never_passes(tmp_path, read, rest):
    rules = f"check: a b\na: ; @echo PASS: a\nb: {rest}\n"
    assert never_passes(read, output("make -k check", tmp_path, {"Makefile": rules}))


def test_nor_does_a_job_that_failed_after_its_last_test(read):
    assert never_passes(read, "1..1\nok 1 a\nError: Process completed with exit code 1.\n")


def test_go_excuses_a_failure_only_if_it_started_a_later_test(read):
    log = re.sub(r'.*"Test":"TestLast".*\n', "", sample("go-fail.json"))
    assert "after example.org/pkt.TestStops failed" in never_passes(read, log)[0]


def report(cases, root="", inside=""):
    """A letter for each case, and a space between suites."""
    bodies = {"P": "", "F": "<failure/>", "S": "<skipped/>"}
    listed = "".join(
        f'<testcase name="t{at}">{bodies[each]}</testcase>'
        if each != " "
        else "</testsuite><testsuite>"
        for at, each in enumerate(cases)
    )
    return f'<testsuites name="{root}"><testsuite>{inside}{listed}</testsuite></testsuites>'


@pytest.mark.parametrize(
    ("log", "went_on"),
    [
        (report("FP"), True),
        (report("FPF"), False),
        (report("PFS"), False),
        (report("PF", "AllTests"), True),
        (report("PFS", "AllTests"), False),
        (report("FP P", "jest tests"), True),
        (report("P FP", "jest tests"), False),
        (report("FP", inside='<property name="go.version" value="go1.24"/>'), False),
        ("1..2\nok 1 a\nnot ok 2 b\n", True),
        ("ok 1 a\nnot ok 2 b\n1..2\n", False),
        ("not ok 1 a\nok 2 b\n1..2\n", True),
        ("FAIL: a\nPASS: b\n", True),
        ("PASS: a\nFAIL: b\n", False),
        ("PASS: a\nFAIL: b\n# TOTAL: 2\n", True),
    ],
)
def test_a_last_failure_is_excused_only_where_the_writer_shows_a_whole_run(read, log, went_on):
    assert evidence_passes(read(log, log)) == went_on


def test_a_file_that_pytest_cannot_load_is_excused_only_if_the_others_ran(tmp_path, read):
    files = {"test_a.py": PYTHON_TESTS, "test_b.py": "import absent_module"}
    command = f"{PYTEST} --junitxml=r.xml $MORE >/dev/null; cat r.xml"
    with pytest.raises(InputError, match="could not load test_b"):
        read(output(command, tmp_path, files))
    log = output(command, tmp_path, files, MORE="--continue-on-collection-errors")
    assert read(log, log).tests.failed_on_baseline == ("test_b",)


def ctest_logs(folder, tests, options=""):
    start = "cmake_minimum_required(VERSION 3.21)\nproject(t NONE)\nenable_testing()\n"
    command = f"cmake -B b . >/dev/null; cd b; ctest --output-junit r.xml {options}"
    printed = output(command, folder, {"CMakeLists.txt": start + tests})
    return printed, (folder / "b/r.xml").read_text()


def test_a_test_that_ctest_could_not_start_never_passes(tmp_path, read):
    tests = """
        add_test(good true)
        add_test(old false)
        add_test(later sh -c "exit 77")
        add_test(off true)
        add_test(absent no-such-program)
        add_test(no_program ${CMAKE_SOURCE_DIR}/CMakeLists.txt)
        add_test(no_file true)
        add_test(no_folder true)
        add_test(no_fixture true)
        set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 77)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(no_file PROPERTIES REQUIRED_FILES absent)
        set_tests_properties(no_folder PROPERTIES WORKING_DIRECTORY /no/such/folder)
        set_tests_properties(old PROPERTIES FIXTURES_SETUP f)
        set_tests_properties(no_fixture PROPERTIES FIXTURES_REQUIRED f)
    """
    for log in ctest_logs(tmp_path, tests):
        unstarted = {problem.split()[1] for problem in never_passes(read, log)}
        assert unstarted == {"absent", "no_program", "no_file", "no_folder", "no_fixture"}
        assert (read(log).tests.passed, read(log).tests.skipped) == (("good",), ("later", "off"))


def test_ctest_that_stops_at_an_old_failure_never_passes(tmp_path, read):
    tests = "add_test(old false)\n" + "".join(f"add_test(t{n} true)\n" for n in range(4))
    whole, _ = ctest_logs(tmp_path, tests, "--repeat until-fail:2")
    assert evidence_passes(read(whole, whole))
    stopped, listed = ctest_logs(tmp_path, tests, "--stop-on-failure")
    assert "went on after old failed" in never_passes(read, listed)[0]
    assert "stopped early" in never_passes(read, stopped)[0]


PERL_TESTS = {
    "t/a.t": 'use Test::More; ok 1, "same"; subtest s => sub { ok 1, "in"; done_testing };'
    "done_testing;",
    "t/later.t": 'use Test::More skip_all => "no network";',
    "t/z.t": 'print "1..1\\nok 1 - same\\n";',
}


@pytest.mark.parametrize("options", ["-v", "-v --timer --color", "-v -j2"])
def test_prove_names_each_test_by_its_file(tmp_path, read, options):
    log = output(f"prove {options}", tmp_path, PERL_TESTS)
    evidence = read(log)
    assert evidence_passes(evidence)
    assert {"t/a.t > same", "t/a.t > s > in", "t/z.t > same"} < set(evidence.tests.passed)
    assert evidence.tests.skipped == ("t/later.t",)
    assert never_passes(read, log[: log.index("Files=")])


@pytest.mark.parametrize("options", ["", "-v"])
@pytest.mark.parametrize(
    ("script", "is_excused"),
    [
        ('print "1..1\\nnot ok 1\\n"; exit 1', True),
        ('print "1..1\\nok 1\\n"; exit 3', False),
        ('$| = 1; print "1..1\\nok 1\\n"; kill 11, $$', False),
        ('print "1..2\\nnot ok 1\\n"', False),
        ('print "1..1\\nnot ok 1\\nBail out!\\n"', False),
        ("", False),
    ],
)
def test_under_prove_only_a_plain_failure_is_excused(tmp_path, read, options, script, is_excused):
    log = output(f"prove {options}", tmp_path, {"t/b.t": script, "t/z.t": PERL_TESTS["t/z.t"]})
    assert "t/b.t" in regressions(read(log))
    assert evidence_passes(read(log, log)) == is_excused


@pytest.mark.parametrize("reporter", ["tap", "junit"])
def test_nodes_runs_compare_across_checkouts_and_todo_is_no_result(tmp_path, read, reporter):
    files = {"test/a.test.js": NODE_TESTS, "test/old.test.js": "throw 1", "test/plain.test.js": ""}
    command = f"node --test --test-reporter={reporter}"
    before = output(command, tmp_path / "job-1", files)
    evidence = read(output(command, tmp_path / "other/job-2", files), before)
    assert evidence_passes(evidence)
    assert {"pkt > good", "parent > child"} < set(evidence.tests.passed)
    assert evidence.tests.skipped == ("pkt > unfinished", "pkt > unwritten")
    assert [name[-11:] for name in evidence.tests.failed_on_baseline] == ["old.test.js"]


def test_a_node_test_that_fails_after_its_subtests_does_not_pass(tmp_path, read):
    command = "node --test --test-reporter=junit"
    assert regressions(read(output(command, tmp_path, {"a.test.js": NODE_TESTS}, DO="fail")))


CARGO = ("pkt::src/lib.rs - one", "pkt::tests::adds", "pkt::tests::panics", "pkt::tests::stops")
GO = ("/sub.TestAdds", ".TestAdds", ".TestAdds/long_input", ".TestLast", ".TestStops")
GO = tuple(sorted(f"example.org/pkt{name}" for name in GO))
WHOLE = {
    "cargo-pass.txt": ((*CARGO, "tests/bounds.rs::adds"), ("pkt::tests::later",)),
    "cargo-nocapture.txt": ((*CARGO, "tests/bounds.rs::adds"), ("pkt::tests::later",)),
    "go-pass.json": (GO, ("example.org/pkt.TestLater",)),
    "go-pass.txt": (GO, ("example.org/pkt.TestLater",)),
    "automake-pass.txt": (
        ("good.sh", "last.sh", "parts.tap - a", "parts.tap - b"),
        ("expected.sh", "later.sh"),
    ),
    "bats.tap": (("reads a header",), ("later",)),
}
STAMPS = {
    "none": "",
    "GitHub": "2026-01-02T03:04:05.1234567Z ",
    "gh run view": "build (3.11)\tRun the tests\t2026-01-02T03:04:05.1234567Z ",
    "GitLab": "2026-01-02T03:04:05.123456Z 01O \x1b[0K",
    "Jenkins pipeline": "\x1b[8mha:////4Ab+c=\x1b[0m[2026-01-02T03:04:05.123Z] ",
    "Jenkins": "03:04:05  \x1b[32;1m",
    "Buildkite": "\x1b_bk;t=1767323045123\x07",
    "docker build": "#12 3.456 ",
    "serial console": "[   12.345678] ",
}


def stamped(log, stamp):
    return "".join(stamp + line for line in log.splitlines(keepends=True))


@pytest.mark.parametrize("stamp", STAMPS.values(), ids=STAMPS)
def test_a_whole_run_passes_whichever_service_kept_its_log(read, stamp):
    for name, expected in WHOLE.items():
        evidence = read(stamped("$ make check\n" + sample(name), stamp), sample(name))
        assert (evidence.tests.passed, evidence.tests.skipped) == expected, name
        assert evidence_passes(evidence), name
    nested = "1..1\n    not ok 1 - in\n    1..1\nok 1 - out\n  ---\n  a: |\n    ok 5\n  ...\n"
    assert read(stamped(nested, stamp)).tests.failed == ("out > in",)


def test_a_log_copied_from_a_web_page_or_a_serial_console_reads_the_same(read):
    log = stamped(sample("cargo-pass.txt"), STAMPS["Jenkins"])
    for saved in (log.replace(" ", "\xa0"), log.replace("\n", "\r")):
        assert read(saved) == read(log)


def test_gitlab_joins_a_line_that_another_stream_broke(read):
    lines = ["01O 1..1", "01O not ", "01E a warning", "01O+ok 1 - a"]
    log = stamped("\n".join(lines), "2026-01-02T03:04:05.123456Z ")
    assert read(log).tests.failed == ("a",)


def test_a_cancelled_job_never_passes(read):
    log = stamped("PASS: a\n##[error]The operation was canceled.\n", STAMPS["GitHub"])
    assert "cancelled" in never_passes(read, log)[0]


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("cargo-fail-all.txt", "pkt::tests::stops"),
        ("go-fail.json", "example.org/pkt.TestStops"),
        ("surefire.xml", "org.x.PktTest.bad"),
    ],
)
def test_a_plain_failure_is_named_and_the_baseline_excuses_it(read, name, failed):
    assert regressions(read(sample(name))) == (failed,)
    assert evidence_passes(read(sample(name), sample(name)))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("cargo-fail.txt", "--no-fail-fast"),
        ("cargo-abort.txt", "signal 6"),
        ("cargo-exit.txt", "did not finish"),
        ("go-panic.json", "did not finish"),
        ("go-panic.txt", "did not finish"),
        ("go-exit.json", "did not finish"),
        ("go-exit.txt", "did not finish"),
        ("go-broken.json", "not built"),
        ("gotestsum-exit.xml", "died"),
        ("automake-hard.txt", "hard error"),
        ("automake-interrupted.txt", "interrupted"),
        ("meson-1.0.txt", "slow did not"),
        ("meson-1.13.txt", "tapcut did not"),
    ],
)
def test_a_run_that_stopped_early_never_passes(read, name, said):
    assert any(said in problem for problem in never_passes(read, sample(name)))


def test_no_cut_of_gos_events_passes(read):
    log = sample("go-pass.json")
    for end in range(log.index('"Action":"pass"'), len(log) - 1, 37):
        try:
            assert not evidence_passes(read(log[:end])), end
        except InputError as error:
            assert "no tests" in str(error)


def test_cargos_names_do_not_depend_on_where_stderr_lands_or_on_line_numbers(read):
    log = sample("cargo-pass.txt")
    headings = re.compile(r"(?m)^ +(?:Running|Doc-tests) .*\n")
    apart = headings.sub("", log).replace("(line 1)", "(line 9)") + "".join(headings.findall(log))
    assert read(apart).tests == read(log).tests


def test_mesons_output_is_read_and_its_junit_report_which_hides_a_timeout_is_refused(read):
    tests = read(sample("meson-1.0.txt")).tests
    assert tests.passed == ("pkt / good", "pkt / tap")
    assert tests.skipped == ("pkt / expected", "pkt / later")
    with pytest.raises(InputError, match="meson test"):
        read(sample("meson-1.0.xml"))


@pytest.mark.parametrize(
    "timed", ["a ({}ms)", "a ({} ms)", "a [0.{}s]", "a in {}ms", "a 0.{}s", "a (0.{} sec)"]
)
def test_a_duration_is_no_part_of_a_name(read, timed):
    for line in ("1..1\nok 1 - {}\n", "PASS: {}\n", '<testsuite><testcase name="{}"/></testsuite>'):
        evidence = read(line.format(timed.format(12)), line.format(timed.format(345)))
        assert (evidence.tests.passed, evidence_passes(evidence)) == (("a",), True)


def test_tests_that_differ_only_in_a_duration_stay_two(read):
    assert regressions(read("PASS: waits (5ms)\n", "PASS: waits (5ms)\nPASS: waits (9ms)\n"))


def test_a_file_in_another_folder_of_the_same_checkout_is_another_test(read):
    before, after = (f"PASS: /w/a.js\nFAIL: /w/{folder}/b.js\n" for folder in "xy")
    assert regressions(read(after, before)) == ("/w/y/b.js",)
