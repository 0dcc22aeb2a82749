"""Fuzz the patch parser and the applier.

python fuzz/patch.py CORPUS_DIR -max_total_time=600
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

with atheris.instrument_imports(include=["patchwarden.source"]):
    from support import random_patches
    from support.gnu_patch import tree_of, write_files

    from patchwarden.errors import PatchwardenError
    from patchwarden.source.objects import LINK
    from patchwarden.source.patch import apply_patch, apply_what_fits, header_text, parse_patch

BINARY = bytes(range(256)) * 2
FILES = {
    **dict.fromkeys(random_patches.NAMES, b"w0\nw1\n\n\ttab\nw1\nw0\n" * 5),
    "data.bin": BINARY,
    "inside": (LINK, b"lib"),
    "outside": (LINK, b"../.."),
    "loop": (LINK, b"loop"),
}
MAIL = b"From %s Mon Sep 17 00:00:00 2001\nSubject: [PATCH 1/2] =?UTF-8?q?f=C3=AFx?=\n\n" % (
    b"a" * 40
)


def seed(corpus: Path, scratch: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for number in range(60):
        dice = random.Random(number)
        _, patch, _ = random_patches.story(dice, scratch / str(number))
        patch = random_patches.damaged(dice, patch) if number % 2 else MAIL + patch + MAIL + patch
        (corpus / f"story-{number}").write_bytes(patch)
    write_files(scratch / "a", FILES)
    changes = {"data.bin": BINARY + b"!", "new \xe9.bin": b"\0", "inside": (LINK, b"lib/deep")}
    write_files(scratch / "b", FILES | changes)
    command = ["git", "diff", "--no-index", "--no-prefix", "--binary", "a", "b"]
    (corpus / "binary").write_bytes(
        subprocess.run(command, cwd=scratch, capture_output=True).stdout
    )
    for folder in ("inside", "outside", "loop", "..", ".git"):
        (corpus / f"path-{folder}").write_text(f"+++ b/{folder}/x\n@@ -0,0 +1 @@\n+x\n")
    (corpus / "utf-16").write_bytes("--- a/a.c\n@@ -1 +1 @@\n-w0\n+w2\n".encode("utf-16"))


def check(data: bytes) -> None:
    header_text(data)
    tree = tree_of(FILES)
    options = {"strip": 1 - (len(data) % 7 == 0), "reverse": len(data) % 5 == 0}
    try:
        patch = parse_patch(data, name="fuzz.patch")
        partial = apply_what_fits(tree, patch, **options)
    except PatchwardenError:
        return
    assert {change.path for change in tree.changes_to(partial.tree)} <= set(partial.paths)
    assert not any({"..", ".git", ""} & set(path.split("/")) for path in partial.paths)
    try:
        assert apply_patch(tree, patch, **options).tree == partial.tree
    except PatchwardenError:
        assert partial.failures
    else:
        assert not partial.failures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seed(Path(sys.argv[1]), Path(folder))
    atheris.Setup([*sys.argv, "-timeout=10"], check)
    atheris.Fuzz()
