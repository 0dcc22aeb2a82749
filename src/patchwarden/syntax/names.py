"""Which names a run of tokens uses, and where a name is defined."""

import re
from collections.abc import Iterator

from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.language import Language
from patchwarden.syntax.tokens.lexicon import DIRECTIVE
from patchwarden.syntax.tokens.scopes import Scope

KEYWORDS = frozenset(
    """NULL False None True and as assert async auto await bool break byte case catch char
    class const continue def default defer define defined del delete do double elif else
    endif enum except export extends extern false final finally float fn for from func
    function go goto if ifdef ifndef impl import in include inline instanceof int is
    lambda let long match mut new nil not null nullptr or pass private protected pub
    public raise range register return self short signed sizeof static struct super
    switch then this throw true try type typedef typeof undef undefined union unsigned
    use using var void volatile while with yield""".split()
)
_DEFINERS = frozenset(
    """def class function func fn var let const static type struct enum trait interface mod
    mut as import for""".split()
)
_NOT_TYPES = frozenset(
    """return else case goto do sizeof new delete throw if elif ifdef ifndef undef defined
    struct union enum instanceof assert include""".split()
)
_LOOSE_COMMENT = re.compile(
    rb"""/\*.*?(?:\*/|\Z)|(?:#|//|--|;;|\bdnl\b)[^\n]*|"(?:[^"\\]++|\\.)*+"?|'[^'\n]*'""", re.S
)


def names_in(code: Code, text: str) -> set[str]:
    """The tokens of `text` that are identifiers."""
    lexicon = code.lexicon
    return {t for t in set(text) if lexicon.is_word(t) and lexicon.spell(t) not in KEYWORDS}


def without_comments(data: bytes) -> bytes:
    """For a file of unknown syntax: drop whatever is a comment or a string in some language."""
    return _LOOSE_COMMENT.sub(lambda match: b" " + b"\n" * match[0].count(b"\n"), data)


def definitions(code: Code, name: str, start: int = 0, end: int | None = None) -> Iterator[int]:
    """Positions where the token `name` is declared or defined, judged by the tokens beside it."""
    declares = _declares_typed if code.language in (Language.C, Language.JAVA) else _declares
    for at in live_occurrences(code, name, start, end):
        if not code.exact and declares(code, at):
            yield at


def is_defined(code: Code, name: str, start: int = 0, end: int | None = None) -> bool:
    return next(definitions(code, name, start, end), None) is not None


def last_name(code: Code, scope: Scope) -> str:
    """The token by which code refers to a scope: the `f` of `A::f` or `a.f`."""
    return code.lexicon.named(re.split(r"[.:]", scope.name)[-1])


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


def _declares_typed(code: Code, at: int) -> bool:
    text, lexicon = code.text, code.lexicon
    before, after = text[at - 1 : at], text[at + 1 : at + 2]
    if text[max(at - 2, 0) : at] == DIRECTIVE + lexicon["define"]:
        return True
    if lexicon.spell(before) in ("struct", "union", "enum", "class", "interface"):
        return after in "{:" or lexicon.spell(after) in ("extends", "implements")
    if (after == ":" and before in ";{}\n") or before + after == "};":
        return True  # a label, or the name of a typedef
    if text[max(at - 2, 0) : at] == "(*" and text[at + 1 : at + 3] == ")(":
        return True
    if before in "{,\n" and after in ",=}\n" and _in_enumeration(code, at):
        return True
    if after not in ";=,([):{":
        return False
    return _follows_type(code, at) or (before in ",*" and _continues_declaration(code, at))


def _follows_type(code: Code, at: int) -> bool:
    text, lexicon = code.text, code.lexicon
    at -= 1
    if at >= 0 and text[at] in ">]" and code.language == Language.JAVA:
        return True
    if at >= 0 and text[at] == ">":
        return "<" in text[max(at - 12, 0) : at] and text[at + 2 : at + 3] in ";=({"
    stars = 0
    while at >= 0 and text[at] in "*&":
        at, stars = at - 1, stars + 1
    if at < 0 or not lexicon.is_word(text[at]) or lexicon.spell(text[at]) in _NOT_TYPES:
        return False
    earlier = text[at - 1 : at]  # `x = a * b;` multiplies
    is_word = lexicon.is_word(earlier) and lexicon.spell(earlier) != "return"
    return not stars or is_word or earlier in ";{}(,\n" or lexicon.spell(earlier) == "::"


def _continues_declaration(code: Code, at: int) -> bool:
    """The `b` of `int a = 0, *b;`."""
    text = code.text
    start = max(text.rfind(edge, max(at - 200, 0), at) for edge in ";{}\n") + 1
    head = text[start:at].rstrip("*")
    first = re.search(r"[,=\[(]", head)
    return bool(
        first
        and head.endswith(",")
        and head.count("(") == head.count(")")
        and first.start() >= 2
        and _follows_type(code, start + first.start() - 1)
    )


def _in_enumeration(code: Code, at: int) -> bool:
    brace = code.text.rfind("{", 0, at)
    head = code.text[max(brace - 5, 0) : max(brace, 0)]
    return code.lexicon["enum"] in head and "}" not in code.text[brace:at]


def _declares(code: Code, at: int) -> bool:
    text, lexicon = code.text, code.lexicon
    before, after = lexicon.spell(text[at - 1 : at]), lexicon.spell(text[at + 1 : at + 2])
    if before in _DEFINERS or after in ("=", ":=") or (after == ":" and before != "case"):
        return True
    start = max(text.rfind(edge, max(at - 400, 0), at) for edge in ";\n") + 1
    head = [lexicon.spell(token) for token in text[start:at]]
    if before != "." and {"import", "use", "def", "func", "fn", "lambda"} & set(head[:3]):
        return "{" not in head or "import" in head or "use" in head
    scope = code.scope_at(at, at + 1)
    if scope and at - scope.start < 40 and "{" not in text[scope.start : at]:
        return code.language != Language.PYTHON  # in a function's header
    rest = text[at : at + 12].partition("\n")[0]
    unpacks = before in ("{", "[", ",") or after == ","
    return unpacks and "(" not in head and bool({"=", lexicon[":="], lexicon["in"]} & set(rest))
