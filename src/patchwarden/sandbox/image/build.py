"""Building an evaluator image from the host's own Node and Python. No registry is involved."""

import contextlib
import hashlib
import platform
from collections.abc import Callable, Sequence
from pathlib import Path

from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.files import write_atomic
from patchwarden.sandbox.image import dependencies, esbuild, libraries, oci, runtimes
from patchwarden.sandbox.image.admission import admit, staging
from patchwarden.sandbox.image.runtimes import Items
from patchwarden.sandbox.image.store import LABEL, open_image, store_folder
from patchwarden.sandbox.image.tarstream import write_tar
from patchwarden.sandbox.interface import Image

_RECIPE = 1
"""Raise this when the same inputs come to give another image."""


def build_image(
    *,
    pip: Sequence[str] = (),
    requirements: Sequence[Path] = (),
    npm: Sequence[str] = (),
    package_json: Path | None = None,
    typescript: bool = True,
    store: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Image:
    """Build an image and put it in the store. The same files always give the same digest.

    `progress` hears of each step, and of each language that the image lacks and why. With
    `typescript=False` and no dependencies, nothing is fetched.
    """
    dependencies.check_request(pip, requirements, npm, package_json)
    store = store_folder(store)
    with staging(store) as work:
        items, versions = _runtimes(typescript, store, work, progress)
        if pip or requirements:
            progress("installing the pip dependencies")
            items |= dependencies.from_pip(pip, requirements, work / "pip")
        if npm or package_json:
            progress("installing the npm dependencies")
            items |= dependencies.from_npm(npm, package_json, work / "npm")
        items |= libraries.needed_by(items)
        memo = store / "builds" / _fingerprint(items, work)
        with contextlib.suppress(OSError, ValueError, InputError, CannotEvaluate):
            return open_image(memo.read_text(), store=store)
        progress("packing the image")
        image = admit(_pack(items, versions, work), work)
        write_atomic(memo, image.digest.encode())
        return image


def build_shell_image(store: Path) -> Image:
    """An image of nothing but a shell, which is quick to make and enough to try a sandbox."""
    with staging(store) as work:
        items = runtimes.base()
        return admit(_pack(items | libraries.needed_by(items), {}, work), work)


def _runtimes(
    typescript: bool, store: Path, work: Path, progress: Callable[[str], None]
) -> tuple[Items, dict[str, str]]:
    items = runtimes.base() | runtimes.python()
    versions = {"python": platform.python_version()}
    if (node := runtimes.node()) is None:
        progress("the image lacks JavaScript and TypeScript: Node is not installed")
        return items, versions
    items |= node[0]
    versions["node"] = node[1]
    if reason := esbuild.why_unavailable() if typescript else "it was not asked for":
        progress(f"the image lacks TypeScript: {reason}")
    else:
        items["usr/local/bin/esbuild"] = esbuild.fetch(store, work)
        versions["esbuild"] = esbuild.VERSION
    return items, versions


def _fingerprint(items: Items, work: Path) -> str:
    """Names this build's inputs: the host's files by their status, fetched ones by content."""
    inputs = hashlib.sha256(b"%d" % _RECIPE)
    for name, item in sorted(items.items()):
        mark: object = item
        if isinstance(item, Path):
            s = item.stat()
            mark = (s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)
            if item.is_relative_to(work):
                mark = (oci.file_digest(item), s.st_mode & 0o100)
        inputs.update(ascii((name, mark)).encode())
    return inputs.hexdigest()


def _pack(items: Items, versions: dict[str, str], work: Path) -> Path:
    (work / "bytecode").mkdir()
    with open(work / "layer.tar", "wb") as layer:
        write_tar(layer, items | runtimes.bytecode(items, work / "bytecode"))
    settings: dict[str, object] = {
        "User": "sandbox",
        "Env": ["PATH=/usr/local/bin:/usr/bin:/usr/sbin"],
        "Labels": {LABEL + name: version for name, version in versions.items()},
    }
    oci.write_layout(work / "oci", work / "layer.tar", settings)
    return work / "oci"
