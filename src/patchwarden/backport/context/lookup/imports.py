"""Follows a name through imports, aliases and re-exports, to the file that defines it."""

import re
from collections.abc import Callable

from patchwarden.backport.context.lookup.links import DEFAULT, EVERY, Link
from patchwarden.backport.context.lookup.modules import imported, rust_module
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Definition, Kind
from patchwarden.syntax.outline.expressions import Path
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought

Known = Callable[[str, Path], list[Found]]
"""Gives the definitions of some names in a file, if it can without reading it as code."""

_MOST_STEPS = 60
_PASSES_ON = re.compile(rb"(?:import|export) \*|[:{,]\s*\*\s*[;,}]|(?:exports = |\.\.\.)require\(")
_ALL = re.compile(rb"__all__ = [\[(]([^\])]*)[\])]\n")


def followed(
    body: Body, use: Use, path: str | None = None, known: Known = lambda *_: []
) -> list[Found]:
    """The definitions that a use leads to, or the imports at which it leaves the tree.

    `path` is the file that has the use, if that is not the body's.
    """
    if body.code.language.idioms.reach != Reach.IMPORTS or not use.names:
        return []
    return _Trail(body, use.is_call, known).ends(path or body.path, use.names, is_inside=True)


def is_outside(found: Found) -> bool:
    return found.definition.kind == Kind.IMPORT


class _Trail:
    def __init__(self, body: Body, is_call: bool, known: Known) -> None:
        self._body, self._side, self._is_call, self._known = body, body.side, is_call, known
        self._family = body.code.language.idioms.family
        self._is_rust = self._family[0] == ".rs"
        self._seen: set[tuple[str, Path, bool]] = set()

    def ends(self, path: str, names: Path, *, is_inside: bool) -> list[Found]:
        """`is_inside` tells a name that the file itself uses from one that it exports.

        Of Python's bindings, one that is under no condition replaces those before it.
        """
        names = names or (DEFAULT,)
        if (path, names, is_inside) in self._seen or len(self._seen) >= _MOST_STEPS:
            return []
        self._seen.add((path, names, is_inside))
        module = self._is_rust and names[1:] and rust_module(self._side.files, path, names[0])
        if module:
            return self.ends(module, names[1:], is_inside=False)
        if path != self._body.path and (found := self._known(path, names)):
            return found
        if not (is_inside or self._may_give(path, names[0])):
            return []
        links = self._links(path, is_inside)
        named = [each for each in links if each.name == names[0]]
        if exports := [each for each in named if each.is_export]:
            return self._through(path, exports[-1:], names[1:])
        own = self._own(path, names)
        if inner := [each for each in named if each.scope]:
            return self._through(path, inner, names[1:])
        last = max((each.line for each in named if each.is_at_margin), default=0)
        named = [each for each in named if each.line >= last]
        own = [each for each in own if each.definition.lines.start >= last]
        bound = max([0, *(e.line for e in named), *(e.definition.lines.start for e in own)])
        for each in reversed(links):
            is_in_force = not bound or (each.is_at_margin and each.line > bound)
            if each.name == EVERY and is_in_force and (found := self._starred(path, each, names)):
                return found
        if own or named:
            return self._unaliased(own) or self._through(path, named, names[1:])
        if names[0] == DEFAULT and names[1:]:
            return self.ends(path, names[1:], is_inside=False)
        return []

    def _may_give(self, path: str, name: str) -> bool:
        return (
            name == DEFAULT
            or self._side.has(path, Sought(name))
            or bool(_PASSES_ON.search(self._side.files.read(path) or b""))
        )

    def _links(self, path: str, is_inside: bool) -> list[Link]:
        user = self._body.scope if path == self._body.path else None
        return [
            each
            for each in self._side.links(path, self._body.code)
            if not (is_inside and each.is_export)
            and (not each.scope or (user and user.start in each.scope))
        ]

    def _own(self, path: str, names: Path) -> list[Found]:
        """A definition in the file, or a member of a class or an object there."""
        found = self._side.defined_in(path, names[-1], self._body.code)
        found = [each for each in found if not is_outside(each)]
        if len(names) == 1:
            return [each for each in found if is_at_the_top(each)]
        outers = self._side.defined_in(path, names[-2], self._body.code) if found else []
        spans = [each.definition.lines for each in outers if each.definition.kind == Kind.VALUE]
        return [
            each
            for each in found
            if each.definition.owner == names[-2]
            or any(each.definition.lines.start in span for span in spans)
        ]

    def _unaliased(self, own: list[Found]) -> list[Found]:
        """What is called by way of `a = b.c` is `c`."""
        value = own[0].definition.value if self._is_call and len(own) == 1 else ()
        for each in expressions.mentions(value)[:1]:
            if (each.start, each.end) == (0, len(value)):
                return self.ends(own[0].path, each.path, is_inside=True) or own
        return own

    def _starred(self, path: str, link: Link, names: Path) -> list[Found]:
        """What a wildcard gives. That of a module which is not in the tree gives nothing."""
        if not link.module:
            is_module = self._is_rust and rust_module(self._side.files, path, link.target[0])
            return self.ends(path, (*link.target, *names), is_inside=True) if is_module else []
        place = imported(self._side.files, path, link.module, names, self._family)
        if not place or names[0] == DEFAULT:
            return []
        is_given = link.is_export or _is_public(self._side.files.read(place[0]) or b"", names[0])
        return self.ends(*place, is_inside=False) if is_given else []

    def _through(self, path: str, links: list[Link], rest: Path) -> list[Found]:
        found: list[Found] = []
        for each in links:
            names = (*each.target, *rest)
            if not each.module:
                is_circular = self._is_rust and names[0] == each.name
                found += [] if is_circular else self.ends(path, names, is_inside=True)
            elif place := imported(self._side.files, path, each.module, names, self._family):
                found += self.ends(*place, is_inside=False)
            elif not each.module.startswith("."):
                words = (*each.module.removeprefix("node:").split("."), *names)
                words = tuple(word for word in words if word != DEFAULT)
                lines = range(each.line, each.line + 1)
                found.append(Found(path, Definition(Kind.IMPORT, each.name, "", words, lines)))
        return found


def _is_public(data: bytes, name: str) -> bool:
    """Whether a wildcard takes a name from a Python module."""
    listed = _ALL.search(data) if data.count(b"__all__") == 1 else None
    return name in re.findall(r"\w+", listed[1].decode("latin-1")) if listed else name[0] != "_"


def is_at_the_top(found: Found) -> bool:
    return found.definition.owner in ("", "exports", "module") and not found.definition.is_member
