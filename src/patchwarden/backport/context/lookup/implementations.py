"""What each implementation of an interface or a trait makes of one of its members."""

import re
from itertools import islice, pairwise

from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.sides import Found, Meanings
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF, is_constant
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought

_MOST_FILES = 6
"""A member that more files name has too many implementations for all to matter."""
_FORMS = ((re.compile(rb".*\b(?:interface|trait) +"), None), (None, re.compile(rb" +interface\b")))


def implementations(site: Site, use: Use) -> Meanings | None:
    """Of the types that both trees have. None unless the owner is abstract."""
    ours = _members(site.ours, use) if _is_abstract(site.ours, use) else []
    theirs = _members(site.theirs, use) if ours else []
    shared = {e.definition.owner for e in theirs} & {e.definition.owner for e in ours}
    found = ([each for each in side if each.definition.owner in shared] for side in (theirs, ours))
    return Meanings(*found) if shared else None


def _is_abstract(body: Body, use: Use) -> bool:
    """Whether a member's owner is an interface, a trait or a type parameter."""
    idioms = body.code.language.idioms
    if not idioms.types.is_checked or idioms.reach == Reach.HEADERS:
        return False
    if not use.owner or use.owner == SELF or not (use.is_call or is_constant(use.name)):
        return False
    if use.owner[0].isupper() and body.header and (use.owner, ":") in pairwise(body.header.words):
        return True
    forms = [Sought(use.owner, *each) for each in _FORMS]
    return any(body.side.has(path, form) for path in _files(body, use) for form in forms)


def _files(body: Body, use: Use) -> list[str]:
    named = body.side.search(Sought(use.name), body.code.language.idioms.family, body.path)
    paths = list(islice(named, _MOST_FILES + 1))
    return paths if len(paths) <= _MOST_FILES else []


def _members(body: Body, use: Use) -> list[Found]:
    return [
        each
        for each in body.side.defined_among(_files(body, use), use.name, body.code)
        if each.definition.owner
        and (each.definition.kind == Kind.FUNCTION if use.is_call else each.definition.value)
    ]
