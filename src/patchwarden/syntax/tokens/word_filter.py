"""Bloom filters of the words of many texts, which show at once that most texts lack a name."""

from collections.abc import Iterable
from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import is_alphanumeric

_IN_WORD: Final = bytes([is_alphanumeric(code) for code in range(256)])


class WordFilter:
    """A word is a longest run of ASCII letters, digits and `_`."""

    def __init__(self, data: bytes) -> None:
        count = i64(len(data) // 64 + 1)
        cells, word, in_word = vec[i64]([0] * count), i64(0), _IN_WORD
        for at in range(i64(len(data)) + 1):
            code = i64(data[at]) if at < len(data) else i64(0)
            if in_word[code]:
                word = _mixed(word, code)
            elif word:
                cell = _mixed(word, 0) * count >> 31
                cells[cell], word = cells[cell] | _bits(word), 0
        self.cells, self.text_size = cells, len(data)

    def sieve(self, names: Iterable[str]) -> list[str]:
        """Every name that the text has whole, and now and then one that it has not."""
        return [name for name in names if may_have([self], (name,))]


def may_have(filters: list[WordFilter | None], names: tuple[str, ...]) -> list[int]:
    """The index of each filter that has all the names or is not known, and seldom another."""
    found = list(range(len(filters)))
    for name in names:
        word = i64(0)
        for at in range(i64(len(name)) + 1):
            code = i64(ord(name[at])) if at < len(name) else i64(0)
            if is_alphanumeric(code):
                word = _mixed(word, code)
            elif word:
                found, word = _with_word(filters, found, word), 0
    return found


def _with_word(filters: list[WordFilter | None], indexes: list[int], word: i64) -> list[int]:
    bits, spread, found = _bits(word), _mixed(word, 0), []
    for index in indexes:
        each = filters[index]
        if each is None or each.cells[spread * i64(len(each.cells)) >> 31] & bits == bits:
            found.append(index)
    return found


def _bits(word: i64) -> i64:
    return i64(1) << (word >> 26) | i64(1) << (31 + (word >> 21 & 31)) | i64(1) << (word >> 15 & 31)


def _mixed(word: i64, code: i64) -> i64:
    """31 bits."""
    return (word + code) * 1_597_334_677 & 0x7FFF_FFFF
