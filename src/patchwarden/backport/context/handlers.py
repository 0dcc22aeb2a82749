"""What catches an error that a change raises."""

from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.statements import (
    HANDLERS,
    RAISES,
    Statement,
)

_CATCHES_ALL = frozenset("Exception BaseException Throwable RuntimeException StandardError".split())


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
        elif _caught(handler) - ended and not (error in ended or "" in ended):
            return next(iter(their_handlers), None), handler
    return None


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
    names = {each.path[-1] for each in expressions.mentions(handler.words[1:])}
    named = {name for name in names if name[0].isupper() or "err" in name[1:].lower()[2:]}
    return {""} if not named or named & _CATCHES_ALL else named


def _passes_on(handler: Statement) -> bool:
    return bool(handler.body) and handler.body[-1].first in RAISES and handler.first in HANDLERS
