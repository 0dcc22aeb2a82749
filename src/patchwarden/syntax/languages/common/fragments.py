"""Tokens for part of a statement, which no parser would accept."""

import re

from patchwarden.syntax.tokens.code import Code

_OPERATORS = "-+*/%&|^!=<>:.?"
_FRAGMENT_TOKEN = re.compile(
    rf""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\w.]*|[\w$\x80-\xff]+|[{_OPERATORS}]+|\S""", re.A
)


def tokens_like(source: str, like: Code) -> str:
    """Cut a line into tokens. An operator that `like` has whole, such as `===`, stays whole."""
    tokens, lexicon = "", like.lexicon
    for word in _FRAGMENT_TOKEN.findall(source):
        while word:
            size = len(word)
            while size > 1 and word[0] in _OPERATORS and lexicon[word[:size]] not in like.text:
                size -= 1
            tokens += lexicon[word[:size]]
            word = word[size:]
    return tokens
