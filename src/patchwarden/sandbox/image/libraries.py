"""The shared libraries that an image's programs need, placed where its loader will find them."""

import filecmp
import os
import re
from collections.abc import Iterator
from pathlib import Path

from patchwarden.errors import CannotEvaluate
from patchwarden.sandbox.image.tarstream import Item
from patchwarden.sandbox.process import SYSTEM_PATH, find_tool, run_tool

_LOADED = re.compile(r"^\t(?:(\S+) => )?(/.*) \(0x[0-9a-f]+\)$", re.M)
_HEADING = re.compile(r"^/.*:$", re.M)


def needed_by(items: dict[str, Item]) -> dict[str, Path]:
    """The loader and every library, by path in the image.

    One that a program finds relative to itself, as conda's and wheels' do, keeps that place, so
    Node and Python can each have their own OpenSSL. The rest go beside the C library.
    """
    binaries = {
        name: os.path.realpath(item)
        for name, item in items.items()
        if isinstance(item, Path) and _is_elf(item)
    }
    libc = _libc()
    common = os.path.realpath(libc.parent)
    found: dict[str, Path] = {}
    for (binary, origin), loaded in zip(binaries.items(), ldd([*binaries.values()]), strict=True):
        for name, path in loaded.items():
            relative = path.removeprefix(os.path.dirname(origin) + "/")
            folder = common if relative == path else f"/{os.path.dirname(binary)}"
            place = os.path.join(folder, name if relative == path else relative)
            _add(found, os.path.normpath(place)[1:], Path(path))
    if (unwinder := libc.with_name("libgcc_s.so.1")).exists():  # glibc opens it to end a thread
        found.setdefault(f"{common[1:]}/{unwinder.name}", unwinder)
    return {name: path for name, path in found.items() if name not in items}


def _add(found: dict[str, Path], place: str, library: Path) -> None:
    other = found.setdefault(place, library)
    if other != library and not filecmp.cmp(other, library):
        raise CannotEvaluate(
            f"the image would need both {other} and {library} as /{place}; "
            "use a Node and a Python from one distribution, or `image import`"
        )


def _libc() -> Path:
    (shell,) = ldd([find_tool("sh", "dash", path=SYSTEM_PATH)])
    if "libc.so.6" not in shell:
        raise CannotEvaluate(
            "`image build` needs a host with glibc; build elsewhere and use `image import`"
        )
    return Path(shell["libc.so.6"])


def ldd(binaries: list[str]) -> Iterator[dict[str, str]]:
    """For each binary, what the loader finds, by the name under which it looks."""
    # ldd exits 1 if any one file is static, and prints headings only when it is given several.
    command = ["/bin/sh", "-c", '"$0" /bin/sh "$@"; [ $? -le 1 ]']
    command += [find_tool("ldd", "libc-bin", path=SYSTEM_PATH)]
    environment = {k: v for k, v in os.environ.items() if k in ("PATH", "LD_LIBRARY_PATH")}
    for start in range(0, len(binaries), 200):
        output = run_tool([*command, *binaries[start : start + 200]], env=environment)
        for section in _HEADING.split(output)[2:]:
            yield {name or path: path for name, path in _LOADED.findall(section)}


def _is_elf(path: Path) -> bool:
    if not (re.search(r"\.(so|node)(\.|$)", path.name) or os.access(path, os.X_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
