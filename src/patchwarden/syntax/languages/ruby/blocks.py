"""Ruby's statements and blocks, as tokens.

A block of keywords is put in braces, so that it nests as in other languages: `if a; b; else c end`
has the tokens `if a { b END } else { c END end }`.
"""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.scanner import Scanner
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable

SPACE: Final = " "
"""The token for a space that changes the meaning, as in `f (1)`. It also marks the sign of `-1.abs`
and the `if` of `a if b`."""
CLAUSES: Final = frozenset("elsif else when in rescue ensure".split())

START: Final = 0
"""A value may start, and a line end counts."""
JOINED: Final = 1
"""A value may start, on this line or a later one."""
OPTIONAL: Final = 2
"""After `return` or a label: a value may start, and `if` is a modifier."""
NAME: Final = 3
"""After a variable or a method, which may be given an argument without brackets."""
VALUE: Final = 4


class Block:
    """What a bracket, a keyword or a literal's `#{` opens."""

    def __init__(self, outer: "Block | None", opener: str, in_head: bool) -> None:
        self.outer, self.opener, self.in_head = outer, opener, in_head
        self.questions = 0
        """How many `?` wait for their `:`."""
        self.in_parameters = False
        self.literal: Literal | None = None
        self.in_literal: bool = outer is not None and outer.in_literal


class Literal:
    """One that is being read. `start` and `count` say where it starts, in source and in tokens."""

    def __init__(self, start: i64, count: i64, opener: i64, expands: bool, has_flags: bool) -> None:
        self.start, self.count, self.expands, self.has_flags = start, count, expands, has_flags
        mate = "([{<".find(chr(opener))
        self.opener, self.closer = opener, opener if mate < 0 else i64(ord(")]}>"[mate]))
        self.depth = 1


class BlockScanner(Scanner):
    def __init__(self, lexicon: Lexicon, source: str) -> None:
        super().__init__(lexicon, source)
        self.block, self.state = Block(None, "", False), i64(START)
        self.last = END
        self.last_offset = i64(0)
        """Where a line end after the latest token, or here-document, goes."""

    def at_statement_start(self) -> bool:
        return self.last == END or self.last == "{"

    def enter(self, opener: str, in_head: bool) -> None:
        self.block = Block(self.block, opener, in_head)

    def leave(self) -> Block:
        block = self.block
        if block.outer is None or block.in_head:
            raise Unreadable
        self.block = block.outer
        return block

    def end_head(self, offset: i64) -> None:
        if self.block.in_head:
            self.add(offset, "{")
            self.block.in_head, self.last = False, "{"
        self.state = START

    def end_statement(self) -> None:
        offset = max(self.done, self.last_offset)
        if not self.block.in_head and not self.at_statement_start():
            self.add(offset, END)
            self.last = END
        self.end_head(offset)
        self.block.questions = 0

    def keyword(self, start: i64, end: i64, word: str) -> None:
        """One that opens, divides or closes a block."""
        if word == "end" or word in CLAUSES:
            self.end_statement()
            if word == "end":
                self.add(start, word)
            self.add(start, "}")
            if not self.leave().opener.isalpha():
                raise Unreadable
        if word == "end":
            self.last, self.done, self.state = "}", end, VALUE
            return
        self.take(start, end)
        self.enter(word, True)
        self.state = START
        if word == "else" or word == "ensure" or word == "begin":
            self.end_head(start)
