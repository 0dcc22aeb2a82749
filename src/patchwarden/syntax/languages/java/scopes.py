"""Java's types, methods and constructors."""

from mypy_extensions import i64

from patchwarden.syntax.languages.scanning.nesting import HEAD_TOKENS, Nesting
from patchwarden.syntax.languages.scanning.scanner import Marks
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope


def find_scopes(code: Code, _: Marks) -> list[Scope]:
    tokens = Nesting(code)
    for at in tokens.positions("class interface enum record new"):
        word = tokens.word(at)
        if word == "new":
            arguments = tokens.first(at, "([;", HEAD_TOKENS)
            body = tokens.after(arguments)
            if tokens.word(arguments) == "(" and tokens.word(body) == "{":
                _members(tokens, body + 1, "")
        elif tokens.is_name(at + 1) and tokens.word(at - 1) not in (".", "@"):
            body = tokens.first(at, "{;", HEAD_TOKENS)
            is_variable = word == "record" and tokens.word(at + 2) not in ("(", "<")
            if tokens.word(body) == "{" and not is_variable:
                name = tokens.name(at + 1, at + 2)
                tokens.add(_head_start(tokens, at), tokens.after(body), name, False)
                first = _after_constants(tokens, body + 1) if word == "enum" else body + 1
                _members(tokens, first, name if word == "record" else "")
    return tokens.scopes()


def _head_start(tokens: Nesting, at: i64) -> i64:
    floor = at - HEAD_TOKENS
    while at > floor and tokens.word(at - 1) not in "{};:" and not tokens.is_comment(at - 1):
        at = tokens.before(at)
    return at


def _after_constants(tokens: Nesting, at: i64) -> i64:
    while tokens.word(at := tokens.first(at, "{;")) == "{":
        _members(tokens, at + 1, "")
        at = tokens.after(at)
    return at


def _members(tokens: Nesting, start: i64, record: str) -> None:
    """Those from `start` to the end of a type's body."""
    while tokens.word(start) not in ")]}":
        stop = tokens.first(start, "{;=")
        if tokens.word(stop) == "=":
            start = tokens.first(stop, ";")
            continue
        if tokens.word(stop) in ")]}":
            return
        while tokens.is_comment(start):
            start += 1
        end = tokens.after(stop)
        if record and tokens.word(stop - 1) == record and tokens.word(stop) == "{":
            tokens.add(start, end, record, True)
        elif (name := _method_name(tokens, start, stop)) >= 0:
            tokens.add(start, end, tokens.name(name, name + 1), True)
        start = end


def _method_name(tokens: Nesting, at: i64, stop: i64) -> i64:
    """The word before the first bracket that is no annotation's; -1 if there is none."""
    while at < stop:
        if tokens.word(at) == "@":
            at += 2
            while tokens.word(at) == ".":
                at += 2
            at = tokens.after(at) if tokens.word(at) == "(" else at
        elif tokens.word(at) == "record" and tokens.is_name(at + 1):
            break
        elif tokens.word(at + 1) == "(" and tokens.is_name(at):
            return at
        else:
            at = tokens.after(at)
    return -1
