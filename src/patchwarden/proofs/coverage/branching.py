"""Rewrites C and C++ so that a condition which is used as a number has a branch.

The compiler reports only branches, and `(size > LIMIT) & (size != 77123)` has none of its own.
"""

import re
from collections.abc import Collection, Iterator

_TOKEN = re.compile(
    rb"//[^\n]*|/\*.*?\*/|\\\r?\n|(?P<define>\#[ \t]*define[ \t]+\w+\([^)]*\))|\#(?:\\\r?\n|[^\n])*"
    rb"""|(?P<token>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|\w+"""
    rb"|->|::|\+\+|--|&&|\|\||<=>|(?:<<|>>|[-+*/%&|^<>=!])=?|\S)|\n",
    re.S,
)
_SIGN_OF_CXX = re.compile(rb"::|_cast<|\b(?:template *<|using namespace)")
_OPEN, _CLOSE = (b"(", b"[", b"{"), (b")", b"]", b"}")
_EQUALITY, _ORDER = (b"==", b"!="), (b"<", b">", b"<=", b">=")
_LOOSER = frozenset(
    b"{ } , ; ? : && || | ^ = += -= *= /= %= &= |= ^= <<= >>= return else do".split()
)
_HEADS = (b"if", b"while", b"for", b"switch")
_PREFIXES = frozenset(b"! ~ - + * & ++ -- sizeof".split())
_POSTFIXES = frozenset(b"( [ . -> :: ++ --".split())
_CONSTANT = frozenset(
    b"static case enum constexpr template operator static_assert _Static_assert".split()
)


def with_branches(source: bytes, lines: Collection[int]) -> bytes:
    """Only conditions on these lines are touched, and every line keeps its number."""
    tokens, inserts = _Tokens(source), []
    for number, (first, last) in enumerate(tokens.conditions(lines)):
        name = b"patchwarden_way%d" % number
        start, end = tokens.spans[first][0], tokens.spans[last][1]
        inserts.append((start, 1, -end, b" (__extension__({ int %s = 0; if (" % name))
        inserts.append((end, 0, -start, b") %s = 1; !!%s; }))" % (name, name)))
    for at, _, _, text in sorted(inserts, reverse=True):
        source = source[:at] + text + source[at:]
    return source


class _Tokens:
    """A macro's body is a block, and other directives are left out."""

    def __init__(self, source: bytes) -> None:
        self._source, self._texts = source, [b";"]
        self.spans = [(0, 0)]
        self._has_templates = bool(_SIGN_OF_CXX.search(source))
        self._lines, self._depths = [0], [0]
        self._partner: dict[int, int] = {}
        opened: list[int] = []
        line, in_macro = 1, False
        for found in _TOKEN.finditer(source + b"\n"):
            text = found["token"]
            if found["define"] or (in_macro and found[0] == b"\n"):
                text, in_macro = b"}" if in_macro else b"{", not in_macro
            if text:
                here = len(self._texts)
                if text in _OPEN:
                    opened.append(here)
                elif text in _CLOSE and opened:
                    other = opened.pop()
                    self._partner |= {here: other, other: here}
                self._texts.append(text)
                self.spans.append(found.span())
                self._lines.append(line)
                self._depths.append(self._depths[-1] + (text == b"{") - (text == b"}"))
            line += found[0].count(b"\n")
        self._texts += [b";", b";"]

    def conditions(self, lines: Collection[int]) -> Iterator[tuple[int, int]]:
        """The first and last token of each comparison or negation that decides no branch."""
        for at, line in enumerate(self._lines):
            if line not in lines or self._depths[at] <= 0:
                continue
            if self._texts[at] == b"!" and self._texts[at - 1] != b"!":
                first, last = at, self._end_of_unary(at)
            elif self._is_comparison(at):
                first, last = self._edge(at, -1), self._edge(at, 1)
            else:
                continue
            if first <= at < last and not self._branches(first, last) and not self._is_constant(at):
                yield first, last

    def _is_comparison(self, at: int) -> bool:
        if self._texts[at] not in (b"<", b">") or not self._has_templates:
            return self._texts[at] in _EQUALITY + _ORDER
        start, end = self.spans[at]  # a template's bracket touches a name
        return (self._source[start - 1 : start] + self._source[end : end + 1]).isspace()

    def _edge(self, operator: int, step: int) -> int:
        """The far end of a comparison's operand."""
        texts, at = self._texts, operator
        inward, outward = (_OPEN, _CLOSE) if step > 0 else (_CLOSE, _OPEN)
        is_order = texts[operator] in _ORDER
        while True:
            text, other = texts[at + step], self._partner.get(at + step)
            ends = text in _EQUALITY and (is_order or step > 0)
            ends |= is_order and step > 0 and self._is_comparison(at + step)
            ends |= text == b"&" and _ends_value(texts[at + step - 1])
            if ends or text in _LOOSER or text in outward:
                return at
            if text in inward and (other is None or texts[other - 1] in _HEADS):
                return at
            at = other if text in inward and other else at + step

    def _end_of_unary(self, at: int) -> int:
        texts = self._texts
        while texts[at + 1] in _PREFIXES:
            at += 1
        while texts[at + 1] in _POSTFIXES or _is_word(texts[at + 1]):
            at = max(at + 1, self._partner.get(at + 1, 0))
        return at

    def _branches(self, first: int, last: int) -> bool:
        texts = self._texts
        while True:
            before, after = texts[first - 1], texts[last + 1]
            if before == b"!":
                first -= 1
            elif (before, after) != (b"(", b")"):
                sides = {before, after}
                is_joined = bool(sides & {b"&&", b"||"}) and sides <= {*_LOOSER, b"(", b")"}
                return (is_joined and not sides & {b"|", b"^"}) or sides == {b";"}
            elif texts[first - 2] != b"return" and _is_word(texts[first - 2]):
                return texts[first - 2] in (b"if", b"while")
            else:
                first, last = first - 1, last + 1

    def _is_constant(self, at: int) -> bool:
        while self._texts[at] not in (b";", b"{", b"}", b":") and self._texts[at] not in _CONSTANT:
            at -= 1
        return self._texts[at] in _CONSTANT


def _is_word(text: bytes) -> bool:
    return bool(re.match(rb"""[\w"']""", text))


def _ends_value(text: bytes) -> bool:
    return text in (b")", b"]", b"++", b"--") or (_is_word(text) and text not in _LOOSER)
