"""Dangerous names in code that stands inside a literal, which the lexers give as one token."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse

from patchwarden.syntax.tokens.code import Code

_FORMATTED = re.compile(r"(?i)(?:r?[ft]|[ft]r)['\"]")
"""An f-string or t-string, in which any brace opens a field."""
_OPENER = re.compile(r"[$#]\{|\{\$|[$<>]\(|(?<=[^\\])`(?=\w)")
"""As in `${a}`, `#{a}`, `{$a}`, `$(a)` and a command in backquotes."""
_PIECE = re.compile(r"(?P<word>[\w$]++)(?P<call>\()?|[{}()`]")
_NEXT_LINE = ("\0", '"')
"""How the token for a literal's later line starts."""


@lru_cache(maxsize=4)
def names_in_literals(code: Code) -> dict[str, list[str]]:
    """For each dangerous name, the literal's first token, once for each use in a field."""
    found: dict[str, list[str]] = defaultdict(list)
    spellings = filterfalse(str.isidentifier, set(code.lexicon.spell_all(code.text)))
    if code.exact or not any(_FORMATTED.match(s) or _OPENER.search(s) for s in spellings):
        return found
    for token, literal in _literals(code):
        for name in _names_in_fields(literal):
            found[name] += [token] if name in code.language.dangerous_names else []
    return found


def _literals(code: Code) -> Iterator[tuple[str, str]]:
    """Each token that may be a literal, joined with its later lines."""
    first, lines = "", list[str]()
    for token in code.text:
        spelling = code.lexicon.spell(token)
        if lines and spelling.startswith(_NEXT_LINE):
            lines.append(spelling[1:])
            continue
        if lines:
            yield first, "\n".join(lines)
        is_literal = len(spelling) > 2 and not code.lexicon.is_word(token)
        first, lines = token, [spelling] if is_literal else []
    if lines:
        yield first, "\n".join(lines)


def _names_in_fields(literal: str) -> Iterator[str]:
    """A string in a field can hide where the field ends, so any call after its start counts."""
    opener = re.compile(r"\{") if _FORMATTED.match(literal) else _OPENER
    start = opener.search(literal)
    depth, is_quoted = 0, False
    for piece in _PIECE.finditer(literal, start.start() if start else len(literal)):
        if piece["word"] and (depth or is_quoted or piece["call"]):
            yield piece["word"]
        if piece[0].endswith(("{", "(")):
            depth += bool(depth or opener.match(literal, piece.end() - 2) or piece[0] == "{")
        elif piece[0] in ("}", ")"):
            depth = max(depth - 1, 0)
        elif piece[0] == "`":
            is_quoted = not is_quoted and not literal.startswith("`")
