"""Tokens as single characters, so that a file is a string and `find`, `==` and `re` work on it.

An ASCII token of one character stands for itself. Every other token gets the next free
character. Source is decoded as Latin-1, so no byte is lost.
"""

import re

from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import DISTINCT_TOKENS

END = "\n"
"""A line end that the language does not ignore."""

DIRECTIVE = "\x01"
"""The `#` that opens a preprocessor line."""

_FIRST = 0x100
_WORD = re.compile(r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*", re.A)


def spelt(name: str) -> str:
    """A name as the lexers spell it: its UTF-8 bytes, read as Latin-1."""
    return name.encode("utf-8", "surrogatepass").decode("latin-1")


class Unreadable(Exception):
    """The lexer cannot be sure what is comment and what is code; compare the file exactly."""


class Lexicon(dict[str, str]):
    """Maps a token's spelling to its character."""

    def __init__(self) -> None:
        super().__init__({chr(code): chr(code) for code in (9, 10, *range(32, 127))})
        self._spellings = {**self, "": "", DIRECTIVE: "#"}
        self._words = {token for token in self if _WORD.fullmatch(token)}

    def __missing__(self, spelling: str) -> str:
        if len(self._spellings) >= DISTINCT_TOKENS:
            raise LimitExceeded(f"the changed files have over {DISTINCT_TOKENS:,} distinct tokens")
        token = self[spelling] = chr(_FIRST + len(self._spellings))
        self._spellings[token] = spelling
        if _WORD.fullmatch(spelling):
            self._words.add(token)
        return token

    def tokens(self, spellings: str) -> str:
        """The tokens for spellings that are separated by spaces."""
        return "".join(map(self.__getitem__, spellings.split()))

    def named(self, name: str) -> str:
        """The token for a name as people write it; the inverse of `show`."""
        return self[spelt(name)]

    def spell(self, token: str) -> str:
        return self._spellings[token]

    def is_word(self, token: str) -> bool:
        """An identifier or a keyword."""
        return token in self._words

    def show(self, tokens: str) -> str:
        """A name for people to read."""
        return "".join(map(self.spell, tokens)).encode("latin-1").decode("utf-8", "replace")
