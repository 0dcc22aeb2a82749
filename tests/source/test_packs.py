"""Packed objects that are read without git: the same bytes as git gives, or else git is asked."""

import hashlib
import os
import random
import zlib
from itertools import pairwise

import pytest
from support.git_objects import BLOB, packed, packed_delta, put_pack, varint
from support.repos import Repo

from patchwarden.errors import InputError
from patchwarden.memo import SizedCache
from patchwarden.source import packs
from patchwarden.source.delta import applied
from patchwarden.source.repository import Repository


@pytest.fixture(autouse=True)
def from_the_first_read(monkeypatch):
    monkeypatch.setattr("patchwarden.source.repository._FEW_READS", 0)


def history(path, *init_options):
    repo, dice = Repo(path, *init_options), random.Random(0)
    lines = [f"line {dice.random()}\n" for _ in range(4_000)]
    for number in range(12):
        lines[dice.randrange(len(lines))] = f"change {number}\n"
        repo.commit({"src/a.c": "".join(lines), "noise": dice.randbytes(3_000), "empty": ""})
    repo.git("tag", "-a", "v1", "-m", "first")
    return repo


def by_git(repo):
    rows = repo.git("cat-file", "--batch-all-objects", "--batch-check").splitlines()
    with Repository(repo.path) as repository:
        return {name: repository._from_git(name)[1:] for name, *_ in map(str.split, rows)}


def unpacked(repo, names):
    opened = packs.Packs(repo.path / ".git/objects", len(next(iter(names))) // 2)
    return {name: opened.get(bytes.fromhex(name)) for name in names}


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize(
    "setting", ["repack.useDeltaBaseOffset=false", "pack.compression=0", "a.b"]
)
def test_every_object_of_a_real_pack(tmp_path, monkeypatch, algorithm, setting):
    monkeypatch.setattr(packs._bases, "by_place", SizedCache(200_000))
    repo = history(tmp_path, f"--object-format={algorithm}")
    repo.git("-c", setting, "repack", "-qadf")
    (index,) = repo.path.glob(".git/objects/pack/*.idx")
    assert "chain length = 2" in repo.git("verify-pack", "-v", index)

    expected = by_git(repo)

    assert {kind for kind, _ in expected.values()} == {"blob", "tree", "commit", "tag"}
    assert unpacked(repo, expected) == expected
    assert 0 < packs._bases.by_place.size <= 200_000


def test_offsets_past_two_gibibytes_are_in_a_table_of_their_own(tmp_path):
    repo = history(tmp_path)
    repo.git("repack", "-qad")
    (index,) = repo.path.glob(".git/objects/pack/*.idx")
    index.unlink()
    repo.git("index-pack", "--index-version=2,64", index.with_suffix(".pack"))
    assert unpacked(repo, expected := by_git(repo)) == expected


def test_each_of_many_ids_is_found(story):
    blobs = {blob_id(data): data for data in (b"%d" % number for number in range(20_000))}
    put_pack(story.repo, {n: packed(BLOB, len(d), zlib.compress(d)) for n, d in blobs.items()})
    assert unpacked(story.repo, blobs) == {name: ("blob", data) for name, data in blobs.items()}
    assert unpacked(story.repo, ["0" * 40, "f" * 40]) == {"0" * 40: None, "f" * 40: None}


def test_a_clone_that_borrows_its_packs_is_read_without_git(tmp_path, monkeypatch):
    repo = history(tmp_path / "origin")
    repo.git("repack", "-qad")
    repo.git("clone", "-q", "--shared", ".", tmp_path / "clone")
    expected = by_git(repo)
    monkeypatch.setenv("PATH", "")
    with Repository(tmp_path / "clone") as repository:
        assert all(repository.read(name, kind) == data for name, (kind, data) in expected.items())


def test_a_packed_object_under_a_false_id_is_refused(story):
    name = blob_id(b"fixed")
    put_pack(story.repo, {name: packed(BLOB, 6, zlib.compress(b"forged"))})
    assert unpacked(story.repo, [name]) == {name: ("blob", b"forged")}
    with Repository(story.repo.path) as repository, pytest.raises(InputError) as caught:
        repository.blob(name)
    assert caught.value.code == "corrupt_object"


def test_two_packs_must_agree_on_an_object(story):
    name, other = blob_id(b"fixed"), blob_id(b"other")
    for data in (b"fixed", b"false"):
        entries = {name: data, other: b"other"}
        put_pack(story.repo, {n: packed(BLOB, 5, zlib.compress(d)) for n, d in entries.items()})
    assert unpacked(story.repo, [name, other]) == {name: None, other: ("blob", b"other")}


def test_deltas_that_are_built_on_each_other(story):
    one, two = "1" * 40, "2" * 40
    put_pack(story.repo, {one: packed_delta(two, 9, 1, 9), two: packed_delta(one, 9, 1, 9)})
    assert unpacked(story.repo, [one]) == {one: None}


def test_what_is_loose_large_or_packed_later_comes_from_git(story):
    large = bytes(3 << 20)
    story.repo.commit({"large": large})
    story.repo.git("repack", "-qad")
    with Repository(story.repo.path) as repository:
        assert repository.blob(blob_id(large)) == large
        story.repo.commit({"later": "later"})
        story.repo.git("repack", "-qad")
        story.repo.commit({"loose": "loose"})
        for data in (b"later", b"loose", b"three\n"):
            assert repository.blob(blob_id(data)) == data
    assert unpacked(story.repo, [blob_id(large)]) == {blob_id(large): None}


def test_a_long_chain_is_left_to_git(story):
    names = [f"{number:02x}".ljust(38, "0") + end for end in ("00", "01") for number in range(200)]
    deltas = {name: packed_delta(base, 4, 1, 4) for base, name in pairwise(names)}
    put_pack(story.repo, {names[0]: packed(BLOB, 4, zlib.compress(b"text"))} | deltas)
    assert unpacked(story.repo, names[-1:]) == {names[-1]: None}
    assert unpacked(story.repo, names[250:251]) == {names[250]: ("blob", b"text")}


@pytest.mark.parametrize(
    "damage",
    [
        lambda pack: b"JUNK" + pack[4:],
        lambda pack: pack[:11] + b"\2" + pack[12:],
        lambda pack: pack[:-21] + bytes([pack[-21] ^ 1]) + pack[-20:],
        lambda pack: pack[:-20] + bytes(20),
    ],
    ids=["signature", "count", "zlib's checksum", "the pack's checksum"],
)
def test_a_whole_object_in_a_pack_that_git_refuses_is_refused(story, damage):
    name = blob_id(b"text")
    put_pack(story.repo, {name: packed(BLOB, 4, zlib.compress(b"text"))})
    (path,) = story.repo.path.glob(".git/objects/pack/*.pack")
    path.write_bytes(damage(path.read_bytes()))
    with Repository(story.repo.path) as repository, pytest.raises(InputError, match=name):
        repository.blob(name)


@pytest.mark.parametrize("suffix", [".idx", ".pack"])
def test_no_damage_gives_content_that_was_not_packed(story, suffix):
    story.repo.commit({"a": "text\n" * 50, "b": "text\n" * 50 + "more"})
    story.repo.git("repack", "-qad")
    names, dice, declined = by_git(story.repo), random.Random(0), 0
    (path,) = story.repo.path.glob(f".git/objects/pack/*{suffix}")
    whole = path.read_bytes()
    for _ in range(400):
        damaged, at = bytearray(whole), dice.randrange(len(whole))
        damaged[at : at + dice.choice((4, 4, 40, 9_999))] = dice.choices(b"\0\x7f\xe5\xff", k=4)
        path.unlink()
        path.write_bytes(damaged)
        found = set(unpacked(story.repo, names).values())
        assert found <= {None, *names.values()}
        declined += None in found
    assert declined > 50


def test_odd_files_among_the_packs_are_passed_over(story):
    story.repo.git("repack", "-qad")
    expected, objects = by_git(story.repo), story.repo.path / ".git/objects"
    os.mkfifo(objects / "pack/pipe.idx")
    (objects / "pack/dangling.idx").symlink_to("nowhere")
    (objects / "pack/folder.idx").mkdir()
    (objects / "pack/alone.idx").write_bytes(b"x")
    (objects / "info/alternates").write_bytes(b".\n# note\n\n\0\n")
    assert unpacked(story.repo, expected) == expected


def test_closing_leaves_no_file_open(story):
    story.repo.git("repack", "-qad")
    before = set(os.listdir("/proc/self/fd"))
    with Repository(story.repo.path) as repository:
        repository.commit(story.third)
        assert set(os.listdir("/proc/self/fd")) - before
    assert set(os.listdir("/proc/self/fd")) <= before


@pytest.mark.parametrize(
    ("delta", "made"),
    [
        (b"\3\4\x91\1\2\2xy", b"bcxy"),
        (b"\4\4\x91\1\2\2xy", None),
        (b"\3\5\x91\1\2\2xy", None),
        (b"\3\2\x91\2\2", None),
        (b"\3\2\x91\1", None),
        (b"\3\5\5xy", None),
        (b"\3\1\0\1x", None),
        (b"\3\x0c" + b"\x90\3" * 4, None),
        (b"\3" + b"\xff" * 20, None),
    ],
)
def test_a_delta_keeps_to_its_base_its_sizes_and_its_cap(delta, made):
    assert applied(delta, b"abc", 10) == made


def test_a_delta_of_very_many_pieces_is_left_to_git():
    made = [applied(b"\1" + varint(n) + b"\x90\1" * n, b"a", 1 << 20) for n in (9_000, 90_000)]
    assert made == [b"a" * 9_000, None]
