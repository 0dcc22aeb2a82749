"""C and C++ tokens, one physical line at a time, as the preprocessor would cut them."""

from typing import Final

from patchwarden.limits.backport import SPLICED_TOKEN_BYTES
from patchwarden.syntax.c_tokens import raw_string_closer, token_end, token_start
from patchwarden.syntax.lexicon import DIRECTIVE, END, Lexicon, Unreadable

_FRESH: Final = 0
_CODE: Final = 1
_HASH: Final = 2
_DEFINE: Final = 3
_INCLUDE: Final = 4
_BODY: Final = 5
_AFTER_HASH: Final = {"define": _DEFINE, "include": _INCLUDE, "include_next": _INCLUDE}

State = tuple[int, str, str]
"""The place in a logical line, what ends the open block comment or raw string, and the token
that a backslash cut off at the end of the last line."""

START: Final[State] = (_FRESH, "", "")


def lex(lexicon: Lexicon, state: State, lines: list[str]) -> tuple[str, list[int], State]:
    scanner = _Scanner(lexicon, state)
    sizes = [scanner.scan(line) for line in lines]
    return "".join(scanner.tokens), sizes, (scanner.place, scanner.closer, scanner.carry)


class _Scanner:
    def __init__(self, lexicon: Lexicon, state: State) -> None:
        self.lexicon = lexicon
        self.place, self.closer, self.carry = state
        self.tokens: list[str] = []
        self.whole, self.text, self.spliced = "", "", False
        """The line; the same without its last blanks and backslash; whether it had one."""

    def scan(self, line: str) -> int:
        """Adds a line's tokens, and counts them."""
        self._begin(line)
        at, text, before = 0, self.text, len(self.tokens)
        while True:
            if self.closer:
                at = self._skip_comment(at) if self.closer == "*/" else self._raw_string(at)
                if self.closer:
                    break
            if self.place <= _CODE and not self.spliced:
                at = self._take_plain(at)
            if (at := token_start(text, at)) >= len(text):
                break
            if self.place == _INCLUDE and text[at] == "<" and (end := text.find(">", at) + 1):
                self.tokens.append(self.lexicon[text[at:end]])
                at, self.place = end, _BODY
            else:
                at = self._take(at, token_end(text, at))
        if not (self.spliced or self.closer):
            if self.place > _CODE:
                self.tokens.append(END)
            self.place = _FRESH
        return len(self.tokens) - before

    def _begin(self, line: str) -> None:
        if len(self.carry) > SPLICED_TOKEN_BYTES:
            raise Unreadable
        self.whole = self.carry + line if self.carry else line
        self.text, self.carry, self.spliced = self.whole.rstrip(" \t"), "", False
        if "?" in line and line.rstrip().endswith("??/"):
            raise Unreadable  # a backslash to some compilers
        if self.text and self.text[-1] == "\\":
            self.text, self.spliced = self.text[:-1], True

    def _take_plain(self, at: int) -> int:
        """Takes tokens up to the first that might open a directive, comment or raw string."""
        text, tokens, lexicon = self.text, self.tokens, self.lexicon
        while (at := token_start(text, at)) < len(text):
            end = token_end(text, at)
            if text[at] == "/" or text[at] == "#" or (end > at + 1 and text[end - 1] == "("):
                break
            tokens.append(lexicon.within(text, at, end))
            at, self.place = end, _CODE
        return at

    def _take(self, start: int, end: int) -> int:
        spelling = self.text[start:end]
        if spelling == "/*":
            self.closer = "*/"
        elif spelling == "//":
            if self.spliced:  # the comment swallows the next line, so it acts
                self.tokens.append(self.lexicon[self.whole[start:]])
                self.carry = "//"
            return len(self.text)
        elif end - start > 2 and (closer := raw_string_closer(spelling)):
            self._emit(spelling, end)
            self.closer = closer
        elif self.spliced and end == len(self.text):
            self.carry = spelling
        else:
            self._emit(spelling, end)
        return end

    def _emit(self, spelling: str, end: int) -> None:
        if self.place == _FRESH and spelling == "#":
            self.tokens.append(DIRECTIVE)
            self.place = _HASH
            return
        self.tokens.append(self.lexicon[spelling])
        if self.place == _DEFINE and not self.text.startswith("(", end):
            self.tokens.append(" ")  # `#define F (x)` takes no argument
        if self.place == _HASH:
            self.place = _AFTER_HASH.get(spelling, _BODY)
        else:
            self.place = _BODY if self.place > _CODE else _CODE

    def _skip_comment(self, at: int) -> int:
        if (end := self.text.find("*/", at)) >= 0:
            self.closer = ""
        elif self.spliced and self.text.endswith("*", at):
            self.carry = "*"
        return end + 2

    def _raw_string(self, at: int) -> int:
        end = self.whole.find(self.closer, at)
        stop = len(self.whole) if end < 0 else end + len(self.closer)
        self.tokens.append(self.lexicon['"' + self.whole[at:stop]])
        if end >= 0:
            self.closer = ""
        return stop
