"""Functions, types and tables of C and C++, by brace matching that knows `#if`."""

import re
from dataclasses import dataclass

from patchwarden.syntax.code import Code, Scope
from patchwarden.syntax.lexicon import DIRECTIVE, Lexicon

_EVENT = re.compile(rf"[{{}}]|{DIRECTIVE}[^\n]*")
_DIRECTIVE_LINE = re.compile(rf"{DIRECTIVE}[^\n]*\n?")
_HEADER_TOKENS = 600
_NAME_LENGTH = 200
_NOT_NAMES = {"__attribute__", "__declspec", "throw", "noexcept", "alignas", "decltype", "requires"}


@dataclass(frozen=True, slots=True)
class _Block:
    outer: "_Block | None"
    start: int = 0
    name: str | None = None
    prefix: str | None = None
    """What qualifies the names inside; None where blocks are not named, as in a function."""
    is_function: bool = False


_FILE = _Block(None, prefix="")


def find_scopes(code: Code) -> list[Scope]:
    """Each branch of an `#if` starts from the same depth, and the first live one carries on."""
    text, lexicon = code.text, code.lexicon
    opening, branching = lexicon.tokens("if ifdef ifndef"), lexicon.tokens("else elif")
    endif, never = lexicon["endif"], DIRECTIVE + lexicon.tokens("if 0")
    block, boundary = _FILE, 0
    conditions: list[tuple[_Block, _Block | None, bool]] = []
    scopes: dict[int, Scope] = {}
    for event in _EVENT.finditer(text):
        token = event[0]
        if token == "{":
            if block.prefix is None:
                block = _Block(block)
            else:
                block, boundary = _open(code, block, boundary, event.start()), event.end()
        elif token == "}":
            boundary = event.end()
            if block.name is not None:
                scopes[block.start] = Scope(block.start, boundary, block.name, block.is_function)
            block = block.outer or _FILE
        elif len(token) == 1:
            continue
        elif token[1] in opening:
            conditions.append((block, None, token == never))
        elif conditions and token[1] in branching:
            before, chosen, dead = conditions.pop()
            conditions.append((before, chosen or (None if dead else block), False))
            block = before
        elif conditions and token[1] == endif:
            before, chosen, dead = conditions.pop()
            block = chosen or (before if dead else block)
    return list(scopes.values())


def _open(code: Code, outer: _Block, boundary: int, brace: int) -> _Block:
    text, lexicon = code.text, code.lexicon
    start = _header_start(text, max(boundary, brace - _HEADER_TOKENS), brace)
    header = _DIRECTIVE_LINE.sub("", text[start:brace])
    words = [lexicon.spell(token) for token in header]
    if "namespace" in words or (len(words) == 2 and words[0] == "extern"):
        return _Block(outer, prefix=outer.prefix)
    name, is_function = _name(lexicon, header, words)
    name = f"{outer.prefix}{name}"[-_NAME_LENGTH:]
    is_class = not is_function and "=" not in header and "enum" not in words
    return _Block(outer, start, name, f"{name}::" if is_class else None, is_function)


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
