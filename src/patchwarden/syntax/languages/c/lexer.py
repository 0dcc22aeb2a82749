"""C and C++ tokens, one physical line at a time, as the preprocessor would cut them."""

from typing import Final

from librt.strings import StringWriter
from mypy_extensions import i64

from patchwarden.limits.backport import SPLICED_TOKEN_BYTES
from patchwarden.syntax.languages.c.tokens import (
    DIGRAPHS,
    raw_string_closer,
    token_end,
    token_start,
)
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END, Lexicon, Unreadable, line_end

_FRESH: Final = 0
_CODE: Final = 1
_HASH: Final = 2
_DEFINE: Final = 3
_INCLUDE: Final = 4
_BODY: Final = 5
_AFTER_HASH: Final = {"define": _DEFINE, "include": _INCLUDE, "include_next": _INCLUDE}

_IS_SPACE: Final = bytes([chr(code).isspace() for code in range(256)])

State = tuple[int, str, str]
"""The place in a logical line, what ends the open block comment or raw string, and the token
that a backslash cut off at the end of the last line."""

START: Final[State] = (_FRESH, "", "")


def lex(lexicon: Lexicon, state: State, lines: str) -> tuple[str, list[int], State]:
    scanner, start = _Scanner(lexicon, state), i64(0)
    sizes: list[int] = []
    while start <= len(lines):
        end = line_end(lines, start)
        sizes.append(scanner.scan(lines, start, end))
        start = end + 1
    return scanner.tokens.getvalue(), sizes, (scanner.place, scanner.closer, scanner.carry)


class _Scanner:
    def __init__(self, lexicon: Lexicon, state: State) -> None:
        self.lexicon = lexicon
        self.place, self.closer, self.carry = state
        self.tokens = StringWriter()
        self.text, self.stop, self.spliced = "", i64(0), False
        """The line ends at `stop`, before its last blanks and backslash; whether it had one."""
        self.cut = ""
        """What is left out after `stop`."""

    def scan(self, lines: str, start: i64, end: i64) -> i64:
        """Adds a line's tokens, and counts them."""
        at = self._begin(lines, start, end)
        text, before = self.text, len(self.tokens)
        while True:
            if self.closer:
                at = self._skip_comment(at) if self.closer == "*/" else self._raw_string(at)
                if self.closer:
                    break
            if (at := token_start(text, at)) >= self.stop:
                break
            is_path = self.place == _INCLUDE and text[at] == "<"
            if is_path and (end := text.find(">", at, self.stop) + 1):
                self.tokens.write(self.lexicon[text[at:end]])
                at, self.place = end, _BODY
            else:
                at = self._take(at, token_end(text, at))
        if not (self.spliced or self.closer):
            if self.place > _CODE:
                self.tokens.append(ord(END))
            self.place = _FRESH
        return len(self.tokens) - before

    def _begin(self, lines: str, start: i64, end: i64) -> i64:
        """Where the line starts in `text`. Most lines are read in place."""
        if not self.carry and (start == end or _ends_plainly(lines, end)):
            self.text, self.stop, self.cut, self.spliced = lines, end, "", False
            return start
        line = lines[start:end]
        if len(self.carry) > SPLICED_TOKEN_BYTES:
            raise Unreadable
        if line.rstrip().endswith("??/"):
            raise Unreadable  # a backslash to some compilers
        whole, self.carry = self.carry + line, ""
        trimmed = whole.rstrip(" \t")
        self.text, self.spliced = trimmed.removesuffix("\\"), trimmed.endswith("\\")
        self.stop, self.cut = len(self.text), whole[len(self.text) :]
        return 0

    def _take(self, start: i64, end: i64) -> i64:
        spelling = self.text[start:end]
        if spelling == "/*":
            self.closer = "*/"
        elif spelling == "//":
            if self.spliced:  # the comment swallows the next line, so it acts
                self.tokens.write(self.lexicon[self.text[start:] + self.cut])
                self.carry = "//"
            return self.stop
        elif end - start > 2 and (closer := raw_string_closer(spelling)):
            self._emit(spelling, end)
            self.closer = closer
        elif self.spliced and end == self.stop:
            self.carry = spelling
        else:
            self._emit(DIGRAPHS.get(spelling, spelling), end)
        return end

    def _emit(self, spelling: str, end: i64) -> None:
        if self.place == _FRESH and spelling == "#":
            self.tokens.append(ord(DIRECTIVE))
            self.place = _HASH
            return
        self.tokens.append(self.lexicon.within(spelling, 0, len(spelling)))
        if self.place == _DEFINE and self.text[end : end + 1] != "(":
            self.tokens.append(ord(" "))  # `#define F (x)` takes no argument
        if self.place == _HASH:
            self.place = _AFTER_HASH.get(spelling, _BODY)
        else:
            self.place = _BODY if self.place > _CODE else _CODE

    def _skip_comment(self, at: i64) -> i64:
        if (end := self.text.find("*/", at, self.stop)) >= 0:
            self.closer = ""
        elif self.spliced and self.text.endswith("*", at):
            self.carry = "*"
        return end + 2

    def _raw_string(self, at: i64) -> i64:
        end = self.text.find(self.closer, at, self.stop)
        if end < 0:
            self.tokens.write(self.lexicon['"' + self.text[at : self.stop] + self.cut])
            return self.stop
        end, self.closer = end + len(self.closer), ""
        self.tokens.write(self.lexicon['"' + self.text[at:end]])
        return end


def _ends_plainly(lines: str, end: i64) -> bool:
    """With no white space, backslash or `?/`."""
    last = i64(ord(lines[end - 1]))
    if last == ord("/"):
        return end < 2 or ord(lines[end - 2]) != ord("?")
    return not _IS_SPACE[last] and last != ord("\\")
