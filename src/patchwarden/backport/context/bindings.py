"""That each name of a change is bound here, and to the same thing."""

import builtins
import re
from collections.abc import Iterator
from posixpath import basename

from patchwarden.backport.context.lookup import (
    Use,
    imports_of,
    included_by,
    includes_in,
    meanings,
    resolve_anywhere,
    use_of,
)
from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import Kind
from patchwarden.syntax.outline.expressions import SELF, Mention
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import DIRECTIVE

_WILDCARD = re.compile(
    rb"(?m)^\s*(?:from \S+ import \*|(?:pub )?use .*::\*|import .*\.\*;|import \. )"
)
_NAMESPACE = re.compile(rb"(?m)^(?:<\?php )?namespace ([\w\\]+)")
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
            if root not in seen and root[-1] in change.ours.words and root != (SELF,):
                seen.add(root)
                yield from _binding(
                    site,
                    change,
                    each._replace(path=root, is_call=each.is_call and root == each.path),
                )


def _binding(site: Site, change: Change, mention: Mention) -> Iterator[Mismatch]:
    name = mention.path[-1]
    use = use_of(site, change.theirs, mention.path, is_call=mention.is_call)
    if not use or (use.owner is None and site.ours.owns(name)):
        return
    imports = [
        imports_of(body, name) if use.owner is None else [] for body in (site.theirs, site.ours)
    ]
    if all(imports):
        sources = [{_source(each, name) for each in side} for side in imports]
        if sources[0].isdisjoint(sources[1]) and not all(meanings(site, use)):
            why = f"{name} is imported from somewhere else here"
            yield site.mismatch(
                "context_name_unbound", why, change, imports[0][0].spot, imports[1][0].spot
            )
    elif not imports[1] and (theirs := _upstream_only(site, use, imports[0])):
        where = "class" if use.owner else "file"
        why = f"{name} is bound in upstream's {where} and not in ours"
        yield site.mismatch("context_name_unbound", why, change, theirs.spot, None)


def _source(found: Found, name: str) -> tuple[str, ...]:
    """The last name of the module, and the name there if it is imported under another."""
    words = found.definition.words
    at = words.index(name) if name in words else 0
    original = words[at - 2] if words[at - 1 : at] == ("as",) else name
    texts = [word for word in words if expressions.is_text(word)]
    if texts:
        module = re.sub(r"\.[cm]?[jt]s$", "", basename(texts[-1].strip("'\"`"))).removeprefix(
            "node:"
        )
    else:
        stop = (
            words.index("import")
            if words[0] == "from"
            else words.index("{")
            if "{" in words[:at]
            else at
        )
        names = [word for word in words[1:stop] if expressions.is_name(word)]
        module = names[-1] if names and not words[at - 1] == "," != words[0] == "import" else ""
    return module, original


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
    if imports and idioms.reach == Reach.ANYWHERE and imports[0].definition.words[0] == "use":
        return None if _is_in_our_namespace(site, use, imports[0]) else imports[0]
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
        return body.side.has(body.path, Sought(use.name, after=_IS_SET))
    is_defined = any(
        each.definition.kind == Kind.TYPE or not each.definition.owner
        for each in body.side.defined_in(body.path, use.name, body.code)
    )
    return (
        is_defined
        or hasattr(builtins, use.name)
        or bool(_WILDCARD.search(body.side.files.read(body.path) or b""))
    )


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
    others = ours.side.files.naming((use.name,), idioms.family, ours.path)
    is_elsewhere = found.ours or ours.side.first_in(others, Sought(use.name, _FOR_ITS_FILE))
    known = found.theirs or (resolve_anywhere(theirs, use) if is_elsewhere else [])
    at_hand = [each for each in known if _is_at_hand(theirs, each)]
    headers = sorted(included_by(ours.side, ours.path, idioms.interfaces)) if at_hand else []
    return at_hand[0] if at_hand and not ours.side.first_in(headers, Sought(use.name)) else None


def _is_at_hand(body: Body, found: Found) -> bool:
    """In the file itself, or in a header that it names."""
    direct = map(basename, includes_in(body.side, body.path))
    return found.path == body.path or basename(found.path) in direct
