"""Which names a run of tokens uses, and where a name is defined."""

import re
from collections.abc import Iterator

from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_LOOSE_COMMENT = re.compile(
    rb"""/\*.*?(?:\*/|\Z)|(?:#|//|--|;;|\bdnl\b)[^\n]*|"(?:[^"\\]++|\\.)*+"?|'[^'\n]*'""", re.S
)
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def parts_of(name: str) -> list[str]:
    """The words of `getHTTPKey` or `get_http_key`, in lower case."""
    return [each.lower() for each in _PART.findall(name)]


def names_in(code: Code, text: str) -> set[str]:
    """The tokens of `text` that are identifiers."""
    lexicon, keywords = code.lexicon, code.language.names.keywords
    return {t for t in set(text) if lexicon.is_word(t) and lexicon.spell(t) not in keywords}


def without_comments(data: bytes) -> bytes:
    """For a file of unknown syntax: drop whatever is a comment or a string in some language."""
    return _LOOSE_COMMENT.sub(lambda match: b" " + b"\n" * match[0].count(b"\n"), data)


def definitions(code: Code, name: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Positions where the token `name` is declared or defined, judged by the tokens beside it."""
    declares = code.language.names.declares
    for at in live_occurrences(code, name, start, end):
        if not code.exact and declares(code, at):
            yield at


def is_defined(code: Code, name: str, start: int = 0, end: int | None = None) -> bool:
    return next(definitions(code, name, start, end), None) is not None


def last_name(code: Code, scope: Scope) -> str:
    """The token by which code refers to a scope: the `f` of `A::f` or `a.f`."""
    is_whole = code.language.has_commands  # a shell's `log::info`
    name = scope.name.rpartition(".")[2]
    return code.lexicon.named(name if is_whole else name.rpartition(":")[2])


def call_of(code: Code, name: str) -> str:
    """The tokens with which every call of the function `name` starts."""
    return code.lexicon[name] + ("" if calls_are_bare(code) else "(")


def calls_are_bare(code: Code) -> bool:
    """Whether a call needs no brackets."""
    return code.language.idioms.has_bare_calls or code.language.has_commands


def declared_in(code: Code, start: int, end: int) -> set[str]:
    """The names that a span declares for the code around it."""
    around = code.scope_at(start, end)
    inside = (each for each in code.scopes_starting(start, end) if each.end <= end)
    names = {last_name(code, s) for s in inside if code.scope_at(s.start, s.start) == around}
    return names | {
        name
        for name in names_in(code, code.text[start:end])
        if any(code.scope_at(at, at + 1) == around for at in definitions(code, name, start, end))
    }


def is_fallback(code: Code, position: int) -> bool:
    """Whether a definition only stands in for the system's, as under `#ifndef HAVE_NAME`."""
    name = code.lexicon.spell(code.text[position]).upper()
    guards = {code.lexicon.spell(t).upper() for t in "".join(code.conditions_at(position))}
    return any(guard == name or guard.startswith("HAVE_") for guard in guards)
