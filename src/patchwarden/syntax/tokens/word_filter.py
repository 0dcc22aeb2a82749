"""A Bloom filter of a text's words, which shows at once that most names are not in it."""

from collections.abc import Iterable
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import is_alphanumeric

_IN_WORD: Final = bytes([is_alphanumeric(code) for code in range(256)])


class WordFilter:
    """A word is a longest run of ASCII letters, digits and `_`."""

    def __init__(self, data: bytes) -> None:
        self.text_size = len(data)
        self._cells = vec[i64]([0] * (len(data) // 64 + 1))
        word, in_word = i64(0), _IN_WORD
        for at in range(i64(len(data))):
            code = i64(data[at])
            if in_word[code]:
                word = _mixed(word, code)
            elif word:
                self._mark(word)
                word = 0
        if word:
            self._mark(word)

    def sieve(self, names: Iterable[str]) -> list[str]:
        """Every name that the text has whole, and now and then one that it has not."""
        return [name for name in names if self._may_have(name)]

    def _may_have(self, name: str) -> bool:
        word = i64(0)
        for at in range(i64(len(name)) + 1):
            code = i64(ord(name[at])) if at < len(name) else i64(0)
            if is_alphanumeric(code):
                word = _mixed(word, code)
            elif word and not self._is_marked(word):
                return False
            else:
                word = 0
        return True

    def _mark(self, word: i64) -> None:
        cell = self._cell(word)
        self._cells[cell] = self._cells[cell] | _bits(word)

    def _is_marked(self, word: i64) -> bool:
        return self._cells[self._cell(word)] & _bits(word) == _bits(word)

    def _cell(self, word: i64) -> i64:
        return _mixed(word, 0) * i64(len(self._cells)) >> 31


def _bits(word: i64) -> i64:
    return i64(1) << (word >> 26) | i64(1) << (31 + (word >> 21 & 31))


def _mixed(word: i64, code: i64) -> i64:
    """31 bits."""
    return (word + code) * 1_597_334_677 & 0x7FFF_FFFF
