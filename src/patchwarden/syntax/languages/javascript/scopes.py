"""The named functions and classes of JavaScript. One that is assigned has its target's name."""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.javascript.brackets import BLOCK, MEMBERS, OBJECT, TYPE
from patchwarden.syntax.languages.scanning.nesting import HEAD_TOKENS, Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_MODIFIERS: Final = frozenset(
    "async static get set * public private protected readonly override abstract declare".split()
)
_DECLARERS: Final = frozenset("const let var using".split())


def find_scopes(code: Code, braces: Marks) -> list[Scope]:
    """With the kind of each opening brace, by its position."""
    return _Finder(code, braces).run()


class _Finder(Nesting):
    def __init__(self, code: Code, braces: Marks) -> None:
        super().__init__(code)
        self._braces = braces

    def run(self) -> list[Scope]:
        for at in self.positions("=> function class interface enum namespace ("):
            word = self.word(at)
            if word == "(":
                if self._kind(self.outer(at)) in (MEMBERS, OBJECT):
                    self._method(at)
            elif word == "=>":
                self._arrow(at)
            elif self.word(at - 1) not in (".", "?."):
                self._declaration(at, word)
        return self.scopes()

    def _kind(self, brace: i64) -> int:
        return self._braces.get(brace, -1) if self.word(brace) == "{" else -1

    def _body_end(self, at: i64) -> i64:
        """Past the body that follows a head; -1 if it has none."""
        for _ in range(HEAD_TOKENS):
            word = self.word(at)
            if word == "{" and self._kind(at) <= MEMBERS:
                return self.after(at)
            if word in "\n;=)]}" or (word == "," and self._kind(self.outer(at)) == OBJECT):
                break
            at = max(self.after(at), self.after_angles(at))
        return -1

    def _declaration(self, at: i64, keyword: str) -> None:
        name = at + (2 if self.word(at + 1) == "*" else 1)
        is_named = self.is_name(name) and self.word(name) != "extends"
        start = at - (1 if self.word(at - 1) in ("async", "abstract", "const") else 0)
        if keyword == "function" or keyword == "class":
            end = self._body_end(name) if is_named or self.word(name) != ":" else -1
            if end < 0 or self._add_assigned(start, end, keyword == "function"):
                return
        else:
            body = name
            while self.word(body) not in "{;\n=)]}" and body < name + 10 * HEAD_TOKENS:
                body = max(self.after(body), self.after_angles(body))
            end = self.after(body) if self.word(body) == "{" else -1
        if is_named:
            stop = name + 1
            while keyword == "namespace" and self.word(stop) == ".":
                stop += 2
            self.add(start, end, self.name(name, stop), keyword == "function")

    def _method(self, parameters: i64) -> None:
        if self.word(self.after(parameters)) not in ("{", ":"):
            return
        stop = self._before_angles(parameters)
        start = name = self.before(stop)
        while self.word(start - 1) in _MODIFIERS:
            start -= 1
        follows = self.word(start - 1)
        is_decorated = self._kind(self.outer(parameters)) == MEMBERS and (
            follows == ")" or self.word(start - 2) == "@"
        )
        if follows in "{};,\n" or self.is_comment(start - 1) or is_decorated:
            self.add(start, self._body_end(parameters), self.name(name, stop), True)

    def _before_angles(self, at: i64) -> i64:
        """The start of the type parameters that end here."""
        depth, start = 0, at
        while self.word(at - 1) == ">" and start > max(0, at - HEAD_TOKENS):
            start = self.before(start)
            depth += 1 if self.word(start) == ">" else -1 if self.word(start) == "<" else 0
            if depth == 0:
                return start
        return at

    def _arrow(self, arrow: i64) -> None:
        start = self._before_angles(self._parameters(arrow))
        start -= 1 if self.word(start - 1) == "async" else 0
        if self.word(start - 1) not in ("=", ":") and not self._is_wrapped(start):
            return
        end = arrow + 1
        if self._kind(end) == BLOCK:
            end = self.after(end)
        else:
            while self.word(end) not in "\n;,)]}" and end < arrow + 100 * HEAD_TOKENS:
                if self.word(end) == "=>" and self.word(end - 2) == "=":
                    break
                end = max(self.after(end), self.after_angles(end))
        self._add_assigned(start, end, True)

    def _parameters(self, arrow: i64) -> i64:
        """Where they start, before any type of the result."""
        at = arrow
        while at > max(0, arrow - HEAD_TOKENS) and self.word(at - 1) not in "\n;,=?([{":
            if self.word(at - 1) == ":":
                if self.word(at - 2) == ")":
                    return self.before(at - 1)
                break
            at = min(self.before(at), self._before_angles(at))
        return self.before(arrow)

    def _is_wrapped(self, value: i64) -> bool:
        """`const check = memoize(` comes before it."""
        is_argument = self.word(value - 1) == "(" and self.is_name(value - 2)
        return is_argument and self.word(value - 3) == "=" and self.word(value - 5) in _DECLARERS

    def _add_assigned(self, value: i64, end: i64, is_function: bool) -> bool:
        """Whether the value is the whole of an assignment, a field or an object's entry."""
        if is_function and self._is_wrapped(value):
            value, end = value - 2, self.after(value - 1)
        mark = value - 1
        if mark < 1 or not (self.word(end) in "\n;,)]}" or self.is_comment(end)):
            return False
        kind = self._kind(self.outer(mark))
        if self.word(mark) == ":" and kind == OBJECT:
            start = name = self.before(mark)
            if self.word(start - 1) not in "{," and not self.is_comment(start - 1):
                return False
            stop = mark
        elif self.word(mark) == "=" and kind != TYPE:
            name, stop = self._target(mark, kind == MEMBERS)
            start = name
            while kind == MEMBERS and self.word(start - 1) in _MODIFIERS:
                start -= 1
        else:
            return False
        self.add(start, end, self.name(name, stop), is_function)
        return True

    def _target(self, equals: i64, is_field: bool) -> tuple[i64, i64]:
        """The span of what is assigned to, without its type. It is empty if a type is declared."""
        at, floor = equals, max(0, equals - HEAD_TOKENS)
        while at > floor and self.word(at - 1) not in "\n;,=([{":
            at = min(self.before(at), self._before_angles(at))
            if self._kind(at) == BLOCK:
                break
            if self.word(at) == "type" and self.is_name(at + 1):
                return equals, equals
            if self.word(at) == ":" and (is_field or self.word(at - 2) in _DECLARERS):
                stop = at - (1 if self.word(at - 1) in "?!" else 0)
                return stop - 1, stop
        at = self.before(equals)
        while at > floor and (self.word(at) in "([" or self.word(at - 1) == "."):
            if self.word(at) in "([" and not (self.is_name(at - 1) or self.word(at - 1) in ")]"):
                break
            at = self.before(at - 1 if self.word(at - 1) == "." else at)
        return at, equals
