"""The commit that brought the flaw, a fix among the ancestors, and a cherry-pick line."""

import json

import pytest
from support.layers import COPY, CVE, with_check
from support.repos import Repo

from patchwarden import CheckRequest, check
from patchwarden.gate import write_capture, write_decision, write_manifest

FIXED = with_check()
FILE = "src/copy.c"


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "demo")
    repo.commit({FILE: COPY.replace("    memcpy(out, name, length);\n", "")})
    repo.flaw = repo.commit({FILE: COPY}, "Copy the name")
    repo.fix = repo.commit({FILE: FIXED}, "Check the length")
    return repo


def judged(repo, baseline, candidate, *references, batch=False, **options):
    request = CheckRequest(
        repo=str(repo.path),
        baseline=baseline,
        candidate=candidate,
        reference_commits=references,
        no_build=True,
        **options,
    )
    return check(request, mention_reverts=not batch).validation


def with_entry(repo, baseline, candidate, **entry):
    """The reason code of `check`, which the three steps must share."""
    info, out = repo.path.parent / "info.json", repo.path.parent / "out"
    info.write_text(json.dumps({CVE: entry}))
    write_manifest(repo.path, out, baseline=baseline, cve_info=info, cve_id=CVE)
    write_capture(repo.path, out, candidate=candidate)
    verdict = judged(repo, baseline, candidate, cve_info=str(info), cve_id=CVE)
    assert write_decision(out, no_build=True).validation == verdict
    return verdict.reason_code


def test_the_commit_that_brought_the_flaw_is_never_taken_for_the_fix(repo):
    idle = repo.commit({"README": "Fixed.\n"}, on=repo.flaw)
    typed = [{"hash": repo.flaw, "type": None}, {"hash": repo.fix, "type": "fix"}]
    for entry in (
        {"hashes": [repo.flaw, repo.fix], "hash_details": typed},
        {"hashes": [repo.flaw, repo.fix]},
        {"hashes": [repo.fix], "series": [{"commits": [repo.flaw]}]},
    ):
        assert with_entry(repo, repo.flaw, idle, **entry) == "runtime_change_missing"
        assert with_entry(repo, repo.flaw, repo.fix, **entry) == "not_built"
    assert with_entry(repo, repo.flaw, idle, hashes=[repo.flaw]) == "reference_may_be_the_flaw"


def test_only_a_typed_fix_is_proven_by_the_baseline(repo):
    typed = [{"hash": repo.fix[:12], "type": "fix"}]
    assert with_entry(repo, repo.fix, repo.fix, hashes=[repo.fix]) == "reference_may_be_the_flaw"
    assert with_entry(repo, repo.fix, repo.fix, hash_details=typed) == "preexisting_fix_proven"


@pytest.mark.parametrize("batch", [False, True])
def test_a_release_that_descends_from_the_fix_is_rejected_only_if_it_reverts_it(repo, batch):
    def verdict(text, message):
        release = repo.commit({FILE: text}, message, on=repo.fix)
        return judged(repo, release, release, repo.fix, batch=batch)

    moved = COPY.replace("strlen(name)", "bounded_length(name, size)")
    rewritten = verdict(moved, "Move the check")
    assert (rewritten.status, rewritten.reason_code) == ("plausible_needs_review", "fix_in_history")
    assert verdict(COPY, "Tidy").status == "rejected"
    reverted = verdict(moved, f"Another way\n\nThis reverts commit {repo.fix}.")
    assert (reverted.status, "reverts" in reverted.notes[0]) == ("rejected", True)


def test_a_revert_of_the_operators_reference_is_mentioned_and_changes_no_status(repo):
    revert = repo.commit({FILE: COPY}, 'Revert "Check the length"')
    verdict = judged(repo, repo.flaw, repo.fix, repo.fix)
    assert verdict.status.accepted and revert[:12] in verdict.notes[0]
    assert not judged(repo, repo.flaw, repo.fix, repo.fix, batch=True).notes


def test_a_cherry_pick_line_is_a_claim(repo):
    own = Repo(repo.path.parent / "own")
    baseline = own.commit({FILE: COPY})
    picked = own.commit({FILE: FIXED}, f"Check\n\n(cherry picked from commit {repo.fix})")
    verdict = judged(own, baseline, picked, upstream=str(repo.path))
    assert (verdict.status, verdict.reference_claimed) == ("equivalent", True)
    repo.commit({FILE: COPY}, f"This reverts commit {repo.fix}.")
    assert judged(own, baseline, picked, upstream=str(repo.path)).reason_code == "upstream_revert"


def test_a_commit_cannot_claim_another_of_the_candidates_own(repo):
    own = repo.commit({FILE: COPY + "int fixed;\n"}, on=repo.flaw)
    picked = repo.commit({"README": "Fixed.\n"}, f"Fix\n\n(cherry picked from commit {own})")
    repo.git("branch", "work")
    assert judged(repo, repo.flaw, picked).reason_code == "reference_is_candidate"


def test_a_reference_of_tests_alone_is_no_fix_whoever_names_it(repo):
    tests = repo.commit({"tests/copy.c": "int main(void) { return 0; }\n"})
    assert judged(repo, repo.fix, tests, tests).reason_code == "reference_changes_no_code"
