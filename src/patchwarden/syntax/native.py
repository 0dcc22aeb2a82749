"""Where the compiled form of this package's inner loops is kept; hatch_build.py makes it.

The same source runs as plain Python where nothing was compiled. A build's folder is named after
the source that it was made from, so an edited module never runs as its old build.
"""

import os
import zlib
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

MODULES = """c_lexer c_scopes c_tokens chunks code conditions diff exact_lexer heads lexicon
    line_lexer margin_scopes marks names offsets phrases python_lexer python_scopes recent scopes
    structure units word_filter""".split()
"""In these, `cached_property` would not cache, and a test cannot replace a `Final` constant."""

SOURCE = Path(__file__).parent
PLATFORM = EXTENSION_SUFFIXES[0].split(".")[1]


def folder() -> Path:
    checksum = 0
    for name in MODULES:
        checksum = zlib.crc32((SOURCE / f"{name}.py").read_bytes(), checksum)
    return SOURCE / "_native" / f"{PLATFORM}-{checksum:08x}"


def is_active() -> bool:
    from patchwarden.syntax import lexicon

    return not lexicon.__file__.endswith(".py")


def is_declined() -> bool:
    return os.environ.get("PATCHWARDEN_NATIVE") == "0"


BUILD = built if (built := folder()).is_dir() and not is_declined() else None
"""Without one, shortcuts that loop over characters cost more than they save, and are not taken."""
