"""Each format of test log, whole and damaged."""

import json
import random
import subprocess
import sys

import pytest

from patchwarden.errors import InputError
from patchwarden.evidence import evidence_passes, import_evidence, regressions

TREE = "a" * 40

TAP = """\
TAP version 14
1..5
ok 1 - reads a header
# Subtest: bounds
    ok 1 - short
    ok 2 - long \\# of bytes
    1..2
ok 2 - bounds
  ---
  message: |
    not ok 9 - only quoted
  ...
ok 3 - ipv6 # SKIP no network
not ok 4 - unicode # TODO not written
ok 5
"""

JUNIT = """\
<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="all" tests="3" failures="0">
<testcase classname="tests.test_pkt" name="short"><system-out>FAIL: x</system-out></testcase>
<testcase classname="tests.test_pkt" name="slow"><skipped/></testcase>
<testcase file="t/é.js" classname="long" name="long"/>
</testsuite></testsuites>
"""

RUNNER = """\
START: ptest-runner
2024-01-01T00:00
BEGIN: /usr/lib/zlib/ptest
PASS: deflate
PASS:inflate
SKIP: asm # x86 only
DURATION: 1
END: /usr/lib/zlib/ptest
BEGIN: /usr/lib/glib-2.0/ptest
PASS: deflate
DURATION: 0
END: /usr/lib/glib-2.0/ptest
STOP: ptest-runner
"""


def yocto(tests, sections, **more):
    result = {f"ptestresult.{name}": {"status": status} for name, status in tests.items()}
    result["ptestresult.sections"] = sections
    return json.dumps({"run": {"configuration": {}, "result": result | more}})


TESTRESULTS = yocto(
    {"glib-2.0.a.b": "PASSED", "zlib.asm": "SKIPPED"}, {"glib-2.0": {"duration": "1"}, "zlib": {}}
)


@pytest.fixture
def imported(tmp_path):
    def read(log, baseline=None, **options):
        for name, text in (("log", log), ("baseline", baseline or "")):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        before = [tmp_path / "baseline"] if baseline else []
        return import_evidence([tmp_path / "log"], tree=TREE, baseline_logs=before, **options)

    return read


@pytest.mark.parametrize(
    ("log", "passed", "skipped"),
    [
        (
            TAP,
            ("bounds", "bounds > long # of bytes", "bounds > short", "reads a header", "test 5"),
            ("ipv6", "unicode"),
        ),
        ("ok 1 a\n1..1\n1..1\nok 1 b\nok 1 c\n1..1\n", ("a", "b", "c"), ()),
        (JUNIT, ("t/é.js::long", "tests.test_pkt.short"), ("tests.test_pkt.slow",)),
        (RUNNER, ("glib-2.0.deflate", "zlib.deflate", "zlib.inflate"), ("zlib.asm",)),
        (TESTRESULTS, ("glib-2.0.a.b",), ("zlib.asm",)),
        ("PASSED: a\nSKIPPED: b\n", ("a",), ("b",)),
        ("make check\n\x1b[0;32mPASS\x1b[m: a\nXFAIL: b\n# FAIL:  0\n", ("a",), ("b",)),
    ],
)
def test_a_whole_log_passes_however_it_was_saved(imported, log, passed, skipped):
    for saved in (log, log.replace("\n", "\r\n"), "\ufeff" + log, "\n" + log, log.encode("utf-16")):
        evidence = imported(saved)
        assert (evidence.tests.passed, evidence.tests.skipped) == (passed, skipped)
        assert evidence_passes(evidence)


@pytest.mark.parametrize("log", [TAP[: TAP.rindex("ok") + 2], JUNIT, RUNNER, TESTRESULTS])
def test_no_cut_of_a_log_passes(imported, log):
    for length in range(len(log.rstrip())):
        try:
            assert not evidence_passes(imported(log[:length])), log[:length]
        except InputError as error:
            assert "log" in str(error)


def runner_with(lines):
    return RUNNER.replace("DURATION: 1\n", lines + "\n")


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("ok 1 - a\n", "no plan"),
        ("1..1\nok 1 - a\nok 2 - b\n", "1 tests were planned and 2"),
        ("1..2\nok 2 - a\nok 2 - b\n", "not numbered"),
        ("1..1\nok 1 - a\nBail out! no disk\n", "bailed out"),
        ("TAP version 14\n    ok 1 - a\n    1..1\n", "no result of their parent"),
        ("    1..2\n    ok 1 - a\nok 1 - b\n1..1\n", "2 tests were planned"),
        ("1..1\nok 1 - a\nFAIL: b\n", "b"),
        ("1..1\nnot ok 1 - a # SKIP\n", "a"),
        ("1..1\nnot ok 1 - a \\# TODO\n", "a # TODO"),
        ("    not ok 1 - a\n    1..1\nok 1 - b\n1..1\n", "b > a"),
        (runner_with("ERROR: Exit status is 1"), "zlib: exit status 1"),
        (runner_with("ERROR: Exited from signal Killed (9)"), "zlib: exited from signal"),
        (runner_with("TIMEOUT: /usr/lib/zlib/ptest"), "zlib: timed out"),
        (runner_with("FAIL:crc\nPASS: crc"), "zlib.crc"),
        (RUNNER.replace("END: /usr/lib/zlib/ptest\n", ""), "no END"),
        (RUNNER.partition("PASS:inflate\n")[2], "no START"),
        (RUNNER.replace("glib-2.0/ptest\nPASS: deflate", "glib-2.0/ptest"), "reported no test"),
        ("PASSED: a\nFAIL", "line 2 is cut short"),
        ("PASS: a\n# ERROR: 1\n", "hard error"),
        (JUNIT.replace("<skipped/>", "<skipped/><error/>"), "slow"),
        (JUNIT.replace('name="long"/', 'name="long" status="fail"/'), "long"),
        (JUNIT.replace('failures="0"', 'failures="1"'), "lists none"),
        (JUNIT.replace('tests="3"', 'tests="4"'), "counts 4 tests and lists 3"),
        (JUNIT.replace("</testsuite>", "<error/></testsuite>"), "outside its test cases"),
        (yocto({"z.a": "PASSED"}, {"z": {"timeout": True}}), "z: timed out"),
        (yocto({"z.a": "PASSED"}, {"z": {"exitcode": "1"}}), "z: exit status 1"),
        (yocto({"z.a": "PASSED"}, {}), "z: did not finish"),
        (yocto({"z.a": "UNKNOWN"}, {"z": {}}), "z.a"),
    ],
)
def test_what_fails(imported, log, said):
    assert any(said in name for name in regressions(imported(log)))


def test_the_raw_log_corrects_what_yocto_made_of_it(imported):
    raw = runner_with("FAIL: crc (x)\nPASS: crc (x)\nERROR: Exited from signal Killed (9)")
    log = yocto({"zlib.crc__x_": "PASSED"}, {"zlib": {}}, **{"ptestresult.rawlogs": {"log": raw}})
    assert regressions(imported(log)) == ("zlib.crc__x_", "zlib: exited from signal killed (9)")


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("", "no tests"),
        ("1..0 # SKIP everything\n", "no tests"),
        ("ok\nAll 12 tests passed\nERROR: not really\n", "no tests"),
        (b"\x1f\x8b\x08\x00\xff", "no tests"),
        ("START: ptest-runner\nSTOP: ptest-runner\n", "no tests"),
        ("<testsuites/>", "no tests"),
        ("{}", "no tests"),
        ("<html><testcase name='a'/></html>", "not JUnit"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase/></testsuite>', "DOCTYPE"),
        ("PASS: a\n<testsuite><testcase><failure/></testcase></testsuite>", "well-formed"),
        ("<testsuite>" * 100, "limit"),
        ("".join(" " * 4 * depth + "ok 1\n" for depth in range(100)), "limit"),
        ('{"passed": ["a"]}', "not Yocto's"),
        ('{"r": {"result": {"a": {"status": "FAILED", "status": "PASSED"}}}}', "duplicate"),
        ('{"r": {"result": {"a": {}}}}', "status"),
    ],
)
def test_what_is_refused(imported, log, said):
    with pytest.raises(InputError, match=said):
        imported(log)


def test_old_failures_stand_apart_from_regressions(imported):
    before = runner_with("FAIL: old\nPASS: new\nERROR: Exit status is 1")
    evidence = imported(runner_with("FAIL: old\nFAIL: new\nERROR: Exit status is 2"), before)
    assert evidence.tests.failed == ("zlib.new", "zlib.old")
    assert evidence.tests.failed_on_baseline == ("zlib.old",)
    assert evidence_passes(imported(before, before))


@pytest.mark.parametrize(
    "log",
    [
        "1..2\nnot ok 1 - a\n",
        runner_with("FAIL: a\nERROR: Exit status is 139"),
        runner_with("TIMEOUT: /usr/lib/zlib/ptest"),
    ],
)
def test_the_baseline_never_excuses_an_incomplete_run(imported, log):
    assert not evidence_passes(imported(log, log))


def test_an_old_failure_does_not_cover_for_its_namesake(imported):
    before, after = "not ok 1 - a\nok 2 - a\n1..2\n", "not ok 1 - a\nnot ok 2 - a\n1..2\n"
    assert regressions(imported(after, before)) == ("a",)


def test_a_long_namespace_is_not_repeated_for_each_attribute(imported):
    attributes = " ".join(f'p:a{number}=""' for number in range(20_000))
    log = f'<testsuite xmlns:p="{"u" * 200_000}" {attributes}><p:testcase name="a"/></testsuite>'
    assert imported(log).tests.passed == ("a",)


def test_long_names_stay_distinct(imported):
    name = "x" * 5000
    assert not evidence_passes(imported(f"FAIL: {name}1\n", f"FAIL: {name}2\n"))


def test_a_test_that_vanished_fails_unless_allowed(imported):
    before, after = "PASS: a\nPASS: b\n", "PASS: a\n"
    assert regressions(imported(after, before)) == ("b (passed on the baseline, now missing)",)
    allowed = imported(after, before, allow_missing_tests=True)
    assert evidence_passes(allowed)
    assert allowed.tests.skipped == ("b",)


def test_one_package_of_an_image(imported):
    timed_out = yocto({"glib-2.0.deflate": "PASSED"}, {"glib-2.0": {}, "z": {"timeout": True}})
    for log in (runner_with("TIMEOUT: /usr/lib/zlib/ptest"), timed_out):
        evidence = imported(log, packages=["glib-2.0"])
        assert evidence_passes(evidence)
        assert evidence.tests.passed == ("glib-2.0.deflate",)
        with pytest.raises(InputError, match="no ptest package 'glib'"):
            imported(log, packages=["glib"])


def test_of_several_runs_the_worst_decides_unless_one_is_named(imported):
    runs = {each: {"result": {"a": {"status": each}}} for each in ("FAILED", "PASSED")}
    assert not evidence_passes(imported(json.dumps(runs)))
    assert evidence_passes(imported(json.dumps(runs), run_id="PASSED"))


def test_a_ptest_log_folder_names_packages_by_file(tmp_path):
    folder = tmp_path / "ptest_log.20240101"
    folder.mkdir()
    (folder / "zlib").write_text("PASSED: deflate\nFAILED: crc\n")
    (folder / "ptest-runner.log").write_text(runner_with("TIMEOUT: /usr/lib/zlib/ptest"))
    assert import_evidence([folder], tree=TREE).tests.failed == ("zlib.crc", "zlib: timed out")


def test_what_pytest_really_writes(tmp_path, imported):
    (tmp_path / "test_it.py").write_text(
        "import unittest, pytest\n"
        "class T(unittest.TestCase):\n"
        "    def test_many(self):\n"
        "        for each in range(3):\n"
        "            with self.subTest(each): pass\n"
        "def test_bad(): assert False\n"
        "def test_later(): pytest.skip()\n"
    )
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", "test_it.py"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    tests = imported((tmp_path / "out.xml").read_bytes()).tests
    assert tests.passed == ("test_it.T.test_many",)
    assert (tests.failed, tests.skipped) == (("test_it.test_bad",), ("test_it.test_later",))


@pytest.mark.parametrize("reporter", ["tap", "junit"])
def test_what_node_really_writes(tmp_path, imported, reporter):
    (tmp_path / "a.test.js").write_text(
        "const {describe, it} = require('node:test');\n"
        "describe('pkt', () => { it('good', () => {}); it.skip('later', () => {}); });\n"
        "it('bad', () => { throw new Error('a\\n  ...\\nok 7 - quoted'); });\n"
    )
    command = ["node", "--test", f"--test-reporter={reporter}"]
    tests = imported(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout).tests
    assert [name[-3:] for name in tests.failed] == ["bad"]
    assert [name[-5:] for name in tests.skipped] == ["later"]
    assert any(name.endswith("good") for name in tests.passed)


def test_any_damage_gives_evidence_or_a_clear_error(imported):
    chance = random.Random(4)
    logs = [each.encode() for each in (TAP, JUNIT, RUNNER, TESTRESULTS)]
    for _ in range(1500):
        log, donor = chance.choice(logs), chance.choice([*logs, chance.randbytes(40)])
        start, other = chance.randrange(len(log)), chance.randrange(len(donor))
        damaged = log[:start] + donor[other : other + 20] + log[start + chance.randrange(20) :]
        try:
            tests = imported(damaged).tests
        except InputError:
            continue
        assert tests.passed or tests.failed or tests.skipped
        assert not set(tests.passed) & {*tests.failed, *tests.skipped}
