"""The agent's checkout, what is captured from it, and the winner's branch."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.repos import ENVIRONMENT, Repo

from patchwarden.errors import InputError
from patchwarden.source.repository import Repository
from patchwarden.supervise.branch import write_branch
from patchwarden.supervise.checkout import lay_checkout, share, share_history
from patchwarden.supervise.collect_work import Uncapturable, capture_tree
from patchwarden.supervise.git_index import index_entries
from patchwarden.supervise.staging import Staging

FILES = {
    "a.c": "one\n",
    "dir/b.c": "two\n",
    "kept.o": "tracked although ignored\n",
    ".gitignore": "*.o\nbuild/\n",
    "dir/.gitignore": "*.tmp\n!wanted.tmp\n",
    ".gitattributes": "*.c text eol=crlf ident\n",
}


class Bench:
    """A repository, and a checkout of its HEAD in which a test plays the agent."""

    def __init__(self, root, *init_options):
        self.repo = Repo(root / "repo", *init_options)
        self.older = self.repo.commit({"answers.txt": "from the past\n"})
        self.base = self.repo.commit({**FILES, "answers.txt": None})
        self.root, self.folder = root, root / "checkout"

    def lay(self, *revisions, history=1):
        self.source = Repository(self.repo.path)
        self.staging = Staging(self.root / "staging", self.source, self.source.resolve("main"))
        self.base = self.staging.baseline.id
        self.folder.mkdir()
        shared = [share(self.source, revisions), share_history(self.source, self.base, history)]
        lay_checkout(self.folder, self.staging, self.base, shared)
        return self

    def sh(self, script):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=self.folder, env=ENVIRONMENT, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def capture(self, **options):
        return capture_tree(self.folder, self.staging, self.staging.tree(self.base), **options)

    def changed(self, **options):
        changes = self.staging.tree(self.base).changes_to(self.capture(**options))
        return {change.path: change.new and change.new.mode for change in changes}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_an_untouched_checkout_is_clean_and_is_the_baseline(bench):
    assert bench.lay().sh("git status --porcelain; git fsck") == ""
    assert (bench.folder / "a.c").read_bytes() == b"one\n"
    assert bench.capture().id == bench.repo.tree()


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_a_named_commit_can_be_picked_and_no_other_can_be_read(tmp_path, algorithm):
    bench = Bench(tmp_path, f"--object-format={algorithm}")
    bench.repo.commit({"dir/b.c": "newer\n"}, on=bench.base)
    bench.repo.commit({"a.c": "fixed\n", "new.o": "ignored, but upstream has it\n"})
    bench.repo.git("tag", "-a", "-m", "fix", "the-fix")
    bench.repo.commit({"a.c": "the solution\n"})
    bench.repo.git("branch", "solution")
    everything = bench.lay("the-fix").sh("git cat-file --batch-all-objects --batch | tr -cd ' a-z'")
    assert "fixed" in everything
    assert "the solution" not in everything and "from the past" not in everything
    assert bench.sh(f"grep -rl {tmp_path} .git || true") == ""
    bench.sh("git cherry-pick the-fix; git fsck")
    assert bench.changed() == {"a.c": "100644", "new.o": "100644"}


def test_history_is_there_on_request(bench):
    assert bench.lay(history=5).sh("git show HEAD~1:answers.txt") == "from the past\n"


def test_the_tree_is_the_one_that_git_would_commit(bench):
    bench.lay().sh("""
        echo committed > c.c; git add c.c; git commit -qm c
        chmod +x a.c; ln -s /etc/hostname link; ln -s dir folder-link
        rm kept.o; mkdir -p kept.o.d empty build/deep; echo x > kept.o.d/x
        rm dir/b.c; mkdir dir/b.c; echo inner > dir/b.c/inner
        touch x.o build/deep/y dir/z.tmp dir/wanted.tmp ':(glob)odd' '*' "$(printf 'caf\\351\\nx')"
        touch forced.o; git add -f forced.o; mkfifo pipe
    """)
    captured = bench.capture().id
    assert captured == bench.sh("git add -A; git write-tree").strip()


def test_the_agent_cannot_hide_a_change_by_git_settings(bench):
    bench.lay().sh("""
        git update-index --assume-unchanged a.c; touch -r a.c stamp.o
        echo ONE > a.c; touch -r stamp.o a.c
        echo hidden.c >> .git/info/exclude; touch hidden.c
        mkdir sub; echo '*' > sub/.gitignore; git init -q nested; touch nested/n.c
    """)
    assert set(bench.changed()) == {"a.c", "hidden.c", "sub/.gitignore", "nested/n.c"}


def test_caches_and_the_event_log_stay_out_but_tracked_files_stay_in(bench):
    bench.lay().sh("mkdir .cache; touch .cache/CACHEDIR.TAG .cache/x dir/CACHEDIR.TAG log")
    bench.sh("echo more >> dir/b.c; mkdir __pycache__; touch __pycache__/a.cpython-311.pyc")
    assert set(bench.changed(skip="log")) == {"dir/b.c"}


@pytest.mark.parametrize("wreck", ["rm -rf .git", "rm .git/index; mkfifo .git/index"])
def test_a_wrecked_clone_is_still_captured(bench, wreck):
    bench.lay().sh(f"echo new > a.c; {wreck}; chmod 000 a.c dir")
    assert bench.changed() == {"a.c": "100644"}


def test_a_submodule_stays(bench):
    bench.repo.git("update-index", "--add", "--cacheinfo", f"160000,{bench.older},vendor")
    bench.repo.git("commit", "-qm", "submodule")
    assert bench.lay().changed() == {}


@pytest.mark.parametrize(
    "script",
    ["truncate -s 1T a.c", "truncate -s 33M big", "mkdir -p $(printf 'd/%.0s' $(seq 200))"],
)
def test_what_is_past_a_limit_is_refused(bench, script):
    bench.lay().sh(script)
    with pytest.raises(Uncapturable) as error:
        bench.capture()
    assert error.value.code == "limit_exceeded"


def test_the_branch_runs_no_hook_and_moves_nothing_else(bench, tmp_path):
    hook = bench.repo.path / ".git/hooks/reference-transaction"
    bench.repo.git("pack-refs", "--all")
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/hook-ran\n")
    hook.chmod(0o755)
    (bench.repo.path / "a.c").write_text("the user's unsaved work\n")
    bench.lay().sh("echo new > dir/b.c")
    commit = bench.staging.commit(bench.capture(), "attempt")
    for _ in range(2):
        assert write_branch(bench.source, bench.staging, commit, "run") == "patchwarden/run"
    assert not (tmp_path / "hook-ran").exists()
    assert bench.repo.git("show", "patchwarden/run:dir/b.c") == "new"
    assert bench.repo.git("rev-parse", "HEAD", "patchwarden/run^").split() == [bench.base] * 2
    assert bench.repo.git("status", "--porcelain") == "M a.c"
    bench.repo.git("fsck", "--strict")
    bench.repo.git("branch", "-f", "patchwarden/run", bench.older)
    with pytest.raises(InputError, match="was moved"):
        write_branch(bench.source, bench.staging, commit, "run")


@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_index_reads_as_git_lists_it(bench, version):
    bench.lay().sh(f"""
        mkdir {"p" * 200}; touch {"p" * 200}/q z; git add -A
        [ {version} = 2 ] || {{ touch intended; git add -N intended; }}
        git update-index --index-version {version}
    """)
    data = (bench.folder / ".git/index").read_bytes()
    rows = [f"{entry.mode} {entry.id} 0\t{path}" for path, entry in index_entries(data, 20)]
    assert (data[7], rows) == (version, bench.sh("git ls-files -s").splitlines())


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(2, 4), st.lists(st.binary(max_size=70), max_size=8))
def test_any_index_gives_no_more_entries_than_it_has_room_for(version, pieces):
    data = b"DIRC\0\0\0%c\xff\xff\xff\xff" % version + b"\0".join(pieces)
    entries = list(index_entries(data, 20))
    assert len(entries) <= len(data) // 62
    assert all(b"\0" not in os.fsencode(path) for path, _ in entries)
