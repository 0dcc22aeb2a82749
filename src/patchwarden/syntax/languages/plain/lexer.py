"""Tokens for text of unknown syntax: words, runs of blanks, and every other character."""

from typing import Final

from librt.strings import StringWriter
from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import END, Lexicon, is_alphanumeric

_KINDS: Final = bytes(
    [1 if is_alphanumeric(n) or n >= 0x80 else 2 if chr(n) in " \t" else 0 for n in range(256)]
)
"""Neighbours of one kind, other than 0, are one token."""


def lex(lexicon: Lexicon, state: None, lines: str) -> tuple[str, list[int], None]:
    tokens, at, size, before = StringWriter(), i64(0), i64(len(lines)), i64(0)
    sizes: list[int] = []
    while at <= size:
        if at == size or ord(lines[at]) == ord("\n"):
            tokens.append(ord(END))
            sizes.append(len(tokens) - before)
            at, before = at + 1, len(tokens)
        else:
            end = _token_end(lines, at)
            tokens.append(lexicon.within(lines, at, end))
            at = end
    return tokens.getvalue(), sizes, state


def _token_end(line: str, start: i64) -> i64:
    kinds, end, size = _KINDS, start + 1, i64(len(line))
    if kind := kinds[ord(line[start])]:
        while end < size and kinds[ord(line[end])] == kind:
            end += 1
    return end
