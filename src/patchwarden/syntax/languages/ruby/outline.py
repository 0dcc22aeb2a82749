"""The statements of Ruby, nested as other languages would nest them.

`return unless a` is an `if` with a body, a block that is passed to a method is a loop, a method
with `rescue` has a `try` inside it, and a method's last expression is a `return`.
"""

from patchwarden.syntax.languages.ruby.blocks import CLAUSES, SPACE
from patchwarden.syntax.languages.ruby.shapes import Shaper
from patchwarden.syntax.outline.expressions import ASSIGNMENTS, CLOSING, OPENING, mentions
from patchwarden.syntax.outline.statements import JUMPS, Outline, Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END

_MODIFIERS = frozenset("if unless while until rescue".split())
_BRANCHES = frozenset("if unless case begin".split())
_DEEPEST = 60

_Result = tuple[str, ...]
"""What is done with a block's last value: `return`, `name =` or nothing."""
_RETURNED, _ANSWERED = ("return",), ("return", "?")
"""The second is a predicate's result, which is meant as one even if it is a call."""


def statements(code: Code, start: int, end: int) -> list[Statement]:
    """For the language's `outline`."""
    splitter = _Splitter(code, start, end)
    splitter.block(0, len(splitter.words), None, (), 0)
    return splitter.outline.statements


class _Splitter:
    def __init__(self, code: Code, start: int, end: int) -> None:
        self.words = code.lexicon.spell_all(code.text[start:end])
        self.offset, self.outline, self.shaper = start, Outline(code), Shaper()
        self.closers: dict[int, int] = {}
        """Where each block ends. Braces around one expression are no block."""
        opened: list[int] = []
        last_end = -1
        for at, word in enumerate(self.words):
            if word == "{":
                opened.append(at)
            elif word in (END, "end"):
                last_end = at
            elif word == "}" and opened:
                opening = opened.pop()
                if last_end > opening or self._word(at + 1) in CLAUSES:
                    self.closers[opening] = at

    def _word(self, at: int) -> str:
        return self.words[at] if at < len(self.words) else ""

    def block(
        self, at: int, stop: int, parent: Statement | None, result: _Result, depth: int
    ) -> None:
        """Adds the statements between two positions."""
        stop -= stop > at and self.words[stop - 1] == "end"
        while at < stop:
            end = at
            while end < stop and self.words[end] != END:
                end = self.closers.get(end, end) + 1
            end = min(end, stop)
            if end > at:
                self._statement(at, end, parent, result if end + 1 >= stop else (), depth)
            at = end + 1

    def _add(self, words: list[str], at: int, end: int, parent: Statement | None) -> Statement:
        return self.outline.add(words, self.offset + at, self.offset + end, parent)

    def _head(self, words: list[str], at: int, end: int, parent: Statement | None) -> Statement:
        head = self._add(words, at, end, parent)
        head.opens = True
        return head

    def _statement(
        self, at: int, end: int, parent: Statement | None, result: _Result, depth: int
    ) -> None:
        modifier, opening = self._parts(at, end) if depth < _DEEPEST else (None, None)
        if modifier is not None and self.words[modifier + 1] == "rescue":
            head = self._head(["try"], at, at + 1, parent)
            self._statement(at, modifier, head, result, depth + 1)
            head = self._head(["rescue"], modifier, modifier + 2, parent)
            self._statement(modifier + 2, end, head, result, depth + 1)
        elif modifier is not None:
            words = self.shaper.head(self.words[modifier + 1 : end])
            head = self._head(words, at, end + 1, parent)
            self._statement(at, modifier, head, result if words[0] == "if" else (), depth + 1)
        elif opening is not None:
            self._compound(at, opening, end, parent, result, depth + 1)
        elif self.words[at : at + 1] == ["def"] and (equals := self._endless(at, end)):
            head = self._head(self.shaper.head(self.words[at:equals]), at, equals + 1, parent)
            self._statement(equals + 1, end, head, _ANSWERED, depth + 1)
        elif words := self.shaper.statement(self.words[at:end]):
            after = end + (self._word(end) == END)
            self._add(_with_result(words, result), at, after, parent).is_value = bool(result)

    def _parts(self, at: int, end: int) -> tuple[int | None, int | None]:
        """A statement's last modifier, and its first block."""
        modifier = opening = None
        depth = 0
        while at < end:
            word = self.words[at]
            if at in self.closers:
                opening, at = at if opening is None else opening, self.closers[at]
            elif word == SPACE and not depth and self._word(at + 1) in _MODIFIERS:
                modifier = at
            else:
                depth += (word in OPENING) - (word in CLOSING)
            at += 1
        return modifier, opening

    def _endless(self, at: int, end: int) -> int | None:
        """The `=` of `def a(b = 1) = c`."""
        depth = 0
        for position in range(at, end):
            depth += (self.words[position] in OPENING) - (self.words[position] in CLOSING)
            if not depth and self.words[position] == "=":
                return position
        return None

    def _compound(
        self, at: int, opening: int, end: int, parent: Statement | None, result: _Result, depth: int
    ) -> None:
        """A block with its clauses, and what follows it in the same statement."""
        words = self.words[at:opening]
        keyword = next((n for n, word in enumerate(words) if word in _BRANCHES), 0)
        if keyword and words[keyword - 1] in ASSIGNMENTS:
            result, words = tuple(self.shaper.statement(words[:keyword])), words[keyword:]
        first = opening + 1
        if self._word(first) == "|" and "|" in self.words[first + 1 : self.closers[opening]]:
            first = self.words.index("|", first + 1) + 1
            words = [*words, "do", *self.words[opening + 1 : first]]
        closer = self.closers[opening]
        has_next = not {"next", "break"}.isdisjoint(self.words[first:closer])
        head = self._head(self.shaper.head(words, has_next=has_next), at, first, parent)
        if head.first == "def":
            result = _result_of(head)
        elif head.first not in ("if", "switch", "try"):
            result = ()
        if head.first == "switch":
            parent = head
        elif head.first != "try" and self._word(closer + 1) in ("rescue", "ensure"):
            parent, head = head, self._head(["try"], first, first, head)
        self.block(first, closer, head, result, depth)
        while closer + 1 < end:
            at = closer + 1
            opening = next((n for n in range(at, end) if n in self.closers), end)
            if self.words[at] not in CLAUSES or opening == end:
                if not CLOSING.issuperset(self.words[at:end]):
                    self._statement(at, end, parent, (), depth)
                return
            head = self._head(self.shaper.head(self.words[at:opening]), at, opening + 1, parent)
            closer = self.closers[opening]
            self.block(opening + 1, closer, head, () if head.first == "finally" else result, depth)


def _result_of(header: Statement) -> _Result:
    name = "".join(header.words).partition("(")[0]
    if name == "definitialize" or name.endswith("="):
        return ()
    return _ANSWERED if name.endswith("?") else _RETURNED


def _with_result(words: list[str], result: _Result) -> list[str]:
    """A method that ends in a call or an assignment does so for its effect, as a rule."""
    if not result or words[0] in JUMPS:
        return words
    if result[0] != "return":
        return [*result, *words]
    first = next(iter(mentions(tuple(words))), None)
    is_call = first and first.is_call and not first.start and words[-1] in (")", "}")
    is_effect = (is_call and result == _RETURNED) or not ASSIGNMENTS.isdisjoint(words[:4])
    return words if is_effect else ["return", *words]
