"""Series, merges, prerequisites, and the kinds of clone that they come from."""

import pytest
from support.registry import npm_files
from support.repos import Repo
from support.stories import (
    CODE,
    COPY,
    FIX,
    FIXED,
    GUARD,
    HEADER,
    VULNERABLE,
    Clone,
    Story,
    outcome,
)

from patchwarden.backport import load_manifest
from patchwarden.errors import InputError
from patchwarden.gate import CheckRequest, check

REVIEW = "plausible_needs_review"
HELPER = {
    "src/label.h": HEADER + "int label_fits(size_t length);\n",
    "src/fits.c": '#include "label.h"\nint label_fits(size_t n) { return n < LABEL_MAX; }\n',
}
CALLS_HELPER = {CODE: FIXED.replace("length >= LABEL_MAX", "!label_fits(length)")}


def second_fix(text):
    return text.replace("    memset", "    if (!label)\n        return -2;\n    memset")


def unrelated(text):
    return text.replace("margin = 2", "margin = 4")


def history(story, *changes):
    """Commits on upstream's parent, one after another."""
    commits = [story.parent]
    for files in changes:
        commits.append(story.upstream.put(files, commits[-1]))
    return commits[1:]


def test_a_series_is_the_sum_of_its_own_commits(tmp_path):
    story, between = Story(tmp_path), {CODE: unrelated(FIXED), "src/new.c": "int feature;\n"}
    first, _, last = history(story, {CODE: FIXED}, between, {CODE: second_fix(between[CODE])})
    story.references = []
    series = story.entry(hashes=[first], series=[{"commits": [first, last]}])
    story.port({CODE: second_fix(FIXED)})
    verdict = story.judge(**series, build_evidence=story.evidence())
    assert (verdict.status, verdict.reference_paths) == ("verified", (CODE,))
    for half in (FIXED, second_fix(VULNERABLE)):
        assert outcome(story.judge({CODE: half}, **series)) == ("divergent", "hunk_missing")
    everything = story.judge({CODE: second_fix(between[CODE])}, **series)
    assert outcome(everything) == (REVIEW, "extra_change")


def test_a_later_commit_corrects_an_earlier_one(tmp_path):
    story, faulty = Story(tmp_path), {CODE: FIXED.replace(">=", ">")}
    story.references = history(story, faulty, {CODE: FIXED})
    assert story.judge({CODE: FIXED}).status == "equivalent"
    assert story.judge(faulty).status == "divergent"


def test_a_series_that_cannot_be_summed_is_never_accepted_in_part(tmp_path):
    story = Story(tmp_path)
    texts = [FIXED.replace("return -1", f"return -{number}") for number in (1, 2, 3)]
    first, _, last = history(story, *({CODE: text} for text in texts))
    story.references = [first, last]
    assert outcome(story.judge({CODE: FIXED})) == (REVIEW, "series_not_summed")
    story.baseline = first
    assert not story.judge({}).status.accepted


def test_a_commit_and_its_revert_do_not_hide_the_fix_after_them(tmp_path):
    story, other = Story(tmp_path), {"src/other.c": "int other;\n"}
    moved_on = VULNERABLE.replace(COPY, COPY.replace("memcpy", "memmove"))
    last = {CODE: moved_on.replace("memmove(", "checked_move(")} | other
    commits = history(story, {CODE: FIXED}, {CODE: VULNERABLE}, {CODE: moved_on}, last)
    story.references = [*commits[:2], commits[3]]
    verdict = story.judge(other)
    assert CODE in verdict.reference_paths and not verdict.status.accepted


def test_a_merge_is_measured_against_the_named_parent_and_none_is_guessed(tmp_path):
    story = Story(tmp_path).port(FIX)
    main = story.upstream.put({"src/new.c": "int feature;\n"}, story.parent)
    story.references = [story.upstream.put(FIX, main, story.references[0])]
    for options in ({}, story.entry(mainline_parent=3)):
        with pytest.raises(InputError, match="mainline_parent"):
            story.judge(**options)
    assert story.judge(**story.entry(mainline_parent=1), out=str(story.out)).status == "equivalent"
    assert load_manifest(story.out).parent_basis == main
    assert story.judge(**story.entry(mainline_parent=2)).status == "rejected"


def test_a_name_that_the_result_lacks_is_traced_to_its_upstream_commit(tmp_path):
    story = Story(tmp_path, apart=True)
    needed, _, fix = history(story, HELPER, {"README.md": "More.\n"}, CALLS_HELPER)
    story.references = [fix]
    verdict = story.judge(CALLS_HELPER)
    assert outcome(verdict) == ("rejected", "prerequisite_missing")
    assert "label_fits" in verdict.reason and needed in verdict.reason
    assert story.judge(CALLS_HELPER | {"tests/fake.c": HELPER["src/fits.c"]}).status == "rejected"
    assert story.judge(CALLS_HELPER | HELPER).status == REVIEW
    assert story.judge({CODE: FIXED}).status == REVIEW
    meta = {"prerequisite_commits": [needed]}
    assert story.judge(CALLS_HELPER | HELPER, meta).status == "equivalent"
    assert story.judge(CALLS_HELPER, meta).status == "rejected"
    for wrong in ({"src/fits.c": HELPER["src/fits.c"].replace("<", "<=")}, {CODE: VULNERABLE}):
        assert not story.judge(CALLS_HELPER | HELPER | wrong, meta).status.accepted


@pytest.mark.parametrize(
    ("ours", "carried", "expected"),
    [
        (VULNERABLE, False, ("rejected", "prerequisite_missing")),
        (VULNERABLE, True, ("equivalent", "normalized_patch_equivalent")),
        (second_fix(VULNERABLE), False, ("equivalent", "not_built")),
        (VULNERABLE.split("\nint label_clear")[0], False, (REVIEW, "prerequisite_not_established")),
    ],
    ids=["absent", "carried", "in the baseline", "unknown"],
)
def test_a_prerequisite_commit_is_sought_by_content(tmp_path, ours, carried, expected):
    story = Story(tmp_path, apart=True, drift={CODE: ours})
    needed, fix = history(story, {CODE: second_fix(VULNERABLE)}, {CODE: second_fix(FIXED)})
    story.references = [fix]
    result = (second_fix(ours) if carried else ours).replace(COPY, GUARD + COPY)
    assert outcome(story.judge({CODE: result}, {"prerequisite_commits": [needed]})) == expected


def test_a_prerequisite_that_the_baseline_reverted_is_absent(tmp_path):
    story = Story(tmp_path)
    needed, fix = history(story, {CODE: second_fix(VULNERABLE)}, {CODE: second_fix(FIXED)})
    story.references, story.baseline = [fix], story.repo.put({CODE: VULNERABLE}, needed)
    assert story.judge({CODE: FIXED}, {"prerequisite_commits": [needed]}).status == "rejected"


@pytest.mark.parametrize("apart", [False, True], ids=["one clone", "a SHA-1 upstream"])
@pytest.mark.parametrize("option", ["--bare", "--object-format=sha256"])
def test_bare_and_sha256_clones(tmp_path, option, apart):
    story = Story(tmp_path, apart=apart, init=[option]).port(FIX)
    assert story.judge(build_evidence=story.evidence(passed=["test_label"])).status == "verified"
    assert story.judge(FIX | {CODE: FIXED.replace(">=", ">")}).status == "divergent"


def test_a_shallow_clone_needs_the_references_parent(tmp_path):
    story = Story(tmp_path, apart=True).port(FIX)
    for depth in (1, 2):
        shallow = Repo(tmp_path / f"depth{depth}")
        shallow.git("fetch", "-q", f"--depth={depth}", story.upstream.path.as_uri(), "step1:fix")
    with pytest.raises(InputError, match=f"{story.parent} is missing.*unshallow"):
        story.judge(upstream=str(tmp_path / "depth1"))
    assert story.judge(upstream=str(tmp_path / "depth2")).status == "equivalent"


def test_the_real_backport_in_ip_is_accepted_across_unrelated_repositories(tmp_path):
    def releases(name, *versions):
        clone, commits = Clone(tmp_path / name), []
        for version in versions:
            commits.append(clone.put({path: npm_files("ip", version)[path]}, *commits))
        return clone, *commits

    def judge(commit):
        clones = {"repo": str(stable.path), "upstream": str(upstream.path)}
        revisions = {"baseline": baseline, "candidate": commit, "reference_commits": (fix,)}
        return check(CheckRequest(**clones, **revisions, no_build=True)).validation

    path = "lib/ip.js"
    upstream, _, fix = releases("upstream", "2.0.0", "2.0.1")
    stable, baseline, candidate = releases("stable", "1.1.8", "1.1.9")
    assert judge(candidate).status == "equivalent"
    altered = npm_files("ip", "1.1.9")[path].replace(b"ipl < 0", b"ipl < -1")
    assert judge(stable.put({path: altered}, baseline)).status == "divergent"
