"""Tokens as single characters, so that a file is a string and `find`, `==` and `re` work on it.

An ASCII token of one character stands for itself. Every other token gets the next free
character. Source is decoded as Latin-1, so no byte is lost.
"""

from typing import Final

from mypy_extensions import i32, i64

from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import DISTINCT_TOKENS

END: Final = "\n"
"""A line end that the language does not ignore."""

DIRECTIVE: Final = "\x01"
"""The `#` that opens a preprocessor line."""

INDENT: Final = "\x02"
"""An indentation token is spelt as this, followed by the white space."""

_FIRST: Final = 0x100


def spelt(name: str) -> str:
    """A name as the lexers spell it: its UTF-8 bytes, read as Latin-1."""
    return name.encode("utf-8", "surrogatepass").decode("latin-1")


def is_digit(code: i64) -> bool:
    return ord("0") <= code <= ord("9")


def is_alphanumeric(code: i64) -> bool:
    """An ASCII letter or digit, or `_`."""
    return ord("a") <= code | 0x20 <= ord("z") or is_digit(code) or code == ord("_")


def is_in_word(code: i64) -> bool:
    return is_alphanumeric(code) or code == ord("$") or 0x80 <= code <= 0xFF


def starts_word(code: i64) -> bool:
    return is_in_word(code) and not is_digit(code)


_IN_WORD: Final = bytes([is_in_word(code) for code in range(256)])


def word_end(text: str, start: i64) -> i64:
    in_word, size = _IN_WORD, i64(len(text))
    code: i64
    while start < size and (code := ord(text[start])) < 256 and in_word[code]:
        start += 1
    return start


def line_end(text: str, start: i64) -> i64:
    end = i64(text.find("\n", start))
    return len(text) if end < 0 else end


class Unreadable(Exception):
    """The lexer cannot be sure what is comment and what is code; compare the file exactly."""


class Lexicon:
    """Maps a token's spelling to its character."""

    def __init__(self) -> None:
        plain = {chr(code): chr(code) for code in (9, 10, *range(32, 127))}
        self._tokens = plain.copy()
        self._spellings = [plain.get(chr(code), "") for code in range(_FIRST)]
        self._spellings[ord(DIRECTIVE)] = "#"
        self._are_words = [_is_word(spelling) for spelling in self._spellings]
        self._phrases: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, spelling: str) -> str:
        token = self._tokens.get(spelling)
        return self._add(spelling) if token is None else token

    def within(self, text: str, start: i64, end: i64) -> i32:
        """The code of the token that a span of source spells."""
        if end == start + 1 and 32 <= (code := i32(ord(text[start]))) < 127:
            return code
        return ord(self[text[start:end]])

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
        return self._spellings[ord(token)] if token else ""

    def spell_all(self, tokens: str) -> list[str]:
        return [self._spellings[ord(tokens[at])] for at in range(len(tokens))]

    def spell_code(self, code: i32) -> str:
        return self._spellings[i64(code)]

    def is_word(self, token: str) -> bool:
        """An identifier or a keyword."""
        return len(token) == 1 and self._are_words[ord(token[0])]

    def indentation(self, unit: str) -> int:
        """The width of the indentation token that a unit starts with; 0 if it has none."""
        spelling = self.spell(unit[:1])
        return len(spelling[1:].expandtabs()) if spelling.startswith(INDENT) else 0

    def show(self, tokens: str) -> str:
        """A name for people to read."""
        spelling = "".join(self.spell_all(tokens))
        if spelling.isascii():
            return spelling
        return spelling.encode("latin-1").decode("utf-8", "replace")

    def _add(self, spelling: str) -> str:
        if len(self._tokens) >= DISTINCT_TOKENS:
            raise LimitExceeded(f"the changed files have over {DISTINCT_TOKENS:,} distinct tokens")
        token = self._tokens[spelling] = chr(len(self._spellings))
        self._spellings.append(spelling)
        self._are_words.append(_is_word(spelling))
        return token


def _is_word(spelling: str) -> bool:
    """A Ruby method's name may end in `?` or `!`."""
    end = word_end(spelling, 0)
    return end > 0 and spelling[end:] in ("", "?", "!") and not is_digit(ord(spelling[0]))
