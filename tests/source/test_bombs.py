"""Objects that are small on disk and huge when read, under a cap on memory and CPU time."""

import resource
import subprocess
import sys
import zlib

import pytest
from support.git_objects import (
    BLOB,
    deflated_zeros,
    packed,
    packed_delta,
    put_loose,
    put_object,
    put_pack,
    tree_bytes,
)

from patchwarden.errors import LimitExceeded
from patchwarden.source import scratch
from patchwarden.source.repository import Repository

BOMB, BASE = "b" * 40, "a" * 40
MIB = 1 << 20

READER = """
import sys
from patchwarden.errors import PatchwardenError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
sys.modules[Repository.__module__]._FEW_READS = 0
with Repository(sys.argv[1]) as repository:
    try:
        eval(sys.argv[2])
    except PatchwardenError as error:
        print(error.code)
    repository.resolve("HEAD")
"""


def capped(story, expression):
    """The error's code. The cap holds for git too, and fails any reader that goes on."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (250 * MIB, 250 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [sys.executable, "-c", READER, story.repo.path, expression]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("kind", ["blob", "tree", "commit", "tag"])
def test_a_loose_object(story, kind):
    put_loose(story.repo, BOMB, deflated_zeros(b"%s %d\0" % (kind.encode(), 2048 * MIB), 2048))
    assert capped(story, f"repository.read({BOMB!r}, {kind!r})") == "limit_exceeded"


def test_a_loose_object_that_says_it_is_small(story):
    put_loose(story.repo, BOMB, deflated_zeros(b"blob 100\0", 2048))
    assert capped(story, f"repository.blob({BOMB!r})") in ("missing_object", "corrupt_object")


def test_a_packed_object(story):
    put_pack(story.repo, {BOMB: packed(BLOB, 2048 * MIB, deflated_zeros(b"", 2048))})
    assert capped(story, f"repository.blob({BOMB!r})") == "limit_exceeded"


def test_a_packed_object_that_says_it_is_small(story):
    put_pack(story.repo, {BOMB: packed(BLOB, MIB, deflated_zeros(b"", 2048))})
    assert capped(story, f"repository.blob({BOMB!r})") in ("missing_object", "corrupt_object")


def test_a_delta_that_copies_its_base_many_times(story):
    base = packed(BLOB, MIB, zlib.compress(bytes(MIB)))
    put_pack(story.repo, {BASE: base, BOMB: packed_delta(BASE, MIB, 4096, MIB)})
    assert capped(story, f"repository.blob({BOMB!r})") == "limit_exceeded"


def test_a_small_delta_on_a_huge_base(story):
    base = packed(BLOB, 240 * MIB, deflated_zeros(b"", 240))
    put_pack(story.repo, {BASE: base, BOMB: packed_delta(BASE, 240 * MIB, 1, 10)})
    assert capped(story, f"repository.blob({BOMB!r})") == "limit_exceeded"


def nested(repo, levels, names, leaf=b"x"):
    mode, inner = b"100644", put_object(repo, "blob", leaf)
    for _ in range(levels):
        inner = put_object(repo, "tree", tree_bytes((mode, name, inner) for name in names))
        mode = b"40000"
    return inner


TREES = {
    "a billion files": (9, [b"%d" % digit for digit in range(10)]),
    "long names": (5, [b"%d" % digit * 50_000 for digit in range(10)]),
    "deep": (1500, [b"d"]),
    "one wide folder": (1, [b"%07d" % number for number in range(300_000)]),
}


@pytest.mark.parametrize("shape", TREES)
def test_a_tree(story, shape):
    tree = nested(story.repo, *TREES[shape])
    assert capped(story, f"list(Tree(repository, {tree!r}).walk())") == "limit_exceeded"


def test_a_wide_folder_that_differs_in_one_file_many_times_over(story):
    def top(leaf):
        same, own = (put_object(story.repo, "blob", data) for data in (b"same", leaf))
        rows = [(b"100644", b"%05d" % n, same if n else own) for n in range(20_000)]
        wide = put_object(story.repo, "tree", tree_bytes(rows))
        rows = [(b"40000", b"%05d" % n, wide) for n in range(20_000)]
        return f"Tree(repository, {put_object(story.repo, 'tree', tree_bytes(rows))!r})"

    assert capped(story, f"list({top(b'old')}.changes_to({top(b'new')}))") == "limit_exceeded"


def test_a_large_tree_within_the_limits_is_walked(story):
    tree = nested(story.repo, 5, [b"%d" % digit for digit in range(10)])
    assert capped(story, f"print(len(dict(Tree(repository, {tree!r}).walk())))") == "100000"


def test_a_command_that_prints_without_end(story, monkeypatch):
    monkeypatch.setattr(scratch, "GIT_OUTPUT_BYTES", MIB)
    tree = nested(story.repo, *TREES["a billion files"])
    with Repository(story.repo.path) as repository, pytest.raises(LimitExceeded):
        repository.git("ls-tree", "-r", tree)
