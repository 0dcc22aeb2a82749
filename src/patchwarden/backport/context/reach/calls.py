"""Finds the calls of a function, and tells what each is made on and does with its result."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from patchwarden.backport.context.sides import Spot, spot_of
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.names import call_of, calls_are_bare, last_name
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import owner_of
from patchwarden.syntax.outline.expressions import SELF, Words, is_name
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.scopes import Scope

_OPENS = re.compile(rb" *\(")
MAY_CALL = re.compile(rb"[ \t].*|.*[{;=].*|")
"""Before a call, and not before the name of a function that is being defined."""
_IN_A_CLASS = (".", "::", "new", "<", ">")


class Call(NamedTuple):
    function: str
    statement: Statement
    spot: Spot


def calls_in(body: Body, path: str, name: str) -> list[Call]:
    code = body.side.code(path, body.code)
    if code is None:
        return []
    token, idioms = code.lexicon[name], code.language.idioms
    scopes = dict.fromkeys(code.scope_at(at, at + 1) for at in live_occurrences(code, token))
    placed: list[tuple[Scope | None, Statement]] = [
        (scope, each)
        for scope in scopes
        if scope and scope.is_function and last_name(code, scope) != token
        for each in idioms.outline(code, scope.start, scope.end)
    ]
    if idioms.reach != Reach.HEADERS and not all(each and each.is_function for each in scopes):
        naming = (each for each in body.side.outline(path, code) if name in each.words)
        around = ((code.scope_at(each.end - 1, each.end), each) for each in naming)
        placed += ((scope, each) for scope, each in around if not (scope and scope.is_function))
    return [
        Call(scope.name if scope else "", each, spot_of(path, code, each))
        for scope, each in placed
        if name in each.words and name in expressions.callees(each.words)
    ]


def callers_in(body: Body, path: str, name: str) -> dict[str, Scope]:
    """The functions of a file that call a name, and with no name the code outside them."""
    code = body.side.code(path, body.code)
    places = live_occurrences(code, call_of(code, name)) if code else ()
    found = {}
    for at in places if code else ():
        scope = code and code.scope_at(at, at + 1)
        if code and scope and scope.is_function and last_name(code, scope) != code.lexicon[name]:
            found[scope.name] = scope
        elif code and not scope and not code.language.idioms.types.is_checked:
            found[""] = Scope(at, at + len(code.units[code.units.at(at)]), "", False)
    return found


def files_to_ask(
    site: Site, name: str, is_local: bool, hint: Sought, beside: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """Upstream's path and ours, for the site's file and each that differs and has the hint,
    and the names `beside`."""
    ours = site.ours
    yield site.theirs.path, ours.path
    family, upstream = ours.code.language.idioms.family, site.theirs.side.files
    others = (
        () if is_local else ours.side.files.naming((name, *beside), family, ours.path, upstream)
    )
    for path in ours.side.having((path for path in others if path != ours.path), hint):
        yield path, path


def calling_form(site: Site, name: str, before: re.Pattern[bytes]) -> Sought:
    return Sought(name, before, None if calls_are_bare(site.ours.code) else _OPENS)


def is_private(body: Body, words: tuple[str, ...]) -> bool:
    idioms = body.code.language.idioms
    is_static = idioms.reach == Reach.HEADERS and not body.path.endswith(idioms.interfaces)
    return "private" in words or (is_static and "static" in words)


def is_on_a(owner: str, call: Statement, name: str) -> bool:
    """Whether its receiver is the class, or a variable that its function declares or makes so."""
    around = [each for head in call.heads()[-1:] for each in (head, *head.inside())]
    for each in expressions.mentions(call.key):
        if each.is_call and each.path[1:] == (name,):
            receiver, kind = re.escape(each.path[0]), re.escape(owner)
            typed = re.compile(
                rf" {kind} (?:[&*] )*{receiver} | {receiver} (?::|:?=)? ?(?:(?:[&*]|new) )*{kind} "
            )
            if each.path[0] == owner or any(typed.search(f" {' '.join(s.key)} ") for s in around):
                return True
    return False


def is_on_itself(statement: Statement, name: str) -> bool:
    return any(each.path in ((name,), (SELF, name)) for each in expressions.mentions(statement.key))


def is_distinct(site: Site) -> bool:
    """A method with a plain name, such as `get`, cannot be told from others by its calls."""
    name, scope = site.ours.name, site.ours.scope
    return not (scope and owner_of(scope)) or len(name) > 5


def drops_result(statement: Statement, name: str) -> bool:
    words = expressions.plain(statement.words)
    blanks = [
        at + 2 for at, pair in enumerate(pairwise(words)) if pair in (("_", "="), ("_", ":="))
    ]
    words = words[blanks[0] if blanks else words[:1] == ("await",) :]
    words = words[:-4] if words[-4:-2] == ("||", "true") else words
    words = _without_receiver(words, name)
    first = next(iter(expressions.mentions(words)), None)
    if not first or first.start or first.path[-1] != name or not first.is_call:
        return False
    return expressions.closing(words, first.end) == len(words) - 1 and not statement.is_value


def _without_receiver(words: Words, name: str) -> Words:
    """`f(x)` for `new Table().f(x)`."""
    opening = words.index("(") if "(" in words else 0
    is_made = opening and all(word in _IN_A_CLASS or is_name(word) for word in words[:opening])
    rest = words[expressions.closing(words, opening) + 1 :] if is_made else ()
    return rest[1:] if rest[:3] in ((".", name, "("), ("->", name, "(")) else words
