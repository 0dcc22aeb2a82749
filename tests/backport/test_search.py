"""Searching a tree for names, where a filter of each file's words saves reading it again."""

import random

import pytest

from patchwarden.backport.gather import tree_search
from patchwarden.errors import LimitExceeded
from patchwarden.memo import SizedCache
from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree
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
