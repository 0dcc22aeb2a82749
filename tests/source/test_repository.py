"""The kinds of clone, and the ways to name a commit in one."""

import hashlib
import itertools
import os
import re
import shutil

import pytest
from support.git_objects import put_object
from support.repos import Repo

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


def read(path, revision, name="src/a.c"):
    with Repository(path) as repository:
        return Tree(repository, repository.resolve(revision).tree).read(name)


def refusal(path, revision):
    with pytest.raises(InputError) as caught:
        read(path, revision)
    return caught.value


def clone(story, target, *options):
    story.repo.git("config", "uploadpack.allowFilter", "true")
    story.repo.git("clone", "-q", *options, f"file://{story.repo.path}", target)
    return target


def test_revisions_mean_what_they_mean_to_git(story):
    repo = story.repo
    repo.git("tag", "-am", "release", "v1", story.first)
    repo.git("tag", "-am", "of a tag", "v1-again", "v1")
    repo.git("tag", "20240101", story.second)
    repo.git("merge", "-q", "-s", "ours", "-m", "join them", story.forged)
    repo.git("pack-refs", "--all")
    revisions = [
        *("HEAD", "@", "main", "heads/main", "refs/heads/main", "HEAD^", "HEAD^2", "HEAD^0"),
        *("HEAD~", "HEAD~3", "main^2~1", "HEAD^^", "v1", "v1^{}", "v1-again^{commit}", "20240101"),
        *("HEAD@{1}", "main@{1}", "ORIG_HEAD", ":/join", "HEAD^{/join}^2"),
        *(story.second, story.second.upper(), story.second[:7], story.third[:12] + "~2"),
        *(story.second[:5], repo.git("rev-parse", "v1")[:10], repo.git("describe", "--always")),
    ]
    with Repository(repo.path / "src") as repository:
        for revision in revisions:
            expected = repo.git("rev-parse", repo.git("rev-parse", revision) + "^{commit}")
            assert repository.resolve(revision).id == expected, revision


@pytest.mark.parametrize(
    "revision",
    [
        *("", "nope", "HEAD~9", "HEAD^2", "HEAD^{tree}", "HEAD:README", "--all", "HEAD\nHEAD"),
        *("HEAD..main", "^HEAD", "@{u}", "HEAD@{999}", "0" * 40, "f" * 64, "x" * 5000, "\udcff"),
        *("HEAD~" + "9" * 30, "HEAD~\u0663", "../config"),
    ],
    ids=lambda revision: ascii(revision[:20]),
)
def test_an_unknown_revision_spoils_no_later_one(story, revision):
    with Repository(story.repo.path) as repository:
        with pytest.raises(InputError, match="unknown revision"):
            repository.resolve(revision)
        assert repository.resolve("HEAD").id == story.third


def test_a_ref_never_stands_for_an_id(story):
    short = story.third[:10]
    for name in (short, story.third, "abcdef1"):
        story.repo.git("update-ref", f"refs/tags/{name}", story.forged)
    story.repo.git("update-ref", f"refs/heads/{story.second[:8]}", story.forged)
    with Repository(story.repo.path) as repository:
        assert repository.resolve(short).id == repository.resolve(story.third).id == story.third
        assert repository.resolve(f"{short}^{{commit}}").id == story.third
        assert repository.resolve(f"{story.second[:8]}^").id == story.first
        assert repository.find("abcdef1") is None
        assert repository.find("main", ids_only=True) is None
        assert repository.resolve("refs/tags/abcdef1").id == story.forged


def test_a_ref_cannot_choose_between_commits_with_one_abbreviation(story):
    seen = {}
    for number in itertools.count():
        body = b"tree %s\n\n%d" % (b"4b825dc642cb6eb9a060e54bf8d69288fbee4904", number)
        short = hashlib.sha1(b"commit %d\0%s" % (len(body), body)).hexdigest()[:7]
        if seen.setdefault(short, body) != body:
            break
    twins = [put_object(story.repo, "commit", each) for each in (body, seen[short])]
    (story.repo.path / ".git/refs/tags" / short).write_text(twins[0] + "\n")
    assert refusal(story.repo.path, short).code == "ambiguous_revision"


def test_a_tag_cannot_hide_the_branch_of_its_name(story):
    story.repo.git("tag", "main", story.forged)
    assert "write refs/heads/main or refs/tags/main" in str(refusal(story.repo.path, "main"))
    assert read(story.repo.path, "refs/heads/main") == b"three\n"


def test_a_bare_clone_and_one_that_borrows_its_objects(story, tmp_path):
    bare = clone(story, tmp_path / 'odd: "name"\n.git', "--bare")
    assert read(bare, "main") == b"three\n"
    borrower = Repo(tmp_path / "borrower", "--bare")
    (borrower.path / "objects/info/alternates").write_text("../../repo/.git/objects\n")
    assert read(borrower.path, story.first) == b"one\n"


def test_a_shallow_clone_keeps_its_true_parents(story, tmp_path):
    with Repository(clone(story, tmp_path / "shallow", "--depth=1")) as repository:
        assert repository.resolve("HEAD").parents == (story.second,)
        assert repository.git("rev-list", "HEAD").decode().split() == [story.third]
        with pytest.raises(InputError, match="--unshallow"):
            repository.commit(story.second)


def test_a_partial_clone_fetches_nothing(story, tmp_path):
    partial = clone(story, tmp_path / "partial", "--bare", "--filter=blob:none")
    packs = sorted((partial / "objects/pack").iterdir())
    assert refusal(partial, "main").code == "missing_object"
    assert sorted((partial / "objects/pack").iterdir()) == packs


def test_a_linked_work_tree_has_its_own_head_and_shares_the_rest(story, tmp_path):
    story.repo.git("worktree", "add", "-q", "--detach", tmp_path / "linked", story.first)
    assert read(tmp_path / "linked", "HEAD") == b"one\n"
    assert read(tmp_path / "linked", "main") == b"three\n"
    assert read(tmp_path / "linked", "main@{1}") == b"two\n"


def test_sha256(tmp_path):
    repo = Repo(tmp_path / "long", "--object-format=sha256")
    commit = repo.commit({"src/a.c": "long\n"})
    assert len(commit) == 64
    assert read(repo.path, commit) == read(repo.path, commit[:40]) == b"long\n"


def test_another_users_repository(story):
    for path in (story.repo.path, *story.repo.path.rglob("*")):
        os.lchown(path, 54321, 54321)
    assert read(story.repo.path, "HEAD") == b"three\n"


def test_a_commit_made_after_opening_is_seen(story):
    with Repository(story.repo.path) as repository:
        repository.resolve("HEAD")
        later = story.repo.commit({"new": "x"}, on=story.first)
        story.repo.git("gc", "-q")
        assert repository.git("rev-parse", "HEAD").decode().strip() == later
        assert repository.resolve("HEAD").id == later
        assert repository.resolve("main").id == story.third


def test_a_damaged_head_spoils_no_other_revision(story):
    (story.repo.path / ".git/HEAD").write_text("nonsense")
    assert read(story.repo.path, "main") == b"three\n"
    assert refusal(story.repo.path, "HEAD").code == "unknown_revision"


def test_a_broken_clone_does_not_give_way_to_the_one_around_it(story):
    inner = Repo(story.repo.path / "inner")
    shutil.rmtree(inner.path / ".git/objects")
    assert refusal(inner.path, "HEAD").code == "not_a_repository"


@pytest.mark.parametrize("name", ["absent", "nul\0", "\ud800", "x" * 5000], ids=range(4))
def test_what_is_no_repository(tmp_path, name):
    assert refusal(tmp_path / name, "HEAD").code == "not_a_repository"


def test_without_git(story, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(CannotEvaluate, match="install git"):
        read(story.repo.path, "HEAD")


@pytest.mark.parametrize("kind", ["--no-checkout", "--bare"])
def test_the_advice_for_a_partial_clone_brings_what_is_missing(tmp_path, kind):
    origin = Repo(tmp_path / "origin")
    origin.commit({"a": "text"})
    blob = origin.git("rev-parse", "HEAD:a").strip()
    origin.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    options = ("-q", kind, "--filter=blob:none", "--config", "maintenance.auto=false")
    origin.git("clone", *options, origin.path.as_uri(), str(clone))
    with Repository(clone) as repository, pytest.raises(InputError) as refusal:
        repository.blob(blob)
    advice = re.search(r"`git ([^`]+)` for a partial", str(refusal.value))[1]
    origin.git("-C", str(clone), *advice.split())
    with Repository(clone) as repository:
        assert repository.blob(blob) == b"text"


def test_first_parents_are_the_same_whatever_was_asked_before(story):
    for number in range(6):
        story.repo.commit({"count": str(number)})
    whole = story.repo.git("rev-list", "--first-parent", "HEAD").split()
    with Repository(story.repo.path) as repository:
        for start, count in ((3, 2), (0, 1), (0, 4), (2, 100), (len(whole) - 1, 5)):
            assert repository.first_parents(whole[start], count) == whole[start : start + count]


def test_one_clone_never_answers_for_another(story, tmp_path):
    empty = Repo(tmp_path / "empty")
    with Repository(story.repo.path) as full, Repository(empty.path) as other:
        commit = full.resolve("HEAD").id
        assert full.commit(commit) and not other.find(commit)
