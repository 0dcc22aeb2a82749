"""Go's tokens, with an end wherever Go inserts a semicolon."""

import re
from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.scanner import (
    ActingComments,
    Operators,
    Scanner,
    is_closer,
    is_opener,
)
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable, starts_word, word_end

_OPERATORS: Final = Operators(
    "<< >> &^ += -= *= /= %= &= |= ^= <<= >>= &^= && || <- ++ -- == != <= >= := ..."
)
_ACTING: Final = ActingComments(
    r"//(?:go:|export |extern |sys|\s*(?:Unordered o|O)utput:)|/[/*]line "
    r"|//\s*\+[a-z][\w.-]*(?:[:=]|\s*\Z)|//\s*\+build"  # markers, as `+kubebuilder:`
    r"|//(?!nolint|lint|revive|nosec|gosec|todo|https?:)[a-z\d]+:[a-z\d]"  # any tool's
    r"|//\s*(?:swagger:|@(?:Security|Router|Param)\b)",
    {},
)
_BLANK_LINE: Final = re.compile(r"[ \t]*\n[ \t]*\n")
_HEADS: Final = frozenset("if for switch select else func".split())
_TYPE_TOKENS: Final = 40


def closer(source: str) -> str:
    """A file that may import "C" is read whole, as that changes the comments before it."""
    return "" if '"C"' in source or "`C`" in source else "}"


class _Bracket:
    def __init__(self, outer: "_Bracket | None", is_block: bool, opens_type: bool) -> None:
        self.outer, self.is_block, self.opens_type = outer, is_block, opens_type
        self.heads = 0
        """How many keywords here wait for their block."""
        self.type_end = i64(-1)
        """Past the latest `[]`, `map[…]` or `struct{…}` here."""
        self.is_import = False


class GoScanner(Scanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self._bracket = _Bracket(None, False, False)
        self._may_end = False
        self._preamble_end = i64(0)
        """The comments from the first token to `import "C"` are C code."""

    def run(self) -> None:
        self._scan()
        if self._preamble_end > 0:
            self.cut_back(0)
            self.comments.clear()
            self.last, self._may_end = "", False
            self._scan()

    def finish(self) -> None:
        if self._may_end:
            self.add(self.done, END)
        self.add_comments()

    def pause(self) -> Hashable:
        self.require_last("}")
        around: list[tuple[bool, bool, int]] = []
        bracket: _Bracket | None = self._bracket
        while bracket:
            around.append((bracket.is_block, bracket.opens_type, bracket.heads))
            bracket = bracket.outer
        return tuple(around)

    def resume(self, state: Any) -> None:
        outer = None
        for is_block, opens_type, heads in reversed(state):
            outer = self._bracket = _Bracket(outer, is_block, opens_type)
            outer.heads = heads
        self.last, self._may_end = "}", True

    def comment(self, start: i64, end: i64) -> None:
        """A directive must open its line. A blank line cuts a preamble off, and arms `+build`."""
        source, text = self.source, self.source[start:end]
        if text.startswith(("//go:", "//export ")):
            margin = source[max(start - 200, 0) : start].rpartition("\n")[2]
            self.comments.append((start, f" {text}" if margin.strip() else text))
        elif (self.last and start < self._preamble_end) or _ACTING.has(text):
            self.comments.append((start, f"{text} " if _BLANK_LINE.match(source, end) else text))

    def _scan(self) -> None:
        at = i64(0)
        while (at := self.skip(at)) < self.size:
            code = self.char(at)
            if self._may_end and (self.has_break or (code == ord("}") and self._bracket.is_block)):
                self.add(self.done, END)
                self._bracket.heads, self._may_end = 0, False
            self.add_comments()
            if starts_word(code):
                self._word(at)
            elif code == ord('"') or code == ord("'") or code == ord("`"):
                self._literal(at, code)
            elif self.starts_number(at):
                self.take(at, self.number_end(at))
                self._may_end = True
            else:
                self._mark(at, code)
            at = self.done

    def _word(self, at: i64) -> None:
        before = self.last
        self.take(at, word_end(self.source, at))
        if self.last in _HEADS and not (self._may_end and before in ("]", "else")):
            self._bracket.heads += 1
        self._may_end = True

    def _literal(self, at: i64, quote: i64) -> None:
        end = self.source.find("`", at + 1) + 1 if quote == ord("`") else self.quoted_end(at, True)
        if end == 0:
            raise Unreadable
        self.take_lines(at, end)
        is_c = self.last == '"C"' or self.last == "`C`"
        if is_c and (self._bracket.is_import or "import" in (self.back(2), self.back(3))):
            self._preamble_end = max(self._preamble_end, at)
        self._may_end = True

    def _mark(self, at: i64, code: i64) -> None:
        bracket = self._bracket
        if is_opener(code):
            self._bracket = self._opened(code)
        elif is_closer(code):
            if bracket.outer is None:
                raise Unreadable
            self._bracket = bracket.outer
            if bracket.opens_type:
                bracket.outer.type_end = self.count + 1
        elif code == ord("\\"):
            raise Unreadable
        self.take(at, _OPERATORS.end(self.source, at))
        self._may_end = is_closer(code) or self.last == "++" or self.last == "--"

    def _opened(self, code: i64) -> _Bracket:
        outer, last = self._bracket, self.last
        if code == ord("["):
            opens_type = not self._may_end or last in ("map", "range", "return")
            return _Bracket(outer, False, opens_type or outer.type_end == self.count)
        if code == ord("("):
            bracket = _Bracket(outer, False, False)
            bracket.is_import = last == "import"
            return bracket
        if last == "struct" or last == "interface":
            return _Bracket(outer, last == "struct", True)
        if outer.heads > 0 and not self._is_literal_in_head():
            outer.heads -= 1
            return _Bracket(outer, True, False)
        return _Bracket(outer, outer.is_block and self.back(1) in (END, ";", "{", ":"), False)

    def _is_literal_in_head(self) -> bool:
        """The first brace of `range []int{1} {`, and not that of `func() []int {`."""
        steps = self.count - self._bracket.type_end
        if steps > _TYPE_TOKENS:
            return False
        for step in range(1, steps + 1):
            word = self.back(step)
            if word != "." and word != "*" and not starts_word(ord(word[0])):
                return False
        for step in range(steps + 1, steps + _TYPE_TOKENS):
            if (word := self.back(step)) in ("range", ":=", "=", "==", "!="):
                return True
            if word == ")" or word in _HEADS:
                break
        return False
