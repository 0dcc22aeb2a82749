"""Under --since: a fix that is taken out, and a CVE that is written into an old patch."""

import shutil

import pytest
from support.layers import (
    COPY,
    CVE,
    RECIPE_FOLDER,
    SECOND_CVE,
    diff,
    header,
    with_check,
    with_guard,
    write,
)
from support.repos import Repo

FIXED = with_check()
REWRITTEN = FIXED.replace("length >= size", "!fits(length, size)")
REMOVED = {"fix.patch": "fix_removed"}


@pytest.fixture
def committed(world):
    world.recipe({"fix.patch": world.good})
    Repo(world.layer).commit({})
    return world


def replace_recipe(world, patches, name="demo_1.0.bb"):
    shutil.rmtree(world.layer / RECIPE_FOLDER)
    world.recipe(patches, name=name)
    return world.verdicts(since="HEAD")


def test_a_deleted_fix_needs_review(committed):
    assert replace_recipe(committed, {}) == REMOVED
    assert committed.audit(since="HEAD").exit_code == 3


def test_so_does_one_whose_file_stays_with_other_content(committed):
    assert replace_recipe(committed, {"fix.patch": diff(COPY, with_guard())}) == REMOVED


def test_so_does_one_of_two_patches_for_a_cve(world):
    second = world.upstream.commit({"src/copy.c": with_guard(FIXED)})
    guard = header(second) + diff(COPY, with_guard())
    world.recipe({"guard.patch": guard, "fix.patch": world.good})
    Repo(world.layer).commit({})
    assert replace_recipe(world, {"guard.patch": guard}) == REMOVED


@pytest.mark.parametrize(
    ("text", "message", "expected"),
    [
        (FIXED + "int more;\n", "Add more", {}),
        (REWRITTEN, "Use the helper", {}),
        (COPY, "Simplify", REMOVED),
        (COPY.replace("memcpy", "memmove"), "Revert\n\nThis reverts commit {}.", REMOVED),
    ],
    ids=["kept", "rewritten", "dropped", "reverted"],
)
def test_an_upgrade_may_drop_a_fix_that_the_release_has(committed, text, message, expected):
    committed.upstream.commit({"src/copy.c": text}, message.format(committed.fix))
    committed.upstream.git("tag", "v1.1")
    assert replace_recipe(committed, {}, "demo_1.1.bb") == expected
    notes = [note.code for note in committed.audit(since="HEAD").notes]
    assert notes == ([] if expected else ["patch_removed"])


@pytest.mark.parametrize(("text", "expected"), [(FIXED, {}), (with_guard(), REMOVED)])
def test_a_stable_release_is_judged_by_its_content(committed, text, expected):
    committed.upstream.git("checkout", "-qb", "stable", "v1.0")
    committed.upstream.commit({"src/copy.c": text}, "For the stable branch")
    committed.upstream.git("tag", "v1.0.1")
    assert replace_recipe(committed, {}, "demo_1.0.1.bb") == expected


def test_an_upgrade_to_an_unknown_release_needs_review(committed):
    assert replace_recipe(committed, {}, "demo_9.bb") == REMOVED


def test_a_renamed_patch_or_a_deleted_recipe_loses_nothing(committed):
    assert replace_recipe(committed, {"1.patch": committed.good}) == {"1.patch": "equivalent"}
    shutil.rmtree(committed.layer / RECIPE_FOLDER)
    audit = committed.audit(since="HEAD")
    assert (audit.patches, [note.code for note in audit.notes]) == ((), ["patch_removed"])


def test_a_fix_deleted_from_a_quilt_series_needs_review(world):
    folder = world.root / "demo-1.0"
    Repo(folder).commit(world.sources | {"series": "fix.patch\n", "fix.patch": world.good})
    (folder / "fix.patch").unlink()
    write(folder, {"series": ""})
    assert world.verdicts(folder, since="HEAD") == REMOVED


@pytest.mark.parametrize("way", ["tag", "name", "status"])
def test_a_cve_added_to_an_old_patch_needs_review(committed, way):
    name = f"{SECOND_CVE}.patch" if way == "name" else "fix.patch"
    text = committed.good.replace(CVE, f"{CVE} {SECOND_CVE}") if way == "tag" else committed.good
    replace_recipe(committed, {name: text})
    if way == "status":
        status = f'CVE_STATUS[{SECOND_CVE}] = "backported-patch: fix.patch"'
        write(committed.layer / RECIPE_FOLDER, {"demo_%.bbappend": status})
    assert committed.verdicts(since="HEAD") == {name: "cve_added_to_patch"}


def test_so_does_one_that_was_renamed_and_edited_at_once(committed):
    edited = header(committed.fix, cve=f"{CVE} {SECOND_CVE}") + diff(COPY, FIXED + "/* Safe. */\n")
    assert replace_recipe(committed, {"new.patch": edited}) == {"new.patch": "cve_added_to_patch"}


def test_unless_the_cited_commit_names_it(world):
    fix = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, f"Fix {SECOND_CVE}")
    change = diff(COPY, with_guard())
    world.recipe({"1.patch": header(fix, cve=None) + change})
    Repo(world.layer).commit({})
    patches = {"1.patch": header(fix, cve=SECOND_CVE) + change}
    assert replace_recipe(world, patches) == {"1.patch": "equivalent"}
