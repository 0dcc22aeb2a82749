"""What the fixed function's own header puts around its body."""

import re
from collections.abc import Iterator
from itertools import takewhile

from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.statements import Statement

_CACHES = re.compile(
    r"(?i)(a?lru_|ttl_)?cache(d|able|_page)?(_?(property|method))?|memoi[sz]ed?|reify"
)
_CHANGES_THE_SHELL = frozenset(
    "exit exec cd umask ulimit set shopt trap export unset readonly source".split()
)


def results_are_as_fresh(site: Site) -> Iterator[Mismatch]:
    """No cache of our own answers in the place of the fixed function."""
    for change in site.changes[:1] if not site.is_alike else ():
        ours = _cache(site.ours)
        if ours and not _cache(site.theirs):
            why = f"{site.ours.name} is cached here, so the change does not run at every call"
            yield site.mismatch("context_block_differs", why, change, None, ours)


def _cache(body: Body) -> Statement | None:
    """A decorator, annotation or attribute, which is in the header or just before it."""
    header, scope = body.header, body.scope
    if not header or not scope:
        return None
    for each in takewhile(lambda each: each.index <= header.index, body.statements):
        for mention in expressions.mentions(each.words) if each.end > scope.start else ():
            before = each.words[max(mention.start - 2, 0) : mention.start]
            is_mark = before[-1:] == ("@",) or before == ("#", "[")
            if is_mark and _CACHES.fullmatch(mention.path[-1]):
                return each
    return None


def shells_are_the_same(site: Site) -> Iterator[Mismatch]:
    """An `exit` or a setting in `name() ( ... )` ends with that subshell."""
    theirs, ours = site.theirs, site.ours
    if not ours.code.language.has_commands or _is_subshell(theirs) == _is_subshell(ours):
        return
    others = set(ours.side.outline(ours.path, ours.code)) - set(ours.statements)
    used_outside = {word for each in others for word in each.words}
    for change in site.changes:
        words = change.ours.words
        names = [path[0] for path in expressions.written(words) if words[0] != "local"]
        if not (_CHANGES_THE_SHELL.isdisjoint(words) and used_outside.isdisjoint(names)):
            why = f"{ours.name} is a subshell on one side only, so the change reaches other code"
            yield site.mismatch("context_block_differs", why, change, theirs.header, ours.header)
            return


def _is_subshell(body: Body) -> bool:
    return body.header is not None and body.header.words[-2:] == ('"("', ")")
