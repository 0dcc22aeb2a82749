"""Resolves a name that a function uses, in each of the two trees."""

from patchwarden.backport.context.other_files import search
from patchwarden.backport.context.owners import Use, among, is_complete
from patchwarden.backport.context.sides import Found, Meanings
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.expressions import SELF, Path, is_name
from patchwarden.syntax.outline.statements import Statement

BUILD_FILES = tuple(
    """configure.ac configure.in .m4 CMakeLists.txt .cmake meson.build Makefile .am Makefile.in
    Makefile.inc .mk Kconfig Kbuild .gyp .gn .bazel BUILD setup.py package.json .toml""".split()
)


def use_of(site: Site, at: Statement, path: Path, *, is_call: bool) -> Use | None:
    """None for a local or built-in name. Each field's type gives the owner of the next."""
    body = site.theirs
    if len(path) == 1:
        built_in = body.code.language.names.built_in
        is_built_in = built_in and built_in.fullmatch(path[0])
        return (
            None
            if is_built_in or path[0] == SELF or body.owns(path[0])
            else Use(path[0], None, is_call)
        )
    if path[:-1] == (SELF,):
        return Use(path[-1], SELF, is_call)
    local = body.local(path[0], at) if len(path) == 2 else None
    written = local[1].type if local else ""
    if not local and path[-2] and body.code.language.idioms.types.is_checked:
        outer = use_of(site, at, path[:-1], is_call=False)
        known = meanings(site, outer).ours if outer else []
        written = next((each.definition.type for each in known), "")
    named = [word for word in written.partition("<")[0].split() if is_name(word)]
    is_module = len(path) == 2 and not body.owns(path[0]) and not written
    return Use(path[-1], named[-1] if named else path[0] if is_module else "", is_call)


def meanings(site: Site, use: Use, near: Meanings | None = None) -> Meanings:
    """Upstream's is looked for first where ours is, and taken to be ours if it is there too.

    `near` has the definitions in which the name is used, if it is not used in the site itself.
    """
    key = (use, tuple(each.path for side in near or () for each in side))
    if key not in site.resolved:
        firsts = [[each.path for each in side] for side in near or ([], [])]
        ours = _resolve(site.ours, use, firsts[1], may_search=True)
        elsewhere = [each.path for each in ours if each.path != site.ours.path]
        own = among(site.theirs, use, [site.theirs.path, *firsts[0]])
        if (
            elsewhere
            and not is_complete(own)
            and all(_is_shared(site, each) for each in ours if each.path in elsewhere)
        ):
            theirs = ours
        else:
            theirs = _resolve(site.theirs, use, firsts[0] + elsewhere, may_search=bool(ours))
        site.resolved[key] = Meanings(theirs, ours)
    return site.resolved[key]


def _is_shared(site: Site, found: Found) -> bool:
    """Whether upstream has a definition of ours in the same file, to the letter, and no other."""
    upstream, candidate = site.theirs.side.files, site.ours.side.files
    if upstream.id_of(found.path) == candidate.id_of(found.path):
        return True
    theirs, ours = upstream.read(found.path) or b"", candidate.read(found.path) or b""
    name, lines = found.definition.name.encode("latin-1", "replace"), found.definition.lines
    text = b"\n".join(ours.split(b"\n", lines.stop)[lines.start - 1 : lines.stop - 1])
    return b"\n" + text + b"\n" in theirs and theirs.count(name) == ours.count(name)


def resolve_anywhere(body: Body, use: Use) -> list[Found]:
    return _resolve(body, use, [], may_search=True)


def _resolve(body: Body, use: Use, firsts: list[str], *, may_search: bool) -> list[Found]:
    found = among(body, use, [body.path])
    if not is_complete(found):
        found += among(body, use, [p for p in dict.fromkeys(firsts) if p != body.path])
    if may_search and not is_complete(found):
        found += [each for each in search(body, use, found) if each not in found]
    return found
