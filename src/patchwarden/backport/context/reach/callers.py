"""Callers that only the candidate has, or that it has not mended."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from patchwarden.backport.context import results
from patchwarden.backport.context.data.variables import touches, uses_after
from patchwarden.backport.context.flow.handlers import swallowed
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.sides import Spot, spot_of
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.names import call_of, last_name
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF, Words, is_name
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import JUMPS, Statement
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.scopes import Scope

_FEW_FILES = 5
"""If more files name a function than these and the fix's, upstream has not changed them all."""
_SUBSTITUTES = re.compile(rb".*(?:\$\(|`) *")
_IS_EXCUSED = re.compile(rb"[^\n;]*\|\| *(?:true|:)")
_OPENS = re.compile(rb" *\(")
_STARTS_A_STATEMENT = re.compile(
    rb"(?:.*[{;])?[ \t]*(?:\(void\) *|.*\b_ :?= |await |new )?(?:[\w.<>]+\([^()]*\))?[\w$@:.>-]*"
)
_ASKS_OF_NOTHING = re.compile(r"nil|to_|blank|present|try|is_|ok_|map|and_|or_|unwrap_or")
"""Methods that Ruby's `nil` and Rust's `None` have."""
MAY_CALL = re.compile(rb"[ \t].*|.*[{;=].*|")
"""Before a call, and not before the name of a function that is being defined."""


class Call(NamedTuple):
    function: str
    statement: Statement
    spot: Spot


def calls_in(body: Body, path: str, name: str) -> list[Call]:
    code = body.side.code(path, body.code)
    if code is None:
        return []
    token, found = code.lexicon[name], []
    places = live_occurrences(code, token)
    for scope in dict.fromkeys(code.scope_at(at, at + 1) for at in places):
        if scope and scope.is_function and last_name(code, scope) != token:
            statements = code.language.idioms.outline(code, scope.start, scope.end)
        elif not (scope and scope.is_function) and code.language.idioms.reach != Reach.HEADERS:
            every = body.side.outline(path, code)
            statements = [s for s in every if code.scope_at(s.end - 1, s.end) == scope]
        else:
            continue
        found += [
            Call(scope.name if scope else "", each, spot_of(path, code, each))
            for each in statements
            if name in each.words and name in expressions.callees(each.words)
        ]
    return found


def _callers(body: Body, path: str, name: str) -> dict[str, Scope]:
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
    language = site.ours.code.language
    is_bare = language.idioms.has_bare_calls or language.has_commands
    return Sought(name, before, None if is_bare else _OPENS)


def is_private(body: Body, words: tuple[str, ...]) -> bool:
    idioms = body.code.language.idioms
    is_static = idioms.reach == Reach.HEADERS and not body.path.endswith(idioms.interfaces)
    return "private" in words or (is_static and "static" in words)


def callers_heed_the_failure(site: Site) -> Iterator[Mismatch]:
    """Where the fix adds a way to fail, our callers heed it as upstream's do."""
    header, name = site.ours.header, site.ours.name
    exits = [c for c in site.changes if results.given_back(c.theirs)]
    exits = [
        c
        for c in exits
        if c.theirs.parent in site.new
        or results.UNKNOWN not in results.kinds_of(results.given_back(c.theirs))
    ]
    raises = [c for c in site.changes if results.raised(c.theirs)]
    if not header or not (exits or raises) or header.words[:2] == ("func", "init"):
        return
    is_new_kind = _fails_in_a_new_way(site, exits)
    handler = site.ours.code.language.idioms.handler
    hint = (
        Sought(handler)
        if raises
        else calling_form(site, name, MAY_CALL if is_new_kind else _STARTS_A_STATEMENT)
    )
    is_local = is_private(site.ours, header.words)
    owner = owner_of(site.ours.scope) if site.ours.scope else ""

    def is_surely_its(call: Statement) -> bool:
        return not owner or is_on_itself(call, name) or _is_on_a(owner, call, name)

    def drops(call: Call) -> bool:
        statement = call.statement
        is_trusted = _is_followed(statement, name) and is_surely_its(statement)
        return drops_result(statement, name) or (
            is_new_kind and (is_trusted or _is_untested(statement))
        )

    beside = () if is_distinct(site) else (owner,)
    for their_path, path in files_to_ask(site, name, is_local, hint, beside):
        is_worth_reading = site.ours.side.has(path, hint)
        for call in calls_in(site.ours, path, name) if is_worth_reading else ():
            is_own_file = path == site.ours.path
            if beside and not (
                _is_on_a(owner, call.statement, name)
                or (is_own_file and is_on_itself(call.statement, name))
            ):
                continue
            is_dropped = bool(exits) and drops(call)
            error = results.raised(raises[0].theirs) if raises else None
            is_caught = bool(error and swallowed(None, call.statement, error))
            if not is_dropped and not is_caught:
                continue
            known = calls_in(site.theirs, their_path, name)
            twins = [each for each in known if each.function == call.function]
            shown = next((each.spot for each in twins or known), None)
            if is_dropped and not any(map(drops, known)):
                why = f"{name} can now fail, and a caller here ignores its result"
                yield site.mismatch("context_caller_differs", why, exits[0], shown, call.spot)
            elif is_caught and all(
                swallowed(each.statement, call.statement, error) for each in twins
            ):
                why = f"{name} can now raise {error}, and a caller here swallows it"
                yield site.mismatch("context_caller_differs", why, raises[0], shown, call.spot)


def _fails_in_a_new_way(site: Site, exits: list[Change]) -> bool:
    """It can now give nothing, or a negative number, which it did not before."""
    kinds = {kind for each in exits for kind in results.kinds_of(each.theirs.key[1:])}
    old = results.results_of(each for each in site.theirs.statements if each not in site.new)
    return bool(kinds & {"nothing", "negative"} - old)


def _is_untested(call: Statement) -> bool:
    """Its result goes to a variable that is then used, and never looked at or given back."""
    targets = [] if call.opens or "=" not in call.key else expressions.written(call.key)[:1]
    later = [
        each
        for head in call.heads()[-1:]
        for each in head.inside()
        if each.index > call.index and touches(each, targets)
    ]
    return bool(later) and not any(
        each.is_condition or each.first in JUMPS or "?" in each.key or only_reports(each.key)
        for each in later
    )


def _is_followed(call: Statement, name: str) -> bool:
    """`find(id)->name` takes its result for granted."""
    key = call.key
    ends = (e.end for e in expressions.mentions(key) if e.is_call and e.path[-1] == name)
    afters = [key[expressions.closing(key, end) + 1 :][:2] for end in ends]
    return bool(afters) and all(
        each[:1] in (("->",), (".",), ("[",)) and not _ASKS_OF_NOTHING.match(each[-1])
        for each in afters
    )


def _is_on_a(owner: str, call: Statement, name: str) -> bool:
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
    is_made = opening and all(w in (".", "::", "new") or is_name(w) for w in words[:opening])
    rest = words[expressions.closing(words, opening) + 1 :] if is_made else ()
    return rest[1:] if rest[:3] in ((".", name, "("), ("->", name, "(")) else words


def callers_are_all_mended(site: Site) -> Iterator[Mismatch]:
    """Where upstream changes every caller of a function, we have no other caller of it."""
    fixed = site.file.fixed
    spans = ((edit.b0, min(edit.b1, edit.b0 + 1)) for edit in site.file.edits)
    changed = {scope.name for span in spans for scope in fixed.scopes_around(*span)}
    family, most_users = (
        site.ours.code.language.idioms.family,
        len(site.file.fix_paths) + _FEW_FILES,
    )
    seen: set[str] = set()
    for change in site.changes:
        yield from _unmended_here(site, change)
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


def _unmended_here(site: Site, change: Change) -> Iterator[Mismatch]:
    """The fix wraps the argument of each such call in its function, and we have one more."""
    calls = expressions.callees(change.theirs.key) if not site.is_alike else []
    cures = {name for name in calls[1:] if name not in site.old_words}
    if not cures or calls[0] not in site.old_words or only_reports(change.theirs.key):
        return
    unmended = [
        [each for each in body.naming(calls[0]) if cures.isdisjoint(each.key)]
        for body in (site.theirs, site.ours)
    ]
    for each in unmended[1][:1] if not unmended[0] else ():
        why = (
            f"upstream changes every call of {calls[0]} in this function, and there is another here"
        )
        yield site.mismatch("context_caller_differs", why, change, change.theirs, each)


def _mended_calls(site: Site, change: Change) -> Iterator[tuple[Statement, expressions.Mention]]:
    """Calls that the fix rewrites, or puts a guard before."""
    statement = change.theirs
    uses = uses_after(site.theirs, statement, site.guarded(statement))
    for each in (statement, *[use for use in uses if use not in site.new][:1]):
        if each is not site.theirs.header and not only_reports(each.key):
            yield from ((each, call) for call in expressions.mentions(each.key) if call.is_call)


def _other_callers(site: Site, change: Change, use: Use) -> Iterator[Mismatch]:
    theirs, ours, name = site.theirs, site.ours, use.name
    new_words = site.written_words - site.old_words
    telling = (word for word in new_words if expressions.is_name(word) or word in ("true", "false"))
    cure = [ours.code.lexicon[word] for word in telling]
    family, calling = ours.code.language.idioms.family, calling_form(site, name, MAY_CALL)
    for their_path, path in files_to_ask(site, name, False, calling):
        if their_path not in site.file.fix_paths and _callers(theirs, their_path, name):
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


def scripts_stop_alike(site: Site) -> Iterator[Mismatch]:
    """A shell function's new failure ends the script here too: no call of our own hides it in a
    substitution, or before `|| true`."""
    name, changes = site.ours.name, site.changes
    for change in changes[:1] if name and site.ours.code.language.has_commands else ():
        hiding = Sought(name, _SUBSTITUTES), Sought(name, after=_IS_EXCUSED)
        for form in hiding:
            ours = site.ours.side.first_line(site.ours.path, form)
            if ours and not site.theirs.side.has(site.theirs.path, form):
                why = f"{name} is called here in a way that hides its failure"
                yield site.mismatch("context_caller_differs", why, change, None, ours)
