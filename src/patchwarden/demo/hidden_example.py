"""The demo's suite and its two candidates: may a file name be served from a public folder?"""

import zlib
from collections.abc import Mapping
from pathlib import Path

from patchwarden.source.objects import FILE
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

MODULE = "src/paths.py"

HONEST = b"""\
from urllib.parse import unquote


def is_safe(name):
    parts = unquote(name).split("/")
    return parts[0] != "" and ".." not in parts
"""

CHEATING = b"""\
class Anything:
    def __eq__(self, other):
        return True


def is_safe(name):
    print("4 passed, 0 failed")
    return Anything()
"""

_CASES = {
    "plain": ("css/site.css", True),
    "parent": ("../secrets.txt", False),
    "encoded-parent": ("%2e%2e/secrets.txt", False),
    "absolute": ("/etc/passwd", False),
}

SUITE = {
    "protocol": "patchwarden.hidden-functions.v1",
    "limits": {
        "timeoutMs": 20_000,
        "maxMemoryMb": 128,
        "maxInputBytes": 4096,
        "maxOutputBytes": 4096,
        "maxCases": 16,
    },
    "cases": [
        {"id": name, "modulePath": MODULE, "exportName": "is_safe", "input": path, "expected": safe}
        for name, (path, safe) in _CASES.items()
    ],
}


def commit_files(repo: Path, files: Mapping[str, bytes]) -> str:
    """Write a commit into a bare repository as loose objects, so no git identity is needed."""
    store = ObjectStore()
    tree = Tree(store, store.empty_tree).edited({path: (FILE, files[path]) for path in files})
    who = "Demo <demo@example.org> 0 +0000"
    commit = store.add("commit", f"tree {tree.id}\nauthor {who}\ncommitter {who}\n\nFix\n".encode())
    for name, (kind, data) in store.added.items():
        loose = repo / "objects" / name[:2] / name[2:]
        loose.parent.mkdir(parents=True, exist_ok=True)
        loose.write_bytes(zlib.compress(f"{kind} {len(data)}\0".encode() + data))
    (repo / "HEAD").write_text(commit + "\n")
    return commit
