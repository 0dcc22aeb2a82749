"""Fuzz the reader of git's packs and their indexes: python fuzz/packs.py CORPUS_DIR

An input is an index, `||`, and a pack. Every id that the index seems to list is asked for.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

os.environ.setdefault("PATCHWARDEN_NATIVE", "0")  # compiled code gives no coverage to steer by

with atheris.instrument_imports(include=["patchwarden.source"]):
    from patchwarden.source.delta import applied
    from patchwarden.source.packs import Packs

FOLDER = tempfile.TemporaryDirectory()
OBJECTS = Path(FOLDER.name)
FIRST_ID = 1_032


def seed(corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as repo:

        def git(*arguments, text=None):
            command = ["git", "-C", repo, *arguments]
            return subprocess.run(command, input=text, check=True, capture_output=True).stdout

        git("init", "-q")
        texts = [b"".join(b"line %d\n" % n for n in range(20 + more)) for more in range(4)]
        ids = b"".join(git("hash-object", "-w", "--stdin", text=text) for text in texts)
        for number, options in enumerate(([], ["--delta-base-offset", "--compression=0"])):
            name = git("pack-objects", *options, "p", text=ids).decode().strip()
            files = (Path(repo, f"p-{name}.{kind}").read_bytes() for kind in ("idx", "pack"))
            (corpus / f"seed-{number}").write_bytes(b"||".join(files))


def check(data: bytes) -> None:
    index, _, pack = data.partition(b"||")
    assert len(applied(pack, index, 5_000) or b"") <= 5_000
    (OBJECTS / "pack/p.idx").write_bytes(index)
    (OBJECTS / "pack/p.pack").write_bytes(pack)
    packs = Packs(OBJECTS, 20)
    for at in range(FIRST_ID, min(len(index) - 20, FIRST_ID + 120), 20):
        found = packs.get(index[at : at + 20])
        assert not found or len(found[1]) <= 2 << 20
    packs.close()


if __name__ == "__main__":
    (OBJECTS / "pack").mkdir()
    seed(Path(sys.argv[1]))
    atheris.Setup([*sys.argv, "-timeout=10"], check)
    atheris.Fuzz()
