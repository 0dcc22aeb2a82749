"""What a fix relies on is judged at the end of its series."""

from support.layers import COPY, SECOND_CVE, diff, header, with_check

FIXED = with_check()
EARLY_COPY = "    if (!size) {\n        strncpy(out, name, length);\n        return 0;\n    }\n"


def with_early_copy(text):
    return text.replace('    log_call("copy_name");', EARLY_COPY + '    log_call("copy_name");')


def test_a_later_local_patch_that_goes_round_the_fix_needs_review(world):
    local = header(cve=None) + diff(FIXED, with_early_copy(FIXED))
    world.recipe({"fix.patch": world.good, "local.patch": local})
    row = world.rows()["fix.patch"]
    assert row.reason_code == "context_unguarded_use"
    assert any("strncpy" in line.text for each in row.excerpts for line in each.backport)


def test_the_same_change_costs_nothing_where_upstream_made_it_too(world):
    later = world.upstream.commit({"src/copy.c": with_early_copy(FIXED)}, "Copy early")
    second = header(later, cve=SECOND_CVE) + diff(FIXED, with_early_copy(FIXED))
    world.recipe({"fix.patch": world.good, "second.patch": second})
    assert world.verdicts() == {"fix.patch": "equivalent", "second.patch": "equivalent"}


def test_a_later_patch_can_mend_what_the_fix_relies_on(world):
    early, both = with_early_copy(COPY), with_early_copy(FIXED)
    patches = {
        "local.patch": header(cve=None) + diff(COPY, early),
        "fix.patch": header(world.fix) + diff(early, both),
    }
    world.recipe(patches)
    assert world.verdicts() == {"fix.patch": "context_unguarded_use"}
    world.recipe(patches | {"undo.patch": header(cve=None) + diff(both, FIXED)})
    assert world.verdicts() == {"fix.patch": "equivalent"}
