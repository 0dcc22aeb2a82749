"""Fuzz what `image import` parses: tar files, layers, and a layout's index.

python fuzz/image_layers.py CORPUS_DIR -max_total_time=600
"""

import contextlib
import gzip
import io
import sys
import tarfile
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchwarden.sandbox.image"]):
    from patchwarden.errors import InputError
    from patchwarden.sandbox.image import oci, rootfs
    from patchwarden.sandbox.image.tarstream import Budget, TarStream

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.oci import LAUNCHER, layout, tar

ENTRIES = [
    ("a/b", b"x"),
    ("a/" + "é" * 60, "symlink", "../" * 40),
    ("c", "hardlink", "a/b"),
    ("a/.wh.b", b""),
    ("d/.wh..wh..opq", b""),
    ("d", "folder"),
]
FILES, _ = layout(LAUNCHER)


def with_checksums(data: bytes) -> bytes:
    """Mend each header's checksum, or few mutations would get past it."""
    blocks = [data[start : start + 512] for start in range(0, len(data), 512)]
    for number, block in enumerate(blocks):
        if block[257:262] == b"ustar":
            total = sum(block[:148]) + 8 * 32 + sum(block[156:])
            blocks[number] = block[:148] + b"%06o\0 " % total + block[156:]
    return b"".join(blocks)


def check(data: bytes, folder: Path) -> None:
    with contextlib.suppress(InputError):
        if data.startswith(b"{"):
            (folder / "index.json").write_bytes(data)
            oci.read_layout(folder)
            return
        tree: rootfs.Tree = {}
        for _ in range(2):  # the second time, over what the first left
            budget = Budget(bytes=1 << 22, entries=1000)
            rootfs.apply_layer(tree, TarStream(io.BytesIO(with_checksums(data)), budget), budget)
        assert_plain(tree)


def assert_plain(tree: rootfs.Tree) -> None:
    for name, node in tree.items():
        assert name not in ("", ".", "..") and "/" not in name and "\0" not in name
        if isinstance(node, dict):
            assert_plain(node)


def main() -> None:
    (corpus := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    seeds = [tar(ENTRIES, kind).rstrip(b"\0") for kind in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)]
    seeds = [seed + bytes(512) for seed in seeds]
    for number, seed in enumerate([*seeds, gzip.compress(seeds[0]), FILES["index.json"]]):
        (corpus / f"seed-{number}").write_bytes(seed)
    with tempfile.TemporaryDirectory() as name:
        for path, content in FILES.items():
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_bytes(content)
        atheris.Setup([*sys.argv, "-timeout=10"], lambda data: check(data, Path(name)))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
