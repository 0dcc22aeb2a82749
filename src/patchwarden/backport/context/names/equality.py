"""The methods that run, unnamed, when a fix compares an object that it makes."""

from collections.abc import Iterator

from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.sides import Found, counterparts
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import Mention, Words
from patchwarden.syntax.outline.idioms import Reach

_EQUALITY = "equals hashCode __eq__ __hash__ eq eql?".split()
_COMPARES = frozenset("== != in equals contains containsKey include? add".split())


def objects_compare_alike(site: Site) -> Iterator[Mismatch]:
    """A class whose objects the fix compares says how here, if it does upstream."""
    idioms = site.ours.code.language.idioms
    capitals_name_classes = idioms.reach != Reach.HEADERS and not idioms.exports_by_case
    for change in site.changes if capitals_name_classes else ():
        words = change.theirs.key
        for call in expressions.mentions(words) if _COMPARES.intersection(words) else ():
            path = call.path[:-1] if call.path[-1] == "new" else call.path
            if not (call.is_call and path and path[-1][:1].isupper() and _is_compared(words, call)):
                continue
            use = use_of(site, change.theirs, path, is_call=False)
            for theirs, ours in counterparts(*meanings(site, use)) if use else ():
                known = _methods(site.ours, ours[0])
                for name, method in _methods(site.theirs, theirs).items():
                    if name not in known:
                        why = f"the fix compares a {path[-1]}, which has no {name} of its own here"
                        spots = method.spot, ours[0].spot
                        yield site.mismatch("context_definition_differs", why, change, *spots)


def _is_compared(words: Words, call: Mention) -> bool:
    before = [word for word in words[: call.start][-3:] if word not in ("new", "(", "&")][-1:]
    after = [
        word for word in words[expressions.closing(words, call.end) + 1 :][:2] if word != "not"
    ]
    if after[:1] == ["."]:
        return after[1:] == ["equals"]
    return not _COMPARES.isdisjoint((*before, *after[:1]))


def _methods(body: Body, kind: Found) -> dict[str, Found]:
    """An `impl` of a trait is named after the trait."""
    owners = (kind.definition.name, "PartialEq")
    return {
        name: found
        for name in _EQUALITY
        for found in body.side.defined_in(kind.path, name, body.code)
        if found.definition.kind == Kind.FUNCTION and found.definition.owner in owners
    }
