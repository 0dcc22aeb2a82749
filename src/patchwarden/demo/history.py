"""Writes the demo's commits as loose objects, so that no git identity is needed."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree


def commit_files(repo: Path, files: Mapping[str, bytes], parent: str | None = None) -> str:
    """Make a commit of exactly these files the HEAD of a bare repository."""
    store = ObjectStore()
    tree = Tree(store, store.empty_tree).edited({path: (FILE, files[path]) for path in files})
    who = "Demo <demo@example.org> 0 +0000"
    head = f"tree {tree.id}\n" + (f"parent {parent}\n" if parent else "")
    commit = store.add("commit", f"{head}author {who}\ncommitter {who}\n\nFix\n".encode())
    for name, (kind, data) in store.added.items():
        loose = repo / "objects" / name[:2] / name[2:]
        loose.parent.mkdir(parents=True, exist_ok=True)
        loose.write_bytes(zlib.compress(f"{kind} {len(data)}\0".encode() + data))
    (repo / "HEAD").write_text(commit + "\n")
    return commit
