"""Commits and trees: parsed, compared and edited."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.git_objects import tree_bytes
from support.repos import Repo

from patchwarden.errors import InputError
from patchwarden.source.objects import EXECUTABLE, FILE, LINK, format_tree, parse_commit, parse_tree
from patchwarden.source.repository import ObjectStore, Repository
from patchwarden.source.tree import Tree

ID = "1" * 40
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def empty():
    store = ObjectStore()
    return Tree(store, store.empty_tree)


@pytest.mark.parametrize(
    "rows",
    [
        [(b"100644", b"a", ID), (b"40000", b"a", ID)],
        *([(b"40000", name, ID)] for name in (b"..", b".", b".git", b".GIT", b"a/b", b"")),
        *([(mode, b"a", ID)] for mode in (b"644", b"170000", b"10064x", b"")),
        [(b"100644", b"a", ID[:-2])],
    ],
)
def test_a_tree_that_would_check_out_otherwise_than_it_reads(rows):
    with pytest.raises(InputError, match="git fsck"):
        parse_tree(ID, tree_bytes(rows))


def test_old_file_modes_are_read_as_git_reads_them():
    rows = [(b"100664", b"a", ID), (b"100600", b"b", ID), (b"100775", b"c", ID)]
    modes = [entry.mode for entry in parse_tree(ID, tree_bytes(rows)).values()]
    assert modes == [FILE, FILE, EXECUTABLE]


def test_a_commits_message_adds_no_parent():
    data = f"tree {ID}\nparent {'2' * 40}\ncommitter A <a> 17 +0000\n\nparent {'3' * 40}\n\xff"
    commit = parse_commit(ID, data.encode("latin-1"))
    assert (commit.tree, commit.parents, commit.time) == (ID, ("2" * 40,), 17)


@pytest.mark.parametrize("data", ["", f"tree {ID}", f"tree {ID}\nparent {'A' * 40}\n\n"])
def test_a_commit_whose_parents_are_unclear(data):
    with pytest.raises(InputError, match="well-formed"):
        parse_commit(ID, data.encode())


def test_an_edited_tree_has_the_id_that_git_gives_it(tmp_path):
    repo = Repo(tmp_path)
    repo.commit({"a/only": "1", "a.c": "2", "was-file": "3", "caf\udce9": "4"})
    before = repo.tree()
    edits = {"a/only": None, "was-file": None, "was-file/now": b"5", "a-b/c": b"6", "a0": b"7"}
    repo.commit(edits)
    with Repository(tmp_path) as repository:
        files = {path: data and (FILE, data) for path, data in edits.items()}
        assert Tree(repository, before).edited(files).id == repo.tree()


@pytest.mark.parametrize(
    "path",
    ["../a", "/a", "a//b", "a/.Git/x", "a\0", "\ud800", "link/x", "d/" * 200 + "f"],
    ids=range(8),
)
def test_an_edit_stays_inside_the_tree(path):
    with pytest.raises(InputError) as caught:
        empty().edited({"link": (LINK, b"..")}).edited({path: (FILE, b"")})
    assert caught.value.code == "unsafe_path"


def test_links_are_not_followed():
    tree = empty().edited({"d/f": (FILE, b"x"), "to-f": (LINK, b"d/f"), "to-d": (LINK, b"d")})
    assert [tree.read(path) for path in ("d/f", "to-f", "to-d/f", "d")] == [b"x", None, None, None]


def test_a_wide_folder_is_parsed_once(monkeypatch):
    monkeypatch.setattr("patchwarden.source.repository._CACHED_TREE_ENTRIES", 10)
    tree = empty().edited({f"wide/{number}": (FILE, b"") for number in range(50)})
    folder = tree.store.entries(tree.entry("wide").id)
    assert tree.read("wide/7") == b""
    assert tree.store.entries(tree.entry("wide").id) is folder


paths = st.lists(st.sampled_from(["a", "a.c", "a-", "\udcff"]), min_size=1, max_size=3)
contents = st.tuples(st.sampled_from([FILE, EXECUTABLE, LINK]), st.sampled_from([b"", b"x"]))
layouts = st.dictionaries(paths.map("/".join), contents, max_size=8).map(
    lambda files: {p: v for p, v in files.items() if not any(q.startswith(p + "/") for q in files)}
)


@seeded
@given(layouts, layouts)
def test_changes_are_exactly_the_files_that_differ(old_files, new_files):
    start = empty()
    old, new = start.edited(old_files), start.edited(new_files)
    changes = list(old.changes_to(new))
    differ = {p for p in old_files | new_files if old_files.get(p) != new_files.get(p)}
    assert sorted(change.path for change in changes) == sorted(differ)
    assert old.with_entries({change.path: change.new for change in changes}).id == new.id


pieces = [b"100644 ", b"40000 ", b"a", b"b", b"\0", b"/", bytes(20), b"tree ", ID.encode(), b"\n"]


@seeded
@given(st.lists(st.sampled_from(pieces) | st.binary(max_size=3)).map(b"".join))
def test_any_bytes_parse_or_are_refused(data):
    with contextlib.suppress(InputError):
        assert data.startswith(b"tree " + parse_commit(ID, data).tree.encode())
    with contextlib.suppress(InputError):
        entries = parse_tree(ID, data)
        assert parse_tree(ID, format_tree(entries)) == entries
