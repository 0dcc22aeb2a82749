"""What counts as failing before and passing after."""

import pytest

from patchwarden.backport.rules.required_tests import required_test
from patchwarden.evidence import BuildRun, TestLog
from patchwarden.proofs.proof import Cases, Shown, prove_by_cases, prove_by_tests
from patchwarden.proofs.reproducers import REGISTRY
from patchwarden.syntax.reader import Reader

FIXED, NOT_FIXED, NOTHING = Shown.FIXED, Shown.NOT_FIXED, Shown.NOTHING
SEGV = "test command: died from signal 11 (exit status 139)"
KILLED = "test command: died from signal 9 (exit status 137)"
CUT = "TAP: 3 tests were planned and 1 reported"
EXIT = "test command: exit status 2, yet no test is reported as failed"


def ran(*problems, built=True, **results):
    crashed = SEGV in problems or problems == (CUT, EXIT)
    log = TestLog(results=results, problems=problems, crashed=crashed)
    return BuildRun(tree="", built=built, log=log)


def required(path, added):
    return required_test(Reader(), path, [b"", added.encode()] * 2)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (ran(old="P", new="F"), ran(old="P", new="P"), FIXED),
        (ran(SEGV), ran(old="P", new="P"), FIXED),
        (ran(CUT, EXIT, old="P"), ran(old="P", new="P"), FIXED),
        (ran(broken="F", new="F"), ran(broken="F", new="P"), FIXED),
        (ran(new="F"), ran(new="F"), NOT_FIXED),
        (ran(old="P", new="F"), ran(old="F", new="P"), NOT_FIXED),
        (ran(new="F", other="F"), ran(new="P", other="F"), NOT_FIXED),
        (ran(new="F", cve_test="F"), ran(new="P", cve_test="F"), NOT_FIXED),
        (ran(SEGV), ran(SEGV, old="P"), NOT_FIXED),
        (ran(new="P"), ran(new="P"), NOTHING),
        (ran(built=False), ran(new="P"), NOTHING),
        (ran(new="F"), ran(built=False), NOTHING),
        (ran(EXIT), ran(new="P"), NOTHING),
        (ran(KILLED), ran(new="P"), NOTHING),
        (ran(f"JUnit: the suite {SEGV!r} has an error"), ran(new="P"), NOTHING),
        (ran(CUT, old="P"), ran(old="P", new="P"), NOTHING),
        (ran(SEGV), ran(), NOTHING),
        (ran(collection_error="F"), ran(new="P"), NOTHING),
        (ran(new="F", other="F"), ran(new="P", other="S"), NOTHING),
        (ran(new="F", other="F"), ran(new="P"), NOTHING),
        (ran(new="F"), ran(CUT, new="P"), NOTHING),
        (ran(broken="F", also_broken="F"), ran(broken="F", also_broken="P"), NOTHING),
    ],
)
def test_named_tests(before, after, shown):
    untouched = TestLog(results={"old": "P", "broken": "F", "also_broken": "F", "cve_test": "F"})
    setting = {"untouched": untouched, "required": [required("tests/cve_test.c", "")]}
    assert prove_by_tests((before, before), (after, after), **setting).shown is shown


@pytest.mark.parametrize(
    ("before", "after", "untouched", "shown"),
    [
        (ran(test_a="F", test_b="F"), ran(test_a="P", test_b="P"), {}, FIXED),
        (ran(test_a="F"), ran(test_a="P"), {}, NOTHING),
        (ran(test_a="F", test_b="S"), ran(test_a="P", test_b="S"), {}, NOTHING),
        (ran(other="F"), ran(other="P"), {"other": "F"}, NOTHING),
        (ran(test_a="F", test_b="F"), ran(test_a="P", test_b="F"), {"test_b": "F"}, NOT_FIXED),
    ],
)
def test_each_case_that_the_reference_adds_must_pass_by_name(before, after, untouched, shown):
    tests = [required("tests/test_cve.py", "def test_a(): pass\ndef test_b(): pass\n")]
    setting = {"untouched": TestLog(results=untouched), "required": tests}
    assert prove_by_tests((before, before), (after, after), **setting).shown is shown


def test_an_old_failure_proves_nothing_unless_the_references_file_ran():
    tests, untouched = [required("tests/cve.c", "")], TestLog(results={"other": "F"})
    for more, shown in (({}, NOTHING), ({"cve": "P"}, FIXED)):
        runs = (ran(other="F", **more),) * 2, (ran(other="P", **more),) * 2
        assert prove_by_tests(*runs, untouched=untouched, required=tests).shown is shown


def test_tests_that_vary_prove_nothing():
    fails, passes = ran(new="F"), ran(new="P")
    for runs in (((fails, passes), (passes, passes)), ((fails, fails), (passes, fails))):
        assert prove_by_tests(*runs, untouched=TestLog(), required=[]).shown is NOTHING


PASSES = Cases(True, ("passed",), misbehaved=False)
WRONG = Cases(False, ("mismatch",), misbehaved=True)
SLOW = Cases(False, ("timeout",), misbehaved=True)
UNLOADED = Cases(False, ("import_failed",), misbehaved=False)


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ((WRONG, WRONG), (PASSES, PASSES), FIXED),
        ((SLOW, SLOW), (PASSES, PASSES), FIXED),
        ((WRONG, WRONG), (WRONG, WRONG), NOT_FIXED),
        ((PASSES, PASSES), (UNLOADED, UNLOADED), NOT_FIXED),
        ((WRONG, SLOW), (PASSES, PASSES), NOTHING),
        ((WRONG, WRONG), (PASSES, WRONG), NOTHING),
        ((PASSES, PASSES), (PASSES, PASSES), NOTHING),
        ((UNLOADED, UNLOADED), (PASSES, PASSES), NOTHING),
        ((UNLOADED, UNLOADED), (UNLOADED, UNLOADED), NOTHING),
    ],
)
def test_hidden_cases(before, after, shown):
    assert prove_by_cases(before, after).shown is shown


def test_the_registry_cannot_be_added_to():
    assert set(REGISTRY) == {"hidden_functions", "reference_tests", "differential"}
    with pytest.raises(TypeError):
        REGISTRY["shell"] = print
