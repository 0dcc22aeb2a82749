"""What counts as failing before and passing after."""

import pytest

from patchwarden.evidence import BuildRun, TestLog
from patchwarden.proofs.proof import Cases, Shown, prove_by_cases, prove_by_tests
from patchwarden.proofs.reproducers import REGISTRY

FIXED, NOT_FIXED, NOTHING = Shown.FIXED, Shown.NOT_FIXED, Shown.NOTHING
SEGV = "test command: died from signal 11 (exit status 139)"
KILLED = "test command: died from signal 9 (exit status 137)"
CUT = "TAP: 3 tests were planned and 1 reported"
EXIT = "test command: exit status 2, yet no test is reported as failed"


def ran(*problems, built=True, **results):
    crashed = SEGV in problems or problems == (CUT, EXIT)
    log = TestLog(results=results, problems=problems, crashed=crashed)
    return BuildRun(tree="", built=built, log=log)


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
    setting = {"untouched": untouched, "test_paths": ["tests/cve_test.c"]}
    assert prove_by_tests((before, before), (after, after), **setting).shown is shown


def test_tests_that_vary_prove_nothing():
    fails, passes = ran(new="F"), ran(new="P")
    for runs in (((fails, passes), (passes, passes)), ((fails, fails), (passes, fails))):
        assert prove_by_tests(*runs, untouched=TestLog(), test_paths=[]).shown is NOTHING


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
    assert set(REGISTRY) == {"hidden_functions", "reference_tests"}
    with pytest.raises(TypeError):
        REGISTRY["shell"] = print
