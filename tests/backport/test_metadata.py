"""What each key of `cve-metadata.json` does, and what is refused."""

import json

import pytest
from support.stories import (
    CODE,
    COPY,
    CVE,
    FIX,
    FIXED,
    GUARD,
    NEW_TEST,
    OLD_TEST,
    TEST,
    VULNERABLE,
    Story,
    codes,
    executable,
    outcome,
)

from patchwarden.backport import CveInfo, load_metadata
from patchwarden.errors import InputError
from patchwarden.limits.backport import METADATA_BYTES, METADATA_ITEMS, METADATA_TEXT

REVIEW = "plausible_needs_review"
A, B, C, D = (letter * 40 for letter in "abcd")
PATH_LISTS = "runtime_paths test_paths docs_paths build_paths required_tests equivalent_tests"
NOT_CODE = {
    "comment": {"src/other.c": "/* label_fits */\nint other;\n"},
    "string": {"src/other.c": 'const char *other = "label_fits";\n'},
    "dead": {"src/other.c": "#if 0\nint label_fits;\n#endif\n"},
    "longer": {"src/other.c": "int label_fits_not, my_label_fits;\n"},
    "test": {"tests/other.c": "int label_fits;\n"},
    "document": {"README.md": "label_fits\n"},
    "uncertain": {"src/other.xyz": "label_fits\n"},
    "docstring": {"src/other.py": '"""label_fits"""\n# label_fits\n'},
}
IN_CODE = {"src/other.c": "int label_fits(void) { return 1; }\n"}


def read(**entry):
    return CveInfo({CVE: entry}).metadata(CVE)


def test_the_reference_is_the_named_one_else_the_first_series_else_the_first_hash():
    entry = {"hashes": [A, B], "name": "label", "hash_details": [{"url": "u"}]}
    assert read(**entry).references == (A,)
    entry["series"] = [{"commits": [C, B], "pull_url": "u"}, {"commits": [D]}]
    assert read(**entry).references == (C, B)
    assert read(**entry, semantic_validation={"reference_commits": [D]}).references == (D,)


def test_metadata_names_the_reference_unless_the_command_does(tmp_path):
    story = Story(tmp_path).port(FIX)
    named = story.judge(meta={"reference_commits": story.references}, reference_commits=())
    overruled = story.judge(**story.entry(hashes=[A]))
    assert named.status == overruled.status == "equivalent"
    assert (named.cve, named.reference_commits) == (CVE, tuple(story.references))


@pytest.mark.parametrize("path", ["/etc/passwd", "../a.c", "a/../../b", "a\\b.c", "a\0.c", ""])
def test_an_unsafe_path_is_refused_wherever_it_stands(path):
    maps = [{"path_map": {path: "a.c"}}, {"path_map": {"a.c": path}}]
    entries = [{"semantic_validation": {key: [path]}} for key in PATH_LISTS.split()]
    entries += [{key: each} for each in maps for key in ("transfer", "semantic_validation")]
    for entry in entries:
        with pytest.raises(InputError, match=r"_paths|_tests|path_map"):
            read(**entry)


@pytest.mark.parametrize(
    ("semantic", "message"),
    [
        ({"expected_symbol": ["a"]}, "unknown field `expected_symbol`"),
        ({"expected_symbols": "a"}, "expected_symbols"),
        ({"expected_symbols": ["a b"]}, "not an identifier"),
        ({"expected_symbols": ["a"] * (METADATA_ITEMS + 1)}, "expected_symbols"),
        ({"test_paths": ["a" * (METADATA_TEXT + 1)]}, "test_paths"),
        ({"runtime_paths": ["a"], "test_paths": ["a"]}, "both runtime_paths and test_paths"),
        ({"docs_paths": ["a"], "build_paths": ["a"]}, "both docs_paths and build_paths"),
        ({"runtime_paths": ["a"], "equivalent_tests": ["a"]}, "named as a test"),
        ({"docs_paths": ["a"], "runtime_paths": ["b"], "path_map": {"a": "b"}}, "one class"),
        ({"reproducer": "sh -c true"}, "registered runner"),
        ({"reproducer": ["hidden_functions"]}, "reproducer"),
        ({"reproducer": {"command": "true"}}, "reproducer"),
        ({"reference_commits": ["--output=x"]}, "no commit id"),
        ({"prerequisite_commits": ["HEAD"]}, "no commit id"),
        ({"initialization_checks": [{"symbol": "a", "use_anchor": "a"}]}, "initialize_anchor"),
        (
            {
                "initialization_checks": [
                    {"symbol": "a", "initialize_anchor": " ", "use_anchor": "a"}
                ]
            },
            "anchor",
        ),
        ([], "semantic_validation"),
    ],
)
def test_a_bad_field_is_named(semantic, message):
    with pytest.raises(InputError, match=message):
        read(semantic_validation=semantic)


@pytest.mark.parametrize("parent", [0, -1, True, "1", 1.5])
def test_mainline_parent_counts_from_one(parent):
    with pytest.raises(InputError, match="mainline_parent"):
        read(mainline_parent=parent)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ('{"a": ', "not valid JSON"),
        ("[]", "keyed by CVE id"),
        ("{}", "no entry"),
        (f'{{"{CVE}": 1}}', "object"),
        (f'{{"{CVE}": {{"hashes": [], "hashes": []}}}}', "duplicate key 'hashes'"),
        (f'{{"{CVE}": {{}}, "{CVE.lower()}": {{}}}}', "twice"),
        ("[" * 5000, "deeper"),
    ],
    ids="empty cut list absent number duplicate two-cases deep".split(),
)
def test_a_malformed_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "cve.json").write_text(text)
    with pytest.raises(InputError, match=rf"cve\.json.*{message}"):
        load_metadata(tmp_path / "cve.json", CVE)


def test_an_oversized_file_is_refused(tmp_path):
    with open(tmp_path / "cve.json", "wb") as file:
        file.truncate(METADATA_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        load_metadata(tmp_path / "cve.json", CVE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_mark_crlf_a_lower_case_id_and_a_broken_neighbour_are_ordinary(tmp_path, encoding):
    text = json.dumps({CVE: {"hashes": [A]}, "CVE-2031-2": {"hashes": 7}}, indent=1)
    (tmp_path / "cve.json").write_text(text, encoding=encoding, newline="\r\n")
    assert load_metadata(tmp_path / "cve.json", CVE.lower()) == read(hashes=[A])


@pytest.mark.parametrize("where", NOT_CODE)
def test_a_symbol_outside_live_runtime_code_counts_for_nothing(tmp_path, where):
    story = Story(tmp_path, drift=NOT_CODE[where])
    verdict = story.judge(FIX, {"expected_symbols": ["label_set", "label_fits"]})
    assert outcome(verdict) == ("divergent", "expected_symbol_missing")
    assert verdict.missing_symbols == ("label_fits",)
    verdict = story.judge(meta={"prerequisite_symbols": ["label_fits"]})
    assert outcome(verdict) == ("rejected", "prerequisite_missing")
    assert "label_fits" in verdict.prerequisite_issues[0]
    assert story.judge({}, {"preexisting_fix_symbols": ["label_fits"]}).status == "rejected"


def test_a_symbol_counts_in_a_file_that_nobody_changed(tmp_path):
    meta = {"expected_symbols": ["label_fits"], "prerequisite_symbols": ["label_fits"]}
    assert Story(tmp_path, drift=IN_CODE).judge(FIX, meta).status == "equivalent"


def test_proof_of_an_existing_fix(tmp_path):
    own_fix = VULNERABLE.replace(COPY, "    label_fits(label, input, length);\n")
    story = Story(tmp_path, {CODE: FIXED}, drift={CODE: own_fix})
    meta = {"preexisting_fix_symbols": ["label_fits"]}
    assert story.judge({}).status == "rejected"
    built = story.judge(meta=meta, build_evidence=story.evidence())
    assert outcome(built) == ("equivalent", "preexisting_fix_proven")
    assert story.judge(meta=meta, no_build=False).status == "not_evaluated"
    for symbols in (["label_set"], ["label_fits", "label_absent"], []):
        assert story.judge(meta={"preexisting_fix_symbols": symbols}).status == "rejected"
    assert story.judge({"src/new.c": "int back_door;\n"}, meta).status == REVIEW
    assert not story.judge({CODE: VULNERABLE}, meta).status.accepted


def test_the_candidate_cannot_plant_the_proof(tmp_path):
    verdict = Story(tmp_path).judge(IN_CODE, {"preexisting_fix_symbols": ["label_fits"]})
    assert verdict.status == "rejected"


def test_a_baseline_with_upstreams_very_hunk_has_the_fix(tmp_path):
    story = Story(tmp_path, drift=FIX)
    assert outcome(story.judge({})) == ("equivalent", "preexisting_fix_proven")
    assert not story.judge({CODE: FIXED.replace(GUARD, GUARD * 2)}).status.accepted
    assert not story.judge({CODE: VULNERABLE}).status.accepted


@pytest.mark.parametrize(
    "ours",
    [
        VULNERABLE.replace(COPY, COPY + GUARD),
        VULNERABLE.replace("    memset", GUARD + "    memset"),
        VULNERABLE + FIXED.split("\n\n")[1].replace("label_set", "label_put"),
        "#if 0\n" + FIXED + "#endif\n" + VULNERABLE,
    ],
    ids=["late", "elsewhere", "twin", "dead"],
)
def test_the_hunk_elsewhere_in_the_baseline_is_no_proof(tmp_path, ours):
    assert not Story(tmp_path, {CODE: FIXED}, drift={CODE: ours}).judge({}).status.accepted


def test_a_line_that_upstream_removes_is_not_gone_because_ours_is_spelt_otherwise(tmp_path):
    line = "    label->flags = 0;\n"
    fix, drift = ({CODE: VULNERABLE.replace(line, new)} for new in ("", "    label->bits = 0;\n"))
    assert not Story(tmp_path, fix, drift=drift).judge({}).status.accepted


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("label->flags = 0", "memcpy(label->text", ("equivalent", "not_built")),
        ("if ( length>=LABEL_MAX", "memcpy", ("equivalent", "not_built")),
        ("label->length = length", "memcpy(", ("rejected", "use_before_initialization")),
        ("label->flag", "memcpy(", ("rejected", "use_before_initialization")),
        ("prepare(label)", "memcpy(", ("rejected", "use_before_initialization")),
        ("/* prepare */", "memcpy(", ("rejected", "use_before_initialization")),
        ("label->flags = 0", "strcpy(", (REVIEW, "use_anchor_not_found")),
        ("label->flags = 0", "/* prepare */", (REVIEW, "use_anchor_not_found")),
        ("early = 1", "memcpy(", (REVIEW, "initialization_not_shown")),
    ],
)
def test_initialization_comes_before_use(tmp_path, first, second, expected):
    note = '// prepare(label)\n#if 0\nprepare(label)\n#endif\nchar *s = "prepare(label)";\n'
    story = Story(tmp_path, drift={CODE: note + VULNERABLE, "src/a.c": "int early = 1;\n"})
    check = {"symbol": "label->text", "initialize_anchor": first, "use_anchor": second}
    verdict = story.judge(FIX | {CODE: note + FIXED}, {"initialization_checks": [check]})
    assert outcome(verdict) == expected


def test_path_map_wins_over_content_and_over_the_transfer_map(tmp_path):
    story = Story(tmp_path, {CODE: FIXED}, drift={"lib/tag.c": VULNERABLE})
    mapped, other = ({"path_map": {CODE: path}} for path in ("lib/tag.c", "lib/none.c"))
    assert story.judge({CODE: FIXED}, mapped).status == "rejected"
    story.port({"lib/tag.c": FIXED})
    assert story.judge().status == "rejected"
    for entry in ({"transfer": mapped}, {"transfer": other, "semantic_validation": mapped}):
        verdict = story.judge(**story.entry(**entry), build_evidence=story.evidence())
        assert (verdict.normalized_match, verdict.path_map) == (True, mapped["path_map"])
        assert codes(verdict) == {"context_overridden", "context_file_unused"}  # ours has two


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("runtime_paths", ("divergent", "hunk_missing")),
        ("test_paths", (REVIEW, "required_test_omitted")),
        ("build_paths", (REVIEW, "build_file_differs")),
        ("docs_paths", ("equivalent", "normalized_patch_equivalent")),
    ],
)
def test_an_explicit_class_decides_what_leaving_a_file_out_means(tmp_path, key, expected):
    path = "data/rules.xyz"
    story = Story(tmp_path, {CODE: FIXED, path: "a\nb\nc\nd\n"}, before={path: "a\nb\nd\n"})
    assert outcome(story.judge({CODE: FIXED}, {key: [path]})) == expected


def test_required_tests_replace_the_default_under_either_policy(tmp_path):
    story = Story(tmp_path, before={"tests/kept.c": OLD_TEST}).port({CODE: FIXED})
    assert story.judge(meta={"required_tests": []}).status == "equivalent"
    kept = {"required_tests": ["tests/kept.c"]}
    assert story.judge(meta=kept).status == "equivalent"
    for path in (TEST, "tests/nowhere.c", "tests"):
        verdict = story.judge(meta={"required_tests": [path]}, tests="optional")
        assert (verdict.status, verdict.missing_test_paths) == (REVIEW, (path,))
    for text in (None, "/* Covers the fix. */\n" + OLD_TEST):
        assert "required_test_omitted" in codes(story.judge(FIX | {"tests/kept.c": text}, kept))


def test_an_equivalent_test_stands_in_only_when_named(tmp_path):
    story = Story(tmp_path).port({CODE: FIXED, "check/ours.c": NEW_TEST})
    meta = {"equivalent_tests": ["check/ours.c"]}
    assert story.judge().status == REVIEW
    assert story.judge(meta=meta).status == "equivalent"
    failing = story.evidence(failed=["test_label"], failed_on_baseline=["test_label"])
    assert story.judge(meta=meta, build_evidence=failing).build_status == "failed"


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"tests/new.c": ""},
        {"tests/new.c": "/* oversized labels */\n"},
        {"tests/new.sh": "#!/bin/sh\n# oversized labels\n"},
        {"tests/old.c": "// covers it\n" + OLD_TEST},
        {"tests/old.c": OLD_TEST.replace("    struct label label;\n", "")},
    ],
    ids=["untouched", "empty", "comment", "script", "touched", "shortened"],
)
def test_an_equivalent_test_that_gains_no_code_stands_in_for_nothing(tmp_path, files):
    story = Story(tmp_path, before={"tests/old.c": OLD_TEST})
    meta = {"equivalent_tests": ["tests/old.c", "tests/new.c", "tests/new.sh"]}
    assert "required_test_omitted" in codes(story.judge({CODE: FIXED} | files, meta))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (NEW_TEST, "equivalent"),
        (
            OLD_TEST.replace("    return", "    if (!fits(9))\n        return 1;\n    return"),
            "equivalent",
        ),
        (
            OLD_TEST + "int test_long(void)\n{\n    assert(!fits(99));\n    return 0;\n}\n",
            "equivalent",
        ),
        (NEW_TEST.replace("    static", "    if (quick())\n        return 0;\n    static"), REVIEW),
        (NEW_TEST.replace('"ok", 2) == 0', '"ok", 2) <= 0'), REVIEW),
    ],
    ids=["assertion", "failing return", "new function", "early return", "weaker"],
)
def test_an_equivalent_test_may_grow_but_not_weaken(tmp_path, text, status):
    story = Story(tmp_path, before={"tests/old.c": OLD_TEST})
    verdict = story.judge({CODE: FIXED, "tests/old.c": text}, {"equivalent_tests": ["tests/old.c"]})
    assert verdict.status == status


@pytest.mark.parametrize("path", ["Makefile", "policy.conf"])
def test_a_baseline_with_only_the_code_of_a_fix_lacks_the_rest(tmp_path, path):
    before, fix = {path: "a\nb\n"}, {CODE: FIXED, path: "a\nharden\nb\n"}
    story = Story(tmp_path, fix, before=before, drift={CODE: FIXED})
    assert story.judge({}).status == REVIEW
    assert story.judge({path: fix[path]}).status == "equivalent"


def test_a_baseline_with_the_hunk_lacks_upstreams_change_of_mode(tmp_path):
    story = Story(
        tmp_path,
        {CODE: FIXED},
        before={CODE: executable(VULNERABLE)},
        drift={CODE: executable(FIXED)},
    )
    assert outcome(story.judge({})) == (REVIEW, "file_mode_changed")


def test_not_finding_the_file_that_upstream_deletes_is_no_proof(tmp_path):
    assert not Story(tmp_path, {CODE: None}, drift={CODE: None}).judge({}).status.accepted


def test_a_named_document_is_free_unless_it_is_a_program(tmp_path):
    story, meta = Story(tmp_path), {"docs_paths": ["guide.xyz", "src/guide.c", "Makefile"]}
    assert story.judge(FIX | {"guide.xyz": "Labels are bounded.\n"}, meta).status == "equivalent"
    for files in ({"guide.xyz": "#!/bin/sh\n"}, {"src/guide.c": "int a;\n"}, {"Makefile": "a:\n"}):
        assert story.judge(FIX | files, meta).status == REVIEW
