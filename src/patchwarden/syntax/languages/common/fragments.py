"""Tokens for part of a statement, which no parser would accept."""

import re

from patchwarden.syntax.tokens.code import Code

_OPERATORS = "-+*/%&|^!=<>:.?"
_FRAGMENT_TOKEN = re.compile(
    rf""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\d[\w.]*|[\w$\x80-\xff]+|[{_OPERATORS}]+|\S""", re.A
)
_MARKED_NAME = re.compile(r"(?:@@?|:)?[A-Za-z_]\w*(?:[?!](?!=))?(?::(?!:))?", re.A)
"""Ruby's `@name`, `:name`, `name?` and `name:`."""


def tokens_like(source: str, like: Code) -> str:
    """Cut a line into tokens. An operator that `like` has whole, such as `===`, stays whole."""
    tokens, lexicon = "", like.lexicon
    at = 0
    while match := _FRAGMENT_TOKEN.search(source, at):
        marked = _MARKED_NAME.match(source, match.start())
        if marked and lexicon[marked[0]] in like.text:
            match = marked
        word, at = match[0], match.end()
        while word:
            size = len(word)
            while size > 1 and word[0] in _OPERATORS and lexicon[word[:size]] not in like.text:
                size -= 1
            tokens += lexicon[word[:size]]
            word = word[size:]
    return tokens
