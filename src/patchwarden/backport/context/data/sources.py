"""The function that gives a change its value, though the fix does not touch that call."""

from collections.abc import Iterator

from patchwarden.backport.context.data.variables import reaching
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.sides import Found, counterparts
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline import expressions

_UNWRAPS = frozenset("Is As Unwrap".split())
"""Of Go's package `errors`."""


def sources_give_alike(site: Site) -> Iterator[Mismatch]:
    """What a new loop walks can be walked again, and what a new check unwraps is wrapped."""
    for change in site.changes:
        key = change.theirs.key
        is_unwrapped = not _UNWRAPS.isdisjoint(expressions.callees(key))
        is_walked = change.theirs.first == "for"
        for theirs, ours in _sources(site, change) if is_walked or is_unwrapped else ():
            name = theirs.definition.name
            if is_walked and all(map(_yields, ours)) and not _yields(theirs):
                why = f"{name} is a generator here, so the change uses up what it gives"
            elif is_unwrapped and _wraps(theirs) and not any(map(_wraps, ours)):
                why = f"{name} does not wrap its errors here, so the check cannot find them"
            else:
                continue
            yield site.mismatch("context_callee_differs", why, change, theirs.spot, ours[0].spot)


def _sources(site: Site, change: Change) -> Iterator[tuple[Found, list[Found]]]:
    for path in expressions.operands(change.theirs.key):
        for source in reaching(site.theirs, change.theirs, path)[:1]:
            calls = (each for each in expressions.mentions(source.key) if each.is_call)
            call = next(calls, None) if source in site.twins else None
            if call and (use := use_of(site, source, call.path, is_call=True)):
                yield from counterparts(*meanings(site, use))


def _yields(function: Found) -> bool:
    return any("yield" in each.words for each in function.definition.body)


def _wraps(function: Found) -> bool:
    return any("%w" in word for each in function.definition.body for word in each.words)
