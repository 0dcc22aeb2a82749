"""Functions, types and tables of C and C++, by brace matching that knows `#if`."""

import re
from typing import NamedTuple

from patchwarden.syntax.code import Code, Scope
from patchwarden.syntax.lexicon import DIRECTIVE, Lexicon

_EVENT = re.compile(rf"[{{}}]|{DIRECTIVE}[^\n]*")
_DIRECTIVE_LINE = re.compile(rf"{DIRECTIVE}[^\n]*\n?")
_HEADER_TOKENS = 600
_NAME_LENGTH = 200
_NOT_NAMES = {"__attribute__", "__declspec", "throw", "noexcept", "alignas", "decltype", "requires"}


class _Block(NamedTuple):
    outer: "_Block | None"
    start: int = 0
    body: int = 0
    key: str = ""
    conditions: object = None
    name: str | None = None
    prefix: str | None = None
    """What qualifies the names inside; None where blocks are not named, as in a function."""
    is_function: bool = False


_FILE = _Block(None, prefix="")


class ScopeFinder:
    """Remembers the functions that it has seen, which other versions of a file mostly share."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[str, str]] = {}

    def forget(self) -> None:
        self._seen.clear()

    def find(self, code: Code) -> list[Scope]:
        text, conditions = code.text, _Conditions(code.lexicon)
        block, boundary, at = _FILE, 0, 0
        scopes: dict[int, Scope] = {}
        while event := _EVENT.search(text, at):
            token, at = event[0], event.end()
            if token == "}":
                if block.name is not None:
                    scopes[block.start] = Scope(block.start, at, block.name, block.is_function)
                    if block.is_function and block.conditions is conditions.top:
                        self._seen[block.key] = text[block.body : at], block.name
                boundary = at if block.body or not block.outer else boundary
                block = block.outer or _FILE
            elif token != "{":
                block = conditions.follow(token, block)
            elif block.prefix is None or _initialises_member(code, boundary, at - 1):
                block = _Block(block)
            else:
                start = _header_start(text, max(boundary, at - _HEADER_TOKENS), at - 1)
                key, boundary = f"{block.prefix} {text[start:at]}", at
                body, name = self._seen.get(key, ("", ""))
                if body and text.startswith(body, at):
                    at = boundary = at + len(body)
                    scopes[start] = Scope(start, at, name, True)
                else:
                    block = _open(code, _Block(block, start, at, key, conditions.top))
        return list(scopes.values())


class _Conditions:
    """Each branch of an `#if` starts from the same block, and the first live one carries on."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._opening = lexicon.tokens("if ifdef ifndef")
        self._branching, self._endif = lexicon.tokens("else elif"), lexicon["endif"]
        self._never = DIRECTIVE + lexicon.tokens("if 0")
        self._open: list[tuple[_Block, _Block | None, bool]] = []
        self._outside = object()

    @property
    def top(self) -> object:
        """The same object for as long as the same branch is the innermost."""
        return self._open[-1] if self._open else self._outside

    def follow(self, directive: str, block: _Block) -> _Block:
        word = directive[1:2] or " "
        if word in self._opening:
            self._open.append((block, None, directive == self._never))
        elif self._open and word in self._branching:
            before, chosen, dead = self._open.pop()
            self._open.append((before, chosen or (None if dead else block), False))
            return before
        elif self._open and word == self._endif:
            before, chosen, dead = self._open.pop()
            return chosen or (before if dead else block)
        elif word in self._branching or word == self._endif:
            self._outside = object()  # a stray one, which would act in another file
        return block


def _initialises_member(code: Code, boundary: int, brace: int) -> bool:
    """The first brace of `Box(int a) : b{a} {`."""
    text, floor = code.text, max(boundary, brace - _HEADER_TOKENS)
    if (colon := text.rfind("):", floor, brace)) < 0 or ";" in text[colon:brace]:
        return False
    return text[brace - 1] == ">" or code.lexicon.is_word(text[brace - 1])


def _without_template(lexicon: Lexicon, header: str) -> str:
    depth, closes_two = 0, lexicon[">>"]
    for index, token in enumerate(header if header[:1] == lexicon["template"] else ""):
        depth += (token == "<") - (token == ">") - 2 * (token == closes_two)
        if index and depth <= 0:
            return header[index + 1 :]
    return header


def _open(code: Code, block: _Block) -> _Block:
    lexicon, prefix = code.lexicon, block.outer.prefix if block.outer else ""
    header = _DIRECTIVE_LINE.sub("", code.text[block.start : block.body - 1])
    header = _without_template(lexicon, header)
    words = list(map(lexicon.spell, header))
    if "namespace" in words or (len(words) == 2 and words[0] == "extern"):
        return block._replace(prefix=prefix)
    name, is_function = _name(lexicon, header, words)
    name = f"{prefix}{name}"[-_NAME_LENGTH:]
    is_class = not is_function and "=" not in header and "enum" not in words
    prefix = f"{name}::" if is_class else None
    return block._replace(name=name, prefix=prefix, is_function=is_function)


def _header_start(text: str, floor: int, brace: int) -> int:
    start = max(text.rfind(";", floor, brace) + 1, floor)
    if start == brace:  # old-style parameters: `f(a) int a; {`
        parenthesis = text.rfind("(", floor, brace)
        start = max(text.rfind(";", floor, max(parenthesis, floor)) + 1, floor)
    line_end = text.find("\n", start, brace)
    if line_end >= 0 and DIRECTIVE not in text[start:line_end]:
        start = line_end + 1  # the `;` was inside a directive
    while directive := _DIRECTIVE_LINE.match(text, start, brace):
        start = directive.end()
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
                return lexicon.show(last_word), False
            if word == ":" and words[index - 1] not in ("public", "private", "protected"):
                break
            if word == "(" and index and words[index - 1] not in _NOT_NAMES:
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


def _qualified(words: list[str], index: int) -> int:
    index -= index > 0 and words[index - 1] == "~"
    while index >= 2 and words[index - 1] == "::":
        index -= 2
    return index
