"""Scopes with no syntax to go by: a line that names something, and the deeper lines below it."""

import re

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_NAME = re.compile(r"[\w.:-]+(?= ?\()|(?<=\b(?:sub|def) )\w+|^[\w.-]+(?=:)")
_NOT_NAMES = ("if", "for", "while", "switch", "elsif", "unless")


def find_scopes(code: Code) -> list[Scope]:
    scopes: list[Scope] = []
    opened: list[tuple[int, int]] = []
    margins: dict[str, int | None] = {}
    units, latest = list(code.units), 0
    for index, unit in enumerate((*units, "x")):
        if (lead := unit[:2]) not in margins:
            margins[lead] = _margin(code, lead)
        if (margin := margins[lead]) is None:
            continue
        while opened and opened[-1][0] >= margin:
            head = opened.pop()[1]
            if head < latest and (name := _name(code, units[head])):
                scopes.append(Scope(code.units.start(head), code.units.start(index), name, False))
        opened.append((margin, latest := index))
    return scopes


def _margin(code: Code, lead: str) -> int | None:
    """The indentation of a line that starts with a word."""
    first = code.lexicon.spell(lead[0])
    margin = len(first.expandtabs()) if first[0] in " \t" else 0
    return margin if code.lexicon.is_word(lead[1:] if margin else lead[0]) else None


def _name(code: Code, head: str) -> str | None:
    line = code.lexicon.show(head[:60])
    if not ("(" in line or ":" in line or "sub " in line or "def " in line):
        return None
    found = _NAME.search(line.strip())
    return found[0] if found and found[0] not in _NOT_NAMES else None
