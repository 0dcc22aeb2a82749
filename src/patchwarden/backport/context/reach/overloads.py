"""Constructors and overloads that reach the fixed function upstream, and go their own way here."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF


def overloads_lead_to_the_fix(site: Site) -> Iterator[Mismatch]:
    """An overload that hands its work on upstream does so here too, or has the new check."""
    scope, idioms = site.ours.scope, site.ours.code.language.idioms
    if not (scope and idioms.has_implicit_receiver and idioms.types.is_checked):
        return
    checks = [
        each for each in site.changes if site.guarded(each.theirs) or _is_new_call(site, each)
    ]
    if not checks or len(site.ours.code.scopes_by_name.get(scope.name, ())) < 2:
        return
    theirs = _overloads(site.theirs, owner_of(scope))
    for types, ours in _overloads(site.ours, owner_of(scope)).items():
        has_the_check = any(each.key == checks[0].ours.key for each in ours.definition.body)
        if types in theirs and _hands_on(theirs[types]) and not (_hands_on(ours) or has_the_check):
            why = f"another {site.ours.name} here does not call the one that is fixed"
            spots = theirs[types].spot, ours.spot
            yield site.mismatch("context_caller_differs", why, checks[0], *spots)


def _is_new_call(site: Site, change: Change) -> bool:
    words = change.theirs.key
    return not only_reports(words) and not site.old_words.issuperset(expressions.callees(words))


def _overloads(body: Body, owner: str) -> dict[tuple[str, ...], Found]:
    """By the types of their parameters."""
    return {
        tuple(each.type for each in found.definition.signature.parameters): found
        for found in body.side.defined_in(body.path, body.name, body.code)
        if found.definition.kind == Kind.FUNCTION
        and found.definition.signature
        and found.definition.owner == owner
    }


def _hands_on(overload: Found) -> bool:
    """By its name, by Java's `this(...)`, or by C++'s `: Name(...)`."""
    name, header = overload.definition.name, overload.definition.words
    return (":", name) in pairwise(header) or any(
        call.is_call and call.path in ((name,), (SELF,), (SELF, name))
        for each in overload.definition.body
        for call in expressions.mentions(each.words)
    )
