"""Callers that only the candidate has, or that it has not mended."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from patchwarden.backport.context import results
from patchwarden.backport.context.handlers import swallowed
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup import Use, meanings, use_of
from patchwarden.backport.context.sides import Spot, spot_of
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.backport.context.variables import uses_after
from patchwarden.syntax.names import call_of, last_name
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind, owner_of
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.scopes import Scope

_FEW_FILES = 5
"""If more files name a function than these and the fix's, upstream has not changed them all."""
_OPENS = re.compile(rb" *\(")
_STARTS_A_STATEMENT = re.compile(rb"[ \t]+(?:\(void\) *|_ = |await )?[\w$@:.>-]*")
_INDENTED = re.compile(rb"[ \t].*|.*[{;=] *")


class _Call(NamedTuple):
    function: str
    statement: Statement
    spot: Spot


def _calls_in(body: Body, path: str, name: str) -> list[_Call]:
    code = body.side.code(path, body.code)
    if code is None:
        return []
    token, found = code.lexicon[name], []
    places = live_occurrences(code, token)
    for scope in dict.fromkeys(code.scope_at(at, at + 1) for at in places):
        if scope and scope.is_function and last_name(code, scope) != token:
            statements = code.language.idioms.outline(code, scope.start, scope.end)
        elif not scope and code.language.idioms.reach != Reach.HEADERS:
            every = body.side.outline(path, code)
            statements = [each for each in every if not code.scope_at(each.end - 1, each.end)]
        else:
            continue
        found += [
            _Call(scope.name if scope else "", each, spot_of(path, code, each))
            for each in statements
            if name in each.words and name in expressions.callees(each.words)
        ]
    return found


def _callers(body: Body, path: str, name: str) -> dict[str, Scope]:
    """The functions of a file that call a name."""
    code = body.side.code(path, body.code)
    places = live_occurrences(code, call_of(code, name)) if code else ()
    scopes = (code.scope_at(at, at + 1) for at in places if code)
    return {
        scope.name: scope
        for scope in scopes
        if code and scope and scope.is_function and last_name(code, scope) != code.lexicon[name]
    }


def files_to_ask(site: Site, name: str, is_local: bool, hint: Sought) -> Iterator[tuple[str, str]]:
    """Upstream's path and ours, for the site's file and each that differs and has the hint."""
    ours = site.ours
    yield site.theirs.path, ours.path
    family, upstream = ours.code.language.idioms.family, site.theirs.side.files
    for path in () if is_local else ours.side.files.naming((name,), family, ours.path, upstream):
        if path != ours.path and ours.side.has(path, hint):
            yield path, path


def _calling(site: Site, name: str, before: re.Pattern[bytes]) -> Sought:
    return Sought(name, before, None if site.ours.code.language.idioms.has_bare_calls else _OPENS)


def is_private(body: Body, words: tuple[str, ...]) -> bool:
    idioms = body.code.language.idioms
    is_static = idioms.reach == Reach.HEADERS and not body.path.endswith(idioms.interfaces)
    return "private" in words or (is_static and "static" in words)


def callers_heed_the_failure(site: Site) -> Iterator[Mismatch]:
    """Where the fix adds a way to fail, our callers heed it as upstream's do."""
    header, name = site.ours.header, site.ours.name
    exits = [c for c in site.changes if c.theirs.first == "return" and c.theirs.key[1:]]
    exits = [
        c
        for c in exits
        if c.theirs.parent in site.new or results.UNKNOWN not in results.kinds_of(c.theirs.key[1:])
    ]
    raises = [c for c in site.changes if results.raised(c.theirs)]
    if not header or not (exits or raises) or not _is_distinct(site):
        return
    handler = site.ours.code.language.idioms.handler
    hint = Sought(handler) if raises else _calling(site, name, _STARTS_A_STATEMENT)
    for their_path, path in files_to_ask(site, name, is_private(site.ours, header.words), hint):
        is_worth_reading = site.ours.side.has(path, hint)
        for call in _calls_in(site.ours, path, name) if is_worth_reading else ():
            is_dropped = bool(exits) and _drops_result(call.statement, name)
            error = results.raised(raises[0].theirs) if raises else None
            is_caught = bool(error and swallowed(None, call.statement, error))
            if not is_dropped and not is_caught:
                continue
            known = _calls_in(site.theirs, their_path, name)
            twins = [each for each in known if each.function == call.function]
            shown = next((each.spot for each in twins or known), None)
            if is_dropped and not any(_drops_result(each.statement, name) for each in known):
                why = f"{name} can now fail, and a caller here ignores its result"
                yield site.mismatch("context_caller_differs", why, exits[0], shown, call.spot)
            elif is_caught and all(
                swallowed(each.statement, call.statement, error) for each in twins
            ):
                why = f"{name} can now raise {error}, and a caller here swallows it"
                yield site.mismatch("context_caller_differs", why, raises[0], shown, call.spot)


def _is_distinct(site: Site) -> bool:
    """A method with a plain name, such as `get`, cannot be told from others by its calls."""
    name, scope = site.ours.name, site.ours.scope
    return not (scope and owner_of(scope)) or len(name) > 5


def _drops_result(statement: Statement, name: str) -> bool:
    words = expressions.plain(statement.words)
    words = (
        words[2:] if words[:2] == ("_", "=") else words[1:] if words[:1] == ("await",) else words
    )
    first = next(iter(expressions.mentions(words)), None)
    if not first or first.start or first.path[-1] != name or not first.is_call:
        return False
    return expressions.closing(words, first.end) == len(words) - 1 and not statement.is_value


def callers_are_all_mended(site: Site) -> Iterator[Mismatch]:
    """Where upstream changes every caller of a function, we have no other caller of it."""
    changed = {s.name for e in site.file.edits for s in site.file.fixed.scopes_around(e.b0, e.b1)}
    family, most_users = (
        site.ours.code.language.idioms.family,
        len(site.file.fix_paths) + _FEW_FILES,
    )
    seen: set[str] = set()
    for change in site.changes:
        for statement, mention in _mended_calls(site, change):
            name, use = mention.path[-1], use_of(site, statement, mention.path, is_call=True)
            if name in seen or not use or name not in site.old_words:
                continue
            seen.add(name)
            if not changed.issuperset(_callers(site.theirs, site.theirs.path, name)):
                continue
            users = site.ours.side.files.naming((name,), family, site.ours.path)
            if len(list(islice(users, most_users + 1))) <= most_users:
                yield from _other_callers(site, change, use)


def _mended_calls(site: Site, change: Change) -> Iterator[tuple[Statement, expressions.Mention]]:
    """Calls that the fix rewrites, or puts a guard before."""
    statement = change.theirs
    uses = uses_after(site.theirs, statement, site.guarded(statement))
    for each in (statement, *[use for use in uses if use not in site.new][:1]):
        if each is not site.theirs.header and not only_reports(each.key):
            yield from ((each, call) for call in expressions.mentions(each.key) if call.is_call)


def _other_callers(site: Site, change: Change, use: Use) -> Iterator[Mismatch]:
    theirs, ours, name = site.theirs, site.ours, use.name
    new_words = {word for each in site.added for word in each.key} - site.old_words
    cure = [ours.code.lexicon[word] for word in new_words if expressions.is_name(word)]
    family, calling = ours.code.language.idioms.family, _calling(site, name, _INDENTED)
    for their_path, path in files_to_ask(site, name, False, calling):
        if their_path not in site.file.fix_paths and theirs.side.has(their_path, calling):
            return  # upstream has a caller that it did not change
        code, known = ours.side.code(path, ours.code), _callers(theirs, their_path, name)
        for caller, scope in _callers(ours, path, name).items():
            is_cured = (
                cure and code and all(code.has(each, scope.start, scope.end) for each in cure)
            )
            if (
                not code
                or is_cured
                or caller in known
                or (path == ours.path and scope == ours.scope)
            ):
                continue
            others = theirs.side.files.naming((name,), family, theirs.path)
            if not any(
                each.definition.kind == Kind.FUNCTION for each in meanings(site, use).ours
            ) or any(
                each not in site.file.fix_paths and _callers(theirs, each, name) for each in others
            ):
                return
            line = code.line_of(next(code.occurrences(code.lexicon[name], scope.start, scope.end)))
            why = f"upstream changes every caller of {name}, and there is another here"
            shown = theirs.spot(change.theirs, is_witness=False)
            yield site.mismatch(
                "context_caller_differs", why, change, shown, Spot(path, range(line, line + 1))
            )
