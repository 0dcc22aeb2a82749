"""The functions and macros that a change calls: their signatures, results and bodies."""

from bisect import bisect_left
from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.data.variables import types_differ
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.arguments import arguments_of, defaults_differ
from patchwarden.backport.context.names.helpers import (
    Difference,
    bodies_differ,
    ends_differ,
    spot_in,
    supports_differ,
)
from patchwarden.backport.context.sides import Found, Meanings, Spot, counterparts
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.names import call_of
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import Signature
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import Mention
from patchwarden.syntax.outline.statements import DIRECTIVE, HANDLERS, Statement

_COMMON = 3
"""A function that upstream's file called this often before the fix is part of its furniture."""
_COMMON_FILES = 6
"""So is one that more files than this name."""
_NUMBERS = {"true": "positive", "false": "zero"}


def callees_are_alike(site: Site) -> Iterator[Mismatch]:
    """Each call in a change, and in the block that a new handler is put around."""
    seen: set[tuple[str, bool]] = set()
    for change in (*site.changes, *_decorated_heads(site)):
        for statement, call in _calls(site, change):
            is_used = bool(call.start) or statement.key[-1] != ")"
            if (
                not is_used
                and statement in site.new
                and only_reports(statement.key)
                and site.file.was_called(call.path[-1])
                and not _is_the_way_out(site, statement)
            ):
                continue
            use = use_of(site, statement, call.path, is_call=True)
            if not use or (use.name, is_used) in seen:
                continue
            seen.add((use.name, is_used))
            found = meanings(site, use)
            if difference := _first_difference(site, change, statement, call, found):
                why, theirs, ours = difference
                yield site.mismatch("context_callee_differs", why, change, theirs, ours)
            elif pair := defaults_differ(site, use, len(arguments_of(statement.key, call))):
                why = f"{use.name} has another default for an argument here"
                yield site.mismatch("context_callee_differs", why, change, *map(_header, pair))


def _decorated_heads(site: Site) -> Iterator[Change]:
    """Where a decorator is outside its method, it is in the statement that opens the method."""
    if site.theirs.scope or "@" not in site.written_words:
        return
    theirs, ours = (
        [each for each in body.side.outline(body.path, body.code) if each.first == "@"]
        for body in (site.theirs, site.ours)
    )
    twins, starts = {each.key: each for each in ours}, [edit.b0 for edit in site.edits]
    for each in theirs:
        at = bisect_left(starts, each.end) - 1
        is_written = at >= 0 and each.start < site.edits[at].b1
        if is_written and each not in site.new and each.key in twins:
            yield Change(each, twins[each.key])


def _is_the_way_out(site: Site, statement: Statement) -> bool:
    """It is all that a new guard does to stop what follows."""
    guard = statement.parent
    return bool(guard and guard in site.new and guard.is_condition and guard.body[-1] is statement)


def _is_called_more(site: Site, name: str) -> bool:
    file = site.file
    call = call_of(file.fixed, name)
    return (
        sum(
            file.fixed.text.count(call, edit.b0, edit.b1)
            - file.parent.text.count(call, edit.a0, edit.a1)
            for edit in site.edits
        )
        > 0
    )


def _calls(site: Site, change: Change) -> Iterator[tuple[Statement, Mention]]:
    statement = change.theirs
    if statement is site.theirs.header or statement.first == DIRECTIVE:
        return
    tried = statement.opener().inside() if statement.first in HANDLERS else ()
    for each in (statement, *tried):
        twin = change.ours if each is statement else site.twins.get(each)
        for call in expressions.mentions(each.key):
            name, is_call = call.path[-1], call.is_call
            if each.first == "@":
                is_call = each.key[call.start - 1] == "@" or (is_call and not each.opens)
            if is_call and twin and name in twin.key and site.relies_on(each, name):
                yield each, call


def _first_difference(
    site: Site, change: Change, statement: Statement, call: Mention, found: Meanings
) -> Difference | None:
    """Where a name has several definitions, one of ours must be like each of upstream's."""
    name, twin = call.path[-1], site.twins.get(statement, change.ours)
    is_new, is_handled = name not in site.old_words, change.theirs.first in HANDLERS
    is_checked = statement.is_condition or "=" in statement.key or statement.first == "return"
    is_common = site.file.parent.text.count(site.file.parent.lexicon[name]) > _COMMON
    reads_body = not only_reports(statement.key) and (
        (is_new and statement.is_condition)
        or (not is_common and (is_new or _is_called_more(site, name)))
    )
    arguments = arguments_of(statement.key, call)
    count, keywords = len(arguments), {each[0] for each in arguments if each[1:2] == ("=",)}
    theirs, ours = (_callable(side, count) for side in found)
    for one, others in counterparts(theirs, ours):
        differences = [
            (statement.key == twin.key and _signatures(one, other, is_checked))
            or _keywords(one, other, keywords)
            or (not call.start and _is_the_way_out(site, statement) and ends_differ(one, other))
            or (is_checked and _results(one, other, statement))
            or ((is_new or is_handled) and _errors(one, other, is_handled))
            or (
                reads_body
                and (body := bodies_differ(one, other) or _supports(site, one, other))
                and not _is_everywhere(site, name)
                and body
            )
            or None
            for other in others
        ]
        if all(differences):
            return differences[0]
    return None


def _supports(site: Site, theirs: Found, ours: Found) -> Difference | None:
    return supports_differ(site, theirs, ours) if ours.definition.kind == Kind.FUNCTION else None


def _keywords(theirs: Found, ours: Found, given: set[str]) -> Difference | None:
    their_names, our_names = (
        {each.name for each in side.definition.signature.parameters}
        if side.definition.signature
        else given
        for side in (theirs, ours)
    )
    for name in sorted(given & their_names - our_names):
        return (
            f"{ours.definition.name} has no parameter {name} here",
            _header(theirs),
            _header(ours),
        )
    return None


def _is_everywhere(site: Site, name: str) -> bool:
    ours = site.ours
    family = ours.code.language.idioms.family
    return ours.side.is_in_more_than(_COMMON_FILES, name, family, ours.path)


def _callable(found: list[Found], arguments: int) -> list[Found]:
    """Definitions before prototypes, and among overloads those that take as many arguments."""
    functions = [each for each in found if each.definition.kind != Kind.PROTOTYPE] or found
    fitting = [
        each
        for each in functions
        if each.definition.signature and len(each.definition.signature.parameters) == arguments
    ]
    return fitting or functions


def _header(found: Found) -> Spot:
    lines = found.definition.lines
    first = found.definition.body_lines[0] if found.definition.body_lines else lines.stop
    return Spot(found.path, range(lines.start, max(min(first, lines.start + 4), lines.start + 1)))


def _signatures(theirs: Found, ours: Found, is_checked: bool) -> Difference | None:
    one, other = theirs.definition.signature, ours.definition.signature
    what = one and other and _how_signatures_differ(one, other, is_checked)
    return (f"{ours.definition.name} {what} here", _header(theirs), _header(ours)) if what else None


def _how_signatures_differ(theirs: Signature, ours: Signature, is_checked: bool) -> str | None:
    if theirs.is_async != ours.is_async:
        return "is async" if ours.is_async else "is not async"
    their_names, our_names = ([each.name for each in side.parameters] for side in (theirs, ours))
    pairs = list(zip(theirs.parameters, ours.parameters, strict=False))
    if any(
        a.name != b.name and (a.name in our_names or b.name in their_names)
        for a, b in pairs
        if a.name and b.name
    ):
        return "takes its arguments in another order"
    spare = theirs.parameters[len(pairs) :] + ours.parameters[len(pairs) :]
    is_variadic = any(
        "..." in each.type + each.name for each in (*theirs.parameters, *ours.parameters)
    )
    if not is_variadic and any(not each.value for each in spare):
        return "takes another number of arguments"
    if any(types_differ(a.type, b.type) for a, b in pairs):
        return "takes an argument of another type"
    if any(
        a.value and b.value and expressions.plain(a.value) != expressions.plain(b.value)
        for a, b in pairs
    ):
        return "has another default for an argument"
    if is_checked and types_differ(theirs.result, ours.result):
        return "returns another type"
    return None


def _results(theirs: Found, ours: Found, call: Statement) -> Difference | None:
    """A kind of result that only one side can give. Named codes count if the call tests them."""
    if not theirs.definition.kind == ours.definition.kind == Kind.FUNCTION:
        return None
    their_kinds, our_kinds = (
        {_NUMBERS.get(kind, kind) for kind in results.results_of(each.definition.body)}
        for each in (theirs, ours)
    )
    may_be_negative = [
        any(kind in ("negative", results.UNKNOWN) or expressions.is_constant(kind) for kind in each)
        for each in (their_kinds, our_kinds)
    ]
    if may_be_negative == [True, False] and ") < 0 " in " ".join((*call.key, "")):
        why = f"{ours.definition.name} gives no negative result here"
        return why, _returns(theirs, theirs, "negative"), _returns(ours, theirs, "negative")
    for own, other, owner in ((their_kinds, our_kinds, theirs), (our_kinds, their_kinds, ours)):
        for kind in sorted(own - other - {results.UNKNOWN}):
            is_told = kind in call.key or not expressions.is_constant(kind)
            if is_told and results.UNKNOWN not in other:
                why = f"{ours.definition.name} gives other results here"
                return why, _returns(theirs, owner, kind), _returns(ours, owner, kind)
    return None


def _returns(found: Found, owner: Found, kind: str) -> Spot:
    """The return that gives a kind of result, or else the last."""
    returns = results.returns(found.definition.body)
    giving = [each for each in returns if kind in results.kinds_of(each.words[1:])]
    shown = (giving if found is owner else []) or returns[-1:]
    return spot_in(found, shown[0]) if shown else _header(found)


def _errors(theirs: Found, ours: Found, is_handled: bool) -> Difference | None:
    """One more error of ours, beside all of upstream's, matters only to a new handler."""
    raised = [
        {name: each for each in side.definition.body if (name := results.raised(each))}
        for side in (theirs, ours)
    ]
    is_one_more = raised[0] and raised[0].keys() < raised[1].keys() and not is_handled
    if raised[0].keys() == raised[1].keys() or is_one_more:
        return None
    spots = [
        next((spot_in(side, own[name]) for name in sorted(own.keys() - other.keys())), None)
        or _header(side)._replace(is_witness=False)
        for side, own, other in ((theirs, raised[0], raised[1]), (ours, raised[1], raised[0]))
    ]
    return f"{ours.definition.name} raises other errors here", spots[0], spots[1]
