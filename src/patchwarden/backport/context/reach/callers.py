"""Callers of the fixed function that drop, swallow or hide the failure which the fix adds."""

import re
from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.data.variables import touches
from patchwarden.backport.context.flow.handlers import swallowed
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.reach.calls import (
    MAY_CALL,
    Call,
    calling_form,
    calls_in,
    drops_result,
    files_to_ask,
    is_distinct,
    is_on_a,
    is_on_itself,
    is_private,
)
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import CONSTRUCTORS, owner_of
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import JUMPS, Statement

_SUBSTITUTES = re.compile(rb".*(?:\$\(|`) *")
_IS_EXCUSED = re.compile(rb"[^\n;]*\|\| *(?:true|:)")
_STARTS_A_STATEMENT = re.compile(
    rb"(?:.*[{;])?[ \t]*(?:\(void\) *|.*\b_ :?= |await |new |if err :?= )?"
    rb"(?:[\w.<>]+\([^()]*\))?[\w$@:.>-]*"
)
_ASKS_OF_NOTHING = re.compile(r"nil|to_|blank|present|try|is_|ok_|map|and_|or_|unwrap_or")
"""Methods that Ruby's `nil` and Rust's `None` have."""


def callers_heed_the_failure(site: Site) -> Iterator[Mismatch]:
    """Where the fix adds a way to fail, our callers heed it as upstream's do."""
    header, name = site.ours.header, site.ours.name
    owner = owner_of(site.ours.scope) if site.ours.scope else ""
    name, owner = (owner, "") if owner and name in CONSTRUCTORS.split() else (name, owner)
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

    def is_trusted(call: Statement) -> bool:
        return _is_followed(call, name) and (
            not owner or is_on_itself(call, name) or is_on_a(owner, call, name)
        )

    def drops(call: Call) -> bool:
        statement = call.statement
        return (
            drops_result(statement, name)
            or _only_logs(statement)
            or (is_new_kind and (is_trusted(statement) or _is_untested(statement)))
        )

    beside = () if is_distinct(site) or not owner else (owner,)
    for their_path, path in files_to_ask(site, name, is_local, hint, beside):
        is_worth_reading = site.ours.side.has(path, hint)
        for call in calls_in(site.ours, path, name) if is_worth_reading else ():
            is_own_file = path == site.ours.path
            if beside and not (
                is_on_a(owner, call.statement, name)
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


def _only_logs(call: Statement) -> bool:
    """Go's `if err := f(); err != nil { log(err) }`."""
    is_tested = call.key[-4:] == (";", "err", "!=", "nil") and not call.alternatives()
    return is_tested and all(only_reports(each.key) for each in call.body)


def _is_followed(call: Statement, name: str) -> bool:
    """`find(id)->name` takes its result for granted."""
    key = call.key
    ends = (e.end for e in expressions.mentions(key) if e.is_call and e.path[-1] == name)
    afters = [key[expressions.closing(key, end) + 1 :][:2] for end in ends]
    return bool(afters) and all(
        each[:1] in (("->",), (".",), ("[",)) and not _ASKS_OF_NOTHING.match(each[-1])
        for each in afters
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
