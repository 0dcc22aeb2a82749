"""Rust's functions, macros and other items. What a macro is given has none."""

from typing import Final

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.nesting import HEAD_TOKENS, Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

BEFORE_A_VALUE: Final = frozenset(
    "as async break const dyn else for if impl in let match move mut return static while".split()
)
_QUALIFIERS: Final = frozenset("pub async const unsafe extern default".split())


def find_scopes(code: Code, _: Marks) -> list[Scope]:
    tokens, macro_end = Nesting(code), i64(0)
    for at in tokens.positions("fn macro_rules! impl mod struct enum trait static const !"):
        word = tokens.word(at)
        if at < macro_end:
            continue
        if word == "!":
            if tokens.is_name(at - 1) and tokens.word(at - 1) not in BEFORE_A_VALUE:
                macro_end = tokens.after(at + 1)
        elif word == "macro_rules!":
            macro_end = tokens.after(at + 2)
            end = macro_end + (0 if tokens.word(at + 2) == "{" else 1)
            tokens.add(at, end, tokens.name(at + 1, at + 2), True)
        else:
            _item(tokens, at, word)
    return tokens.scopes()


def _item(tokens: Nesting, at: i64, keyword: str) -> None:
    start = _start(tokens, at)
    if tokens.word(start - 1) not in ";{}]" and not tokens.is_comment(start - 1):
        return
    name = at + (2 if tokens.word(at + 1) == "mut" else 1)
    is_value = keyword == "static" or keyword == "const"
    if keyword != "impl" and not (
        tokens.word(name + 1) == ":" if is_value else tokens.is_name(name)
    ):
        return
    stop = tokens.first(
        at, ";" if is_value else ";{", 100 * HEAD_TOKENS if is_value else HEAD_TOKENS
    )
    if keyword == "impl":
        tokens.add(start, tokens.after(stop), _impl_name(tokens, at + 1, stop), False)
    elif keyword != "fn" or tokens.word(stop) == "{":
        tokens.add(start, tokens.after(stop), tokens.name(name, name + 1), keyword == "fn")


def _start(tokens: Nesting, at: i64) -> i64:
    for _ in range(len(_QUALIFIERS)):
        before = tokens.before(at)
        if tokens.word(before) in _QUALIFIERS:
            at = before
        elif tokens.word(before - 1) in ("pub", "extern") and tokens.word(before)[0] in '("':
            at = before - 1
    return at


def _impl_name(tokens: Nesting, at: i64, stop: i64) -> str:
    """The type, and then the trait."""
    first = at = tokens.after_angles(at)
    trait, stop = "", min(stop, at + HEAD_TOKENS)
    while at < stop and tokens.word(at) != "where":
        if tokens.word(at) == "for" and tokens.word(at + 1) != "<":
            trait, first = "." + tokens.name(first, at).lstrip("!"), at + 1
        at = tokens.after(at)
    return tokens.name(first, at).lstrip("*") + trait
