"""Real GNU patch beside ours, on the same files."""

import os
import subprocess
import tempfile
from pathlib import Path

from patchwarden.errors import PatchwardenError
from patchwarden.source.objects import EXECUTABLE, FILE, LINK
from patchwarden.source.patch import apply_patch, parse_patch
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree


def entries(files):
    """{path: bytes or (mode, bytes)} with every mode spelled out."""
    return {path: file if isinstance(file, tuple) else (FILE, file) for path, file in files.items()}


def tree_of(files):
    store = ObjectStore()
    return Tree(store, store.empty_tree).edited(entries(files))


def files_of(tree):
    return {path: (entry.mode, tree.store.blob(entry.id)) for path, entry in tree.walk()}


def write_files(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, (mode, content) in entries(files).items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if mode == LINK:
            path.symlink_to(os.fsdecode(content))
        else:
            path.write_bytes(content)
            path.chmod(0o755 if mode == EXECUTABLE else 0o644)


def read_files(root):
    files = {}
    for path in root.rglob("*"):
        name = str(path.relative_to(root))
        if path.is_symlink():
            files[name] = (LINK, os.fsencode(os.readlink(path)))
        elif path.is_file():
            files[name] = (EXECUTABLE if path.stat().st_mode & 0o100 else FILE, path.read_bytes())
    return files


def run_gnu(files, patch, *, strip=1, directory="", max_fuzz=2, reverse=False, remove_empty=False):
    """GNU patch's finished process, and the files that it leaves."""
    command = ["patch", "-f", f"-p{strip}", f"-F{max_fuzz}", "--no-backup-if-mismatch", "-r", "-"]
    command += ["-R"] * reverse + ["-E"] * remove_empty
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "tree")
        write_files(root, files)
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C", "TMPDIR": folder}
        done = subprocess.run(
            command,
            cwd=root / directory,
            input=patch,
            env=environment,
            capture_output=True,
            timeout=60,
        )
        return done, read_files(root)


def by_gnu(files, patch, **options):
    """The patched files, or None if GNU patch fails."""
    done, result = run_gnu(files, patch, **options)
    return None if done.returncode else result


def by_us(files, patch, **options):
    """The patched files, or the error with which we refuse."""
    try:
        parsed = parse_patch(patch, name="fix.patch")
        return files_of(apply_patch(tree_of(files), parsed, **options).tree)
    except PatchwardenError as error:
        return error
