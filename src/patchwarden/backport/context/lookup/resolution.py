"""Resolves a name that a function uses, in each of the two trees."""

from itertools import pairwise

from patchwarden.backport.context.lookup.constructors import (
    constructors,
    keywords_of,
    may_construct,
)
from patchwarden.backport.context.lookup.hints import class_made, class_of
from patchwarden.backport.context.lookup.implementations import implementations
from patchwarden.backport.context.lookup.imports import followed, is_at_the_top, is_outside
from patchwarden.backport.context.lookup.namespaces import in_sight
from patchwarden.backport.context.lookup.other_files import search
from patchwarden.backport.context.lookup.owners import Use, among, is_complete, modules_giving
from patchwarden.backport.context.sides import Found, Meanings
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF, Path, is_constant, is_name
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.statements import Statement

BUILD_FILES = tuple(
    """configure.ac configure.in .m4 CMakeLists.txt .cmake meson.build Makefile .am Makefile.in
    Makefile.inc .sources .mk Kconfig Kbuild .gyp .gn .bazel BUILD setup.py package.json
    .toml""".split()
)


def use_of(site: Site, at: Statement, path: Path, *, is_call: bool) -> Use | None:
    """None for a local or built-in name. Each field's type gives the owner of the next."""
    body = site.theirs
    is_made = is_call and path[-1] == "new" and len(path) > 1  # as Ruby calls a class
    if is_made and may_construct(body, path[-2]):
        return Use(path[-2], None, True, arguments=keywords_of(at.key, "new"))
    use = _bare_use(body, path[0], is_call) if len(path) == 1 else _member(site, at, path, is_call)
    if use and is_call and may_construct(body, use.name):
        return use._replace(arguments=keywords_of(at.key, use.name))
    return use


def _bare_use(body: Body, name: str, is_call: bool) -> Use | None:
    built_in = body.code.language.names.built_in
    is_built_in = built_in and built_in.fullmatch(name)
    is_local = body.owns(name) and not (is_call and _is_nested_function(body, name))
    return None if is_built_in or name == SELF or is_local else Use(name, None, is_call)


def _is_nested_function(body: Body, name: str) -> bool:
    around = body.code.scopes_around(body.scope.start, body.scope.end) if body.scope else []
    return any(f"{each.name}.{name}" in body.code.scopes_by_name for each in around)


def _member(site: Site, at: Statement, path: Path, is_call: bool) -> Use:
    body, idioms = site.theirs, site.theirs.code.language.idioms
    if path[:-1] == (SELF,):
        return Use(path[-1], SELF, is_call)
    local = body.local(path[0], at) if len(path) == 2 else None
    if local and not idioms.types.is_checked and (route := class_of(body, local[0], path[0])):
        return Use(path[-1], route[-1], is_call, route, is_annotated=True)
    if path[0] == SELF and len(path) == 3 and not idioms.types.is_checked:
        for field in body.side.defined_in(body.path, path[1], body.code):
            if route := class_made(field.definition.words, path[1]):
                return Use(path[-1], route[-1], is_call, route, is_annotated=True)
    written = local[1].type if local else ""
    if not local and path[-2] and idioms.types.is_checked:
        outer = use_of(site, at, path[:-1], is_call=False)
        known = meanings(site, outer).ours if outer else []
        written = next((each.definition.type for each in known), "")
    if named := [word for word in written.partition("<")[0].split() if is_name(word)]:
        return Use(path[-1], named[-1], is_call)
    if written or path[0] in ("", SELF) or body.owns(path[0]):
        return Use(path[-1], "", is_call)
    is_class = path[-2][0].isupper() and not (is_constant(path[-2]) or idioms.exports_by_case)
    is_owner = len(path) == 2 or is_class or (path[-2], "::") in pairwise(at.key)
    return Use(path[-1], path[-2] if is_owner else "", is_call, path[:-1])


def meanings(site: Site, use: Use, near: Meanings | None = None) -> Meanings:
    """The definitions of a name in both trees.

    `near` has the definitions in which the name is used, if it is not used in the site itself.
    """
    key = (use, tuple(each.path for side in near or () for each in side))
    if key not in site.resolved:
        site.resolved[key] = _meanings(site, use, near)
    return site.resolved[key]


def _meanings(site: Site, use: Use, near: Meanings | None) -> Meanings:
    if use.arguments:
        classes = meanings(site, use._replace(is_call=False, arguments=()))
        if any(each.definition.kind == Kind.TYPE for each in classes.ours):
            return constructors(site, use, classes)
    if found := _by_imports(site, use, near):
        return found
    if use.is_annotated:
        is_searched = site.ours.code.language.idioms.reach != Reach.IMPORTS
        found = _by_search(site, use, near) if is_searched else None
        return found if found and found.ours else meanings(site, Use(use.name, "", use.is_call))
    found = _by_search(site, use, near)
    is_promised = all(each.definition.kind in (Kind.PROTOTYPE, Kind.TYPE) for each in found.ours)
    return (is_promised and implementations(site, use)) or found


def trails(site: Site, use: Use, near: Meanings | None = None) -> Meanings:
    """Where each side's own imports lead: to definitions, or out of the tree."""
    starts = [side[0].path if side else None for side in near or ([], [])]
    key = use, *starts
    if key not in site.resolved:
        ours = followed(site.ours, use, starts[1])

        def shared(path: str, names: Path) -> list[Found]:
            found = [e for e in ours if e.path == path and (e.definition.name,) == names]
            is_defined = all(is_at_the_top(e) and not is_outside(e) for e in found)
            return found if is_defined and all(_is_shared(site, e) for e in found) else []

        theirs = followed(site.theirs, use, starts[0], shared) if ours else []
        site.resolved[key] = Meanings(theirs, ours)
    return site.resolved[key]


def _by_imports(site: Site, use: Use, near: Meanings | None) -> Meanings | None:
    found = trails(site, use, near)
    theirs, ours = ([each for each in side if _is_meant(use, each)] for side in found)
    if not (ours and found.theirs):
        return None
    theirs = theirs or _resolve(site.theirs, use, [], may_search=True)
    return Meanings(ours if theirs == ours else theirs, ours)


def _is_meant(use: Use, found: Found) -> bool:
    return not is_outside(found) and not (use.is_call and found.definition.kind == Kind.TYPE)


def _by_search(site: Site, use: Use, near: Meanings | None) -> Meanings:
    """Upstream's is looked for first where ours is, and taken to be ours if it is there too."""
    firsts = [[each.path for each in side] for side in near or ([], [])]
    ours = _resolve(site.ours, use, firsts[1], may_search=True)
    elsewhere = [each.path for each in ours if each.path != site.ours.path]
    if elsewhere and not _look_alike(site, use):
        elsewhere = []
    own = among(site.theirs, use, [site.theirs.path, *firsts[0]])
    if (
        elsewhere
        and not is_complete(own)
        and all(_is_shared(site, each) for each in ours if each.path in elsewhere)
    ):
        return Meanings(ours, ours)
    theirs = _resolve(site.theirs, use, firsts[0] + elsewhere, may_search=bool(ours))
    return Meanings(theirs, ours)


def _look_alike(site: Site, use: Use) -> bool:
    """Whether both functions look for a name in the same classes, modules and namespaces."""
    theirs, ours, root = site.theirs, site.ours, (*use.route, use.owner or use.name)[0]
    if use.owner == SELF:
        return theirs.bases >= ours.bases
    if ours.code.language.idioms.reach == Reach.HEADERS:
        return use.owner is not None or in_sight(theirs, root) == in_sight(ours, root)
    their_words, our_words = (modules_giving(body, root) for body in (theirs, ours))
    return not their_words or their_words == our_words


def _is_shared(site: Site, found: Found) -> bool:
    """Whether upstream has a definition of ours in the same file, to the letter and in the same
    place among its namesakes."""
    upstream, candidate = site.theirs.side.files, site.ours.side.files
    if upstream.id_of(found.path) == candidate.id_of(found.path):
        return True
    theirs, ours = upstream.read(found.path) or b"", candidate.read(found.path) or b""
    name, lines = found.definition.name.encode("latin-1", "replace"), found.definition.lines
    text = b"\n".join(ours.split(b"\n", lines.stop)[lines.start - 1 : lines.stop - 1])
    at = theirs.find(b"\n" + text + b"\n")
    is_decorated = theirs[theirs.rfind(b"\n", 0, max(at, 0)) + 1 : at].lstrip().startswith(b"@")
    if at < 0 or is_decorated or theirs.count(name) != ours.count(name):
        return False
    start = len(ours) - len(ours.split(b"\n", lines.start - 1)[-1])
    return theirs.count(name, 0, at) == ours.count(name, 0, start)


def resolve_anywhere(body: Body, use: Use) -> list[Found]:
    found = [each for each in followed(body, use) if _is_meant(use, each)]
    return found or _resolve(body, use, [], may_search=True)


def _resolve(body: Body, use: Use, firsts: list[str], *, may_search: bool) -> list[Found]:
    found = among(body, use, [body.path])
    if not is_complete(found):
        found += among(body, use, [p for p in dict.fromkeys(firsts) if p != body.path])
    if may_search and not is_complete(found):
        found += [each for each in search(body, use, found) if each not in found]
    return found
