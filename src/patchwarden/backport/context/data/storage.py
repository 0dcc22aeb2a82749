"""Where a variable is kept: for how long, and in which column of a table's rows."""

from collections.abc import Iterator

from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.values import scope_of, values_among
from patchwarden.backport.context.sides import Spot, counterparts
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.declarations import declared
from patchwarden.syntax.outline.expressions import Path, is_name
from patchwarden.syntax.outline.idioms import Reach, Types
from patchwarden.syntax.outline.spans import spelt
from patchwarden.syntax.outline.statements import Statement

_LONGEST_HEAD = 40


def lifetimes_are_alike(site: Site) -> Iterator[Mismatch]:
    """What a check reads and its function updates is `static` on both sides or on neither."""
    for change in site.changes:
        for path in site.guarded(change.theirs):
            if found := _static_local(site, change, path) or _static_field(site, change, path):
                why = f"{path[-1]} is static on one side only"
                yield site.mismatch("context_definition_differs", why, change, *found)


def _static_local(site: Site, change: Change, path: Path) -> tuple[Spot, Spot] | None:
    theirs = None if site.is_alike else site.theirs.local(path[0], change.theirs)
    ours = theirs and site.ours.local(path[0], change.ours)
    if not (theirs and ours) or theirs[0] is site.theirs.header or ours[0] is site.ours.header:
        return None
    if ("static" in theirs[0].words) == ("static" in ours[0].words):
        return None
    spots = site.theirs.spot(theirs[0]), site.ours.spot(ours[0])
    return spots if _is_updated(site.theirs, path, theirs[0]) else None


def _static_field(site: Site, change: Change, path: Path) -> tuple[Spot, Spot] | None:
    is_bare = len(path) == 1 and site.ours.code.language.idioms.has_implicit_receiver
    is_own = is_bare or (len(path) == 2 and path[0] == expressions.SELF)
    use = use_of(site, change.theirs, path, is_call=False) if is_own else None
    if not use or not _is_updated(site.theirs, path, None):
        return None
    for one, others in counterparts(*map(values_among, meanings(site, use))):
        is_static = "static" in one.definition.words
        if one.definition.owner and all(
            each.definition.owner and ("static" in each.definition.words) != is_static
            for each in others
        ):
            return one.spot, others[0].spot
    return None


def _is_updated(body: Body, path: Path, declaration: Statement | None) -> bool:
    others = (each for each in body.naming(path[-1]) if each is not declaration)
    return any(path in expressions.written(each.key) for each in others)


def columns_are_alike(site: Site) -> Iterator[Mismatch]:
    """A record whose values a change lists by position has its fields in the same order."""
    if site.ours.code.language.idioms.reach != Reach.HEADERS:
        return
    for name, change in {
        _record_listed(site.theirs, each.theirs): each for each in site.changes
    }.items():
        for found in meanings(site, Use(name)).ours[:1] if is_name(name) else ():
            path = site.theirs.path if found.path == site.ours.path else found.path
            theirs, ours = _fields(site.theirs, path, name), _fields(site.ours, found.path, name)
            if theirs and ours and _shared(theirs[0], ours[0]) != _shared(ours[0], theirs[0]):
                why = f"the fields of {name} have another order here"
                yield site.mismatch("context_definition_differs", why, change, theirs[1], ours[1])


def _record_listed(body: Body, statement: Statement) -> str:
    """The `T` of `T x[] = { {1, 2} }`. Outside functions a statement may be only one row."""
    code, words = body.code, statement.words
    table = None if body.scope else code.scope_at(statement.start, statement.start + 1)
    if table and "=" not in words:
        head = code.text[table.start : table.start + _LONGEST_HEAD].partition("{")[0]
        words = (*spelt(code, head), "{", *words)
    if "{" not in words or "," not in words or words.count("=") != 1:
        return ""
    return next((each.type for each in declared(words, Types.BEFORE)), "").partition(" [")[0]


def _fields(body: Body, path: str, name: str) -> tuple[list[str], Spot] | None:
    if not (found := scope_of(body, path, name)):
        return None
    code, scope, spot = found
    statements = code.language.idioms.outline(code, scope.start, scope.end)
    rows = statements[0].body if statements else []
    return [each.name for row in rows for each in declared(row.words, Types.BEFORE)], spot


def _shared(names: list[str], others: list[str]) -> list[str]:
    known = set(others)
    return [name for name in names if name in known]
