"""A statement, its place among the blocks, and which statements can run before which."""

from collections.abc import Iterator
from typing import Final

from patchwarden.syntax.outline.expressions import Words, plain
from patchwarden.syntax.tokens.code import Code

RAISES: Final = frozenset("raise throw panic".split())
LEAVES: Final = RAISES | frozenset("return goto exit co_return bail".split())
JUMPS: Final = LEAVES | frozenset("break continue".split())
LOOPS: Final = frozenset("for while do loop until foreach".split())
CONDITIONS: Final = frozenset("if elif elsif elseif unless while until switch match for".split())
HANDLERS: Final = frozenset("except catch rescue".split())
ALTERNATIVES: Final = HANDLERS | frozenset("else elif elsif elseif finally ensure".split())
CASES: Final = frozenset("case default when".split())
DIRECTIVE: Final = "#"
"""The first word of a preprocessor line."""


class Statement:
    """A simple statement or the head of a block, as words with no terminator.

    `start` and `end` are token positions. A variable inside a literal follows it as a word.
    """

    def __init__(self, words: Words, start: int, end: int, parent: "Statement | None") -> None:
        self.words, self.start, self.end, self.parent = words, start, end, parent
        self.first = words[0] if words else ""
        self.body: list[Statement] = []
        self.opens = self.is_label = False
        self.is_value = False
        """It ends a block with no terminator, and so is the block's value."""
        self.previous: Statement | None = None
        """Its neighbours in its own block."""
        self.next: Statement | None = None
        self.index = 0
        self._key: Words | None = None

    @property
    def key(self) -> Words:
        """Its words as they are compared: plain, and after any renaming."""
        if self._key is None:
            self._key = plain(self.words)
        return self._key

    def rename(self, names: dict[str, str]) -> None:
        self._key = plain(tuple([names.get(word, word) for word in self.words]))

    def __repr__(self) -> str:
        return " ".join(self.words)

    def copy(self) -> "Statement":
        """One that can be renamed by itself."""
        twin = Statement(self.words, self.start, self.end, self.parent)
        twin.opens, twin.index = self.opens, self.index
        return twin

    def heads(self) -> "list[Statement]":
        """The heads of the blocks that it is in, innermost first."""
        found, head = [], self.parent
        while head:
            found.append(head)
            head = head.parent
        return found

    def inside(self) -> "Iterator[Statement]":
        """Every statement of its block, at any depth."""
        pending = self.body[::-1]
        while pending:
            each = pending.pop()
            yield each
            pending += each.body[::-1]

    def opener(self) -> "Statement":
        """The `if` of an `else`, or the `try` of a handler; otherwise itself."""
        found = self
        while found.first in ALTERNATIVES and found.previous:
            found = found.previous
        return found

    def alternatives(self) -> "list[Statement]":
        """The `else`s of an `if`, or the handlers of a `try`."""
        found, each = [], self.next
        while each and each.first in ALTERNATIVES:
            found.append(each)
            each = each.next
        return found

    @property
    def is_condition(self) -> bool:
        return self.first in CONDITIONS or self.words[:2] == ("else", "if")


class Outline:
    """Collects statements in order, as a language's splitter finds them."""

    def __init__(self, code: Code) -> None:
        self.statements: list[Statement] = []
        self._interpolation = code.language.idioms.interpolation
        self._latest: dict[Statement | None, Statement] = {}

    def add(self, words: list[str], start: int, end: int, parent: Statement | None) -> Statement:
        statement = Statement(self._opened(words), start, end, parent)
        statement.index = len(self.statements)
        self.statements.append(statement)
        if parent:
            parent.body.append(statement)
        if statement.first != DIRECTIVE:
            statement.previous, self._latest[parent] = self._latest.get(parent), statement
            if statement.previous:
                statement.previous.next = statement
        return statement

    def _opened(self, words: list[str]) -> Words:
        """With the variables of each literal taken out, and put after it."""
        pattern = self._interpolation
        if pattern is None:
            return tuple(words)
        opened: list[str] = []
        for word in words:
            found = list(pattern.finditer(word)) if len(word) > 3 and "{" in word else []
            opened.append(pattern.sub("{}", word) if found else word)
            for match in found:
                opened.append("+")
                opened += match[match.lastindex or 0].replace(".", " . ").split()
        return tuple(opened)


def flows_to(earlier: Statement, later: Statement) -> bool:
    """Whether `later` can run after `earlier`, without going round a loop."""
    if earlier.index >= later.index or are_apart(earlier, later):
        return False
    around = [later, *later.heads()]
    top = earlier
    while top.parent and top.parent not in around:
        top = top.parent
        last = top.body[-1].first
        if last in LEAVES or (last == "continue" and top.first not in LOOPS):
            return False
    if top in around:
        return True
    branch = next(each for each in around if each.parent is top.parent)
    if top.first in CASES and branch.first in CASES:
        return False
    is_sibling = branch.first in ALTERNATIVES and branch.opener() is top.opener()
    return not is_sibling or top is earlier or top.first == "try"


def are_apart(one: Statement, other: Statement) -> bool:
    """Whether each is in a function of its own that no block holds, as two routes are."""
    while one.parent:
        one = one.parent
    while other.parent:
        other = other.parent
    return one is not other and opens_a_function(one) and opens_a_function(other)


def opens_a_function(head: Statement) -> bool:
    is_marked = any(word in head.words for word in ("=>", "function", "func"))
    return head.opens and (is_marked or head.words[-1:] in (("->",), ("static",)))


def dominates(earlier: Statement, later: Statement) -> bool:
    """Whether `earlier` has run whenever `later` does, jumps apart."""
    return earlier.index < later.index and (not earlier.parent or earlier.parent in later.heads())
