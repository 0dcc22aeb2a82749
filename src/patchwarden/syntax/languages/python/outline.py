"""The statements of Python, by indentation."""

from typing import Final

from patchwarden.syntax.outline.statements import Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END, INDENT

_HEADS: Final = frozenset("if elif else for while try except finally with def class async".split())


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """The statements of some whole lines. `if x: y; z` is a head with a body of two."""
    outline, spell = Outline(code), code.lexicon.spell
    blocks: list[tuple[int, Statement]] = []
    for line in code.text[start:end].split(END):
        words, at, start = [spell(token) for token in line], start, start + len(line) + 1
        if len(words) < 2 or not words[0].startswith(INDENT):
            continue
        width = len(words[0].expandtabs())
        while blocks and blocks[-1][0] >= width:
            blocks.pop()
        first = 1
        for stop in _stops(words):
            parent = blocks[-1][1] if blocks else None
            begin = at if first == 1 else at + first
            statement = outline.add(words[first:stop], begin, at + stop + 1, parent)
            if words[stop : stop + 1] == [":"]:
                statement.opens = True
                blocks.append((width, statement))
            first = stop + 1
    return outline.statements


def _stops(words: list[str]) -> list[int]:
    """Where each statement of a line ends: at a head's colon, a semicolon or the line's end."""
    stops: list[int] = []
    depth, is_head = 0, words[1] in _HEADS or words[-1] == ":"
    for at, word in enumerate(words):
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if not depth and (word == ";" or (word == ":" and is_head and not stops)):
            stops.append(at)
    return stops if stops and stops[-1] == len(words) - 1 else [*stops, len(words)]
