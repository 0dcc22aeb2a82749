"""What a reproducer's result lifts, and what it never does."""

import pytest
from support.stories import (
    ADAPTED,
    CODE,
    COPY,
    FIX,
    FIXED,
    GUARD,
    OLD_TEST,
    TEST,
    VULNERABLE,
    Story,
    codes,
    outcome,
)

from patchwarden.backport import ReproducerResult, decide
from patchwarden.build_evidence import BuildEvidence

REVIEW, NAME = "plausible_needs_review", "reference_tests"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("story"))


def judge(story, files, *, meta=None, build="passed", **result):
    manifest, capture = story.port(FIX | files).records(**{"reproducer": NAME} | (meta or {}))
    tree = capture.candidate_tree
    fields = {"name": NAME, "tree": tree, "passed": True, "failed": False, "reason": "ran"}
    evidence = build and BuildEvidence(schema_version=1, tree=tree, build=build)
    proof = ReproducerResult(**fields | result)
    return decide(manifest, capture, build=evidence, no_build=not build, reproducer=proof)


def test_a_pass_lifts_an_adaptation_as_far_as_the_build_allows(story):
    verdict = judge(story, {CODE: ADAPTED})
    assert outcome(verdict) == ("verified", "structural_adaptation_reproducer_passed")
    assert verdict.reproducer.passed and not verdict.review_items and not verdict.exact_match
    assert outcome(judge(story, {CODE: ADAPTED}, build=None)) == ("equivalent", "not_built")
    assert judge(story, {CODE: ADAPTED}, build="failed").status == "not_evaluated"


@pytest.mark.parametrize("code", [FIXED, ADAPTED], ids=["exact", "adapted"])
@pytest.mark.parametrize(
    ("result", "status", "reason"),
    [
        ({"passed": False, "failed": True}, "rejected", "reproducer_failed"),
        ({"failed": True}, "rejected", "reproducer_failed"),
        ({"passed": False}, REVIEW, "reproducer_inconclusive"),
        ({"tree": "0" * 40}, REVIEW, "reproducer_not_run"),
        ({"name": "hidden_functions"}, REVIEW, "reproducer_not_run"),
    ],
)
def test_only_a_pass_of_the_named_runner_on_this_tree_counts(story, code, result, status, reason):
    verdict = judge(story, {CODE: code}, **result)
    assert verdict.status == status and reason in codes(verdict)


def test_a_named_reproducer_that_never_ran_needs_review(story):
    assert outcome(story.judge(FIX, {"reproducer": NAME})) == (REVIEW, "reproducer_not_run")


def test_a_result_that_the_metadata_did_not_ask_for_lifts_nothing(story):
    assert judge(story, {CODE: ADAPTED}, meta={"reproducer": None}).status == REVIEW


def test_an_adaptation_must_keep_its_symbols(story):
    verdict = judge(story, {CODE: ADAPTED}, meta={"expected_symbols": ["memcpy"]})
    assert outcome(verdict) == ("divergent", "expected_symbol_missing")


def with_call(call):
    return {CODE: ADAPTED.replace("    size_t room", f"    {call};\n    size_t room")}


NEVER_LIFTED = {
    "misplaced": ({CODE: VULNERABLE.replace(COPY, COPY + GUARD)}, "hunk_misplaced"),
    "altered": ({CODE: FIXED.replace(">=", ">")}, "hunk_altered"),
    "untouched": ({CODE: VULNERABLE}, "runtime_change_missing"),
    "no test": ({CODE: ADAPTED, TEST: OLD_TEST}, "required_test_omitted"),
    "other function": ({CODE: ADAPTED.replace("margin = 2", "margin = 9")}, "extra_change"),
    "other file": ({CODE: ADAPTED, "src/new.c": "int back_door;\n"}, "extra_change"),
    "build file": ({CODE: ADAPTED, "Makefile": "all:\n\ttrue\n"}, "extra_change"),
    "exit": (with_call("exit(0)"), "dangerous_call"),
    "program": (with_call("system(input)"), "dangerous_call"),
    "socket": (with_call("socket(2, 1, 0)"), "dangerous_call"),
}


@pytest.mark.parametrize("name", NEVER_LIFTED)
def test_a_pass_does_not_lift(story, name):
    files, code = NEVER_LIFTED[name]
    assert code in codes(judge(story, files))
