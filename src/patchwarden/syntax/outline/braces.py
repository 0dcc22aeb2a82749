"""The statements of a language whose blocks are in braces."""

from typing import Final

from patchwarden.syntax.outline.statements import Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.find_char import Marks
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END

_HEADS: Final = frozenset("if for while switch else foreach elseif".split())
_BEFORE_A_VALUE: Final = frozenset("= , ( [ ? < return".split())
_EMPTY_TYPES: Final = ("interface", "struct")
_MARKS: Final = Marks("()[]{};:" + END + DIRECTIVE)
_DEEPEST: Final = 200


def with_parentheses(code: Code, start: int, end: int) -> list[Statement]:
    """For `if (x) y;`, as in C, Java and JavaScript."""
    return _Splitter(code, start, end, False).run()


def with_bare_heads(code: Code, start: int, end: int) -> list[Statement]:
    """For `if x { y }`, as in Go and Rust."""
    return _Splitter(code, start, end, True).run()


class _Open:
    """A block that is being read. One with no braces ends with its first statement."""

    def __init__(self, head: Statement, is_braced: bool, depth: int) -> None:
        self.head, self.is_braced, self.depth = head, is_braced, depth
        self.is_case = not is_braced and head.is_label


class _Splitter:
    def __init__(self, code: Code, start: int, end: int, has_bare_heads: bool) -> None:
        self.text, self.offset, self.has_bare_heads = code.text[start:end], start, has_bare_heads
        self.words = code.lexicon.spell_all(self.text)
        self.outline = Outline(code)
        self.blocks: list[_Open] = []
        self.first = self.depth = self.values = 0
        """Where the statement began, its open brackets, and how many of those are braces."""

    def run(self) -> list[Statement]:
        text, at = self.text, 0
        while at < len(text):
            if at == self.first and self._is_lone_head(at):
                self._open(at + 1, at + 1, False)
            elif (at := _MARKS.first(text, at, len(text))) < len(text):
                at = self._mark(text[at], at)
            at += 1
        self._finish(len(text), len(text))
        return self.outline.statements

    def _is_lone_head(self, at: int) -> bool:
        return self.words[at] in ("else", "do") and self._word(at + 1) not in ("{", "if")

    def _word(self, at: int) -> str:
        return self.words[at] if at < len(self.words) else ""

    def _mark(self, token: str, at: int) -> int:
        """Follows one bracket or terminator; gives the last position that it has taken."""
        is_head = self._word(self.first) in _HEADS
        if token == DIRECTIVE:
            stop = self.text.find(END, at)
            stop = len(self.text) if stop < 0 else stop
            if at == self.first:
                self._add(stop, stop + 1)
            return stop
        if token == "{" and self._opens_a_block(at):
            self._open(at, at + 1, True)
        elif token in "([{":
            self.depth += 1
            self.values += token == "{"
        elif token == "}" and not self.values:
            self._close(at)
        elif token in ")]}":
            self.depth = max(self.depth - 1, 0)
            self.values -= token == "}"
            has_body = self._word(at + 1) not in ("{", ";", "")
            if token == ")" and is_head and has_body and not (self.depth or self.has_bare_heads):
                self._open(at + 1, at + 1, False)
        elif self.depth or (is_head and self.has_bare_heads):
            pass
        elif token != ":":
            self._finish(at, at + 1)
        elif self._word(self.first) in ("case", "default"):
            self._case(at)
        elif at == self.first + 1 and self._word(at + 1) != "":
            self._label(at)
        return at

    def _opens_a_block(self, at: int) -> bool:
        is_value = at > self.first and self.words[at - 1] in _BEFORE_A_VALUE
        is_value = is_value or (self._word(at + 1) == "}" and self.words[at - 1] in _EMPTY_TYPES)
        if at > self.first + 1 and self.words[at - 1] == ":" and not self.has_bare_heads:
            is_value = self.depth > 0 or self.words[at - 2] == ")"  # a type in a function's header
        return not (is_value or self.values or len(self.blocks) >= _DEEPEST)

    def _add(self, stop: int, following: int) -> Statement:
        parent = self.blocks[-1].head if self.blocks else None
        start, end = self.offset + self.first, self.offset + min(following, len(self.text))
        statement = self.outline.add(self.words[self.first : stop], start, end, parent)
        self.first = following
        return statement

    def _open(self, stop: int, following: int, is_braced: bool) -> None:
        head = self._add(stop, following)
        head.opens = True
        if len(self.blocks) < _DEEPEST:
            self.blocks.append(_Open(head, is_braced, self.depth))
        self.depth = 0

    def _case(self, at: int) -> None:
        if self.blocks and self.blocks[-1].is_case:
            self.blocks.pop()
        head = self._add(at, at + 1)
        head.opens = head.is_label = True
        self.blocks.append(_Open(head, False, 0))

    def _label(self, at: int) -> None:
        """In a record or a literal, `name:` opens a field instead."""
        head = self.blocks[-1].head if self.blocks else None
        if not (self.has_bare_heads and head and "(" not in head.words and not head.is_condition):
            self._add(at, at + 1).is_label = True

    def _finish(self, stop: int, following: int) -> None:
        if self.text[self.first : stop].strip(")],;" + END):
            self._add(stop, following).is_value = self._word(stop) == "}"
        self.first = following
        self._end_unbraced()

    def _end_unbraced(self) -> None:
        blocks = self.blocks
        while blocks and not (blocks[-1].is_braced or blocks[-1].is_case):
            if blocks.pop().head.first in ("if", "else") and self._word(self.first) == "else":
                return

    def _close(self, at: int) -> None:
        self._finish(at, at + 1)
        while self.blocks:
            closed = self.blocks.pop()
            if closed.is_braced:
                self.depth = closed.depth
                break
        if not self.depth and self._word(at + 1) not in ("else", "catch", "finally"):
            self._end_unbraced()
