"""Finding the clone, the reference and the release."""

import pytest
from support.layers import COPY, CVE, RECIPE_FOLDER, World, diff, header, with_check, with_guard
from support.repos import Repo

DIFF = diff(COPY, with_check())


@pytest.mark.parametrize(
    "form",
    [
        "Upstream-Status: Backport [{short}]",
        "From {other} Mon Sep 17 00:00:00 2001\n\nUpstream-Status: Backport\n[{fix}]",
        "Upstream-Status: Backport [patch 20230408]\n\n(cherry picked from commit {fix})",
        "From {fix} Mon Sep 17 00:00:00 2001\nSubject: Fix",
    ],
)
def test_ways_to_cite(world, form):
    citation = form.format(fix=world.fix, short=world.fix[:8], other=world.release)
    world.recipe({"fix.patch": f"{citation}\nCVE: {CVE}\n\n{DIFF}".replace("\n", "\r\n")})
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_a_mailbox_is_the_sum_of_its_commits(world):
    world.upstream.commit({"src/copy.c": with_guard(with_check())}, f"Guard\n\nCVE: {CVE}")
    world.recipe({"fix.patch": world.upstream.git("format-patch", "--stdout", "-2") + "\n"})
    row = world.rows()["fix.patch"]
    assert (row.status, len(row.reference_commits)) == ("equivalent", 2)


def test_a_merged_pull_request(world):
    fix = world.upstream.commit({"src/other.c": "int other;\n"}, on=world.release)
    world.upstream.git("checkout", "-q", "main")
    body = diff(world.sources["src/other.c"], "int other;\n", "src/other.c")
    world.recipe(
        {"fix.patch": f"Upstream-Status: Backport [https://h/o/demo/pull/7]\nCVE: {CVE}\n\n{body}"}
    )
    assert not world.rows()["fix.patch"].status.accepted
    world.upstream.git("merge", "--no-ff", "-m", "Merge pull request #7 from someone/fix", fix)
    row = world.rows()["fix.patch"]
    assert (row.status, row.reference_commits) == ("equivalent", (fix,))


@pytest.mark.parametrize(
    "ref", ["refs/pull/1/head", "refs/remotes/origin/pr/1", "refs/remotes/x/y"]
)
def test_a_commit_that_upstream_never_published_is_no_reference(world, ref):
    pushed = world.upstream.commit({"src/copy.c": with_guard()}, on=world.release)
    world.upstream.git("update-ref", ref, pushed)
    world.recipe({"fix.patch": header(pushed) + diff(COPY, with_guard())})
    assert world.verdicts() == {"fix.patch": "reference_unreachable"}
    world.upstream.git("update-ref", "refs/remotes/origin/stable", pushed)
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_a_failed_citation_is_not_made_good_by_the_from_line(world):
    patch = f"From {world.fix} Mon Sep 17 00:00:00 2001\n" + header("ab12" * 10) + DIFF
    world.recipe({"fix.patch": patch})
    assert world.verdicts() == {"fix.patch": "reference_not_found"}


def test_a_missing_clone_is_listed_and_the_rest_goes_on(world):
    world.recipe({"fix.patch": world.good})
    world.recipe({"lost.patch": header("ab12" * 10) + DIFF}, name="lost_2.bb")
    result = world.audit()
    assert [row.status for row in result.patches] == ["not_evaluated", "equivalent"]
    assert [(each.url, each.recipes) for each in result.clones_to_get] == [
        ("https://example.org/demo", ("lost_2",))
    ]
    assert result.exit_code == 4


def test_a_bare_clone_is_found_among_damaged_and_unrelated_ones(world):
    world.recipe({"fix.patch": world.good})
    clones = world.root / "git2"
    world.upstream.git("clone", "-q", "--bare", ".", clones / "a/b/example.org.demo")
    unrelated = Repo(clones / "unrelated")
    unrelated.commit({"src/copy.c": "other\n"})
    unrelated.git("tag", "v1.0")
    (clones / "damaged/objects").mkdir(parents=True)
    (clones / "damaged/HEAD").write_text("nonsense")
    (clones / "loop").symlink_to(clones)
    world.clones = clones
    assert world.verdicts() == {"fix.patch": "equivalent"}


@pytest.mark.parametrize(
    ("path", "option"), [("src/copy.c", ""), ("demo/src/copy.c", ";striplevel=2")]
)
def test_sources_in_a_subfolder_of_the_clone(tmp_path, path, option):
    world = World(tmp_path, folder="demo/")
    patch = header(world.fix) + diff(COPY, with_check(), path)
    world.recipe({"fix.patch": patch}, f'SRC_URI = "file://fix.patch{option}"')
    assert world.verdicts() == {"fix.patch": "equivalent"}


@pytest.mark.parametrize(("path", "option"), [("src/copy.c", ";striplevel=2"), ("copy.c", "")])
def test_a_wrong_strip_level_does_not_make_src_the_release(world, path, option):
    patch = header(world.fix) + diff(COPY, with_check(), path)
    world.recipe({"fix.patch": patch}, f'SRC_URI = "file://fix.patch{option}"')
    assert world.rows()["fix.patch"].status == "not_evaluated"


@pytest.mark.parametrize(
    ("own", "status"), [("Makefile", "not_evaluated"), ("setup.py", "equivalent")]
)
def test_a_folder_that_its_parent_builds_is_a_release_only_if_it_is_a_project(world, own, status):
    files = {"Makefile": "all:\n", f"daemon/{own}": "\n", "daemon/name.c": COPY}
    world.upstream.commit(files)
    world.upstream.git("tag", "-f", "v1.0")
    fix = world.upstream.commit({"daemon/name.c": with_check()})
    world.recipe({"fix.patch": header(fix) + diff(COPY, with_check(), "name.c")})
    assert world.rows()["fix.patch"].status == status


def test_patchdir_and_srcrev_in_one_recipes_folder(world):
    world.upstream.git("tag", "-d", "v1.0")
    patch = header(world.fix) + diff(COPY, with_check(), "copy.c")
    text = 'SRC_URI = "git://h/demo file://fix.patch;patchdir=src"\nS = "${WORKDIR}/git"\n'
    world.recipe({"fix.patch": patch}, text + f'SRCREV = "{world.release}"', "demo_git.bb")
    (row,) = world.audit(world.layer / RECIPE_FOLDER).patches
    assert (row.path, row.status) == ("files/fix.patch", "equivalent")


def test_a_version_that_no_tag_names(world):
    world.recipe({"fix.patch": world.good}, name="demo_0.9.bb")
    assert world.verdicts() == {"fix.patch": "release_not_found"}
    assert world.verdicts(release="v1.0") == {"fix.patch": "equivalent"}


def test_a_file_that_only_the_tarball_has(world):
    generated = diff("old\n", "new\n", "configure")
    world.recipe({"build.patch": generated, "fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "equivalent"}
    world.recipe({"fix.patch": world.good + generated})
    assert world.verdicts() == {"fix.patch": "patch_target_missing"}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("", "empty_patch"),
        ("--- a/src/other.c\n+++ b/src/other.c\n@@ -1,9 +1,9 @@\n-cut", "malformed_patch"),
        (diff("no such\n", "line\n", "src/other.c"), "patch_does_not_apply"),
        (diff(None, "x\n", "../../outside"), "unsafe_path"),
    ],
)
def test_a_broken_patch_costs_its_own_row(world, body, code):
    world.recipe({"broken.patch": header(world.fix) + body, "fix.patch": world.good})
    assert world.verdicts() == {"broken.patch": code, "fix.patch": "equivalent"}
    assert world.audit().exit_code == 4


def test_a_patch_for_no_cve_whose_effect_on_a_fix_is_unknown_has_a_row(world):
    world.recipe({"fix.patch": world.good, "later.patch": diff("no such\n", "line\n")})
    assert world.verdicts() == {"later.patch": "patch_does_not_apply", "fix.patch": "equivalent"}


def test_a_later_patch_in_an_unknown_folder_has_a_row_if_it_may_touch_the_fix(world):
    patches = {"fix.patch": world.good, "later.patch": diff(with_check(), COPY)}
    world.recipe(patches, 'SRC_URI = "file://fix.patch file://later.patch;patchdir=${ELSEWHERE}"')
    assert world.verdicts() == {"later.patch": "patch_outside_source", "fix.patch": "equivalent"}


def test_a_patch_that_two_recipes_apply_has_one_row_the_worse(world):
    world.recipe({"fix.patch": world.good})
    world.recipe({"fix.patch": world.good, "undo.patch": diff(with_check(), COPY)}, name="x_1.0.bb")
    (row,) = world.audit().patches
    assert (row.recipe, row.reason_code) == ("x_1.0", "fix_undone")
