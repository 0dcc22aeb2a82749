"""A name that both files bind alike at first sight, and that stands for another thing here."""

from patchwarden.backport.context.lookup.imports import is_outside
from patchwarden.backport.context.lookup.namespaces import in_sight, namespaces_of
from patchwarden.backport.context.lookup.owners import Use, module_names
from patchwarden.backport.context.lookup.resolution import meanings, resolve_anywhere, trails
from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.expressions import Path
from patchwarden.syntax.outline.idioms import Reach


def shadowed(site: Site, use: Use, member: Path) -> tuple[Found, Found] | None:
    """What a bare name, or its `member`, is upstream and here, if those are not the same."""
    if use.owner is not None:
        return None
    if site.ours.code.language.idioms.reach == Reach.IMPORTS:
        whole = Use(member[0], use.name, True, (use.name,)) if member else use
        return _passed_on(site, whole)
    return _hidden(site, use) if _may_be_hidden(site, use) else None


def _passed_on(site: Site, use: Use) -> tuple[Found, Found] | None:
    """Past the file's own import, one side's name is a library's and the other's is not that."""
    theirs, ours = trails(site, use)
    if not (theirs and ours) or (theirs[0].path, ours[0].path) == (
        site.theirs.path,
        site.ours.path,
    ):
        return None
    their_ends, our_ends = (
        {each.definition.words if is_outside(each) else () for each in side}
        for side in (theirs, ours)
    )
    if not their_ends.isdisjoint(our_ends):
        return None
    if _is_in_the_tree(site.theirs, use, theirs[0]) or _is_in_the_tree(site.ours, use, ours[0]):
        return None
    return theirs[0], ours[0]


def _is_in_the_tree(body: Body, use: Use, end: Found) -> bool:
    """Whether a module that was taken for a library's is the project's, under another root."""
    words = {part for word in end.definition.words[:-1] for part in word.split("/")}
    found = resolve_anywhere(body, use) if is_outside(end) else []
    return any(module_names(each.path) & words for each in found)


def _may_be_hidden(site: Site, use: Use) -> bool:
    ours, idioms = site.ours, site.ours.code.language.idioms
    if idioms.reach == Reach.HEADERS:
        return in_sight(site.theirs, use.name) != in_sight(ours, use.name)
    is_field = idioms.has_implicit_receiver and idioms.types.is_checked and not use.is_call
    return is_field and len(ours.side.defined_in(ours.path, use.name, ours.code)) > 1


def _hidden(site: Site, use: Use) -> tuple[Found, Found] | None:
    """Our tree has upstream's definition too, but another class or namespace comes first."""
    theirs, ours = meanings(site, use)
    homes = {_home(site.theirs, each) for each in theirs}
    if not (theirs and ours) or any(_home(site.ours, each) in homes for each in ours):
        return None
    others = site.ours.side.defined_in(ours[0].path, use.name, site.ours.code)
    others += site.ours.side.defined_in(theirs[0].path, use.name, site.ours.code)
    return (theirs[0], ours[0]) if any(_home(site.ours, e) in homes for e in others) else None


def _home(body: Body, found: Found) -> str:
    return found.definition.owner or "".join(namespaces_of(body, found)[-1:])
