import hashlib
import os

import pytest
from support.repos import Repo

from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.source import snapshot
from patchwarden.source.objects import EXECUTABLE, FILE, FOLDER, LINK, SUBMODULE, Entry, format_tree
from patchwarden.source.repository import ObjectStore, Repository
from patchwarden.source.snapshot import SourceFile, source_digest, write_files, write_snapshot
from patchwarden.source.tree import Tree

FILES = {".gitattributes": "a export-ignore\nb/c export-subst\n", "a": "1", "b/c": "$Format:%H$"}


def test_attributes_and_gits_hash_function_change_nothing(tmp_path):
    digests = set()
    for algorithm in ("sha1", "sha256"):
        repo = Repo(tmp_path / algorithm, f"--object-format={algorithm}")
        repo.commit(FILES)
        out = tmp_path / f"{algorithm}.out"
        with Repository(repo.path) as repository:
            tree = Tree(repository, repo.tree())
            digests |= {write_snapshot(tree, out), source_digest(tree)}
        files = [path for path in out.rglob("*") if path.is_file()]
        assert {str(path.relative_to(out)): path.read_text() for path in files} == FILES
    rows = [f"{p}\0{FILE} {hashlib.sha256(FILES[p].encode()).hexdigest()}\n" for p in FILES]
    assert digests == {"sha256:" + hashlib.sha256("".join(rows).encode()).hexdigest()}


def test_modes_links_and_submodules_under_a_strict_umask(tmp_path):
    files = [
        ("d/run", EXECUTABLE, b""),
        ("f", FILE, b""),
        ("l", LINK, b"../x"),
        ("s", SUBMODULE, b"0"),
    ]
    umask = os.umask(0o077)
    try:
        write_files([SourceFile(*file) for file in files], tmp_path / "out")
    finally:
        os.umask(umask)
    modes = [
        (tmp_path / "out" / name).stat().st_mode & 0o777 for name in (".", "d", "d/run", "s", "f")
    ]
    assert modes == [0o755] * 4 + [0o644]
    assert os.readlink(tmp_path / "out/l") == "../x"


@pytest.mark.parametrize(
    "files",
    [
        [("../beside/x", FILE, b"")],
        [(".GIT/config", FILE, b"")],
        [("a", LINK, b"../beside"), ("a/x", FILE, b"")],
        [("a", LINK, b"../beside/x"), ("a", FILE, b"")],
        [("a", LINK, b"\0")],
        [("x" * 300, FILE, b"")],
    ],
)
def test_nothing_is_written_outside_the_folder(tmp_path, files):
    (tmp_path / "beside").mkdir()
    with pytest.raises(PatchwardenError):
        write_files([SourceFile(*file) for file in files], tmp_path / "out")
    assert not any((tmp_path / "beside").iterdir())


def test_a_small_tree_that_names_a_billion_files_is_refused_before_one_is_written(tmp_path):
    store = ObjectStore()
    entry = Entry(FILE, store.add("blob", b"x"))
    for _ in range(3):
        entry = Entry(FOLDER, store.add("tree", format_tree({str(n): entry for n in range(1000)})))
    with pytest.raises(LimitExceeded):
        write_snapshot(Tree(store, entry.id), tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_total_size_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "SNAPSHOT_BYTES", 5)
    with pytest.raises(LimitExceeded):
        write_files([SourceFile(name, FILE, b"abc") for name in "ab"], tmp_path)
