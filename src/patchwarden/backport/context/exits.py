"""What the result that a change gives back means."""

from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.sites import Mismatch, Site
from patchwarden.backport.context.variables import same_value
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.statements import (
    RAISES,
    Statement,
)


def results_mean_the_same(site: Site) -> Iterator[Mismatch]:
    """A new `return` speaks the convention of the function that it is in."""
    theirs, ours = site.theirs, site.ours
    fix = {statement for change in site.changes for statement in change}
    for change in site.changes if not site.is_alike else ():
        if change.theirs.first != "return":
            continue
        types = [body.signature.result if body.signature else None for body in (theirs, ours)]
        if None not in types and _is_another_type(*map(str, types)):
            why = (
                f"{ours.name} has another return type here, so the new return means something else"
            )
            yield site.mismatch("context_result_differs", why, change, theirs.header, ours.header)
            continue
        others = [[each for each in body.statements if each not in fix] for body in (theirs, ours)]
        if witnesses := _conventions_differ(change.theirs, *others):
            why = f"{ours.name or 'the code'} reports success and failure in another way here"
            yield site.mismatch("context_result_differs", why, change, *witnesses)


def _is_another_type(theirs: str, ours: str) -> bool:
    def is_pointer(name: str) -> bool:
        return "*" in name or name.endswith("Ptr")

    return theirs != ours and not (is_pointer(theirs) and is_pointer(ours))


def _conventions_differ(
    new: Statement, theirs: list[Statement], ours: list[Statement]
) -> tuple[Statement | None, Statement | None] | None:
    """The returns that show it: the last ones differ, or we never answer as the new one does."""
    their_returns, our_returns = results.returns(theirs), results.returns(ours)
    kinds = results.kinds_of(new.key[1:])
    lasts = [
        results.kinds_of(each[-1].key[1:]) if each else set()
        for each in (their_returns, our_returns)
    ]
    are_known = all(each and results.UNKNOWN not in each for each in lasts)
    are_known = are_known and not all(map(expressions.is_constant, lasts[0] | lasts[1]))
    if are_known and lasts[0] != lasts[1] and (kinds & lasts[1] or not lasts[0] & lasts[1]):
        return their_returns[-1], our_returns[-1]
    their_kinds, our_kinds = results.results_of(theirs), results.results_of(ours)
    if results.UNKNOWN in kinds or kinds & our_kinds or not kinds & their_kinds:
        return None
    own = our_kinds - their_kinds - {results.UNKNOWN}
    witness = next((each for each in our_returns if results.kinds_of(each.key[1:]) & own), None)
    witness = witness or next((each for each in ours if each.first in RAISES), None)
    alike = (each for each in their_returns if results.kinds_of(each.key[1:]) & kinds)
    is_named = any(map(expressions.is_constant, kinds))  # one more of many error codes
    return (next(alike, None), witness) if witness and not is_named else None


def results_start_alike(site: Site) -> Iterator[Mismatch]:
    """A variable that a new exit gives back, at once or after its loop, holds the same by then."""
    for change in site.changes if not site.is_alike else ():
        way_out = change.theirs
        if way_out.first in ("break", "continue"):
            way_out = next(
                (
                    s
                    for s in results.returns(site.theirs.statements)
                    if s.parent is site.theirs.header
                ),
                way_out,
            )
        if way_out.first == "return" and not expressions.callees(way_out.key):
            for path in expressions.operands(way_out.key):
                if len(path) == 1 and site.theirs.owns(path[0]):
                    yield from same_value(site, change, change, path)
