"""The reference of a patch that cites no commit, or cites it in an unusual way."""

import pytest
from support.layers import (
    CHECK,
    COPY,
    CVE,
    OTHER,
    RECIPE_FOLDER,
    World,
    diff,
    header,
    with_check,
    with_guard,
)
from support.repos import Repo

from patchwarden import CheckRequest, check

FIXED = with_check()
ALTERED = with_check(check=CHECK.replace(">=", ">"))
TWICE = OTHER.replace("result + value", "result * 2")
FROM = f"From {'ab12' * 10} Mon Sep 17 00:00:00 2001\n"


def row_of(world, prose, body=None, **recipe):
    world.recipe({"fix.patch": f"{prose}\nCVE: {CVE}\n\n{body or diff(COPY, FIXED)}"}, **recipe)
    return world.rows()["fix.patch"]


def found(row):
    return row.reason_code, row.found_by, row.reference_commits


@pytest.mark.parametrize(
    "prose",
    [
        f"{FROM}Subject: [PATCH 2/3] Check the\n length",
        f"Subject: {CVE}: check the length.",
        "Description: Check the length",
        "Subject: Check the length\nUpstream: https://github.com/o/demo/pull/7",
    ],
)
def test_the_same_subject_finds_the_commit_that_an_altered_patch_is_refused_by(world, prose):
    row = row_of(world, prose, diff(COPY, ALTERED))
    assert found(row) == ("hunk_altered", "subject", (world.fix,))


def test_the_same_change_needs_no_subject_and_is_only_the_patchs_word(world):
    row = row_of(world, "Subject: Be careful")
    assert found(row) == ("not_built", "same_change", (world.fix,))
    assert (row.reference_claimed, row.cve_ties) == (True, {CVE: "patch"})
    assert row.header.startswith("Subject: Be careful")


def test_a_commit_that_names_the_cve(world):
    fix = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, f"Guard\n\nThis is {CVE}.")
    row = row_of(world, "", diff(COPY, with_guard().replace(">= count", "> count")))
    assert found(row) == ("hunk_altered", "names_cve", (fix,))
    assert row.cve_ties == {CVE: "upstream_message"}


def test_a_true_copy_of_another_commit_does_not_pass_for_the_cve(world):
    world.upstream.commit({"src/copy.c": with_guard(FIXED)}, f"Fix {CVE}")
    world.upstream.commit({"src/other.c": TWICE}, "Double it")
    row = row_of(world, "Subject: Double it", diff(OTHER, TWICE, "src/other.c"))
    assert row.reason_code == "reference_in_doubt"


def test_a_true_copy_of_another_commit_does_not_pass_under_the_fixs_subject(world):
    world.upstream.commit({"src/other.c": TWICE}, "Double it")
    row = row_of(world, "Subject: Check the length", diff(OTHER, TWICE, "src/other.c"))
    assert row.reason_code == "reference_in_doubt"


def test_a_subject_that_comes_again_is_settled_by_the_change(world):
    guard = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Check the length")
    assert row_of(world, "Subject: Check the length").reference_commits == (world.fix,)
    body = diff(COPY, with_guard())
    assert row_of(world, "Subject: Check the length", body).reference_commits == (guard,)


def test_a_short_subject_alone_is_not_enough(world):
    body = diff(COPY, COPY.replace("while (*line)", "while (line && *line)"))
    assert found(row_of(world, "Subject: Check the length", body)) == ("no_reference", None, ())


def test_the_same_line_in_another_function_is_another_change(world):
    body = diff(COPY, COPY.replace("    touch(", CHECK + "    touch("))
    assert row_of(world, "", body).reason_code == "no_reference"


def test_a_squashed_patch_and_a_mailbox_find_each_commit(world):
    guard = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard the index")
    squashed = row_of(world, "", diff(COPY, with_guard(FIXED)))
    second = f"{FROM}Subject: Guard the index\n\n{diff(FIXED, with_guard(FIXED))}"
    mailbox = row_of(world, f"{FROM}Subject: Check the length", diff(COPY, FIXED) + second)
    assert found(squashed) == ("not_built", "same_change", (world.fix, guard))
    assert found(mailbox) == ("not_built", "subject", (world.fix, guard))


def test_what_upstream_never_published_is_not_found(world):
    pushed = world.upstream.commit({"src/copy.c": with_guard()}, f"Fix {CVE}", on=world.release)
    world.upstream.git("update-ref", "refs/pull/1/head", pushed)
    assert row_of(world, "", diff(COPY, with_guard())).reason_code == "no_reference"


def test_a_found_reference_is_held_to_upstreams_revert(world):
    world.upstream.commit({"src/copy.c": COPY}, f"Too strict\n\nThis reverts commit {world.fix}.")
    assert row_of(world, "").reason_code == "upstream_revert"


def test_only_the_packages_own_upstream_is_searched(world):
    world.upstream.git("remote", "add", "origin", "https://github.com/good/demo.git")
    world.upstream.git("clone", "-q", ".", world.clones / "a/demo")
    fork = Repo(world.clones / "a/demo")
    fork.commit({"src/copy.c": with_guard(FIXED)}, "Guard the index")
    text = 'SRC_URI = "https://github.com/good/demo/archive/v1.0.tar.gz file://fix.patch"'
    body = diff(COPY, with_guard())
    assert row_of(world, "Subject: Guard the index", body, text=text).reason_code == "no_reference"
    row = row_of(world, "", text=text)
    assert row.reference_urls == (f"https://github.com/good/demo/commit/{world.fix}",)


@pytest.mark.parametrize("folder", ["libdemo.git", "o+demo/repo", "example.org.o.demo"])
def test_a_clone_is_known_by_its_name(world, folder):
    (world.clones / folder).parent.mkdir(exist_ok=True)
    world.upstream.path.rename(world.clones / folder)
    assert row_of(world, "", name="python3-demo_1.0.bb").status == "equivalent"


def test_a_mailbox_that_stops_short_of_the_commit_that_it_cites_is_a_part_of_the_fix(world):
    guard = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard")
    last = world.upstream.commit({"src/other.c": TWICE}, "Double it")
    first = f"{FROM}Subject: Check the length\n\nUpstream-Status: Backport [{last}]"
    second = f"{FROM}Subject: Guard\n\n{diff(FIXED, with_guard(FIXED))}"
    row = row_of(world, first, diff(COPY, FIXED) + second)
    assert (row.reason_code, row.reference_commits) == ("hunk_missing", (world.fix, guard, last))


def test_sources_in_a_subfolder_are_searched(tmp_path):
    assert row_of(World(tmp_path, folder="demo/"), "").status == "equivalent"


def test_a_check_does_not_find_the_authors_own_commit(world):
    world.upstream.commit({"src/copy.c": with_guard()}, "Guard", on=world.release)
    world.upstream.git("branch", "mine")
    row_of(world, "Subject: Guard", diff(COPY, with_guard()))
    patch = str(world.layer / RECIPE_FOLDER / "files/fix.patch")
    request = CheckRequest(
        repo=str(world.upstream.path), baseline="v1.0", patches=(patch,), no_build=True
    )
    assert check(request).validation.reason_code == "reference_is_candidate"


def test_a_link_counts_only_where_nothing_better_is_cited(world):
    link = "Link: https://example.org/demo/commit/{}.patch"
    row = row_of(world, link.format(world.fix))
    assert found(row) == ("not_built", None, (world.fix,))
    assert row.reference_urls == (f"https://example.org/demo/commit/{world.fix}.patch",)
    exported = f"From {world.fix} Mon Sep 17 00:00:00 2001\n{link.format(world.release)}"
    assert row_of(world, exported).reference_commits == (world.fix,)


def test_a_cited_merge_is_measured_against_the_main_line(world):
    git = world.upstream.git
    world.upstream.commit({"src/other.c": TWICE}, "Double it", on=world.release)
    git("merge", "--no-ff", "-m", "Merge main into the topic", "main")
    backward = git("rev-parse", "HEAD")
    git("branch", "topic")
    git("checkout", "-q", "main")
    git("merge", "--no-ff", "-m", "Merge the topic", "topic")
    world.recipe(
        {
            "merge.patch": header(git("rev-parse", "HEAD")) + diff(OTHER, TWICE, "src/other.c"),
            "backward.patch": header(backward, cve="CVE-2030-1002") + diff(COPY, FIXED),
        }
    )
    expected = {"merge.patch": "equivalent", "backward.patch": "merge_needs_mainline_parent"}
    assert world.verdicts() == expected


def test_a_squashed_request_is_compared_whole_whatever_its_from_line_says(world):
    git, commit = world.upstream.git, world.upstream.commit
    first = commit({"src/other.c": TWICE}, "Double it", on=world.release)
    second = commit({"src/copy.c": with_guard()}, "Guard the index")
    git("checkout", "-q", "main")
    git("merge", "--no-ff", "-m", "Merge pull request #7 from a/b", second)
    prose = f"From {first} Mon Sep 17 00:00:00 2001\nUpstream: https://h/o/demo/pull/7.patch"
    one = diff(OTHER, TWICE, "src/other.c")
    assert found(row_of(world, prose, one)) == ("not_built", None, (first,))
    both = one + diff(COPY, with_guard())
    assert found(row_of(world, prose, both)) == ("not_built", None, (first, second))


def test_a_requests_commit_is_found_as_it_was_merged_but_a_plain_citation_must_hold(world):
    proposed = f"Upstream: https://h/o/demo/pull/7/commits/{'ab12' * 10}"
    assert found(row_of(world, proposed)) == ("not_built", "same_change", (world.fix,))
    plain = proposed.replace("pull/7/commits", "commit")
    assert row_of(world, plain).reason_code == "reference_not_found"


def test_a_mailbox_whose_from_lines_lead_only_some_of_the_way(world):
    guard = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard the index")
    second = f"{FROM}Subject: Guard the index\n\n{diff(FIXED, with_guard(FIXED))}"
    row = row_of(world, f"From {world.fix} Mon Sep 17 00:00:00 2001", diff(COPY, FIXED) + second)
    assert (row.status, row.reference_commits) == ("equivalent", (world.fix, guard))


def test_upstreams_own_cherry_pick_line_may_name_a_commit_that_it_never_published(world):
    line = f"(cherry picked from commit {'ab12' * 10})"
    guard = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, f"Guard\n\n{line}")
    prose = "From {} Mon Sep 17 00:00:00 2001\n\n" + line
    row = row_of(world, prose.format(guard), diff(COPY, with_guard()))
    assert found(row) == ("not_built", None, (guard,))
    assert row_of(world, prose.format(world.fix)).reason_code == "reference_not_found"
