"""The statements of Python, by indentation."""

from typing import Final

from patchwarden.syntax.outline.statements import Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.find_char import Marks
from patchwarden.syntax.tokens.lexicon import END, INDENT

_HEADS: Final = frozenset("if elif else for while try except finally with def class async".split())
_MARKS: Final = Marks("()[]{};:")


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """The statements of some whole lines. `if x: y; z` is a head with a body of two."""
    outline = Outline(code)
    blocks: list[tuple[int, Statement]] = []
    for line in code.text[start:end].split(END):
        words, at, start = code.lexicon.spell_all(line), start, start + len(line) + 1
        if len(words) < 2 or not words[0].startswith(INDENT):
            continue
        width = len(words[0].expandtabs())
        while blocks and blocks[-1][0] >= width:
            blocks.pop()
        first = 1
        for stop in _stops(line, words[1] in _HEADS or line[-1] == ":"):
            parent = blocks[-1][1] if blocks else None
            begin = at if first == 1 else at + first
            statement = outline.add(words[first:stop], begin, at + stop + 1, parent)
            if words[stop : stop + 1] == [":"]:
                statement.opens = True
                blocks.append((width, statement))
            first = stop + 1
    return outline.statements


def _stops(line: str, is_head: bool) -> list[int]:
    """Where each statement of a line ends: at a head's colon, a semicolon or the line's end."""
    stops: list[int] = []
    depth, at = 0, -1
    while (at := _MARKS.first(line, at + 1, len(line))) < len(line):
        mark = line[at]
        depth += (mark in "([{") - (mark in ")]}")
        if not depth and (mark == ";" or (mark == ":" and is_head and not stops)):
            stops.append(at)
    return stops if stops and stops[-1] == len(line) - 1 else [*stops, len(line)]
