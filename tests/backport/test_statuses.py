"""The six statuses, the two gates and build evidence."""

import pytest
from support.stories import (
    ADAPTED,
    CODE,
    COPY,
    FIX,
    FIXED,
    GUARD,
    NEW_TEST,
    TEST,
    VULNERABLE,
    Story,
    codes,
    outcome,
)

from patchwarden import backport
from patchwarden.errors import InputError

REVIEW = "plausible_needs_review"
LATE = VULNERABLE.replace(COPY, COPY + GUARD)
RESPACED = FIXED.replace(GUARD, "    /* too long */\n    if(length>=LABEL_MAX) return -1;\n")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return Story(tmp_path_factory.mktemp("story"))


@pytest.mark.parametrize(
    ("code", "status", "reason", "exits"),
    [
        (FIXED, "verified", "exact_patch_verified", (0, 0)),
        (RESPACED, "equivalent", "normalized_patch_equivalent", (0, 3)),
        (ADAPTED, REVIEW, "other_solution", (3, 3)),
        (LATE, "divergent", "hunk_misplaced", (1, 1)),
        (FIXED.replace(">=", ">"), "divergent", "hunk_altered", (1, 1)),
        (FIXED.replace(GUARD, f"#if 0\n{GUARD}#endif\n"), "divergent", "hunk_compiled_out", (1, 1)),
        (VULNERABLE, "rejected", "runtime_change_missing", (1, 1)),
        (FIXED.replace(GUARD, f"/*{GUARD}*/\n"), "rejected", "runtime_change_missing", (1, 1)),
    ],
    ids="exact layout adapted late altered dead untouched commented".split(),
)
def test_a_built_candidate_earns_its_status_and_each_gates_exit(story, code, status, reason, exits):
    evidence = story.port(FIX | {CODE: code}).evidence(passed=["test_label"])
    for gate, expected in zip(("equivalent", "verified"), exits, strict=True):
        verdict = story.judge(build_evidence=evidence, security_gate=gate)
        assert outcome(verdict) == (status, reason)
        assert (verdict.exit_code, verdict.gate_met) == (expected, expected == 0)
        assert (verdict.workflow_status, verdict.build_status) == ("completed", "passed")
        assert verdict.exact_match == (code == FIXED)
        assert verdict.normalized_match == (code in (FIXED, RESPACED))
        assert "do not prove" in verdict.limitations[0] and "coverage" in verdict.limitations[1]


def test_without_a_build_the_best_is_equivalent_and_the_report_says_so(story):
    verdict = story.judge(FIX)
    assert outcome(verdict) == ("equivalent", "not_built")
    assert verdict.build_status == "not_run"
    assert any("Nothing was built" in each for each in verdict.limitations)
    assert "verified" not in {finding.status for finding in verdict.findings}


def test_a_review_item_names_the_file_function_and_line(story):
    verdict = story.judge(FIX | {CODE: FIXED.replace(">=", ">")})
    assert verdict.review_items[0].startswith(f"{CODE}:7 in label_set: ")
    assert verdict.reference_paths == verdict.generated_paths == (CODE, TEST)
    assert [size.lines_added for size in verdict.diff_metrics.values()] == [4, 4]


def test_an_untouched_runtime_path_is_listed(story):
    assert story.judge({TEST: NEW_TEST}).missing_runtime_paths == (CODE,)


@pytest.mark.parametrize(
    ("tests", "status"),
    [
        ({"passed": [f"{TEST}::oversized"]}, "verified"),
        ({"passed": ["suite.test_label"]}, "verified"),
        ({"passed": ["test_label"], "skipped": ["net"]}, "verified"),
        ({"passed": ["test_label"], "failed": ["net"], "failed_on_baseline": ["net"]}, "verified"),
        ({}, "equivalent"),
        ({"passed": ["net"]}, "equivalent"),
        ({"passed": ["test_label.a"], "skipped": ["test_label.b"]}, "equivalent"),
        ({"passed": ["test_label"], "failed": ["net"]}, "not_evaluated"),
        ({"failed": ["test_label"], "failed_on_baseline": ["test_label"]}, "not_evaluated"),
    ],
)
def test_what_test_results_show(story, tests, status):
    verdict = story.judge(build_evidence=story.port(FIX).evidence(**tests))
    assert verdict.status == status
    assert verdict.build_status == ("failed" if status == "not_evaluated" else "passed")


@pytest.mark.parametrize("state", ["failed", "stale", "not_run"])
@pytest.mark.parametrize(
    ("code", "status"),
    [(FIXED, "not_evaluated"), (ADAPTED, "not_evaluated"), (LATE, "divergent")],
    ids=["exact", "adapted", "late"],
)
def test_bad_evidence_outranks_review_and_yields_to_a_refusal(story, state, code, status):
    story.port(FIX | {CODE: code})
    if state == "not_run":
        verdict = story.judge(no_build=False)
    elif state == "stale":
        verdict = story.judge(build_evidence=story.evidence(tree=story.repo.tree(story.baseline)))
    else:
        verdict = story.judge(build_evidence=story.evidence("failed"))
    assert (verdict.status, verdict.build_status) == (status, state)
    assert verdict.exit_code == (4 if status == "not_evaluated" else 1)
    assert "build_evidence_not_current" in codes(verdict)


@pytest.mark.parametrize("length", [1, 12])
def test_the_start_of_a_tree_id_binds_nothing(story, length):
    tree = story.repo.tree(story.port(FIX).candidate)
    assert story.judge(build_evidence=story.evidence(tree=tree[:length])).build_status == "stale"


def test_a_pass_of_test12_is_none_of_test1(tmp_path):
    fix = {CODE: FIXED, "tests/data/test1": "oversized label\n"}
    story = Story(tmp_path, fix).port(fix)
    assert story.judge(build_evidence=story.evidence(passed=["test12"])).status == "equivalent"
    assert story.judge(build_evidence=story.evidence(passed=["test1"])).status == "verified"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema_version": 2}, "newer"),
        ({"schema_version": True}, "schema_version"),
        ({"build": "ok"}, "build"),
        ({"tree": None}, "tree"),
        ({"tests": {"failures": ["a"]}}, "failures"),
        ({"tests": {"passed": "test_label"}}, "passed"),
    ],
)
def test_malformed_evidence_is_bad_input(story, change, message):
    record = {"schema_version": 1, "tree": "0" * 40, "build": "passed"} | change
    with pytest.raises(InputError, match=message):
        story.judge(FIX, build_evidence=story.write("build.json", record))


def test_evidence_and_no_build_exclude_each_other(story):
    with pytest.raises(InputError, match="not both"):
        story.judge(build_evidence=story.port(FIX).evidence(), no_build=True)


@pytest.mark.parametrize("fix", [{}, {CODE: "/* Labels. */\n" + VULNERABLE}])
def test_a_reference_that_changes_nothing_but_comments_needs_review(tmp_path, fix):
    assert outcome(Story(tmp_path, fix).judge(fix)) == (REVIEW, "reference_changes_no_code")


def test_a_commit_of_tests_passes_only_where_no_fix_is_claimed_for_it(tmp_path):
    story = Story(tmp_path, {TEST: NEW_TEST})

    def as_plain_commit(files):
        plain = backport.Circumstances(needs_no_code=True)
        return backport.decide(*story.port(files).records(), no_build=True, circumstances=plain)

    assert outcome(story.judge({TEST: NEW_TEST})) == (REVIEW, "reference_changes_no_code")
    verdict = as_plain_commit({TEST: NEW_TEST})
    assert verdict.status == "equivalent"
    assert any("not by itself a security fix" in each for each in verdict.limitations)
    assert as_plain_commit({}).status == REVIEW
    assert as_plain_commit({TEST: NEW_TEST.replace("4096)", "4095)")}).status == REVIEW
