"""Fuzz the readers of an agent's git index and of an archive's run.json.

python fuzz/git_index.py CORPUS_DIR -max_total_time=600
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchwarden.supervise", "patchwarden.strict_json"]):
    from patchwarden.errors import InputError
    from patchwarden.supervise.git_index import index_entries
    from patchwarden.supervise.records import Pins
    from patchwarden.supervise.run_archive import INDEX, open_archive, read_index


def seed(corpus: Path, scratch: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    clone = scratch / "clone"
    (clone / "src").mkdir(parents=True)
    for name in ("a", "src/" + "long" * 40, "src/two.c"):
        (clone / name).write_text(name)
    for arguments in (["init", "-q"], ["add", "a"], ["add", "-N", "src"]):
        subprocess.run(["git", *arguments], cwd=clone, check=True)
    for version in "34":
        subprocess.run(["git", "update-index", "--index-version", version], cwd=clone, check=True)
        (corpus / f"index-{version}").write_bytes((clone / ".git/index").read_bytes())
    with open_archive(scratch / "archive", Pins(baseline_commit="0" * 40), resume=False) as archive:
        archive.add({"attempts/001/attempt.json": b"{}"})
    (corpus / INDEX).write_bytes((archive.folder / INDEX).read_bytes())


def check(data: bytes, scratch: Path) -> None:
    if data.startswith(b"{"):
        (scratch / INDEX).write_bytes(data)
        try:
            index = read_index(scratch)
        except InputError:
            return
        assert list(index.files) == ["attempts/001/attempt.json"]
    else:
        for id_bytes in (20, 32):
            entries = list(index_entries(data, id_bytes))
            assert len(entries) <= len(data) // 62
            assert all(len(path) < 4096 and len(e.id) == 2 * id_bytes for path, e in entries)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        seed(Path(sys.argv[1]), Path(folder))
        atheris.Setup(sys.argv, lambda data: check(data, Path(folder)))
        atheris.Fuzz()
