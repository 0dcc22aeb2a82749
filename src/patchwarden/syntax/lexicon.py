"""Tokens as single characters, so that a file is a string and `find`, `==` and `re` work on it.

An ASCII token of one character stands for itself. Every other token gets the next free
character. Source is decoded as Latin-1, so no byte is lost.
"""

from typing import Final

from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import DISTINCT_TOKENS

END: Final = "\n"
"""A line end that the language does not ignore."""

DIRECTIVE: Final = "\x01"
"""The `#` that opens a preprocessor line."""

_FIRST: Final = 0x100


def spelt(name: str) -> str:
    """A name as the lexers spell it: its UTF-8 bytes, read as Latin-1."""
    return name.encode("utf-8", "surrogatepass").decode("latin-1")


def is_digit(code: int) -> bool:
    return ord("0") <= code <= ord("9")


def is_alphanumeric(code: int) -> bool:
    """An ASCII letter or digit, or `_`."""
    return ord("a") <= code | 0x20 <= ord("z") or is_digit(code) or code == ord("_")


def is_in_word(code: int) -> bool:
    return is_alphanumeric(code) or code == ord("$") or 0x80 <= code <= 0xFF


def starts_word(code: int) -> bool:
    return is_in_word(code) and not is_digit(code)


def word_end(text: str, start: int) -> int:
    for at in range(start, len(text)):
        if not is_in_word(ord(text[at])):
            return at
    return len(text)


class Unreadable(Exception):
    """The lexer cannot be sure what is comment and what is code; compare the file exactly."""


class Lexicon:
    """Maps a token's spelling to its character."""

    def __init__(self) -> None:
        self._tokens = {chr(code): chr(code) for code in (9, 10, *range(32, 127))}
        self._spellings = {**self._tokens, "": "", DIRECTIVE: "#"}
        self._words = {token for token in self._tokens if starts_word(ord(token))}
        self._phrases: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, spelling: str) -> str:
        token = self._tokens.get(spelling)
        return self._add(spelling) if token is None else token

    def within(self, text: str, start: int, end: int) -> str:
        """The token that a span spells."""
        if end == start + 1 and 32 <= ord(text[start]) < 127:
            return text[start]
        return self[text[start:end]]

    def get(self, spelling: str) -> str | None:
        """The token, if any file has had it."""
        return self._tokens.get(spelling)

    def tokens(self, spellings: str) -> str:
        """The tokens for spellings that are separated by spaces."""
        if (found := self._phrases.get(spellings)) is None:
            found = self._phrases[spellings] = "".join([self[each] for each in spellings.split()])
        return found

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
        spelling = "".join([self._spellings[token] for token in tokens])
        return spelling.encode("latin-1").decode("utf-8", "replace")

    def _add(self, spelling: str) -> str:
        if len(self._spellings) >= DISTINCT_TOKENS:
            raise LimitExceeded(f"the changed files have over {DISTINCT_TOKENS:,} distinct tokens")
        token = self._tokens[spelling] = chr(_FIRST + len(self._spellings))
        self._spellings[token] = spelling
        if spelling and starts_word(ord(spelling[0])) and word_end(spelling, 1) == len(spelling):
            self._words.add(token)
        return token
