"""The statements of a language whose blocks are in braces."""

from typing import Final

from patchwarden.syntax.outline.idioms import Types
from patchwarden.syntax.outline.statements import Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.find_char import Marks
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, END

_HEADS: Final = frozenset("if for while switch else foreach elseif".split())
_BEFORE_A_VALUE: Final = frozenset("= , ( [ ? < return".split())
_TYPES: Final = ("interface", "struct")
_MARKS: Final = Marks("()[]{};:" + END + DIRECTIVE)
_LONGEST_HEADER: Final = 200
_DEEPEST: Final = 200


def with_parentheses(code: Code, start: int, end: int) -> list[Statement]:
    """For `if (x) y;`, as in C, Java and JavaScript."""
    return _Splitter(code, start, end, False).run()


def with_bare_heads(code: Code, start: int, end: int) -> list[Statement]:
    """For `if x { y }`, as in Go and Rust."""
    return _Splitter(code, start, end, True).run()


class _Open:
    """A block that is being read. One with no braces ends with its first statement."""

    def __init__(self, head: Statement, is_braced: bool, depth: int, values: int) -> None:
        self.head, self.is_braced, self.depth, self.values = head, is_braced, depth, values
        self.is_case = not is_braced and head.is_label


class _Splitter:
    def __init__(self, code: Code, start: int, end: int, has_bare_heads: bool) -> None:
        self.text, self.offset, self.has_bare_heads = code.text[start:end], start, has_bare_heads
        self.words = code.lexicon.spell_all(self.text)
        self.outline, self.types = Outline(code), code.language.idioms.types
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
        if len(self.blocks) >= _DEEPEST or (at > self.first and self._opens_a_value(at)):
            return False
        return not self.values or self._ends_a_header(at)

    def _opens_a_value(self, at: int) -> bool:
        """Or a type, or the first value of a constructor's field."""
        before, head = self.words[at - 1], self.text[max(self.first, at - _LONGEST_HEADER) : at]
        if self.has_bare_heads:  # Rust's `let a = {` and `where T: Send, {` open blocks
            if before == "=" or (before == "," and "where" in self.words[at - len(head) : at]):
                return False
        elif before == ":":
            return self.depth > 0 or head.endswith("):")
        elif self.types == Types.BEFORE and "):" in head and "?" not in head:
            return before.isidentifier() or before in _BEFORE_A_VALUE
        is_bound = self.depth > 0 or self._word(at + 1) == "}"
        return before in _BEFORE_A_VALUE or (is_bound and before in _TYPES)

    def _ends_a_header(self, brace: int) -> bool:
        """Whether a row of a literal is a function: `read(path) {` or `read: () => {`."""
        if self.words[brace - 1] in ("=>", "->", "|"):
            return True
        depth = 0
        for at in range(brace - 1, max(self.first, brace - _LONGEST_HEADER), -1):
            word = self.words[at]
            depth += (word in (")", "]", "}")) - (word in ("(", "[", "{"))
            if depth < 0 or (not depth and word == "," and self.words[brace - 1] != ">"):
                return False
            if not depth and word == "(":  # C's `(struct point){` is a value
                return self.words[at - 1].isidentifier() or self.words[at - 1] in ("]", ">", "*")
        return False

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
            self.blocks.append(_Open(head, is_braced, self.depth, self.values))
        self.depth = self.values = 0

    def _case(self, at: int) -> None:
        if self.blocks and self.blocks[-1].is_case:
            self.blocks.pop()
        head = self._add(at, at + 1)
        head.opens = head.is_label = True
        self.blocks.append(_Open(head, False, 0, 0))

    def _label(self, at: int) -> None:
        """In a record or a literal, `name:` opens a field instead."""
        head = self.blocks[-1].head if self.blocks else None
        if not (self.has_bare_heads and head and "(" not in head.words and not head.is_condition):
            self._add(at, at + 1).is_label = True

    def _finish(self, stop: int, following: int) -> None:
        if self.text[self.first : stop].strip(")]},;" + END):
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
                self.depth, self.values = closed.depth, closed.values
                break
        if not self.depth and self._word(at + 1) not in ("else", "catch", "finally"):
            self._end_unbraced()
