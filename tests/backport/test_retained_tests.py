"""Tests may be adapted; left out, hollowed or weakened, they need review."""

import pytest
from support.comparing import read
from support.stories import (
    CODE,
    FIXED,
    NEW_ASSERTION,
    NEW_TEST,
    OLD_ASSERTION,
    OLD_TEST,
    TEST,
    Story,
    codes,
    link,
    outcome,
)

from patchwarden.backport.rules.disabled_tests import added_units

REVIEW = "plausible_needs_review"
PYTHON, RUNNER = "tests/test_names.py", "tests/runner.c"
OLD_PYTHON = """\
import unittest
from names import accepts, clean


class Names(unittest.TestCase):
    def test_plain(self):
        self.assertTrue(accepts("plain"))
"""
NEW_CASE = """
    def test_traversal(self):
        name = "../secret"
        self.assertFalse(accepts(name))
        self.assertEqual(clean(name), "secret")
"""
OLD_RUNNER = (
    "static void plain(void)\n{\n    assert(fits(1));\n}\n\nint main(void)\n{\n    plain();\n}\n"
)
UNCALLED = OLD_RUNNER.replace(
    "int main", "static void oversized(void)\n{\n    assert(!fits(4096));\n}\n\nint main"
)
FIX = {
    CODE: FIXED,
    TEST: NEW_TEST,
    PYTHON: OLD_PYTHON + NEW_CASE,
    RUNNER: UNCALLED.replace("    plain();\n", "    plain();\n    oversized();\n"),
}


def c_test(old, new):
    assert old in NEW_TEST
    return {TEST: NEW_TEST.replace(old, new)}


def python_test(old, new):
    assert old in NEW_CASE
    return {PYTHON: OLD_PYTHON + NEW_CASE.replace(old, new)}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    before = {PYTHON: OLD_PYTHON, RUNNER: OLD_RUNNER}
    return Story(tmp_path_factory.mktemp("story"), FIX, before=before)


@pytest.mark.parametrize(
    "text", [OLD_TEST, "/* oversized */\n" + OLD_TEST.replace("    ", "\t")], ids=["out", "touched"]
)
def test_a_test_left_out_needs_review_unless_tests_are_optional(story, text):
    verdict = story.judge(FIX | {TEST: text})
    assert outcome(verdict) == (REVIEW, "required_test_omitted")
    assert verdict.missing_test_paths == (TEST,)
    optional = story.judge(tests="optional", build_evidence=story.evidence())
    assert optional.status == "equivalent"
    assert "Upstream's tests were not required." in optional.limitations


ADAPTATIONS = {
    "storage": c_test("static char", "char"),
    "variable": c_test("oversized", "huge"),
    "name": python_test("test_traversal", "test_parent_folder"),
    "one more": python_test(
        "        self.assertE", "        self.assertTrue(name)\n        self.assertE"
    ),
}


@pytest.mark.parametrize("name", ADAPTATIONS)
def test_an_adapted_test_is_equivalent_and_never_verified(story, name):
    evidence = story.port(FIX | ADAPTATIONS[name]).evidence(passed=[TEST, PYTHON, RUNNER])
    assert story.judge(build_evidence=evidence).status == "equivalent"


WEAKENINGS = {
    "deleted": {TEST: None},
    "emptied": {TEST: ""},
    "linked": {TEST: link("runner.c")},
    "token change": {TEST: OLD_TEST + "int unused;\n"},
    "old assertion gone": c_test(OLD_ASSERTION, ""),
    "new assertion gone": c_test(NEW_ASSERTION, ""),
    "commented": c_test(NEW_ASSERTION, "//" + NEW_ASSERTION),
    "compiled out": c_test(NEW_ASSERTION, f"#if 0\n{NEW_ASSERTION}#endif\n"),
    "under an unset macro": c_test(NEW_ASSERTION, f"#ifdef NEVER\n{NEW_ASSERTION}#endif\n"),
    "never reached": c_test(NEW_ASSERTION, "    if (0)\n" + NEW_ASSERTION),
    "early return": c_test(NEW_ASSERTION, "    return 0;\n" + NEW_ASSERTION),
    "return moved up": c_test(NEW_ASSERTION + "    return 0;\n", "    return 0;\n" + NEW_ASSERTION),
    "assertions off": c_test("#include <assert.h>", "#define NDEBUG\n#include <assert.h>"),
    "assert redefined": c_test("int main", "#undef assert\n#define assert(x)\nint main"),
    "always true": c_test("== -1", "== -1 || 1"),
    "other value": c_test("== -1", "== 0"),
    "other sign": c_test("== -1", "== 1"),
    "never called": {RUNNER: UNCALLED},
    "no longer called": {RUNNER: FIX[RUNNER].replace("    plain();\n", "")},
    "skipped": python_test("    def ", '    @unittest.skip("later")\n    def '),
    "not collected": python_test("test_traversal", "traversal"),
    "inverted": python_test("assertFalse", "assertTrue"),
    "negated": python_test("assertEqual", "assertNotEqual"),
    "other expectation": python_test('"secret")', '"../secret")'),
    "shadowed": python_test(
        '"secret")\n', '"secret")\n\n    def test_traversal(self):\n        pass\n'
    ),
    "unbound": {PYTHON: FIX[PYTHON] + "\ndel Names.test_traversal\n"},
    "its class deleted": {PYTHON: FIX[PYTHON] + "\nprint(); del Names\n"},
    "replaced": {PYTHON: FIX[PYTHON] + "\n    test_traversal = None\n"},
    "hidden from the runner": {PYTHON: FIX[PYTHON] + "\n__test__ = False\n"},
    "nested": {PYTHON: OLD_PYTHON + NEW_CASE.replace("\n    ", "\n        ")},
    "hollow": {PYTHON: OLD_PYTHON + "\n    def test_traversal(self):\n        pass\n"},
    "starts a program": c_test(NEW_ASSERTION, NEW_ASSERTION + '    system("true");\n'),
}


@pytest.mark.parametrize("name", WEAKENINGS)
def test_a_weakened_test_needs_review(story, name):
    assert story.judge(FIX | WEAKENINGS[name]).status == REVIEW


def test_optional_tests_may_be_left_out_but_not_stripped(story):
    stripped = story.judge(FIX | {TEST: OLD_TEST.replace(OLD_ASSERTION, "")}, tests="optional")
    assert codes(stripped) == {"assertion_removed"}
    assert codes(story.judge(FIX | {TEST: None}, tests="optional")) == {"test_removed"}


def test_an_assertion_that_upstream_removes_may_go(tmp_path):
    fix = {CODE: FIXED, TEST: NEW_TEST.replace(OLD_ASSERTION, "")}
    ours = fix | {TEST: fix[TEST].replace("static char", "char")}
    assert Story(tmp_path, fix).judge(ours).status == "equivalent"


def test_a_list_of_tests_needs_the_new_name_and_not_upstreams_line_breaks(tmp_path):
    path, old = "tests/Makefile.am", "TESTS = one two three \\\n four five six\n"
    fix = {CODE: FIXED, path: "TESTS = one new two \\\n three four five \\\n six\n"}
    story = Story(tmp_path, fix, before={path: old}, drift={path: "TESTS = one\n"})
    assert story.judge(fix | {path: "TESTS = one new\n"}).status == "equivalent"
    for text in ("TESTS = one\n", "TESTS = one \n", "TESTS = new\n", "TESTS = one other\n"):
        assert story.judge(fix | {path: text}).status == REVIEW


def test_a_line_of_test_data_that_upstream_keeps_must_stay(tmp_path):
    path, old = "tests/cases.txt", "first 1\nsecond 2\nthird 3\nfourth 4\n"
    fix = {CODE: FIXED, path: old + "oversized -1\n"}
    story = Story(tmp_path, fix, before={path: old})
    assert story.judge(fix | {path: "ours 0\n" + fix[path]}).status == "equivalent"
    shorter = story.judge(fix | {path: fix[path].replace("second 2\n", "")})
    assert codes(shorter) == {"assertion_removed"}


@pytest.mark.parametrize("ending", ["", "if\n"], ids=["parsed", "compared exactly"])
def test_a_shell_test_may_not_pass_over_a_failure(tmp_path, ending):
    path, old = "tests/run.sh", "#!/bin/sh\nset -e\n./label ok\n"
    new = "rm out || true\n./label --refuses oversized\n"
    fix = {CODE: FIXED, path: old + new + ending}
    story = Story(tmp_path, fix, before={path: old + ending})

    def judged(added):
        return story.judge(fix | {path: old + added + ending})

    assert judged(new.replace("rm out", "rm -r out")).status == "equivalent"
    for added in (new[:-1] + " || true\n", new[:-1] + " ||:\n", "set +e\n" + new):
        assert codes(judged(added)) == {"test_weakened"}


def test_added_statements_come_in_the_order_of_their_first_use():
    old, new = read("c", "a(); z();", "a(); z(); b(); a();")
    assert [new.lexicon.show(unit) for unit in added_units(old, new)] == ["a();", "b();"]
