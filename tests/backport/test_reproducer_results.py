"""What a reproducer's result lifts, and what it never does."""

import pytest
from support.stories import (
    ADAPTED,
    CODE,
    COPY,
    FIX,
    FIXED,
    GUARD,
    HEADER,
    OLD_TEST,
    TEST,
    VULNERABLE,
    Story,
    codes,
    outcome,
)

from patchwarden.backport import ReproducerResult, decide
from patchwarden.build_evidence import BuildEvidence

REVIEW, NAME = "plausible_needs_review", "hidden_functions"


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
        ({"name": "reference_tests"}, REVIEW, "reproducer_not_run"),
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


def with_our_names(text):
    return text.replace("LABEL_MAX", "LABEL_LIMIT")


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """A branch that has another name for the limit."""
    header = HEADER.replace("text[LABEL_MAX]", "text[64]")
    drift = {CODE: with_our_names(VULNERABLE), "src/label.h": with_our_names(header)}
    return Story(tmp_path_factory.mktemp("older"), before={"src/label.h": header}, drift=drift)


def by_upstreams_tests(story, guard, then=""):
    code = with_our_names(VULNERABLE.replace(COPY, guard + COPY + then))
    name = "reference_tests"
    return judge(story, {CODE: code}, meta={"reproducer": name}, name=name)


def test_upstreams_tests_lift_upstreams_logic_under_the_baselines_names(older):
    verdict = by_upstreams_tests(older, GUARD)
    assert outcome(verdict) == ("verified", "structural_adaptation_reproducer_passed")


OWN_LOGIC = {
    "a literal for the limit": (GUARD.replace("LABEL_MAX", "4096"), "literal or call differs"),
    "another name": (GUARD.replace("LABEL_MAX", "BUFSIZ"), "BUFSIZ is not shown to be"),
    "the test's input alone": (GUARD.replace(")", " && length == 4096)"), "literal or call"),
    "more than upstream refuses": (GUARD.replace(")", " || *input == '.')"), "literal or call"),
    "a forged result": (GUARD.replace("return -1", 'return puts("ok 2")'), "literal or call"),
}


@pytest.mark.parametrize("what", OWN_LOGIC)
def test_upstreams_tests_lift_no_logic_of_the_authors_own_and_say_why(older, what):
    guard, why = OWN_LOGIC[what]
    verdict = by_upstreams_tests(older, guard)
    (finding,) = (each for each in verdict.findings if each.code == "reproducer_cannot_lift")
    assert not verdict.gate_met
    assert why in finding.message and finding.function == "label_set"


def test_upstreams_tests_do_not_lift_a_change_beside_the_adapted_hunk(older):
    verdict = by_upstreams_tests(older, GUARD, then="    label->flags = input[0];\n")
    assert verdict.status == REVIEW and "reproducer_cannot_lift" in codes(verdict)


def test_upstreams_tests_do_not_lift_a_fix_with_a_hunk_left_out(tmp_path):
    twin = "int label_add(int length)\n{\n%s    return grow(length);\n}\n"
    story = Story(
        tmp_path,
        FIX | {CODE: FIXED + twin % GUARD},
        before={CODE: VULNERABLE + twin % ""},
        drift={CODE: with_our_names(VULNERABLE), "src/label.h": with_our_names(HEADER)},
    )
    assert {"hunk_not_carried", "reproducer_cannot_lift"} <= codes(by_upstreams_tests(story, GUARD))
