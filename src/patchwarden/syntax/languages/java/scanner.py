"""Java's tokens. Its compiler reads `\\u` escapes before it looks for comments and literals."""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.scanner import (
    ActingComments,
    Operators,
    Scanner,
)
from patchwarden.syntax.tokens.lexicon import Unreadable, starts_word, word_end

_OPERATORS: Final = Operators(
    "-> :: ... == != <= >= && || ++ -- << >> >>> += -= *= /= %= &= |= ^= <<= >>= >>>="
)
_ACTING: Final = ActingComments(
    r"//(?:\s*#(?:if|ifdef|ifndef|else|elif|endif|define)\b|DEPS |JAVA_OPTIONS )",
    {
        "\\": r"\\u+00(?:0[aAdD]|2[aAfF]|5[cC])",
        "@": r"\* @(?:(?:ejb|hibernate|web|struts|jmx)[.:]\w|(?:goal|parameter)\b)",  # XDoclet
    },
)
_ESCAPED_DELIMITER: Final = re.compile(r"\\u+00(?:0[aAdD]|2[27]|5[cC])")
_IN_TYPES: Final = bytes([chr(code) in ",.?[]@" for code in range(256)])


class JavaScanner(Scanner):
    def run(self) -> None:
        source, at = self.source, i64(0)
        angles = 0  # how many `<` may be open, so that `>>` closes two
        while (at := self.skip(at)) < self.size:
            self.add_comments()
            code = self.char(at)
            if starts_word(code):
                self.take(at, word_end(source, at))
            elif code == ord('"') or code == ord("'"):
                self._literal(at)
            elif self.starts_number(at):
                self.take(at, self.number_end(at))
                angles = 0
            elif code == ord(">") and angles > 0:
                self.take(at, at + 1)
                angles -= 1
            elif code == ord("\\"):
                raise Unreadable
            else:
                self.take(at, _OPERATORS.end(source, at))
                if not _IN_TYPES[code] and self.last != "&":
                    angles = angles + 1 if self.last == "<" else 0
            at = self.done

    def finish(self) -> None:
        if self.last not in ("", ";", "}"):
            raise Unreadable
        self.add_comments()

    def pause(self) -> Hashable:
        self.require_last("}", ";")
        return self.last

    def resume(self, state: Any) -> None:
        self.last = state

    def comment(self, start: i64, end: i64) -> None:
        text = self.source[start:end]
        if _ACTING.has(text):
            self.comments.append((start, text))

    def _literal(self, start: i64) -> None:
        is_block = self.char(start + 1) == ord('"') and self.source[start : start + 3] == '"""'
        self.take_lines(start, self._block_end(start) if is_block else self.quoted_end(start, True))
        if "\\" in self.last and _ESCAPED_DELIMITER.search(self.last):
            raise Unreadable

    def _block_end(self, start: i64) -> i64:
        end = self.quoted_end(start + 2, False)
        while self.source[end : end + 2] != '""':
            end = self.quoted_end(end - 1, False)
        return end + 2
