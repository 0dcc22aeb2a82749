"""Finds the next of a few ASCII tokens."""

from mypy_extensions import i64


class Marks:
    def __init__(self, tokens: str) -> None:
        self._table = bytes([chr(code) in tokens for code in range(256)])

    def first(self, text: str, at: i64, end: i64) -> i64:
        """Where the first is in a span; the span's far side if there is none."""
        table = self._table
        while at < end and not table[min(i64(ord(text[at])), 255)]:
            at += 1
        return at
