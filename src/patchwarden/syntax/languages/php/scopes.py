"""PHP's functions, methods and types. An anonymous class is none, though its methods are.

A closure that is assigned to a variable has that variable's name.
"""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.nesting import HEAD_TOKENS, Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_MODIFIERS: Final = frozenset("public private protected static abstract final readonly".split())


def find_scopes(code: Code, _: Marks) -> list[Scope]:
    tokens = Nesting(code)
    for at in tokens.positions("function class interface trait enum"):
        word, before = tokens.word(at), tokens.word(at - 1)
        if before in ("->", "?->", "::", "use", "function", "const", "new"):
            continue
        name = at + (2 if tokens.word(at + 1) == "&" else 1)
        stop = tokens.first(at, "{;", HEAD_TOKENS)
        if word == "function" and tokens.word(name) == "(" and tokens.word(stop) == "{":
            target = _start(tokens, at) - 2
            if _is_assigned(tokens, target):
                tokens.add(target, tokens.after(stop), tokens.name(target, target + 1), True)
        elif tokens.is_name(name) and tokens.word(stop) in (
            "{",
            ";" if word == "function" else "{",
        ):
            start = _start(tokens, at)
            tokens.add(start, tokens.after(stop), tokens.name(name, name + 1), word == "function")
    return tokens.scopes()


def _is_assigned(tokens: Nesting, variable: i64) -> bool:
    is_plain = tokens.word(variable - 1) not in ("->", "?->", "::", "$")
    return is_plain and tokens.word(variable + 1) == "=" and tokens.word(variable).startswith("$")


def _start(tokens: Nesting, at: i64) -> i64:
    """With its modifiers and attributes."""
    for _ in range(HEAD_TOKENS):
        before = tokens.before(at)
        if tokens.word(before) in _MODIFIERS:
            at = before
        elif tokens.word(before) == "[" and tokens.word(before - 1) in ("#", " "):
            at = before - (1 if tokens.word(before - 1) == "#" else 2)
        else:
            break
    return at
