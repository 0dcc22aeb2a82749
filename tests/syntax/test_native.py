"""The compiled lexers: that they are what is tested, and that plain Python reads the same."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.registry import pypi_files

import patchwarden
from patchwarden import native

IS_ACTIVE = "from patchwarden import native; print(native.is_active())\n"
READ = """
import hashlib, pathlib, sys
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.reader import Reader

reader = Reader()
for old in sorted(pathlib.Path(sys.argv[1], "old").iterdir()):
    texts = [old.read_bytes(), (old.parents[1] / "new" / old.name).read_bytes()]
    before, after = reader.read_alike(texts, language_of(old.name))
    places = range(0, len(after.text), 7)
    facts = (
        [reader.lexicon.show(unit) for unit in after.units],
        after.scopes,
        [(after.line_of(at), len(after.conditions_at(at))) for at in places],
        before.units.edits_to(after.units),
    )
    digest = hashlib.sha256(ascii(facts).encode()).hexdigest()
    print(old.name, len(after.scopes), len(facts[-1]), digest)
"""


def python(program, *arguments, **variables):
    command = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_real_code_is_read_alike_compiled_and_not(tmp_path):
    for name, version in (("old", "2.0.2"), ("new", "3.1.1")):
        (tmp_path / name).mkdir()
        files = pypi_files("greenlet", version)
        for path in ("greenlet.cpp", "greenlet.h", "greenlet_refs.hpp", "tests/test_greenlet.py"):
            (tmp_path / name / Path(path).name).write_bytes(files[f"greenlet/{path}"])
        (tmp_path / name / "METADATA").write_bytes(files[f"greenlet-{version}.dist-info/METADATA"])

    compiled, plain = (python(IS_ACTIVE + READ, tmp_path, PATCHWARDEN_NATIVE=n) for n in "10")

    assert (compiled[0], plain[0]) == ("True", "False"), "run `make install`, which compiles"
    assert compiled[1:] == plain[1:] and len(plain) == 6
    assert all(sum(int(row.split()[column]) for row in plain[1:]) > 50 for column in (1, 2))


def test_an_edited_module_never_runs_as_its_old_build(tmp_path):
    copy = shutil.copytree(Path(patchwarden.__file__).parent, tmp_path / "patchwarden")
    settings = {"PYTHONPATH": str(tmp_path), "PATCHWARDEN_NATIVE": "1"}
    assert python(IS_ACTIVE, **settings) == ["True"]
    with open(copy / native.modules("syntax")[0].relative_to(native.SOURCE), "a") as module:
        module.write("# edited\n")
    assert python(IS_ACTIVE, **settings) == ["False"]
