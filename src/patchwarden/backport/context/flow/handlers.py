"""What catches an error that a change raises."""

import builtins
import re
from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context import results
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, resolve_anywhere
from patchwarden.backport.context.sides import Spot, counterparts
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Definition, Kind
from patchwarden.syntax.outline.statements import (
    HANDLERS,
    JUMPS,
    RAISES,
    Statement,
    flows_to,
)

_CATCHING_CALLS = frozenset((("recover", "("), (".", "catch")))
_NO_ERROR = re.compile(r" noexcept\b(?! \( (?!true))| throw \( \)")
_SETS_A_FLAG = [("=", word) for word in "true false True False".split()]
_MOST_RAISES = 5
_CATCHES_ALL = frozenset("Exception exception BaseException Throwable StandardError".split())


def errors_go_as_far(site: Site) -> Iterator[Mismatch]:
    """No handler of ours ends a new error that upstream's let through."""
    for change in site.changes if not site.is_alike else ():
        error = results.raised(change.theirs)
        is_new_call = set(expressions.callees(change.theirs.key)) - site.old_words
        may_raise = error or (is_new_call and not only_reports(change.theirs.key))
        found = swallowed(change.theirs, change.ours, error) if may_raise else None
        if found:
            why = f"a handler here swallows {error or 'an error from the new call'}"
            yield site.mismatch("context_error_swallowed", why, change, *found)


def flagged_errors_go_as_far(site: Site) -> Iterator[Mismatch]:
    """Nor the error that an older statement raises for a flag which the fix sets."""
    for change in site.changes if not site.is_alike else ():
        key = next((each.key for each in change.theirs.body[-1:]), change.theirs.key)
        for reader in site.theirs.naming(key[0]) if key[1:] in _SETS_A_FLAG else ():
            is_later = reader.is_condition and flows_to(change.theirs, reader)
            for theirs in reader.body[-1:] if is_later else ():
                error, ours = results.raised(theirs), site.twins.get(theirs)
                if error and ours and (found := swallowed(theirs, ours, error)):
                    why = f"a handler here swallows the {error} that {key[0]} leads to"
                    yield site.mismatch("context_error_swallowed", why, change, *found)


def swallowed(
    theirs: Statement | None, ours: Statement, error: str | None
) -> tuple[Statement | None, Statement] | None:
    """A handler around our statement that may end the error, and that upstream's has not."""
    their_handlers = _handlers(theirs) if theirs else []
    ended = {name for each in their_handlers if not _passes_on(each) for name in _caught(each)}
    for handler in _handlers(ours):
        if _passes_on(handler):
            if error and error in _caught(handler):
                return None
        elif not any(_may_catch(name, error) for name in _caught(handler)):
            continue
        elif _caught(handler) - ended and not (error in ended or "" in ended):
            return next(iter(their_handlers), None), handler
        elif error and not _leaves(handler):
            twins = (each for each in their_handlers if _caught(each) == _caught(handler))
            return next(((each, handler) for each in twins if _leaves(each)), None)
    return None


def _may_catch(caught: str, error: str | None) -> bool:
    """Only Python's own errors are known to be unrelated."""
    classes = [getattr(builtins, name or "", None) for name in (error, caught)]
    known = [each for each in classes if isinstance(each, type)]
    return len(known) < 2 or issubclass(known[0], known[1])


def _leaves(handler: Statement) -> bool:
    return any(each.first in JUMPS for each in handler.inside())


def nothing_else_ends_the_error(site: Site) -> Iterator[Mismatch]:
    """No `recover`, `.catch`, leaving `finally`, `noexcept`, or catching decorator or context
    manager that upstream lacks."""
    raising = {c.theirs.parent: c for c in site.changes if c.theirs.first in RAISES}
    for change in list(raising.values())[:_MOST_RAISES]:
        ours = _enders(site.ours, change.ours)
        if ours and len(ours) > len(_enders(site.theirs, change.theirs)):
            why = "something here that upstream lacks ends the new error"
            yield site.mismatch("context_error_swallowed", why, change, None, ours[-1])


def _enders(body: Body, raising: Statement) -> list[Spot]:
    calls = [each for each in body.statements if not _CATCHING_CALLS.isdisjoint(pairwise(each.key))]
    promises = filter(_promises_no_error, raising.heads())
    return [
        *(body.spot(each) for each in (*leaving_finals(raising), *calls, *promises)),
        *_catching_decorators(body),
        *_catching_managers(body, raising),
    ]


def leaving_finals(statement: Statement) -> list[Statement]:
    """The `finally` blocks around a statement that end in a `return` of their own."""
    return [
        each
        for head in statement.heads()
        for each in head.alternatives()
        if each.first in ("finally", "ensure")
        and any(last.first == "return" for last in each.body[-1:])
    ]


def _promises_no_error(head: Statement) -> bool:
    """C++ ends the process when an error leaves such a function."""
    return bool(_NO_ERROR.search(" ".join(head.words)))


def _catching_managers(body: Body, raising: Statement) -> Iterator[Spot]:
    """A class whose `__exit__` can say True, or a generator with a handler around its `yield`."""
    for head in raising.heads():
        for call in expressions.mentions(head.words) if "with" in head.words[:2] else ():
            use = Use(call.path[-1], call.path[-2] if len(call.path) > 1 else None)
            for found in resolve_anywhere(body, use) if call.is_call else ():
                yields = (each for each in found.definition.body if "yield" in each.words)
                if not all(_passes_on(h) for each in yields for h in _handlers(each)):
                    yield found.spot
                for method in body.side.defined_in(found.path, "__exit__", body.code):
                    is_its_own = method.definition.owner == use.name
                    if is_its_own and "true" in results.results_of(method.definition.body):
                        yield method.spot


def _catching_decorators(body: Body) -> list[Spot]:
    line = body.code.line_of(body.header.start) if body.header else 0
    return [
        found.spot
        for name in body.side.decorators(body.path, line)
        for found in resolve_anywhere(body, Use(name, None, True))
        if any(each.first in HANDLERS or "suppress" in each.words for each in found.definition.body)
    ]


def errors_have_the_same_bases(site: Site) -> Iterator[Mismatch]:
    """Handlers choose by an error's class, so the project's own errors derive from the same."""
    errors = {results.raised(change.theirs): change for change in site.changes}
    for error, change in errors.items():
        if not error or error in site.old_words:
            continue
        for theirs, ours in counterparts(*meanings(site, Use(error))):
            if all(_has_other_bases(theirs.definition, each.definition) for each in ours):
                why = f"{error} derives from another class here, so other handlers catch it"
                spots = theirs.spot, ours[0].spot
                yield site.mismatch("context_error_swallowed", why, change, *spots)


def _has_other_bases(theirs: Definition, ours: Definition) -> bool:
    bases = [{e.path[-1] for e in expressions.mentions(side.words)} for side in (theirs, ours)]
    return theirs.kind == ours.kind == Kind.TYPE and bool(bases[1] - bases[0])


def _handlers(statement: Statement) -> list[Statement]:
    found = []
    for head in statement.heads():
        if head.first in ("try", "begin"):
            found += [s for s in head.alternatives() if s.first in HANDLERS]
        elif head.first == "with" and "suppress" in head.words:
            found.append(head)
    return found


def _caught(handler: Statement) -> set[str]:
    """The errors that it names; the empty name stands for all."""
    named = {
        name
        for each in expressions.mentions(handler.words[1:])
        if (name := each.path[-1])[0].isupper() or each.is_qualified or "err" in name.lower()[3:]
    }
    return {""} if not named or named & _CATCHES_ALL else named


def _passes_on(handler: Statement) -> bool:
    return bool(handler.body) and handler.body[-1].first in RAISES and handler.first in HANDLERS
