"""Fuzz the readers of RPM specs, APKBUILDs, and Buildroot's and OpenWrt's makefiles.

python fuzz/packages.py CORPUS_DIR -max_total_time=600
"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

with atheris.instrument_imports(include=["patchwarden.audit"]):
    from support.package_texts import SEEDS, check_package


def check(data):
    for name in SEEDS:
        check_package(name, data, empty)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for name, seed in SEEDS.items():
        (corpus / name).write_bytes(seed)
    with tempfile.TemporaryDirectory() as empty:
        atheris.Setup([*sys.argv, "-timeout=20"], check)
        atheris.Fuzz()
