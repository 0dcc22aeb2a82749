"""Fuzz the readers of recipes, series files, patch headers and `bitbake -e` output.

python fuzz/recipes.py CORPUS_DIR -max_total_time=600
"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

with atheris.instrument_imports(include=["patchwarden.audit"]):
    from support.layer_texts import SEEDS, check_text

if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as empty:
        atheris.Setup([*sys.argv, "-timeout=20"], lambda data: check_text(data, empty))
        atheris.Fuzz()
