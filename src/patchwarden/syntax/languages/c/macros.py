"""Which arguments a macro of C turns into text."""

import re
from collections.abc import Iterator

from patchwarden.syntax.language import Macro

_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)\(([^()]*)\)((?:\\\r?\n|.)*)")
_QUOTED = re.compile(r"""(?:"(?:[^"\\\n]|\\.)*"|##)|#\s*(\w+)""")


def macros_in(source: str) -> Iterator[Macro]:
    """Each macro that takes arguments."""
    for name, listed, body in _DEFINITION.findall(source):
        names = (each.strip(" \t\r\n\\") for each in listed.split(","))
        parameters = tuple(each.removesuffix("...").strip() or "__VA_ARGS__" for each in names)
        quoted = frozenset(_QUOTED.findall(body)) - {""}
        yield Macro(name, parameters, listed.rstrip().endswith("..."), quoted, body)
