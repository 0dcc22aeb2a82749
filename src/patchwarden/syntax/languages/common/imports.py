"""Imports that are one statement, opened by a keyword."""

from collections.abc import Callable

from patchwarden.syntax.structure import unindented
from patchwarden.syntax.tokens.code import Code


def opened_by(keywords: str) -> Callable[[Code, str], bool]:
    """The test for an import that starts with one of some words."""

    def is_import(code: Code, unit: str) -> bool:
        head = unindented(code, unit)[:1]
        return bool(head) and head in code.lexicon.tokens(keywords) and not does_more(unit)

    return is_import


def does_more(unit: str) -> bool:
    """Whether a unit is like `import a; run()` or `import(name)`."""
    return ";" in unit[:-1] or unit[1:2] in ("(", ".")
