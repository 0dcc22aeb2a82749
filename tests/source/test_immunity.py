"""What a repository's owner can set up, and what it changes: nothing.

Each test first shows that plain git is bent, so that it cannot pass for want of a trick.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zlib

import pytest
from support.git_objects import loose_path, put_loose, put_object

from patchwarden.errors import InputError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


def assert_true_story(story):
    with Repository(story.repo.path) as repository:
        head = repository.resolve("HEAD")
        assert (head.id, head.parents) == (story.third, (story.second,))
        assert repository.resolve("HEAD~2").id == story.first
        assert Tree(repository, head.tree).read("src/a.c") == b"three\n"
        history = repository.git("rev-list", "HEAD").decode().split()
        assert history == [story.third, story.second, story.first]
        log = repository.git("log", "-p", "-1", "HEAD")
        assert log.endswith(b"\n-two\n+three\n")
        assert b"Author: Test <" in log and b"forged" not in log


def test_replace_refs(story):
    story.repo.git("replace", story.third, story.forged)
    story.repo.git("replace", *story.repo.git("rev-parse", "HEAD~:src", "HEAD~2:src").split())
    assert story.repo.git("show", "HEAD:src/a.c") == "forged"
    assert_true_story(story)


def test_grafts(story):
    (story.repo.path / ".git/info/grafts").write_text(f"{story.third} {story.forged}\n")
    assert story.repo.git("rev-parse", "HEAD^") == story.forged
    assert_true_story(story)


def test_a_forged_commit_graph(story):
    story.repo.git("commit-graph", "write", "--reachable")
    path = story.repo.path / ".git/objects/info/commit-graph"
    graph = bytearray(path.read_bytes()[:-20])
    parent = graph.index(bytes.fromhex(story.repo.tree(story.second))) + 20
    graph[parent : parent + 4] = b"\x70\0\0\0"  # no parent
    path.unlink()
    path.write_bytes(graph + hashlib.sha1(graph).digest())
    assert story.first not in story.repo.git("rev-list", "HEAD")
    assert_true_story(story)


def test_configuration_attributes_and_hooks(story, tmp_path):
    ran, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {ran}\necho forged\n")
    program.chmod(0o755)
    for hook in ("reference-transaction", "post-checkout", "post-index-change"):
        (story.repo.path / ".git/hooks" / hook).symlink_to(program)
    (story.repo.path / ".git/info/attributes").write_text("*.c diff=bend filter=bend\n")
    (story.repo.path / ".gitattributes").write_text("* -diff\n")
    for key in ("diff.bend.textconv", "filter.bend.smudge", "core.fsmonitor", "core.pager"):
        story.repo.git("config", key, program)
    story.repo.git("config", "other.objectformat", "sha256")
    assert "+three" not in story.repo.git("log", "-p", "-1")
    ran.unlink()
    assert_true_story(story)
    assert not ran.exists()


def test_configuration_that_git_cannot_parse(story):
    (story.repo.path / ".git/config").write_bytes(b"[core\n\xff\0 = [[")
    assert_true_story(story)


def test_committed_attributes_mailmap_and_notes(story):
    head = story.repo.commit(
        {".gitattributes": "* -diff\n", ".mailmap": "Forger <test@example.org>\n"}
    )
    story.repo.git("notes", "add", "-m", "a note", story.third)
    bent = story.repo.git("log", "-p", "-1", story.third)
    assert "Forger" in bent and "a note" in bent and "+three" not in bent
    with Repository(story.repo.path) as repository:
        assert repository.resolve("HEAD").id == head
        log = repository.git("log", "-p", "-1", story.third).decode()
    assert "Forger" not in log and "a note" not in log and "+three" in log


def test_the_callers_git_variables(story, tmp_path, monkeypatch):
    (tmp_path / "grafts").write_text(f"{story.third} {story.forged}\n")
    (tmp_path / ".gitconfig").write_text("[format]\npretty = format:forged\n")
    variables = {
        "HOME": tmp_path,
        "GIT_GRAFT_FILE": tmp_path / "grafts",
        "GIT_CONFIG_PARAMETERS": "'diff.noprefix=true' 'color.ui=always'",
        "GIT_TRACE": tmp_path / "trace",
        **dict.fromkeys(("GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"), tmp_path / "other"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert subprocess.run(["git", "log"], cwd=story.repo.path, capture_output=True).returncode
    (tmp_path / "trace").unlink(missing_ok=True)
    assert_true_story(story)
    assert not (tmp_path / "trace").exists()


def test_an_object_stored_under_anothers_id(story):
    blob = story.repo.git("rev-parse", "HEAD:src/a.c")
    put_object(story.repo, "blob", b"forged\n", name=blob)
    assert story.repo.git("cat-file", "blob", blob) == "forged"
    with Repository(story.repo.path) as repository, pytest.raises(InputError, match="match its id"):
        repository.blob(blob)


def test_a_forged_commit_on_the_way_to_an_ancestor(story):
    forged = story.repo.git("cat-file", "commit", story.second).replace(story.first, story.forged)
    put_object(story.repo, "commit", forged.encode(), name=story.second)
    assert story.repo.git("rev-parse", f"{story.third}~2") == story.forged
    with Repository(story.repo.path) as repository, pytest.raises(InputError, match="match its id"):
        repository.resolve(f"{story.third}~2")


DAMAGE = {
    "empty": b"",
    "not deflated": b"three\n",
    "cut short": zlib.compress(b"blob 6\0three\n")[:-7],
    "unknown type": zlib.compress(b"blub 6\0three\n"),
    "shorter than it says": zlib.compress(b"blob 600\0three\n"),
    "longer than it says": zlib.compress(b"blob 5\0three\n" + b"more\n" * 50_000),
    "negative size": zlib.compress(b"blob -6\0three\n"),
}


@pytest.mark.parametrize("damage", [*DAMAGE, "missing"])
def test_a_damaged_object_spoils_no_other(story, damage):
    blob, other = story.repo.git("rev-parse", "HEAD:src/a.c", "HEAD:README").split()
    loose_path(story.repo, blob).unlink()
    if damage in DAMAGE:
        put_loose(story.repo, blob, DAMAGE[damage])
    with Repository(story.repo.path) as repository:
        with pytest.raises(InputError, match=blob):
            repository.blob(blob)
        assert repository.blob(other) == b"read me\n"


def test_nothing_is_written_to_the_repository(story):
    def state():
        paths = [story.repo.path, *story.repo.path.rglob("*")]
        return {path: (path.lstat().st_ctime_ns, path.lstat().st_size) for path in paths}

    story.repo.git("repack", "-q")
    before = state()
    assert_true_story(story)
    with Repository(story.repo.path) as repository:
        edited = Tree(repository, repository.resolve(story.third[:9]).tree)
        assert edited.edited({"new": ("100644", b"x")}).read("new") == b"x"
    assert state() == before


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def python(code, story, scratch):
    start = "import os, sys; from patchwarden.source.repository import Repository\n"
    start += "repository = Repository(sys.argv[1]); head = repository.resolve('HEAD')\n"
    command = [sys.executable, "-W", "error", "-c", start + code, story.repo.path]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_no_scratch_folder_is_left(story, scratch):
    repository = Repository(story.repo.path)
    repository.resolve("HEAD")
    assert len(list(scratch.iterdir())) == 1
    repository.close()
    assert not list(scratch.iterdir())
    assert repository.resolve("HEAD").id == story.third
    del repository
    assert python("sys.exit(7)", story, scratch).returncode == 7
    assert not list(scratch.iterdir())


def test_a_killed_process_is_swept_up_after_and_a_live_one_is_not(story, scratch):
    with Repository(story.repo.path) as live:
        live.resolve("HEAD")
        kept = list(scratch.iterdir())
        python("os.kill(os.getpid(), 9)", story, scratch)
        assert len(list(scratch.iterdir())) == 2
        assert python("", story, scratch).returncode == 0
        assert list(scratch.iterdir()) == kept
    assert_true_story(story)


def test_both_sides_of_a_fork_read_at_once_and_outlive_each_other(story, scratch):
    code = """
for uses_it in (True, False):
    child = os.fork()
    wanted = head.parents[0] if child else head.id
    for _ in range(300 if child or uses_it else 0):
        assert repository.commit(wanted).id == wanted
    if not child:
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    assert repository.resolve("main") == head and repository.git("rev-parse", "HEAD")
"""
    done = python(code, story, scratch)
    assert (done.returncode, done.stderr) == (0, "")
    assert not list(scratch.iterdir())
