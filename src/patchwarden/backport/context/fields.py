"""What the rest of the code does to a field or global that a new check relies on."""

import re
from collections.abc import Iterator
from itertools import chain

from patchwarden.backport.context.lookup import meanings, use_of
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF
from patchwarden.syntax.outline.source_lines import Sought

_EMPTY = rb"(?:0|NULL|None|null|nil|[fF]alse|FALSE)\s*[;,\n]"
_SET = re.compile(
    rb"(?:\[[^]\n]*\])?\s*(?:%s)"
    % b"|".join(
        (
            rb"\+\+|--|[-+|&*/]=|=(?!=|\s*%s)" % _EMPTY,
            rb":[ \t]*(?!%s)[\w&.]+[,(}]" % _EMPTY,  # in a literal
            rb"\.(?i:append|add|push|put|insert|set|store|fetch_add|increment)\w*\(",
        )
    )
)
"""What follows a name that is given something other than an empty first value."""
_STEPPED_OR_LENT = re.compile(rb".*(?:\+\+|--|[(,]\s*&(?:mut )?)[\w.>-]*")


def fields_are_kept_up(site: Site) -> Iterator[Mismatch]:
    """A field or global that a new check reads is written here, if it is upstream."""
    seen: set[str] = set()
    for change in site.changes:
        for path in site.guarded(change.theirs):
            name, use = path[-1], use_of(site, change.theirs, path, is_call=False)
            if (
                name in seen
                or not use
                or name not in change.ours.key
                or _writes(site.ours, site.ours.path, name)
            ):
                continue
            seen.add(name)
            is_ours = any(each.definition.kind == Kind.VALUE for each in meanings(site, use).ours)
            if not (is_ours or use.owner == SELF or _writes(site.theirs, site.theirs.path, name)):
                continue  # it is the system's, or a library's
            spot = None if _writer(site.ours, name) else _writer(site.theirs, name)
            if spot:
                why = f"the check reads {name}, which upstream updates and nothing here does"
                yield site.mismatch("context_never_written", why, change, spot, None)


def _writer(body: Body, name: str) -> Spot | None:
    """A line of any file that updates a name."""
    others = body.side.files.naming((name,), body.code.language.idioms.family, body.path)
    return next(
        filter(None, (_writes(body, path, name) for path in chain([body.path], others))), None
    )


def _writes(body: Body, path: str, name: str) -> Spot | None:
    forms = Sought(name, after=_SET), Sought(name, _STEPPED_OR_LENT)
    return next(filter(None, (body.side.first_line(path, form) for form in forms)), None)
