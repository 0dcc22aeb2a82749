"""The judge needs only trees and a header, so it can audit a branch's commits."""

from support.layers import COPY, CVE, with_check

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer
from patchwarden.audit.judge.rows import SeriesJudge
from patchwarden.claims.headers import Header, cve_ids
from patchwarden.claims.references import Upstream
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

TEST = {"tests/copy.c": "int main(void) { return 0; }\n"}


def as_change(repository, commit_id):
    commit = repository.commit(commit_id)
    before = Tree(repository, repository.commit(commit.parents[0]).tree)
    after, cves = Tree(repository, commit.tree), cve_ids(commit.message)
    return SeriesChange(
        name=commit_id,
        header=Header.of_message(commit.message),
        cves=cves,
        claims_a_fix=bool(cves),
        before=before,
        after=after,
        paths=frozenset(change.path for change in before.changes_to(after)),
    )


def test_a_commit_of_tests_passes_on_a_stable_branch_unless_it_claims_a_cve(world):
    commit = world.upstream.commit
    tests = f"(cherry picked from commit {commit(TEST)})"
    fix = f"Check\n\n(cherry picked from commit {world.fix})"

    def codes(claim):
        first = commit(TEST, f"Test {claim}\n\n{tests}", on=world.release)
        ids = [first, commit({"src/copy.c": with_check(COPY)}, fix)]
        with Repository(world.upstream.path) as repository:
            changes = [as_change(repository, each) for each in ids]
            comparer = Comparer([Upstream(repository)], "required")
            judge = SeriesJudge(
                changes, comparer, None, recipe="demo", release="v1.0", release_commit=world.release
            )
            return [judge.row(change).reason_code for change in changes]

    assert codes("it") == ["not_built", "not_built"]
    assert codes(CVE) == ["reference_changes_no_code", "not_built"]
