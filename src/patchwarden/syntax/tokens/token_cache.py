"""The tokens of recent spellings, found without making a string of the spelling.

A lexer asks millions of times, and a dictionary's entries lie all over the heap. This table is one
small block. Each spelling has one slot, so a clash costs a look in the dictionary and no more.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64

_SLOTS: Final = 16_381
_PER_NUMBER: Final = 7
LONGEST: Final = 3 * _PER_NUMBER


class Recent:
    def __init__(self) -> None:
        self._cells = vec[i64]([0] * (4 * _SLOTS))
        """In each slot, three numbers that hold the whole spelling, and then its token."""

    def claim(self, text: str, start: i64, end: i64) -> i64:
        """The slot of a span of Latin-1, no longer than `LONGEST`; emptied if another had it."""
        one = _packed(text, start, end)
        two = _packed(text, start + _PER_NUMBER, end)
        three = _packed(text, start + 2 * _PER_NUMBER, end)
        cells, at = self._cells, (one + 3 * two + 5 * three) % _SLOTS * 4
        if cells[at] != one or cells[at + 1] != two or cells[at + 2] != three:
            cells[at], cells[at + 1], cells[at + 2], cells[at + 3] = one, two, three, 0
        return at + 3

    def token(self, slot: i64) -> i32:
        """0 if the slot is empty."""
        return i32(self._cells[slot])

    def fill(self, slot: i64, token: i32) -> None:
        self._cells[slot] = i64(token)


def _packed(text: str, start: i64, end: i64) -> i64:
    """The leading 1 tells a NUL from no character."""
    number, end = i64(1), min(end, start + _PER_NUMBER)
    while start < end:
        number, start = number << 8 | i64(ord(text[start])), start + 1
    return number
