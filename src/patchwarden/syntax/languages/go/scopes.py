"""Go's functions, methods, types and variables."""

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.nesting import Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope


def find_scopes(code: Code, _: Marks) -> list[Scope]:
    tokens = Nesting(code)
    for at in tokens.positions("func type var"):
        if tokens.word(at) == "func":
            if tokens.outer(at) < 0 and (tokens.word(at - 1) in "\n;" or tokens.is_comment(at - 1)):
                _function(tokens, at)
        elif tokens.word(at + 1) == "(":
            spec, end = i64(at + 2), tokens.after(at + 1) - 1
            while spec < end:
                spec = _spec(tokens, spec, tokens.word(at)) + 1
        else:
            _spec(tokens, at + 1, tokens.word(at))
    return tokens.scopes()


def _function(tokens: Nesting, start: i64) -> None:
    at, receiver = start + 1, ""
    if tokens.word(at) == "(":
        is_named = tokens.is_name(at + 1) and tokens.word(at + 2) not in ")["
        first, at = at + (2 if is_named else 1), tokens.after(at)
        receiver = tokens.name(first, at - 1).lstrip("*") + "."
    if tokens.is_name(at):
        tokens.add(start, tokens.first(at, "\n;"), receiver + tokens.name(at, at + 1), True)


def _spec(tokens: Nesting, at: i64, keyword: str) -> i64:
    """Where it ends."""
    while tokens.is_comment(at):
        at += 1
    end = at
    while end < tokens.size and tokens.word(end) not in ("\n", ";", ")", "]", "}", "var", "type"):
        end = tokens.after(end)
    if tokens.is_name(at) and not (keyword == "type" and tokens.word(at + 1) == "="):
        is_function = tokens.word(at + 1) == "=" and tokens.word(at + 2) == "func"
        tokens.add(at, end, tokens.name(at, at + 1), is_function and tokens.outer(at - 2) < 0)
    return end
