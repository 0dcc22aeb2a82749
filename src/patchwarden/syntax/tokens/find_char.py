"""Finds the next of a few ASCII tokens."""

import re

from mypy_extensions import i64

from patchwarden.syntax.tokens.lexicon import IS_COMPILED


class Marks:
    def __init__(self, tokens: str) -> None:
        self._table = bytes([chr(code) in tokens for code in range(256)])
        self._pattern = re.compile(f"[{re.escape(tokens)}]")

    def first(self, text: str, at: i64, end: i64) -> i64:
        """Where the first is in a span; the span's far side if there is none."""
        if not IS_COMPILED:
            match = self._pattern.search(text, at, end)
            return match.start() if match else max(at, end)
        table = self._table
        while at < end and not table[min(i64(ord(text[at])), 255)]:
            at += 1
        return at
