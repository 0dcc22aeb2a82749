"""Overrides and later definitions that only the candidate has."""

import re
from collections.abc import Iterator
from posixpath import dirname

from patchwarden.backport.context.lookup.owners import imports_of
from patchwarden.backport.context.reach.calls import files_to_ask, is_private
from patchwarden.backport.context.sides import Found, Spot, line_at, spot_of
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.names import last_name
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.definitions import CONSTRUCTORS, Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF, Path
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought

_NEVER_REPLACED = frozenset((*CONSTRUCTORS.split(), "main"))
_AT_THE_MARGIN = re.compile(rb"(?:\S.*)?")
_OPENS_OR_IS_SET = re.compile(rb" *[(=<]")
_TARGET, _IS_SET = re.compile(rb"[ \t]*(?:[\w.]+\.)?"), re.compile(rb" *=(?![=>])")
_EMBEDDED = re.compile(rb"\s*\*?(?:\w+\.)?"), re.compile(rb"[ \t]*(?:\n|//|$)")
_ANONYMOUS = re.compile(rb".*\bnew "), re.compile(rb"(?:<[^\n]*>)?\([^\n;]*\) *\{")
_PREPENDED = re.compile(rb"[ (,]+(?:\w*::)*([A-Z]\w*)")
_MIXED_IN = re.compile(rb"[ \t]+(?:use|include) (?:[\w:\\]+, *)*[\w:\\]*")
_TAKES_AWAY = re.compile(
    rb"[ \t]*(?:(?:skip_\w+|undef_method)[ (]+(?::\w+, *)*|(?:define|alias)_method[ (]+):"
)
_SPECIALIZES = Sought("template", after=re.compile(rb"\s*<\s*>"))
_HAS_BASES = re.compile(rb"\s+struct\s*\{[^}]*|[^{;\n]*")


def nothing_replaces_the_function(site: Site) -> Iterator[Mismatch]:
    """No override, later definition or assignment of our own takes the fixed function's place."""
    ours, theirs, name = site.ours, site.theirs, site.ours.name
    if not (ours.scope and ours.header and ours.statements) or name in _NEVER_REPLACED:
        return
    change = site.changes[0] if site.changes else Change(theirs.statements[0], ours.statements[0])
    owner, idioms = owner_of(ours.scope), ours.code.language.idioms
    is_shared = idioms.reach in (Reach.HEADERS, Reach.ANYWHERE) and not is_private(
        ours, ours.header.words
    )
    following = None if idioms.has_bare_calls else _OPENS_OR_IS_SET
    hint = Sought(name, _AT_THE_MARGIN if is_shared and not owner else None, following)
    is_local = idioms.reach == Reach.HEADERS and not (is_shared or owner)
    is_unexported = idioms.exports_by_case and owner[:1].islower()
    for their_path, path in files_to_ask(site, name, is_local, hint):
        if is_unexported and dirname(path) != dirname(ours.path):
            continue
        spot = _stand_in(ours, path)
        if spot and theirs.side.files.id_of(their_path) and not _stand_in(theirs, their_path):
            why = f"{name} is skipped or replaced here, so the one that is fixed may not run"
            yield site.mismatch("context_overridden", why, change, None, spot)
        if (
            path != ours.path
            and owner
            and not any(
                ours.side.has(path, Sought(each))
                for each in (*heirs_of(ours, owner), *_prepended(ours, ours.path))
            )
        ):
            continue
        spot = _replacement(ours, path, name, owner, is_shared) or _specialization(ours, path)
        if not spot and not idioms.types.is_checked:
            spot = _assignment(ours, path, owner) or _later_import(ours, path, owner)
        if spot and not (
            _replacement(theirs, their_path, theirs.name, owner, is_shared)
            or _specialization(theirs, their_path)
            or _assignment(theirs, their_path, owner)
            or _later_import(theirs, their_path, owner)
        ):
            why = f"another definition of {name} here can take the place of the one that is fixed"
            shown = theirs.header and theirs.spot(theirs.header, is_witness=False)
            yield site.mismatch("context_overridden", why, change, shown, spot)


def _stand_in(body: Body, path: str) -> Spot | None:
    """A call in a class that names a method, to switch it off or to define it anew."""
    has_them = body.code.language.idioms.has_bare_calls
    return body.side.first_line(path, Sought(body.name, _TAKES_AWAY)) if has_them else None


def _specialization(body: Body, path: str) -> Spot | None:
    """A template's function, written out for one type."""
    if body.code.language.idioms.reach != Reach.HEADERS or not body.side.has(path, _SPECIALIZES):
        return None
    code, header = body.side.code(path, body.code), body.header
    is_generic = header and any(
        each.first == "template" and each.words[1:3] != ("<", ">")
        for each in (header, *header.heads())
    )
    owner = owner_of(body.scope) if body.scope else ""
    for each in body.side.outline(path, code) if code and (is_generic or owner) else ():
        is_special = each.opens and each.words[:3] == ("template", "<", ">")
        head = each.words[: each.words.index("(")] if is_special and "(" in each.words else ()
        is_its_own = body.name in head and (not owner or owner in head)
        if code and is_its_own and not any(body.name in inner.words for inner in each.inside()):
            return spot_of(path, code, each)
    return None


def _replacement(body: Body, path: str, name: str, owner: str, is_shared: bool) -> Spot | None:
    if (
        path == body.path
        and sum(
            last_name(body.code, each) == body.code.lexicon.named(name)
            for each in body.code.scopes
            if each.name.endswith(name)
        )
        < 2
    ):
        return None
    own_line = body.code.line_of(body.scope.start) if body.scope and path == body.path else 0
    idioms = body.code.language.idioms
    has_overloads = idioms.has_implicit_receiver and idioms.types.is_checked
    for found in body.side.defined_in(path, name, body.code):
        each = found.definition
        if each.kind != Kind.FUNCTION or each.lines.start == own_line:
            continue
        if has_overloads and each.signature and body.signature and owner:
            types = [[p.type for p in s.parameters] for s in (each.signature, body.signature)]
            if types[0] != types[1]:
                continue
        if each.owner == owner and _is_a_default(body):
            if not _defers(body, found, owner):
                return found.spot
        elif each.owner == owner:
            if not _can_replace(body, path, each.lines.start, owner):
                continue
            is_local = is_private(body, each.words)
            if each.lines.start > own_line if own_line else (is_shared and not is_local):
                return found.spot
        elif (
            owner
            and each.owner
            and (
                any(inherits(body, path, each.owner, heir) for heir in heirs_of(body, owner))
                or each.owner in (*_prepended(body, path), *_prepended(body, body.path))
            )
            and not _defers(body, found, owner)
        ):
            return found.spot
    return None


def _is_a_default(body: Body) -> bool:
    """A trait's or an enum's own body of a method. Each `impl` of the trait, and each body of a
    constant, is named after it too."""
    code, scope, header = body.code, body.scope, body.header
    around = code.scopes_around(scope.start, scope.end) if scope else []
    heads = (code.text[each.start : each.end].partition("{")[0] for each in around)
    is_in_a_trait = any(code.lexicon["trait"] in head for head in heads)
    is_in_an_enum = bool(header and header.parent and "enum" in header.parent.words)
    return (is_in_a_trait or is_in_an_enum) and code.language.idioms.types.is_checked


def _prepended(body: Body, path: str) -> list[str]:
    """The modules that a file puts in front of a class."""
    data = body.side.files.read(path) or b"" if body.code.language.idioms.has_bare_calls else b""
    matches = (_PREPENDED.match(data, end) for _, end in Sought("prepend").places(data))
    return [match[1].decode() for match in matches if match]


def _can_replace(body: Body, path: str, line: int, owner: str) -> bool:
    """Not a namesake in another `impl` or constructor, nor a second function in PHP, which is an
    error unless ours is defined on a condition."""
    code, scope = body.code, body.scope
    if path != body.path:
        guard = None if owner else code.language.idioms.redefinition_guard
        return owner != "this" and (not guard or code.has(code.lexicon[guard]))
    namesakes = code.scopes_by_name.get(scope.name, []) if scope else []
    is_nested = bool(scope and scope.name.count(".") > 1 and code.language.idioms.types.is_checked)
    return not is_nested or any(line in code.lines_of(s.start, s.end) for s in namesakes)


def inherits(body: Body, path: str, child: str, parent: str) -> bool:
    """The child's header names the parent, it embeds or mixes it in, or it has no name."""
    data = body.side.files.read(path) or b""
    if body.code.language.idioms.reach == Reach.ANYWHERE and body.side.has(
        path, Sought(parent, _MIXED_IN)
    ):
        return True
    bases = (_HAS_BASES.match(data, end) for _, end in Sought(child).places(data))
    return any(
        any(Sought(parent, *(_EMBEDDED if b"\n" in match[0] else ())).places(match[0]))
        for match in bases
        if match
    ) or any(Sought(parent, *_ANONYMOUS).places(data))


def heirs_of(body: Body, owner: str) -> list[str]:
    """A class, and those of its file that derive from it."""
    classes = [each.name.rpartition(".")[2] for each in body.code.scopes if not each.is_function]
    heirs = [owner]
    for name in dict.fromkeys(classes):
        header = next(iter(body.code.scopes_by_name.get(name, ())), None)
        head = body.code.text[header.start : header.end] if header else ""
        words = map(body.code.lexicon.spell, head.partition("{")[0].partition("\n")[0])
        if name not in heirs and not set(words).isdisjoint(heirs):
            heirs.append(name)
    return heirs


def _later_import(body: Body, path: str, owner: str) -> Spot | None:
    if path != body.path or owner or not body.scope:
        return None
    last = body.code.line_of(body.scope.end - 1)
    imports = [each for each in imports_of(body, body.name) if each.definition.words[0] == "from"]
    return next((each.spot for each in imports if each.definition.lines.start > last), None)


def _defers(body: Body, override: Found, owner: str) -> bool:
    """It calls the method that it overrides, and not only a namesake."""
    code = body.side.code(override.path, body.code) or body.code
    file = Body(body.side, override.path, code, None, range(0))
    parents = {*heirs_of(body, owner), override.definition.owner}
    return any(
        ("super" in each.words[:3] and "." not in each.words)
        or any(
            call.is_call
            and call.path[-1] == override.definition.name
            and not _is_foreign(file, call.path, parents)
            for call in expressions.mentions(each.words)
        )
        for each in override.definition.body
    )


def _is_foreign(file: Body, call: Path, parents: set[str]) -> bool:
    """A plain function, or one of a module or class that is no parent."""
    root = call[0]
    if len(call) == 1:
        return not file.code.language.idioms.has_implicit_receiver
    if root in ("", SELF, "super") or not parents.isdisjoint(call):
        return False
    return root[0].isupper() or root == "std" or bool(imports_of(file, root))


def _assignment(body: Body, path: str, owner: str) -> Spot | None:
    """`module.name = ...` or `Class.prototype.name = ...`, with something that is not itself."""
    data = body.side.files.read(path) or b""
    holder = Sought(owner or body.path.rpartition("/")[2].partition(".")[0])
    last = body.code.line_of(body.scope.end - 1) if body.scope and path == body.path else 0
    for start, end in Sought(body.name, _TARGET, _IS_SET).places(data):
        target, value = data[start:end], data[end : end + 200].partition(b"\n")[0]
        is_rebound = bool(last) and not owner and not target[:1].isspace()
        spot = line_at(path, data, start)
        is_other = not any(Sought(body.name).places(value)) or b"function" in value
        if spot.lines.start > last and is_other and (is_rebound or any(holder.places(target))):
            return spot
    return None
