"""PHP's tokens, with one spelling for what means the same.

`array(1,)` is `[1]`, `elseif` is `else if`, a method is public unless it says otherwise, and
`if (a): b; else: c; endif;` is `if (a) { b; } else { c; } endif;`. Text outside the tags is one
token, and `?>` is followed by the `;` that it implies.
"""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.php.vocabulary import KEYWORDS, POWERS
from patchwarden.syntax.languages.scanning.scanner import Operators, Scanner
from patchwarden.syntax.tokens.lexicon import (
    END,
    Lexicon,
    Unreadable,
    is_alphanumeric,
    is_digit,
)

SPACE: Final = " "
"""The token for a space beside a backslash: `new \\A` is not `new\\A`."""

_OPERATORS: Final = Operators(
    "-> => ?-> :: ... == != === !== <=> <> ++ -- && || |> ** << >> ?? **= <<= >>= ??= "
    "-= += *= /= %= &= |= ^= .= <= >= ?>"
)
_DANGEROUS: Final = frozenset(" ".join(POWERS.values()).split())
_IN_WORD: Final = r"[\w\x80-\xff]"
_CODE_IN_TEXT: Final = (
    r"""(?:\{\$|\$\{)(?:[^{}"'`/#<?\n]|\?(?!>)|'[^'\\\n]*+'|"[^"\\$\n]*+"|\{\$?\w++\})*+\}"""
)
"""Only what plainly ends at its brace. With anything else the literal does not match."""
_SPECIAL: Final = rf"\\.|\{{(?!\$)|\$(?!\{{)|{_CODE_IN_TEXT}"
_EXPANDED: Final = re.compile(
    rf""""(?:[^"\\{{$]++|{_SPECIAL})*+"|`(?:[^`\\{{$]++|{_SPECIAL})*+`""", re.ASCII | re.DOTALL
)
_HEREDOC: Final = re.compile(rf"""<<<[ \t]*+(["']?)((?!\d){_IN_WORD}++)\1(?=\n)""", re.ASCII)
_HEREDOC_TEXT: Final = re.compile(rf"(?:[^\\{{$]++|{_SPECIAL}|\\\Z)*+", re.DOTALL)
_NUMBER: Final = re.compile(
    r"0[xXbBoO][\da-fA-F_]++|(?:\d[\d_]*+(?:\.[\d_]*+)?|\.\d[\d_]*+)(?:[eE][-+]?\d+)?", re.ASCII
)
_OPEN_TAG: Final = re.compile(r"<\?(?:=|(?i:php)(?![^ \t\n]))")
_ANNOTATION: Final = re.compile(
    r"@(?<![\w{]@)(?:(?:[A-Z][A-Za-z]*\\)*[A-Z]+[a-z].*"
    r"|(?:test|dataProvider|testWith|depends|group|requires|expectedException\w*|before\w*|after\w*"
    r"|doesNotPerformAssertions|runInSeparateProcess|required)\b[^\n]*)",
    re.DOTALL,
)
"""What Doctrine, Symfony and PHPUnit read in a docblock."""
_MARGIN: Final = re.compile(r"\s*\n\s*\*?\s*")
_MEMBER_MARKS: Final = frozenset("-> ?-> :: const case function new & \\".split())
_WITH_A_HEAD: Final = frozenset("if elseif while for foreach switch declare".split())
_BLOCK_ENDS: Final = frozenset("endif endwhile endfor endforeach endswitch enddeclare".split())
_CASELESS: Final = KEYWORDS - frozenset(
    """bool int float string void mixed never object iterable enum parent self match readonly
    fn""".split()
)
_RESPELT: Final = _BLOCK_ENDS | {"function", "elseif", "__halt_compiler"}
_IS_IN_WORD: Final = bytes([is_alphanumeric(code) or code >= 0x80 for code in range(256)])

_PLAIN: Final = -1
_ARRAY: Final = -2
_HEAD: Final = -3


class PhpScanner(Scanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self._open: list[int] = []
        """For each round bracket its kind, or the position of its `elseif`."""
        self._closed = _PLAIN
        self.has_long_literal = False

    def run(self) -> None:
        if not self.last:
            self._inline_text(0)
        while (at := self.skip(self.done)) < self.size:
            code = self.char(at)
            if is_digit(code) or (code == ord(".") and is_digit(self.char(at + 1))):
                self._number(at)
            elif code == ord("$"):
                self.take(at, self._word_end(at + 1))
            elif code | 0x20 == ord("b") and self._opens_literal(at + 1):
                self._literal(at, at + 1)
            elif _IS_IN_WORD[code]:
                self._word(at)
            elif code == ord("`") or self._opens_literal(at):
                self._literal(at, at)
            elif code == ord("#"):
                self._hash(at)
            elif code == ord("\\"):
                self._backslash(at)
            else:
                self._mark(at, code)

    def pause(self) -> Hashable:
        self.require_last("}", ";")
        if any(kind >= 0 for kind in self._open):
            raise Unreadable
        return self.last, tuple(self._open)

    def resume(self, state: Any) -> None:
        self.last, self._open = state[0], list(state[1])

    def line_comment_end(self, at: i64) -> i64:
        while at < self.size and (code := self.char(at)) != ord("\n"):
            if code == ord("?") and self.char(at + 1) == ord(">"):
                break
            at += 1
        return at

    def comment(self, start: i64, end: i64) -> None:
        is_docblock = self.char(start + 1) == self.char(start + 2) == ord("*")
        if is_docblock and self.source[start + 3].isspace():
            for annotation in _ANNOTATION.findall(self.source, start, end - 2):
                self.add(start, _MARGIN.sub(" ", annotation).strip())

    def _word_end(self, at: i64) -> i64:
        while _IS_IN_WORD[self.char(at)]:
            at += 1
        return at

    def _number(self, at: i64) -> None:
        match = _NUMBER.match(self.source, at)
        assert match
        self.take(at, match.end())

    def _inline_text(self, at: i64) -> None:
        """Adds what is printed as it is, and the next tag. A setting decides if `<?` is one."""
        start = self.source.find("<?", at)
        tag = _OPEN_TAG.match(self.source, start) if start >= 0 else None
        if start >= 0 and not tag:
            raise Unreadable
        if text := self.source[at : start if tag else self.size]:
            self.add_lines(at, f"\0{text}")
            self.add(at + len(text), END)
        self.last, self.done = END, tag.end() if tag else self.size
        if tag and tag[0] == "<?=":
            self.add(start, "<?=")
        elif tag:
            self.add(start, "<?php")
            self.add(start, END)

    def _word(self, start: i64) -> None:
        before = self.last
        self.take(start, self._word_end(start))
        if not self.last.islower() and self._is_caseless(before):
            self.last = self.last.lower()
            self.cut_back(self.count - 1)
            self.add(start, self.last)
        if self.last in _RESPELT and before not in _MEMBER_MARKS:
            self._respell(start, self.last)

    def _is_caseless(self, before: str) -> bool:
        """`NULL` is `null`, and `SYSTEM(` is `system(`. A constant's or a member's case counts."""
        lower = self.last.lower()
        if lower not in _CASELESS and lower not in _DANGEROUS:
            return lower == "__halt_compiler"
        following = self.source[self.done : self.done + 40].lstrip()[:1]
        if before in _MEMBER_MARKS and not (before == "\\" and following == "("):
            return False
        is_function = following == "(" and lower in _DANGEROUS
        return is_function or (lower in _CASELESS and following not in (":", "=", "\\"))

    def _respell(self, start: i64, word: str) -> None:
        if word == "__halt_compiler":
            self.add_lines(self.done, "\0" + self.source[self.done :])
            self.done = self.size
        elif word in _BLOCK_ENDS and self.next_char(self.done) != ord(":"):
            self.insert(self.count - 1, "}")
        elif word == "function":
            steps = 3 if self.back(2) == "static" else 2
            if self.back(steps) == "public" and self.back(steps + 1) not in _MEMBER_MARKS:
                self.remove(self.count - steps)

    def _opens_literal(self, at: i64) -> bool:
        code = self.char(at)
        if code == ord("<"):
            return self.char(at + 1) == code and self.char(at + 2) == code
        return code == ord("'") or code == ord('"')

    def _literal(self, start: i64, quote: i64) -> None:
        code = self.char(quote)
        if code == ord("'"):
            end = self.quoted_end(quote, False)
        elif code == ord("<"):
            end = self._heredoc_end(quote)
        elif match := _EXPANDED.match(self.source, quote):
            end = match.end()
        else:
            raise Unreadable
        if code == ord("`"):
            self.add(start, "`")
        self.take_lines(start, end)
        self.has_long_literal = self.has_long_literal or "\n" in self.last

    def _heredoc_end(self, at: i64) -> i64:
        if not (opening := _HEREDOC.match(self.source, at)):
            raise Unreadable
        label = re.compile(rf"\n[ \t]*+{opening[2]}(?!{_IN_WORD})", re.ASCII)
        if not (closing := label.search(self.source, opening.end())):
            raise Unreadable
        is_expanded = opening[1] != "'"
        if is_expanded and not _HEREDOC_TEXT.fullmatch(self.source, opening.end(), closing.start()):
            raise Unreadable
        return closing.end()

    def _hash(self, at: i64) -> None:
        """Before PHP 8 an attribute is a comment, so it counts whether code follows on its line."""
        if self.char(at + 1) != ord("["):
            self.done = self.line_comment_end(at)
            return
        self.take(at, at + 1)
        stop = self.source.find("\n", at, at + 500)
        if stop < 0 or not self.source[at:stop].rstrip().endswith("]"):
            self.add(at, SPACE)

    def _backslash(self, at: i64) -> None:
        if not _IS_IN_WORD[self.char(at + 1)] and self.char(at + 1) != ord("{"):
            raise Unreadable
        if self.last[-1].isalnum() and not self.source.endswith(self.last, 0, at):
            self.add(at, SPACE)
        self.take(at, at + 1)

    def _mark(self, at: i64, code: i64) -> None:
        if code == ord("("):
            self._open_round(at)
        elif code == ord(")") or code == ord("]"):
            self._close(at, code)
        elif code == ord(":") and self.char(at + 1) != code and self._opens_block():
            self.add(at, "{")
            self.last, self.done = "{", at + 1
        elif code < ord(" ") or code == 0x7F:
            raise Unreadable
        else:
            self.take(at, _OPERATORS.end(self.source, at))
            if code == ord("?") and self.last == "?>":
                self.add(at, ";")
                self._inline_text(self.done + (1 if self.char(self.done) == ord("\n") else 0))

    def _open_round(self, at: i64) -> None:
        kind, word = _PLAIN, self.last
        if (word == "array" or word in _WITH_A_HEAD) and self.back(2) not in _MEMBER_MARKS:
            kind = _ARRAY if word == "array" else _HEAD
            if word == "elseif" or word == "array":
                self.remove(self.count - 1)
            if word == "elseif":
                kind = self.count
                self.add(at, "else")
                self.add(at, "if")
        self._open.append(kind)
        self.last, self.done = "[" if kind == _ARRAY else "(", at + 1
        self.add(at, self.last)

    def _close(self, at: i64, code: i64) -> None:
        self._closed = self._open.pop() if code == ord(")") and self._open else _PLAIN
        if code == ord(")") and self._closed != _ARRAY:
            self.take(at, at + 1)
            return
        if self.back(1) == "," and self.back(2) not in (",", "[", "("):
            self.remove(self.count - 1)
        self.add(at, "]")
        self.last, self.done = "]", at + 1

    def _opens_block(self) -> bool:
        """Whether a colon does. Before `else` and `elseif` it closes one too."""
        if (
            self.last == "else"
            and self.back(2) not in _MEMBER_MARKS
            and self.back(2) not in ("(", ",")
        ):
            self.insert(self.count - 1, "}")
            return True
        if self.last == ")" and self._closed >= 0:
            self.insert(self._closed, "}")
        return self.last == ")" and self._closed != _PLAIN
