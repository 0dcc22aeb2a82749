"""The extent and the words of one statement outside any function, found from a position in it."""

from typing import Final

from patchwarden.syntax.outline.adornments import unrestricted
from patchwarden.syntax.outline.expressions import Words
from patchwarden.syntax.outline.statements import DIRECTIVE
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.find_char import Marks

_LONGEST: Final = 4_000
"""Tokens of one statement that are read."""
_MARKS: Final = Marks("()[]{};\n")
_GROUPS: Final = frozenset("const var type".split())
"""Each may open a list of declarations in brackets."""
_UNPACKS: Final = frozenset("import const let var".split())


def statement_span(code: Code, at: int) -> tuple[int, int]:
    """The statement or line that holds a position, with any braces that belong to it."""
    text, floor = code.text, max(at - _LONGEST, 0)
    line = text.rfind("\n", floor, at) + 1
    if code.lexicon.spell(text[line]) == DIRECTIVE and ord(text[line]) < ord(" "):
        return line, text.find("\n", at) + 1 or len(text)
    start = max([floor, *(text.rfind(edge, floor, at) + 1 for edge in ";{}\n\x01")])
    if start and text[start - 1] == "\x01":
        return start - 1, text.find("\n", at) + 1 or len(text)
    if start and text[start - 1] == "{":  # in a list of imports, or a pattern that unpacks one
        outer = max([floor, *(text.rfind(edge, floor, start - 1) + 1 for edge in ";{}\n")])
        if code.lexicon.spell(text[outer]) in _UNPACKS or code.lexicon["use"] in text[outer:start]:
            start = outer
    if text[start + 1 : start + 2] == "(" and code.lexicon.spell(text[start]) in _GROUPS:
        start += 2
    depth, end, stop = 0, start - 1, min(at + _LONGEST, len(text))
    while (end := _MARKS.first(text, end + 1, stop)) < stop:
        depth += (text[end] in "([{") - (text[end] in ")]}")
        if depth < 0:
            return start, end
        if not depth and text[end] in ";\n" and end >= at:
            return start, end + 1
    return start, stop


def words_of(code: Code, start: int, end: int) -> Words:
    """With the braces of `x = T{1, 2}`, which an outline takes for a block's."""
    statements = code.language.idioms.outline(code, start, end)
    for each in statements[:1] if code.language.idioms.types.is_checked else []:
        if each.opens and "=" in each.words and code.text[each.end - 1] == "{":
            rest = spelt(code, code.text[each.end - 1 : end].rstrip(";\n"))
            return unrestricted([*each.words, *rest])
    return unrestricted([word for each in statements for word in each.words])


def spelt(code: Code, tokens: str) -> Words:
    """Without the ends of lines."""
    return tuple(code.lexicon.spell_all(tokens.replace("\n", "")))
