"""Ruby's methods, classes and modules. A `define_method` counts if its name is written out."""

from mypy_extensions import i64

from patchwarden.syntax.languages.ruby.shapes import DEFINERS, SYMBOL
from patchwarden.syntax.languages.scanning.nesting import HEAD_TOKENS, Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope


def find_scopes(code: Code, _: Marks) -> list[Scope]:
    tokens = Nesting(code)
    for at in tokens.positions("def class module"):
        name, is_method = i64(at + 1), tokens.word(at) == "def"
        is_singleton = tokens.word(name) == "<<" and not is_method
        if is_singleton or tokens.word(at - 1) in (".", "&.", "::", "def", "alias"):
            continue
        if is_method:
            name += 2 if tokens.word(name + 1) == "." else 0
        stop = name + 1
        while not is_method and (tokens.word(stop) == "::" or tokens.word(stop - 1) == "::"):
            stop += 1
        tokens.add(at, _end(tokens, stop), tokens.name(name, stop), is_method)
    for at in tokens.positions(" ".join(DEFINERS)):
        name = at + (2 if tokens.word(at + 1) in ("(", " ") else 1)
        body = name + (2 if tokens.word(name + 1) == ")" else 1)
        body += 1 if tokens.word(body) == " " else 0
        if SYMBOL.fullmatch(tokens.word(name)) and tokens.word(body) in ("do", "{"):
            end = _end(tokens, body) if tokens.word(body) == "do" else tokens.after(body)
            tokens.add(at, end, tokens.name(name, name + 1)[1:], True)
    return tokens.scopes()


def _end(tokens: Nesting, at: i64) -> i64:
    """Past the block that `end` closes, or at the end of `def a = b`."""
    at += 1 if tokens.word(at) == " " else 0
    if tokens.word(tokens.after(at) if tokens.word(at) == "(" else at) == "=":
        return tokens.first(at, "\n", HEAD_TOKENS)
    while tokens.word(at := tokens.first(at, "{\n", HEAD_TOKENS)) == "{":
        at = tokens.after(at)
        if tokens.word(at - 2) == "end":
            break
    return at
