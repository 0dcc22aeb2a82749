"""Searching a tree for names, where a filter of each file's words saves reading it again."""

import random

import pytest
from support.repos import Repo

from patchwarden.backport.gather import tree_search
from patchwarden.errors import LimitExceeded
from patchwarden.memo import SizedCache
from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore, Repository
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.word_filter import WordFilter


def tree_of(files):
    store = ObjectStore()
    return Tree(store, store.empty_tree).edited(
        {path: (FILE, data) for path, data in files.items()}
    )


def naming(tree, names):
    found = tree_search.texts_naming(tree, names, tree_search.files_named(tree, (".h",)))
    return {path: sorted(mentioned) for path, _, mentioned in found}


def test_a_filter_keeps_every_name_that_the_text_mentions():
    dice, mentioned = random.Random(0), 0
    for _ in range(300):
        names = ["".join(dice.choices("ab_1$é", k=dice.randint(1, 4))) for _ in range(40)]
        data = "".join(name + dice.choice(("", " ", "(", "\n")) for name in names[::2]).encode()
        present = {name for name in names if tree_search.mentions(data, name)}
        assert present <= set(WordFilter(data).sieve(names))
        mentioned += len(present)
    assert mentioned > 1_000


def test_a_filter_drops_most_names_that_the_text_lacks():
    data = "".join(f"int known_{number}(struct state *s);\n" for number in range(1_000)).encode()
    assert len(WordFilter(data).sieve([f"other_{number}" for number in range(1_000)])) < 50


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_a_later_search_of_the_same_files_finds_its_own_names(monkeypatch, room):
    monkeypatch.setattr(tree_search._filters, "by_id", SizedCache(room))
    headers = {f"include/{n}/a.h": b"int get_%d(void); int get_all_%d;" % (n, n) for n in range(40)}
    tree = tree_of(headers | {"empty.h": b"", "tests/a.h": b"get_7", "a.c": b"get_7"})

    assert naming(tree, {"get_7", "get", "all_7"}) == {"include/7/a.h": ["get_7"]}
    assert naming(tree, {"get_39", "get_all_39"}) == {"include/39/a.h": ["get_39", "get_all_39"]}


def test_a_search_past_its_limit_is_refused_though_the_files_are_known(monkeypatch):
    tree = tree_of({f"{number}.h": b"int name_%d;" % number for number in range(9)})
    assert naming(tree, {"absent"}) == {}
    monkeypatch.setattr(tree_search, "SEARCH_BYTES", 90)
    with pytest.raises(LimitExceeded, match="past 90 bytes"):
        naming(tree, {"absent"})


@pytest.mark.parametrize("in_turn", [0, 7, 1_000])
def test_a_long_search_of_a_pack_finds_the_same_files_in_the_same_order(
    tmp_path, monkeypatch, in_turn
):
    monkeypatch.setattr(tree_search, "READ_IN_TURN", in_turn)
    repo = Repo(tmp_path)
    packed = {f"{n:02}.h": f"int get_{n % 10}(void);" + " " * (n * 7 % 40) for n in range(40)}
    repo.commit(packed)
    repo.git("repack", "-adq")
    commit = repo.commit({"20a.h": "int get_3, loose;"})
    with Repository(repo.path) as store:
        tree = Tree(store, store.commit(commit).tree)
        assert list(naming(tree, {"get_3"})) == ["03.h", "13.h", "20a.h", "23.h", "33.h"]
        symbols = {"get_9", "loose", "get"}
        assert tree_search.absent_symbols(Reader(), tree, symbols, [], bool) == {"get"}


def test_a_listing_of_one_class_is_not_taken_for_the_whole():
    tree = tree_of({"a/b.py": b"", "a/setup.py": b"", "a/test_b.py": b""})
    listed = [
        [path for path, _ in tree_search.files_named(tree, (".py",), classes)]
        for classes in (tree_search.RUNTIME, None)
    ]
    assert listed == [["a/b.py"], ["a/b.py", "a/setup.py", "a/test_b.py"]]
