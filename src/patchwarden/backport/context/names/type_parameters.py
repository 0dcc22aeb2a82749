"""What a type parameter stands for: its constraint in Go, or its default in C++."""

from collections.abc import Iterator

from patchwarden.backport.context.data.variables import types_differ
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline.declarations import one_spelling
from patchwarden.syntax.outline.expressions import ORDERINGS, Words, is_name
from patchwarden.syntax.outline.spans import spelt

_LONGEST_HEAD = 100
_ENDS = frozenset(", ] > >> (".split())


def bounds_are_alike(site: Site) -> Iterator[Mismatch]:
    """Of the type of a variable that a change compares by size."""
    for change in site.changes:
        is_bound = not ORDERINGS.isdisjoint(change.theirs.key)
        for path in site.guarded(change.theirs) if is_bound else ():
            local = site.theirs.local(path[0], change.theirs) if len(path) == 1 else None
            name = local[1].type if local else ""
            theirs = _declaration(site.theirs, name)
            ours = theirs and _declaration(site.ours, name)
            if theirs and ours and types_differ(*(_as_type(each[0]) for each in (theirs, ours))):
                why = f"{name}, the type of {path[0]}, stands for another type here"
                yield site.mismatch("context_type_differs", why, change, theirs[1], ours[1])


def bound_of(body: Body, name: str) -> Words:
    """The `Size` of `[T Size]`, or the `int` of `<class T = int>`; empty for any other name."""
    found = _declaration(body, name)
    return found[0] if found else ()


def _as_type(bound: Words) -> str:
    return one_spelling(" ".join(bound))


def _declaration(body: Body, name: str) -> tuple[Words, Spot] | None:
    code, scope = body.code, body.scope
    if not (scope and name[:1].isupper() and is_name(name)):
        return None
    for each in code.scopes_around(scope.start, scope.end):
        head = code.text[each.start : each.start + _LONGEST_HEAD].partition("{")[0]
        before, _, after = head.partition(code.lexicon[name])
        opening, rest = spelt(code, before), spelt(code, after)
        is_default = opening[:1] == ("template",) and rest[:1] == ("=",)
        if is_default or (
            opening[:1] == ("func",) and opening[2:3] == ("[",) and "]" not in opening
        ):
            end = next((at for at, word in enumerate(rest) if word in _ENDS), 0)
            line = code.line_of(each.start + len(before))
            return rest[is_default:end], Spot(body.path, range(line, line + 1))
    return None
