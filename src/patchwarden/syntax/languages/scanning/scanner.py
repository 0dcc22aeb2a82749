"""Cuts the comments, literals, numbers and operators that most languages spell alike."""

import re
from collections.abc import Hashable
from typing import Any

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.tape import Tape
from patchwarden.syntax.tokens.lexicon import Lexicon, Unreadable, is_digit, line_end, word_end

Marks = dict[int, int]
"""What a scanner notes about some tokens, by their positions."""


class Operators:
    """Those of several characters. The longest that fits is the token."""

    def __init__(self, spellings: str) -> None:
        self._all = frozenset(spellings.split())
        pairs = bytearray(1 << 16)
        for spelling in self._all:
            pair = ord(spelling[0]) << 8 | ord(spelling[1])
            pairs[pair] = max(pairs[pair], len(spelling))
        self._longest = bytes(pairs)

    def end(self, source: str, at: i64) -> i64:
        if at + 1 >= len(source):
            return at + 1
        end = at + i64(self._longest[i64(ord(source[at])) << 8 | i64(ord(source[at + 1]))])
        while end > at + 2 and (end > len(source) or source[at:end] not in self._all):
            end -= 1
            if end == at + 2 and source[at:end] not in self._all:
                return at + 1
        return max(end, at + 1)


class ActingComments:
    """The comments that count: by how they open, or by a pattern that has some mark in it."""

    def __init__(self, opening: str, inside: dict[str, str]) -> None:
        self._opening = re.compile(opening)
        self._inside = [(mark, re.compile(pattern)) for mark, pattern in inside.items()]

    def has(self, comment: str) -> bool:
        for mark, pattern in self._inside:
            if mark in comment and pattern.search(comment):
                return True
        return self._opening.match(comment) is not None


class Scanner(Tape):
    """Reads one piece of a file. It raises `Unreadable` at any doubt about what is code."""

    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self.marks: Marks = {}
        self.has_break = False
        """Whether a line ends before the next token."""
        self.comments: list[tuple[int, str]] = []
        """Those that count before the next token. A line end that counts goes before them."""

    def run(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """After the last piece of a file."""
        self.add_comments()

    def pause(self) -> Hashable:
        """After any other: the state in which the next starts. It is never None."""
        raise NotImplementedError

    def resume(self, state: Any) -> None:
        """Before any piece but the first, with what `pause` gave."""
        raise NotImplementedError

    def comment(self, start: i64, end: i64) -> None:
        """Is told of each comment."""
        raise NotImplementedError

    def skip(self, at: i64) -> i64:
        """Where the next token starts, past white space and comments."""
        source, size = self.source, self.size
        self.has_break = False
        while at < size:
            code = i64(ord(source[at]))
            if code == ord(" ") or code == ord("\t"):
                at += 1
            elif code == ord("\n"):
                self.has_break = True
                at += 1
            elif code == ord("/") and (end := self._comment_end(at)) > at:
                self.comment(at, end)
                at = end
            else:
                break
        return at

    def line_comment_end(self, at: i64) -> i64:
        return line_end(self.source, at)

    def block_comment_end(self, at: i64) -> i64:
        end = i64(self.source.find("*/", at + 2))
        if end < 0:
            raise Unreadable
        return end + 2

    def add_comments(self) -> None:
        if self.comments:
            for offset, spelling in self.comments:
                self.add_lines(offset, spelling)
            self.comments.clear()

    def quoted_end(self, at: i64, is_one_line: bool) -> i64:
        """Past the quote that closes the one at `at`. A backslash escapes what follows."""
        source, size, quote = self.source, self.size, self.char(at)
        at += 1
        while at < size:
            code = i64(ord(source[at]))
            if code == quote:
                return at + 1
            if is_one_line and code == ord("\n"):
                break
            at += 2 if code == ord("\\") else 1
        raise Unreadable

    def starts_number(self, at: i64) -> bool:
        code = self.char(at)
        return is_digit(code) or (code == ord(".") and is_digit(self.char(at + 1)))

    def number_end(self, start: i64) -> i64:
        """Where a number has one point at most, and may start or end with it."""
        end = self.digits_end(start, start)
        return self.digits_end(start, end + 1) if self.char(end) == ord(".") else end

    def digits_end(self, number: i64, at: i64) -> i64:
        """Past digits, a suffix and an exponent, in the number that starts at `number`."""
        end = word_end(self.source, at)
        sign = self.char(end)
        if end > at and (sign == ord("+") or sign == ord("-")) and is_digit(self.char(end + 1)):
            is_hex = self.char(number + 1) | 0x20 == ord("x")
            if self.char(end - 1) | 0x20 == (ord("p") if is_hex else ord("e")):
                return word_end(self.source, end + 1)
        return end

    def next_char(self, at: i64) -> i64:
        """The first that is no space or tab."""
        while (code := self.char(at)) == ord(" ") or code == ord("\t"):
            at += 1
        return code

    def _comment_end(self, at: i64) -> i64:
        following = self.char(at + 1)
        if following == ord("/"):
            return self.line_comment_end(at)
        if following != ord("*"):
            return at
        end = self.block_comment_end(at)
        self.has_break = self.has_break or self.source.find("\n", at, end) >= 0
        return end


def is_opener(code: i64) -> bool:
    return code == ord("(") or code == ord("[") or code == ord("{")


def is_closer(code: i64) -> bool:
    return code == ord(")") or code == ord("]") or code == ord("}")
