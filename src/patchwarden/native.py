"""Where the compiled form of each package's inner loops is kept; hatch_build.py makes it.

The same source runs as plain Python where nothing was compiled. A build's folder is named after
the source that it was made from, so an edited module never runs as its old build.
"""

import os
import sys
import zlib
from functools import cache
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

PACKAGES = {
    "syntax": """block_heads declarations names structure outline/[!i]* tokens/*
    languages/c/* languages/plain/* languages/python/lexer languages/python/literals
    languages/python/outline languages/python/scopes languages/scanning/*
    languages/go/* languages/java/* languages/javascript/* languages/rust/*
    languages/php/* languages/ruby/*""".split(),
    "source": ["delta", "pack"],
}
"""Patterns of the compiled modules, at any depth of a package. In these, `cached_property` would
not cache, and a test cannot replace a `Final` constant."""

SOURCE = Path(__file__).parent
PLATFORM = EXTENSION_SUFFIXES[0].split(".")[1]


def modules(package: str) -> list[Path]:
    """The package's source files that are compiled. A pattern that fits none is a mistake."""
    found: list[Path] = []
    for pattern in PACKAGES[package]:
        files = sorted((SOURCE / package).glob(f"{pattern}.py"))
        if not files:
            raise FileNotFoundError(f"native.py lists {package}/{pattern}, which is not there")
        found += [file for file in files if file.name != "__init__.py"]
    return found


def folder(package: str) -> Path:
    """Where a build of today's source is, or would be."""
    checksum = 0
    for file in modules(package):
        name = file.relative_to(SOURCE).as_posix().encode()
        checksum = zlib.crc32(name + file.read_bytes(), checksum)
    return SOURCE / package / "_native" / f"{PLATFORM}-{checksum:08x}"


@cache
def builds(package: str) -> list[Path]:
    """The folder to import from first, if any."""
    return [built] if not is_declined() and (built := folder(package)).is_dir() else []


def prefer_build(package: str) -> None:
    """From now on, import the package's modules from its build, if there is one."""
    sys.meta_path[:0] = [_BuildFinder(package, built) for built in builds(package)]


def is_active() -> bool:
    """Whether the compiled modules are the ones that run."""
    firsts = (modules(package)[0].relative_to(SOURCE).with_suffix("") for package in PACKAGES)
    loaded = (import_module(".".join(("patchwarden", *path.parts))) for path in firsts)
    return not any(str(module.__file__).endswith(".py") for module in loaded)


def is_declined() -> bool:
    return os.environ.get("PATCHWARDEN_NATIVE") == "0"


class _BuildFinder:
    def __init__(self, package: str, built: Path) -> None:
        self._prefix, self._built = f"patchwarden.{package}.", built

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith(self._prefix):
            return None
        inside = name.removeprefix(self._prefix).replace(".", "/")
        file = self._built / (inside + EXTENSION_SUFFIXES[0])
        return spec_from_file_location(name, file) if file.is_file() else None
