"""What a field or a global starts with, where its declaration does not say."""

import re
from collections.abc import Iterator
from itertools import islice

from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.spelling import spelt_out
from patchwarden.backport.context.names.values import is_fixed, values_among
from patchwarden.backport.context.sides import Found, Spot
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind, owner_of
from patchwarden.syntax.outline.expressions import Words, closing, split
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

_MOST_MENTIONS = 500
_LONGEST = 40
"""Tokens after a name that are read."""
_FILLERS = "add addAll append extend insert push put putAll set update".split()
_FILLED = re.compile(rb"\.(?:%s)\(|\[[^]\n]*\] *=(?!=)| << " % "|".join(_FILLERS).encode())
Values = dict[Words, Spot]


def constructors_are_alike(site: Site) -> Iterator[Mismatch]:
    """A field that a method's new check reads gets the same constant when its object is made."""
    scope = site.theirs.scope
    if not (scope and owner_of(scope) and site.ours.code.language.idioms.types.is_checked):
        return
    for change in site.changes:
        for path in site.guarded(change.theirs):
            for theirs, ours in _defined(site, change, path) if len(path) <= 2 else ():
                if not ours.definition.owner or (theirs.definition.value and ours.definition.value):
                    continue
                one = _first_values(site.theirs, theirs)
                other = _first_values(site.ours, ours) if one else {}
                if other and one.keys().isdisjoint(other):
                    why = f"{path[-1]} starts with another value here"
                    spots = (next(iter(side.values())) for side in (one, other))
                    yield site.mismatch("context_definition_differs", why, change, *spots)


def _defined(site: Site, change: Change, path: expressions.Path) -> list[tuple[Found, Found]]:
    """A variable's first definition on each side, if both have one."""
    use = use_of(site, change.theirs, path, is_call=False)
    theirs, ours = map(values_among, meanings(site, use)) if use else ([], [])
    pairs = zip(theirs[:1], ours[:1], strict=False)
    return [pair for pair in pairs if pair[1].definition.kind != Kind.MACRO]


def _first_values(body: Body, field: Found) -> Values:
    """From its declaration, and from the constructors in that file and in the fixed one."""
    name, owner = field.definition.name, field.definition.owner.rpartition(":")[2]
    found = {field.definition.value: field.spot}
    for path in dict.fromkeys((field.path, body.path)):
        for code, at, scope in _places(body, path, name):
            if scope and scope.is_function and _constructs(scope, owner):
                found.setdefault(_given(code, at), _line(path, code, at))
    values = {spelt_out(value): spot for value, spot in found.items() if value}
    return values if all(map(is_fixed, values)) else {}


def _constructs(scope: Scope, owner: str) -> bool:
    """`Limits::Limits`, Rust's `Limits.new` and `Limits.Default.default`, Go's `NewLimits`."""
    *outer, own = re.split(r"::|\.", scope.name.partition("(")[0])
    if owner in outer:
        return own in (owner, "new", "default")
    return not outer and own.lower() in ("new", f"new{owner.lower()}")


def _given(code: Code, at: int) -> Words:
    """The `1` of `: n(1)`, `n = 1;` and `{ n: 1 }`."""
    before, words = code.text[at - 1], _words_after(code, at)
    if words[:1] in (("(",), ("{",)) and before in ":,":
        return words[1 : closing(words, 0)]
    if words[:1] != ("=",) and not (words[:1] == (":",) and before in "{,"):
        return ()
    value = words[1 : closing(("(", *words), 0) - 1]
    for end in ";\n,":
        value = next(iter(split(value, end)), ())
    return value


def collections_are_filled_alike(site: Site) -> Iterator[Mismatch]:
    """What a new check looks something up in is given the same entries when its file is loaded."""
    if site.ours.code.language.idioms.reach == Reach.HEADERS:
        return  # no statement outside a function runs
    for change in site.changes:
        for path in _looked_up_in(change.theirs.key) if change.theirs.is_condition else ():
            for theirs, ours in _defined(site, change, path):
                one, other = _entries(site.theirs, theirs), _entries(site.ours, ours)
                if one.keys() != other.keys():
                    why = f"{path[-1]} is filled with other entries here"
                    spots = (
                        next((spot for entry, spot in own.items() if entry not in rest), found.spot)
                        for own, rest, found in ((one, other, theirs), (other, one, ours))
                    )
                    yield site.mismatch("context_definition_differs", why, change, *spots)


def _looked_up_in(key: Words) -> Iterator[expressions.Path]:
    """The `names` of `x in names`, `names[x]` and `names.has(x)`."""
    for each in expressions.mentions(key):
        if each.is_call:
            if len(each.path) > 1 and re.match(r"contains|has|include|key\?|get$", each.path[-1]):
                yield each.path[:-1]
        elif key[each.start - 1] == "in" or key[each.end : each.end + 1] == ("[",):
            yield each.path


def _entries(body: Body, found: Found) -> Values:
    """Of the statements outside functions, or in Go's `init`."""
    name, entries = found.definition.name, {}
    if not body.side.has(found.path, Sought(name, after=_FILLED)):
        return {}
    for code, at, scope in _places(body, found.path, name):
        is_at_load = not scope or not scope.is_function or scope.name == "init"
        words = _words_after(code, at) if is_at_load else ()
        is_call = words[:1] == (".",) and "".join(words[1:2]) in _FILLERS
        is_stored = words[:1] == ("[",) and words[closing(words, 0) :][1:2] == ("=",)
        if is_call or is_stored or words[:1] == ("<<",):
            entry = split(split(words, ";")[0], "\n")[0]
            entries[spelt_out(entry)] = _line(found.path, code, at)
    return entries


def _places(body: Body, path: str, name: str) -> Iterator[tuple[Code, int, Scope | None]]:
    if code := body.side.code(path, body.code):
        for at in islice(code.occurrences(code.lexicon[name]), _MOST_MENTIONS):
            yield code, at, code.scope_at(at, at + 1)


def _words_after(code: Code, at: int) -> Words:
    return tuple(map(code.lexicon.spell, code.text[at + 1 : at + _LONGEST]))


def _line(path: str, code: Code, at: int) -> Spot:
    line = code.line_of(at)
    return Spot(path, range(line, line + 1))
