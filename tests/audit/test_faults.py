"""Each kind of fault that distributions have shipped."""

import pytest
from support.layers import (
    CHECK,
    COPY,
    CVE,
    OTHER,
    SECOND_CVE,
    diff,
    header,
    with_check,
    with_guard,
)

FIXED = with_check()
BOTH = with_guard(FIXED)


def test_a_faithful_backport_is_equivalent(world):
    world.recipe({"fix.patch": world.good})
    result = world.audit()
    (row,) = result.patches
    assert (row.path, row.cves) == ("recipes-core/demo/files/fix.patch", (CVE,))
    assert (row.status, row.release, result.exit_code) == ("equivalent", "v1.0", 0)
    assert (row.reference_commits, row.reference_claimed) == ((world.fix,), True)


def test_never_applied(world):
    world.recipe({"fix.patch": world.good}, text="")
    result = world.audit()
    assert [(row.status, row.reason_code) for row in result.patches] == [
        ("rejected", "patch_not_applied")
    ]
    assert result.exit_code == 1


def test_altered_logic_is_refused_and_shown(world):
    altered = with_check(check=CHECK.replace(">=", ">"))
    world.recipe({"fix.patch": header(world.fix) + diff(COPY, altered)})
    row = world.rows()["fix.patch"]
    assert row.status == "divergent"
    assert any("length > size" in line.text for each in row.excerpts for line in each.backport)


def test_a_hunk_that_fuzz_lands_in_a_twin_is_not_accepted(world):
    twin = COPY.replace("copy_name(char", "copy_path(char")
    body = COPY.split("\n\n")[1] + "\n\n"
    release = twin.replace("int count_fields", body + "int count_fields")
    world.upstream.commit({"src/copy.c": release}, on=world.release)
    world.upstream.git("tag", "v1.1")
    fixed = release.replace(body, with_check(body))
    fix = world.upstream.commit({"src/copy.c": fixed})
    world.upstream.git("branch", "stable")
    right = header(fix) + diff(release, fixed)
    world.recipe({"fix.patch": right}, name="demo_1.1.bb")
    assert world.verdicts() == {"fix.patch": "equivalent"}
    world.recipe({"fix.patch": right.replace("@@ -13,6 +13,8", "@@ -4,6 +4,8")}, name="demo_1.1.bb")
    assert not world.rows()["fix.patch"].status.accepted


def test_a_missing_prerequisite_is_named(world):
    helper = "static int fits_in(int index, int count)\n{\n    return index < count;\n}\n"
    needed = world.upstream.commit({"src/helper.h": helper}, "Add a helper")
    use = "    if (!fits_in(index, count))\n        return 0;\n    touch("
    fix = world.upstream.commit({"src/copy.c": FIXED.replace("    touch(", use)})
    patch = header(fix) + diff(COPY, COPY.replace("    touch(", use))
    world.recipe({"fix.patch": patch})
    row = world.rows()["fix.patch"]
    assert (row.status, row.reason_code) == ("rejected", "prerequisite_missing")
    assert needed[:7] in row.reason
    world.recipe({"helper.patch": diff(None, helper, "src/helper.h"), "fix.patch": patch})
    assert world.verdicts() == {"fix.patch": "equivalent"}
    world.recipe({"fix.patch": patch, "helper.patch": diff(None, helper, "src/helper.h")})
    assert world.verdicts() == {"fix.patch": "prerequisite_comes_later"}


def test_a_fix_that_the_release_has_already_is_not_doubled(world):
    world.upstream.git("tag", "v1.1")
    doubled = header(world.fix) + diff(FIXED, with_check(FIXED))
    world.recipe({"fix.patch": doubled}, name="demo_1.1.bb")
    assert not world.rows()["fix.patch"].status.accepted


def test_a_reference_that_changes_no_code_needs_a_sibling_that_does(world):
    note = "/* Doubles a value. */\n" + OTHER
    comment = header(world.upstream.commit({"src/other.c": note})) + diff(
        OTHER, note, "src/other.c"
    )
    world.recipe({"comment.patch": comment})
    assert world.verdicts() == {"comment.patch": "reference_changes_no_code"}
    world.recipe({"comment.patch": comment, "fix.patch": world.good})
    assert set(world.verdicts().values()) == {"equivalent"}


def test_a_reference_for_another_cve(world):
    fix = world.upstream.commit({"src/copy.c": BOTH}, f"Check the index\n\nFixes {SECOND_CVE}.")
    world.recipe({"fix.patch": header(fix) + diff(COPY, with_guard())})
    assert world.verdicts() == {"fix.patch": "reference_names_other_cve"}
    world.recipe({"fix.patch": header(fix, cve=SECOND_CVE) + diff(COPY, with_guard())})
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_one_commit_split_over_two_patches_is_judged_whole(world):
    fix = world.upstream.commit({"src/copy.c": BOTH}, on=world.release)
    world.upstream.git("branch", "stable")
    first, second = header(fix) + diff(COPY, FIXED), diff(FIXED, BOTH)
    world.recipe({"1.patch": first})
    assert world.rows()["1.patch"].status == "divergent"
    between = diff(OTHER, OTHER + "int more;\n", "src/other.c")
    for second_header in (header(fix), header()):
        world.recipe(
            {"1.patch": first, "between.patch": between, "2.patch": second_header + second}
        )
        rows = world.rows()
        assert [row.status for row in rows.values()] == ["equivalent"] * 2
        assert rows["1.patch"].judged_with == (rows["2.patch"].path,)


def test_a_patch_without_a_reference_cannot_ride_on_its_sibling(world):
    world.recipe({"1.patch": world.good, "2.patch": header() + diff(FIXED, BOTH)})
    assert world.verdicts() == {"1.patch": "equivalent", "2.patch": "no_reference"}


def test_a_later_patch_that_undoes_the_fix(world):
    world.recipe({"fix.patch": world.good, "tidy.patch": diff(FIXED, COPY)})
    row = world.rows()["fix.patch"]
    assert (row.status, row.reason_code) == ("rejected", "fix_undone")
    assert "tidy.patch" in row.reason


def test_a_later_patch_that_weakens_or_disables_the_fix(world):
    for check in (CHECK.replace(">=", ">"), f"#if 0\n{CHECK}#endif\n", "    if (0)\n" + CHECK):
        world.recipe({"fix.patch": world.good, "tidy.patch": diff(FIXED, with_check(check=check))})
        assert world.verdicts() == {"fix.patch": "fix_undone"}


def test_a_later_patch_that_compiles_the_fix_out_from_afar(world):
    padding = "".join(f"int pad{n};\n" for n in range(9))
    padded = padding + FIXED + padding
    for start, end in (("#if 0\n", "#endif\n"), ("/*\n", "*/\n")):
        later = {"1.patch": diff(FIXED, padded), "2.patch": diff(padded, start + padded + end)}
        world.recipe({"fix.patch": world.good, **later})
        assert world.verdicts() == {"fix.patch": "fix_undone"}


def test_a_fix_that_is_undone_and_put_back_is_there(world):
    world.recipe(
        {"fix.patch": world.good, "1.patch": diff(FIXED, COPY), "2.patch": diff(COPY, FIXED)}
    )
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_a_later_patch_elsewhere_in_the_file_is_no_fault(world):
    world.recipe({"fix.patch": world.good, "other.patch": diff(FIXED, BOTH)})
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_a_later_upstream_commit_may_rewrite_the_fix(world):
    better = with_check(check=CHECK.replace("length >= size", "size < 1 || length >= size"))
    later = world.upstream.commit({"src/copy.c": better}, "Mind empty buffers")
    world.recipe({"fix.patch": world.good})
    assert [(n.code, n.commit) for n in world.rows()["fix.patch"].notes] == [
        ("upstream_follow_up", later)
    ]
    world.recipe(
        {"fix.patch": world.good, "2.patch": header(later, cve=None) + diff(FIXED, better)}
    )
    row = world.rows()["fix.patch"]
    assert (row.status, [note.code for note in row.notes]) == ("equivalent", ["fix_superseded"])


def test_upstreams_revert_needs_review_whether_or_not_it_is_carried(world):
    revert = world.upstream.commit(
        {"src/copy.c": COPY}, f"Undo\n\nThis reverts commit {world.fix}."
    )
    world.recipe({"fix.patch": world.good})
    row = world.rows()["fix.patch"]
    assert (row.status, row.notes[0].code, row.notes[0].commit) == (
        "plausible_needs_review",
        "upstream_revert",
        revert,
    )
    world.recipe({"fix.patch": world.good, "2.patch": header(revert, cve=None) + diff(FIXED, COPY)})
    assert world.verdicts() == {"fix.patch": "fix_undone"}


def test_follow_ups_that_cite_the_fix_or_name_its_cve(world):
    citing = world.upstream.commit({"src/a.c": "int a;\n"}, f"More\n\nFixes: {world.fix[:9]}")
    naming = world.upstream.commit({"src/b.c": "int b;\n"}, f"Finish {CVE}")
    world.upstream.commit({"src/copy.c": BOTH}, "Unrelated work in the same file")
    world.upstream.commit({"NEWS": "Fixed.\n"}, f"Announce {CVE}")
    world.recipe({"fix.patch": world.good})
    assert [note.commit for note in world.rows()["fix.patch"].notes] == [citing, naming]
    world.recipe({"fix.patch": world.good, "uncited.patch": diff(None, "int b;\n", "src/b.c")})
    assert [note.commit for note in world.rows()["fix.patch"].notes] == [citing]


def test_cve_info_must_know_the_cited_commit_and_its_whole_series(world):
    second = world.upstream.commit({"src/copy.c": BOTH}, "Check the index")
    world.recipe({"fix.patch": world.good})

    def verdicts(info):
        return set(world.verdicts(cve_info=world.json_file("info.json", info)).values())

    series = {CVE: {"series": [{"commits": [world.fix, second]}]}}
    assert verdicts({CVE: {"hashes": [world.fix[:12]]}}) == {"equivalent"}
    assert verdicts({CVE: {"hashes": [second]}}) == {"reference_not_known_fix"}
    assert verdicts({SECOND_CVE: {"hashes": [second]}}) == {"equivalent"}
    assert verdicts({CVE: {"hashes": []}}) == {"no_known_fix"}
    assert verdicts(series) == {"fix_series_incomplete"}
    world.recipe({"fix.patch": world.good, "2.patch": header(second) + diff(FIXED, BOTH)})
    assert verdicts(series) == verdicts({CVE: {"hashes": [second]}}) == {"equivalent"}

    def expecting(symbol):
        return {CVE: {"hashes": [second], "semantic_validation": {"expected_symbols": [symbol]}}}

    assert verdicts(expecting("fail")) == {"equivalent"}
    assert "equivalent" not in verdicts(expecting("nowhere"))


def test_a_second_patch_may_remove_the_use_of_a_missing_name(world):
    world.upstream.commit({"src/helper.h": "int fits_in(int index);\n"})
    use = COPY.replace("    touch(", "    if (!fits_in(index))\n        return 0;\n    touch(")
    fix = world.upstream.commit({"src/copy.c": with_check(use)})
    own = header() + diff(use, use.replace("!fits_in(index)", "index >= count"))
    world.recipe({"fix.patch": header(fix) + diff(COPY, use), "follow-up.patch": own})
    assert world.rows()["fix.patch"].status == "plausible_needs_review"


def test_a_hunk_that_patch_skips_is_named_and_its_fix_not_accepted(world):
    both = with_guard(FIXED)
    fix = world.upstream.commit({"src/copy.c": both})
    first, second = diff(COPY, both).rsplit("@@ -", 1)
    world.recipe({"fix.patch": f"{header(world.fix, fix)}{first}\n\n@@ -{second}"})
    row = world.rows()["fix.patch"]
    assert not row.status.accepted
    assert "patch_text_skipped" in [finding.code for finding in row.findings]


def test_metadata_holds_for_a_patch_that_rewrites_an_earlier_fix(world):
    stricter = FIXED.replace("length >= size", "length + 1 >= size")
    fix = world.upstream.commit({"src/copy.c": stricter})
    second = header(fix, cve=SECOND_CVE) + diff(FIXED, stricter)
    world.recipe({"first.patch": world.good, "second.patch": second})
    demands = {"hashes": [fix], "semantic_validation": {"expected_symbols": ["absent_name"]}}
    info = world.json_file("cves.json", {CVE: {"hashes": [world.fix]}, SECOND_CVE: demands})
    assert world.rows(cve_info=info)["second.patch"].status == "divergent"


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        ("do_patch() {\n    :\n}", "application_uncertain"),
        ("python do_patch() {\n    bb.build.exec_func('patch_do_patch', d)\n}", "equivalent"),
        ("do_patch:append() {\n    pass\n}", "equivalent"),
        ('do_patch[noexec] = "True"', "application_uncertain"),
        ('SRC_URI += "https://example.org/later.patch"', "later_patch_unread"),
        ('SRC_URI =+ "https://example.org/earlier.patch"', "equivalent"),
    ],
)
def test_patching_that_the_audit_cannot_follow(world, more, verdict):
    world.recipe({"fix.patch": world.good}, f'SRC_URI = "file://fix.patch"\n{more}\n')
    assert world.verdicts() == {"fix.patch": verdict}


def test_a_patch_whose_suffix_bitbake_does_not_apply(world):
    name = f"{CVE}.ptach"
    world.recipe({name: world.good, f"{CVE}.txt": "Notes.\n", f"{CVE}.patch.orig": world.good})
    assert world.verdicts() == {name: "patch_not_applied"}
    world.recipe({}, f'SRC_URI = "file://{name};apply=yes"')
    assert world.verdicts() == {name: "equivalent"}
