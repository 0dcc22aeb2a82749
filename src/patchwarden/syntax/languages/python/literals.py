"""Where a Python string ends. From 3.12 a field of an f-string or t-string may hold any
expression: strings in its own quotes, backslashes, line ends and comments (PEP 701 and 750)."""

import re
from typing import Final

from patchwarden.syntax.tokens.lexicon import Unreadable

Nesting = tuple[str, ...]
"""What is open, outermost first: a string, as its kind and its quote; or one of the three below."""

_FIELD: Final = "{"
_BRACKET: Final = "("
_FORMAT_SPEC: Final = ":"
_PLAIN: Final = "s"
_FORMATTED: Final = "f"
_RAW_FORMATTED: Final = "r"
_DEEPEST: Final = 200

_QUOTES: Final = ("'", '"', "'''", '"""')
_PLAIN_BODY: Final = {
    quote: re.compile(rf"(?:[^\\{quote[0]}]++|\\.?|(?!{quote}){quote[0]})*+({quote})?")
    for quote in _QUOTES
}
_IN_TEXT: Final = re.compile(r"""\\[^{}]?|[{}'"]""")
_CHARACTER_NAME: Final = re.compile(r"\\N\{[\w -]*\}", re.A)
_IN_EXPRESSION: Final = re.compile(
    r"""([rRbBuUfFtT]{0,2})('''|\"\"\"|'|")|[\w\x80-\xff]++|[#:()\[\]{}]""", re.A
)


def opened(prefix: str, quote: str) -> str:
    """The entry of a `Nesting` for a string that starts so."""
    letters = prefix.lower()
    if "f" not in letters and "t" not in letters:
        return _PLAIN + quote
    return (_RAW_FORMATTED if "r" in letters else _FORMATTED) + quote


def follow(nesting: Nesting, line: str, at: int) -> tuple[Nesting, int]:
    """Go through a line until the outermost string ends, or the line, or its code does.

    Gives what is still open, and the position. If anything is, only a comment can follow.
    """
    stack = list(nesting)
    while stack and at < len(line):
        if stack[-1] in (_FIELD, _BRACKET):
            match = _IN_EXPRESSION.search(line, at)
            if match and match[0] == "#":
                return tuple(stack), match.start()
            if match:
                _in_expression(stack, match)
            at = match.end() if match else len(line)
        elif stack[-1][0] == _PLAIN:
            body = _PLAIN_BODY[stack[-1][1:]].match(line, at)
            assert body
            at = body.end()
            if body[1]:
                stack.pop()
        else:
            at = _in_text(stack, line, at)
    is_in_text = bool(stack) and stack[-1] not in (_FIELD, _BRACKET)
    if is_in_text and len(_innermost(stack)) == 2 and not line.endswith("\\"):
        raise Unreadable  # only three quotes let text go on in the next line
    return tuple(stack), at


def _in_expression(stack: list[str], match: re.Match[str]) -> None:
    token = match[0]
    if match[2]:
        stack.append(opened(match[1], match[2]))
    elif token in ("(", "[", "{"):
        stack.append(_BRACKET)
    elif token in (")", "]", "}"):
        if stack.pop() == _FIELD and token != "}":
            raise Unreadable
    elif token == ":" and stack[-1] == _FIELD:
        stack[-1] = _FORMAT_SPEC
    if len(stack) > _DEEPEST:
        raise Unreadable


def _in_text(stack: list[str], line: str, at: int) -> int:
    """Past the next escape, brace or quote, in a formatted string's text or a format spec."""
    match = _IN_TEXT.search(line, at)
    if not match:
        return len(line)
    token, start, string = match[0], match.start(), _innermost(stack)
    is_spec, is_doubled = stack[-1] == _FORMAT_SPEC, line.startswith(token, match.end())
    if token[0] == "\\":
        name = _CHARACTER_NAME.match(line, start) if string[0] == _FORMATTED else None
        return (name or match).end()
    if token == "}" and is_spec:
        stack.pop()
    elif token == "{" and not is_doubled:
        stack.append(_FIELD)
    elif token in "{}":
        if is_spec or not is_doubled:
            raise Unreadable  # an error, or read differently by different releases
        return start + 2
    elif line.startswith(string[1:], start):
        if stack.pop() == _FORMAT_SPEC:
            raise Unreadable
        return start + len(string) - 1
    return match.end()


def _innermost(stack: list[str]) -> str:
    index = len(stack) - 1
    while len(stack[index]) == 1:
        index -= 1
    return stack[index]
