"""What the classes above and below the fixed one do to a member that the fix sets or adds."""

import re
from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import resolve_anywhere
from patchwarden.backport.context.reach.calls import files_to_ask
from patchwarden.backport.context.reach.overrides import heirs_of, inherits
from patchwarden.backport.context.sides import Found, Spot, line_at
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import CONSTRUCTORS, Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import Statement

_IS_SET = re.compile(rb"(?: *:[^=\n]*)? *=(?![=>])")
_OPENS_A_CLASS = re.compile(rb"[ \t]*class (\w+)\(([^()]*)\)")
_BASE = re.compile(r"\b(\w+)(?:\[[^][]*\])?\s*,")
_CLASS = Sought("class", after=re.compile(rb" \w+\([^()]*,"))


def attributes_are_inherited(site: Site) -> Iterator[Mismatch]:
    """No subclass of ours gives its own value to an attribute that the fix sets."""
    ours, theirs = site.ours, site.theirs
    is_first_value = not ours.scope or ours.name in CONSTRUCTORS.split()
    for change in (
        site.changes if is_first_value and not ours.code.language.idioms.types.is_checked else ()
    ):
        name, owner = _attribute(ours, change.ours)
        if not owner:
            continue
        hint, heirs = Sought(name, after=_IS_SET), heirs_of(ours, owner)
        for their_path, path in files_to_ask(site, name, False, hint):
            if not any(ours.side.has(path, Sought(each)) for each in heirs):
                continue
            for found in ours.side.defined_in(path, name, ours.code):
                child, value = found.definition.owner, expressions.plain(found.definition.value)
                if (
                    found.definition.kind == Kind.VALUE
                    and child not in ("", owner)
                    and value
                    and name not in value
                    and change.ours.key[-len(value) - 1 :] != ("=", *value)
                    and any(inherits(ours, path, child, each) for each in heirs)
                    and not _defines(theirs, their_path, child, name)
                ):
                    why = f"{child} sets {name} here, in place of the value that is fixed"
                    yield site.mismatch("context_overridden", why, change, None, found.spot)


def _attribute(body: Body, statement: Statement) -> tuple[str, str]:
    """The attribute that a statement of a class or of its constructor sets, and the class."""
    if "=" not in statement.key or statement.opens:
        return "", ""
    targets = expressions.mentions(statement.key[: statement.key.index("=")])
    path = targets[0].path if targets else ("",)
    if body.scope:
        return path[-1], owner_of(body.scope) if path[:-1] == (SELF,) else ""
    head = statement.parent.words if statement.parent else ()
    names = [word for before, word in pairwise(head) if before == "class"]
    return path[-1], names[0] if names and path[-1] else ""


def _defines(body: Body, path: str, owner: str, name: str) -> bool:
    found = body.side.defined_in(path, name, body.code)
    return any(each.definition.owner == owner for each in found)


def new_overrides_are_called(site: Site) -> Iterator[Mismatch]:
    """A method that the fix adds in place of a base class's has one to replace here too."""
    theirs, ours, scope = site.theirs, site.ours, site.theirs.scope
    if not (scope and site.changes) or scope.name in site.file.parent.scopes_by_name:
        return
    name, owner, idioms = ours.name, owner_of(scope), ours.code.language.idioms
    if not owner or name in (owner, *CONSTRUCTORS.split()) or name.startswith("__"):
        return
    bases = sorted(each for each in theirs.bases - {owner} if each[:1].isupper())
    if idioms.reach == Reach.HEADERS:
        their_hooks, our_hooks = (_declared_in(body, bases) for body in (theirs, ours))
        is_virtual = [
            any("virtual" in e.definition.words for e in s) for s in (their_hooks, our_hooks)
        ]
        if our_hooks and is_virtual == [True, False] and not _is_marked_override(our_hooks):
            why = f"{name} is not virtual here, so the base class does not call the new one"
            spots = their_hooks[0].spot, our_hooks[0].spot
            yield site.mismatch("context_overridden", why, site.changes[0], *spots)
    elif bases and not _is_named_elsewhere(ours):
        for hook in _declared_in(theirs, bases)[:1]:
            why = f"the new {name} overrides a method upstream, and nothing here calls it"
            yield site.mismatch("context_overridden", why, site.changes[0], hook.spot, None)


def _is_marked_override(hooks: list[Found]) -> bool:
    return any("override" in each.definition.words for each in hooks)


def _declared_in(body: Body, classes: list[str]) -> list[Found]:
    """A function's namesakes in some classes."""
    return [
        found
        for owner in classes
        for found in resolve_anywhere(body, Use(body.name, owner, True))
        if found.definition.owner == owner
    ]


def _is_named_elsewhere(body: Body) -> bool:
    if not body.code.is_once(body.code.lexicon[body.name]):
        return True
    paths = body.side.search(Sought(body.name), body.code.language.idioms.family, body.path)
    return any(path != body.path for path in paths)


def bases_come_in_order(site: Site) -> Iterator[Mismatch]:
    """No class of ours lists before the fixed class a base that upstream lists after it."""
    ours = site.ours
    owner = owner_of(ours.scope) if ours.scope else ""
    if not (owner and site.changes) or ours.code.language.blocks != Blocks.INDENTATION:
        return
    for their_path, path in files_to_ask(site, owner, False, _CLASS):
        later = {c: each for c, each in _heads(ours, path, owner).items() if each[0][0] != owner}
        known = _heads(site.theirs, their_path, owner) if later else {}
        for child, (bases, spot) in later.items():
            their_bases, shown = known.get(child, ([owner], spot))
            if set(bases[: bases.index(owner)]) & set(their_bases[their_bases.index(owner) :]):
                why = f"{child} lists another base before {owner} here, which can hide {ours.name}"
                yield site.mismatch("context_overridden", why, site.changes[0], shown, spot)


def _heads(body: Body, path: str, base: str) -> dict[str, tuple[list[str], Spot]]:
    """The classes of a file that have a base among several, each with all its bases."""
    data, found = body.side.files.read(path) or b"", {}
    for start, _ in _CLASS.places(data) if body.side.has(path, _CLASS) else ():
        match = _OPENS_A_CLASS.match(data, start)
        bases = _BASE.findall(match[2].decode("latin-1") + ",") if match else []
        if match and base in bases:
            found[match[1].decode()] = bases, line_at(path, data, start)
    return found
