"""Where the compiled form of each package's inner loops is kept; hatch_build.py makes it.

The same source runs as plain Python where nothing was compiled. A build's folder is named after
the source that it was made from, so an edited module never runs as its old build.
"""

import os
import zlib
from functools import cache
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

MODULES = """c_lexer c_scopes c_tokens chunks code conditions diff exact_lexer heads lexicon
    line_lexer margin_scopes marks names offsets phrases python_lexer python_scopes recent scopes
    structure units word_filter""".split()
PACKAGES = {"syntax": MODULES, "source": ["delta", "pack"]}
"""In these, `cached_property` would not cache, and a test cannot replace a `Final` constant."""

SOURCE = Path(__file__).parent
PLATFORM = EXTENSION_SUFFIXES[0].split(".")[1]


def folder(package: str = "syntax") -> Path:
    checksum = 0
    for name in PACKAGES[package]:
        checksum = zlib.crc32((SOURCE / package / f"{name}.py").read_bytes(), checksum)
    return SOURCE / package / "_native" / f"{PLATFORM}-{checksum:08x}"


@cache
def builds(package: str) -> list[str]:
    """The folder to import from first, if any.

    Without one, shortcuts that loop over characters cost more than they save, and are not taken.
    """
    return [str(built)] if not is_declined() and (built := folder(package)).is_dir() else []


def is_active() -> bool:
    modules = (import_module(f"patchwarden.{each}.{names[0]}") for each, names in PACKAGES.items())
    return not any(str(module.__file__).endswith(".py") for module in modules)


def is_declined() -> bool:
    return os.environ.get("PATCHWARDEN_NATIVE") == "0"
