"""Fuzz the commit, tree and configuration parsers: python fuzz/git_objects.py CORPUS_DIR"""

import contextlib
import itertools
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchwarden"]):
    from patchwarden.errors import PatchwardenError
    from patchwarden.source.gitdir import GitDir
    from patchwarden.source.objects import FILE, format_tree, parse_commit, parse_tree
    from patchwarden.source.repository import ObjectStore
    from patchwarden.source.tree import Tree

SEEDS = [
    b"ctree %s\nparent %s\ncommitter A <a> 1 +0000\n\nfix\n" % (b"a" * 40, b"b" * 40),
    b"t100644 a.c\0%s40000 a\0%s120000 b\0%s" % ((bytes(20),) * 3),
    b"w40000 a\0%s100755 b\0%s||160000 c\0%s" % (b"\1" * 20, b"\2" * 20, b"\3" * 20),
    b'g[core]\n\tbare = true\n[extensions]\n\tobjectFormat = "sha256"\n',
]
FOLDER = tempfile.TemporaryDirectory()


def commit(data):
    parsed = parse_commit("0" * 40, data)
    head = f"tree {parsed.tree}\n" + "".join(f"parent {each}\n" for each in parsed.parents)
    assert data.startswith(head.encode()) and not data[len(head) :].startswith(b"parent ")


def tree(data):
    for name in ("0" * 40, "0" * 64):
        with contextlib.suppress(PatchwardenError):
            entries = parse_tree(name, data)
            assert parse_tree(name, format_tree(entries)) == entries


def walk(data):
    """Trees that name each other, even in circles, by the first byte of an id."""
    trees = data.split(b"||")

    class Store(ObjectStore):
        def _fetch(self, name):
            return "tree", trees[int(name[:2], 16) % len(trees)]

    store = Store()
    old, new = Tree(store, "00" * 20), Tree(store, "01" * 20)
    for path, before, after in itertools.islice(old.changes_to(new), 200):
        assert before != after and (not after or new.entry(path) == after)
        assert not {"", ".", "..", ".git"} & set(path.lower().split("/"))
    assert old.edited({"a/new": (FILE, b"x")}).read("a/new") == b"x"


def config(data):
    folder = Path(FOLDER.name)
    (folder / "config").write_bytes(data)
    assert GitDir(folder, folder, None).algorithm == "sha1" or b"sha256" in data


def one_input(data):
    if parser := {b"c": commit, b"t": tree, b"w": walk, b"g": config}.get(data[:1]):
        with contextlib.suppress(PatchwardenError):
            parser(data[1:])


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([sys.argv[0], "-timeout=10", *sys.argv[1:]], one_input)
    atheris.Fuzz()
