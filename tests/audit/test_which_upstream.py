"""Which clone answers for a patch, and whether upstream says that another commit is the fix."""

import pytest
from support.layers import (
    COPY,
    CVE,
    OTHER,
    RECIPE_FOLDER,
    diff,
    header,
    with_check,
    with_guard,
    write,
)

from patchwarden import CheckRequest, check
from patchwarden.audit import run_audit
from patchwarden.audit.upstreams.listing import list_upstreams

TWICE = OTHER.replace("result + value", "result * 2")
DOUBLING = diff(OTHER, TWICE, "src/other.c")
GUARDED = with_guard(with_check())


@pytest.mark.parametrize("stale", ["a/demo", "z/demo", "a-fork"])
def test_a_stale_copy_of_upstream_hides_no_revert(world, stale):
    world.upstream.git("clone", "-q", ".", world.clones / stale)
    world.upstream.git("revert", "--no-edit", world.fix)
    world.recipe({"fix.patch": world.good})
    assert world.verdicts() == {"fix.patch": "upstream_revert"}


def test_a_single_package_is_searched_for_in_the_clone_that_is_given_for_it(world):
    clone = world.upstream.path.rename(world.clones / "checkout")
    world.recipe({"fix.patch": header() + diff(COPY, with_check())})
    assert run_audit(world.layer, upstreams=clone).patches[0].found_by == "same_change"
    assert not world.rows()["fix.patch"].status.accepted


def test_a_true_copy_of_a_cited_commit_needs_review_if_an_earlier_one_names_the_cve(world):
    real = world.upstream.commit({"src/copy.c": GUARDED}, f"Guard\n\nThis is {CVE}.")
    other = world.upstream.commit({"src/other.c": TWICE}, "Double it")
    world.recipe({"fix.patch": header(other) + DOUBLING})
    assert world.verdicts() == {"fix.patch": "reference_in_doubt"}
    request = CheckRequest(
        repo=str(world.upstream.path),
        baseline="v1.0",
        patches=(str(world.layer / RECIPE_FOLDER / "files/fix.patch"),),
        no_build=True,
    )
    assert check(request).validation.reason_code == "reference_in_doubt"
    world.recipe(
        {"1.patch": header(real) + diff(COPY, with_guard()), "fix.patch": header(other) + DOUBLING}
    )
    assert set(world.verdicts().values()) == {"equivalent"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"NEWS": "Fixed.\n"}, f"Announce {CVE}"),
        ({"src/copy.c": GUARDED}, f"Mend a regression from the fix for {CVE}"),
        ({"src/copy.c": GUARDED}, f"Fix {CVE}1"),
    ],
)
def test_a_commit_that_only_mentions_the_cve_is_no_rival(world, files, message):
    world.upstream.commit(files, message)
    other = world.upstream.commit({"src/other.c": TWICE}, "Double it")
    world.recipe({"fix.patch": header(other) + DOUBLING})
    assert world.verdicts() == {"fix.patch": "equivalent"}


def test_the_commit_that_prose_blames_is_not_cited(world):
    page = "https://example.org/demo/commit"
    prose = f"Upstream: mends a regression from {page}/{world.release}, in {page}/{world.fix}"
    world.recipe({"fix.patch": f"{prose}\nCVE: {CVE}\n\n{diff(COPY, with_check())}"})
    assert world.rows()["fix.patch"].reference_commits == (world.fix,)


def test_an_unreadable_package_is_named_once(tmp_path):
    write(tmp_path, {"demo/demo.spec": "\0", f"demo/{CVE}.patch": diff(COPY, with_check())})
    notes = [note.message for note in list_upstreams(tmp_path).notes]
    assert notes == ["demo/demo.spec cannot be read: it is not text"]
