"""That each name of a change is bound here, and to the same thing."""

import builtins
import re
from collections.abc import Iterator
from itertools import pairwise
from posixpath import basename

from patchwarden.backport.context.lookup.includes import included_by, includes_in
from patchwarden.backport.context.lookup.owners import Use, imports_of, wildcard_modules
from patchwarden.backport.context.lookup.resolution import meanings, resolve_anywhere, use_of
from patchwarden.backport.context.names.shadows import shadowed
from patchwarden.backport.context.sides import Found, line_at
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF, Mention, Path, Words
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import DIRECTIVE

_NAMESPACE = re.compile(rb"(?m)^(?:<\?php )?namespace ([\w\\]+)")
_EXPORTS = re.compile(rb".*\b(?:exports?|pub)\b.*|\s+|\w+\.")
"""Before a name on a line that exports it, or in a list of those."""
_IS_SET = re.compile(rb"\s*[:=](?!=)")
_FOR_ITS_FILE = re.compile(rb"static\b[^;(]*|#\s*define\s+")


def names_are_bound(site: Site) -> Iterator[Mismatch]:
    """A name that upstream's file or class has, and that ours lacks or takes from elsewhere."""
    seen: set[tuple[str, ...]] = set()
    for change in site.changes:
        if change.theirs.first == DIRECTIVE or change.theirs is site.theirs.header:
            continue
        for each in expressions.mentions(change.theirs.key):
            root = each.path[:2] if each.path[0] == SELF else each.path[:1]
            is_used = root[-1] in change.ours.words and site.relies_on(change.theirs, root[-1])
            if root not in seen and is_used and root != (SELF,):
                seen.add(root)
                yield from _binding(
                    site,
                    change,
                    each._replace(path=root, is_call=each.is_call and root == each.path),
                    each.path[len(root) :][:1],
                )


def _binding(site: Site, change: Change, mention: Mention, member: Path) -> Iterator[Mismatch]:
    name = mention.path[-1]
    use = use_of(site, change.theirs, mention.path, is_call=mention.is_call)
    if not use or (use.owner is None and site.ours.owns(name)):
        return
    imports = [
        imports_of(body, name) if use.owner is None else [] for body in (site.theirs, site.ours)
    ]
    if shadow := shadowed(site, use, member):
        why = f"{name} stands for something else here"
        yield site.mismatch("context_name_unbound", why, change, *(each.spot for each in shadow))
    elif all(imports):
        if not _has_one_source(site, imports, name) and not all(meanings(site, use)):
            why = f"{name} is imported from somewhere else here"
            yield site.mismatch(
                "context_name_unbound", why, change, imports[0][0].spot, imports[1][0].spot
            )
        elif lacking := _not_in_its_module(site, use, member):
            why = f"the module from which {name} is imported lacks a name that the change uses"
            yield site.mismatch("context_name_unbound", why, change, lacking.spot, None)
    elif not imports[1] and (theirs := _upstream_only(site, use, imports[0])):
        where = "class" if use.owner else "file"
        why = f"{name} is bound in upstream's {where} and not in ours"
        yield site.mismatch("context_name_unbound", why, change, theirs.spot, None)


def _has_one_source(site: Site, imports: list[list[Found]], name: str) -> bool:
    """Where types are checked, a compiler tells a class of another package by itself."""
    if any(each.definition.words[1:2] == ("type",) for side in imports for each in side):
        return True
    depth = 2 if site.ours.code.language.idioms.types.is_checked else None
    theirs, ours = ([_source(each, name)[::-1][:depth] for each in side] for side in imports)
    return any(a[: len(b)] == b[: len(a)] for a in theirs for b in ours)


def _source(found: Found, name: str) -> Words:
    """The names of the module, and then the name there, which `as` may have changed."""
    words = found.definition.words
    at = words.index(name) if name in words else 0
    original = words[at - 2] if words[at - 1 : at] == ("as",) else name
    if texts := [word for word in words if expressions.is_text(word)]:
        path = re.sub(r"^node:|(?:/index)?\.[cm]?[jt]s$", "", texts[-1].strip("'\"`"))
        may_move = "." in path.partition("/")[0]  # a relative path, or one on a host
        return basename(path) if may_move else path, original
    if words[0] == "from":
        at = words.index("import")
    elif "{" in words[:at]:
        at = words.index("{")
    elif words[0] == "import" and words[at - 1] == ",":
        at = 0
    parts = (word for word, after in pairwise(words[1 : at + 1]) if after not in (",", "as"))
    return (*filter(expressions.is_name, parts), original)


def _not_in_its_module(site: Site, use: Use, member: Path) -> Found | None:
    """A name that the fix newly takes from a file of the project, which ours does not give."""
    wanted = Use(member[0], use.name, True) if member else use
    parent, idioms = site.file.parent, site.ours.code.language.idioms
    if idioms.reach != Reach.IMPORTS or parent.lexicon[wanted.name] in parent.text:
        return None
    for found in resolve_anywhere(site.theirs, wanted)[:1]:
        forms = Sought(wanted.name), Sought(wanted.name, _EXPORTS)
        is_ours_too = found.path != site.theirs.path and site.ours.side.files.id_of(found.path)
        if is_ours_too and any(
            site.theirs.side.has(found.path, form) and not site.ours.side.has(found.path, form)
            for form in forms
        ):
            return found
    return None


def _upstream_only(site: Site, use: Use, imports: list[Found]) -> Found | None:
    theirs, ours = site.theirs, site.ours
    idioms = ours.code.language.idioms
    if idioms.reach == Reach.HEADERS and use.owner is None:
        return _not_included(site, use)
    own = theirs.side.defined_in(theirs.path, use.name, theirs.code)
    own = imports or [
        each
        for each in own
        if bool(each.definition.owner) == bool(use.owner) or idioms.has_implicit_receiver
    ]
    if use.owner == SELF and theirs.bases:
        own = [each for each in own if each.definition.owner in theirs.bases]
    if imports and idioms.reach == Reach.ANYWHERE and imports[0].definition.words[0] == "use":
        return None if _is_in_our_namespace(site, use, imports[0]) else imports[0]
    if ours.code.language.has_commands:
        return _not_sourced(site, use)
    owners = {each.definition.owner for each in own if not imports and not use.owner}
    if any(
        e.definition.owner in owners for e in ours.side.defined_in(ours.path, use.name, ours.code)
    ):
        return None
    if own and not imports and "@ Override" in " ".join(own[0].definition.words):
        return None  # ours inherits it
    if not own or meanings(site, use).ours or _is_bound_loosely(ours, use):
        return None
    return own[0]


def _is_in_our_namespace(site: Site, use: Use, imported: Found) -> bool:
    """Whether a name that upstream imports needs no import here."""

    def namespace_of(path: str) -> bytes:
        match = _NAMESPACE.search(site.ours.side.files.read(path) or b"")
        return match[1] if match else b""

    spaces = [namespace_of(each.path) for each in meanings(site, use).ours]
    theirs = "\\".join(filter(expressions.is_name, imported.definition.words[1:-1]))
    return namespace_of(site.ours.path) in (spaces or [theirs.encode("latin-1")])


def _is_bound_loosely(body: Body, use: Use) -> bool:
    """In a way that is not read as a definition, such as by a wildcard or as a class attribute."""
    if use.owner:
        code, data = body.code, body.side.files.read(body.path) or b""
        around = code.scopes_around(body.scope.start, body.scope.end) if body.scope else []
        others = [
            code.lines_of(each.start, each.end)
            for each in code.scopes
            if not (each.is_function or each in around or "." in each.name)
        ]
        return any(
            not any(line_at(body.path, data, start).lines.start in lines for lines in others)
            for start, _ in Sought(use.name, after=_IS_SET).places(data)
        )
    is_defined = any(
        each.definition.kind == Kind.TYPE or not each.definition.owner
        for each in body.side.defined_in(body.path, use.name, body.code)
    )
    return is_defined or hasattr(builtins, use.name) or bool(wildcard_modules(body))


def _not_included(site: Site, use: Use) -> Found | None:
    """Our file did not use the name before the fix, and includes no header that has it."""
    theirs, ours, token = site.theirs, site.ours, site.ours.code.lexicon[use.name]
    added = sum(site.file.fixed.text.count(token, edit.b0, edit.b1) for edit in site.file.edits)
    idioms = ours.code.language.idioms
    if ours.code.text.count(token) > added or ours.path.endswith(idioms.interfaces):
        return None  # a header may count on what its user has included
    found = meanings(site, use)
    if any(_is_at_hand(ours, each) for each in found.ours):
        return None
    others = ours.side.search(Sought(use.name, _FOR_ITS_FILE), idioms.family, ours.path)
    is_elsewhere = found.ours or any(others)
    known = found.theirs or (resolve_anywhere(theirs, use) if is_elsewhere else [])
    at_hand = [each for each in known if _is_at_hand(theirs, each)]
    headers = sorted(included_by(ours.side, ours.path, idioms.interfaces)) if at_hand else []
    return at_hand[0] if at_hand and not ours.side.first_in(headers, Sought(use.name)) else None


def _not_sourced(site: Site, use: Use) -> Found | None:
    """Upstream's script has a name, or names the file that has it, and ours does neither."""

    def at_hand(body: Body, found: list[Found]) -> Found | None:
        text = body.side.files.read(body.path) or b""
        near = (e for e in found if e.path == body.path or basename(e.path).encode() in text)
        return next(near, None)

    found = meanings(site, use)
    is_set = site.ours.side.has(site.ours.path, Sought(use.name, after=_IS_SET))
    if is_set or site.file.ours.text.count(site.ours.code.lexicon[use.name]) > 1:
        return None
    return None if at_hand(site.ours, found.ours) else at_hand(site.theirs, found.theirs)


def _is_at_hand(body: Body, found: Found) -> bool:
    """In the file itself, or in a header that it names."""
    direct = map(basename, includes_in(body.side, body.path))
    return found.path == body.path or basename(found.path) in direct
