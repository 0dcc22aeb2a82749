"""Functions, types and tables of C and C++, by brace matching that knows `#if`."""

import re
from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.find_char import Marks
from patchwarden.syntax.tokens.lexicon import DIRECTIVE, Lexicon
from patchwarden.syntax.tokens.scopes import Scope

_DIRECTIVE_LINE: Final = re.compile(rf"{DIRECTIVE}[^\n]*\n?")
_MARKS: Final = Marks("{}" + DIRECTIVE)
_HEADER_TOKENS: Final = 600
_NAME_LENGTH: Final = 200
_SECTIONS: Final = frozenset("public private protected slots signals Q_SLOTS Q_SIGNALS".split())
_NOT_NAMES: Final = frozenset(
    "__attribute__ __declspec throw noexcept alignas decltype requires".split()
)


class _Kind:
    """What a block's header makes of it."""

    def __init__(self, name: str | None, prefix: str | None, is_function: bool = False) -> None:
        self.name, self.is_function = name, is_function
        self.prefix = prefix
        """What qualifies the names inside; None where blocks are not named, as in a function."""


class _Block:
    def __init__(self, outer: "_Block | None", kind: _Kind, start: int = 0) -> None:
        self.outer, self.kind, self.start = outer, kind, start


_Found = tuple[int, int, _Kind]
_PLAIN: Final = _Kind(None, None)
_FILE: Final = _Block(None, _Kind(None, ""))


def find_scopes(code: Code) -> list[Scope]:
    found = _named_blocks(code.lexicon, code.text)
    # a block that each branch of an `#if` closes ends in the last
    by_start = {first: (last, kind) for first, last, kind in found}
    return [Scope(a, b, kind.name or "", kind.is_function) for a, (b, kind) in by_start.items()]


def _named_blocks(lexicon: Lexicon, text: str) -> list[_Found]:
    """`boundary` is the last brace of a block that is not plain; no header starts before it."""
    conditions, block = _Conditions(lexicon), _FILE
    at, boundary, end = i64(0), i64(0), i64(len(text))
    found: list[_Found] = []
    while (at := _MARKS.first(text, at, end)) < end:
        token, at = ord(text[at]), at + 1
        if token == ord("}"):
            if block.kind.name is not None:
                found.append((block.start, at, block.kind))
            boundary = boundary if block.kind is _PLAIN else at
            block = block.outer or _FILE
        elif token == ord("{"):
            prefix = block.kind.prefix
            if prefix is None or _initialises_member(lexicon, text, boundary, at - 1):
                block = _Block(block, _PLAIN)
            else:
                start = _header_start(text, max(boundary, at - _HEADER_TOKENS), at - 1)
                kind = _kind_of(lexicon, prefix, text[start : at - 1])
                block = _Block(block, kind, start)
                boundary = at
        else:
            start, at = at - 1, _line_end(text, at, len(text))
            block = conditions.follow(text[start:at], block)
    return found


class _Conditions:
    """Each branch of an `#if` starts from the same block, and the first live one carries on."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._opening = lexicon.tokens("if ifdef ifndef")
        self._branching, self._endif = lexicon.tokens("else elif"), lexicon["endif"]
        self._never = DIRECTIVE + lexicon.tokens("if 0")
        self._open: list[tuple[_Block, _Block | None, bool]] = []

    def follow(self, directive: str, block: _Block) -> _Block:
        word = directive[1:2] or " "
        if word in self._opening:
            self._open.append((block, None, directive == self._never))
        elif word in self._branching or word == self._endif:
            if not self._open:
                return block
            before, chosen, dead = self._open.pop()
            if word == self._endif:
                return chosen or (before if dead else block)
            self._open.append((before, chosen or (None if dead else block), False))
            return before
        return block


def _line_end(text: str, at: int, ceiling: int) -> int:
    end = text.find("\n", at, ceiling)
    return ceiling if end < 0 else end


def _initialises_member(lexicon: Lexicon, text: str, boundary: int, brace: int) -> bool:
    """The first brace of `Box(int a) : b{a} {`, or of `f(Options given = {}) {`."""
    floor = max(boundary, brace - _HEADER_TOKENS)
    if text[brace + 1 : brace + 2] == "}":
        head = text[max(text.rfind(";", floor, brace), floor) : brace]
        if head.count("(") > head.count(")"):
            return True
    if (colon := text.rfind("):", floor, brace)) < 0 or ";" in text[colon:brace]:
        return False
    return text[brace - 1] == ">" or lexicon.is_word(text[brace - 1])


def _without_template(lexicon: Lexicon, header: str) -> str:
    depth, closes_two = 0, lexicon[">>"]
    for index, token in enumerate(header if header[:1] == lexicon["template"] else ""):
        depth += (token == "<") - (token == ">") - 2 * (token == closes_two)
        if index and depth <= 0:
            return header[index + 1 :]
    return header


def _kind_of(lexicon: Lexicon, prefix: str, header: str) -> _Kind:
    header = _without_template(lexicon, _DIRECTIVE_LINE.sub("", header))
    words = lexicon.spell_all(header)
    if "namespace" in words or (len(words) == 2 and words[0] == "extern"):
        return _Kind(None, prefix)
    name, is_function = _name(lexicon, header, words)
    name = f"{prefix}{name}"[-_NAME_LENGTH:]
    is_class = not is_function and "=" not in header and "enum" not in words
    return _Kind(name, f"{name}::" if is_class else None, is_function)


def _header_start(text: str, floor: int, brace: int) -> int:
    start = max(text.rfind(";", floor, brace) + 1, floor)
    if start == brace:  # old-style parameters: `f(a) int a; {`
        parenthesis = text.rfind("(", floor, brace)
        start = max(text.rfind(";", floor, max(parenthesis, floor)) + 1, floor)
    line_end = text.find("\n", start, brace)
    if line_end >= 0 and DIRECTIVE not in text[start:line_end]:
        start = line_end + 1  # the `;` was inside a directive
    while start < brace and text[start] == DIRECTIVE:
        start = min(_line_end(text, start, brace) + 1, brace)
    return start


def _name(lexicon: Lexicon, header: str, words: list[str]) -> tuple[str, bool]:
    """The name that a block's header gives it, and whether the block is a function."""
    depth, call, last_word = 0, None, ""
    for index, word in enumerate(words):
        if word == "operator":
            stop = header.find("(", index + 2)
            return lexicon.show(header[_qualified(words, index) : max(stop, index + 1)]), True
        if not depth:
            if word == "=":
                return lexicon.show(last_word), header[index + 1 : index + 2] == "["  # a lambda
            if word == ":" and words[index - 1] not in _SECTIONS:
                break
            if word == "(" and index and words[index - 1] not in _NOT_NAMES:
                if call and _is_attribute(words, call, index):
                    break
                call = index if lexicon.is_word(header[index - 1]) else call
            elif word in ("struct", "class", "enum", "union"):
                call, last_word = None, header[index]
            elif lexicon.is_word(header[index]) and word != "final":
                last_word = header[index]
        depth += (word in "([") - (word in ")]")
    if call is None:
        return lexicon.show(last_word), False
    is_macro = words[call - 1].isupper()  # TEST(suite, name) { ... }
    stop = header.find(")", call) + 1 if is_macro else call
    return lexicon.show(header[_qualified(words, call - 1) : stop]), True


def _is_attribute(words: list[str], call: int, bracket: int) -> bool:
    """The second call of `f(a) __must_hold(b)` and `f(a) const REQUIRES(b)`."""
    name, is_after_a_function = words[bracket - 1], words[call - 1][-1].islower()
    is_next = words[bracket - 2] in (")", "const", "override", "noexcept")
    return is_after_a_function and is_next and (name.startswith("__") or name.isupper())


def _qualified(words: list[str], index: int) -> int:
    index -= index > 0 and words[index - 1] == "~"
    while index >= 2 and words[index - 1] == "::":
        index -= 2
    return index
