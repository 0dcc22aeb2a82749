"""The parameters that a call of a class fills: its constructor's, or else its fields."""

from collections.abc import Iterable

from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.sides import Found, Meanings
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.declarations import Declared, Signature, declared, signature
from patchwarden.syntax.outline.definitions import CONSTRUCTORS, Definition, Kind
from patchwarden.syntax.outline.expressions import SELF, Words, closing, is_name, split
from patchwarden.syntax.outline.idioms import Reach, Types

_Parameters = tuple[Declared, ...]


def may_construct(body: Body, name: str) -> bool:
    """Whether a call of a name may be that of a class."""
    idioms = body.code.language.idioms
    has_classes = idioms.types != Types.AFTER and idioms.reach != Reach.HEADERS
    return has_classes and name.lstrip("_")[:1].isupper() and not name.isupper()


def keywords_of(words: Words, name: str) -> Words:
    """For each argument of the first call of a name, its keyword or nothing."""
    start = next((at for at in range(1, len(words)) if words[at - 1 : at + 1] == (name, "(")), 0)
    parts = split(words[start + 1 : closing(words, start)]) if start else []
    return tuple(
        each[0].rstrip(":") if each[1:2] in (("=",), (":",)) or each[0][-1] == ":" else ""
        for each in parts
        if each and each[0] != "**"
    )


def constructors(site: Site, use: Use, classes: Meanings) -> Meanings:
    """Only as far as the call fills them: a class has other fields in every release."""
    count = use.arguments.count("")
    sides = [
        [each for one in found for each in _parameter_lists(body, one, count)]
        for body, found in zip((site.theirs, site.ours), classes, strict=True)
    ]
    filled = {each.name for side in sides for _, every in side for each in every[:count]}
    filled.update(use.arguments)

    def made(found: Found, every: _Parameters) -> Found:
        named = sorted(each for each in every[count:] if each.name in filled)
        definition = Definition(Kind.PROTOTYPE, use.name, "", (), found.definition.lines)
        definition.signature = Signature((*every[:count], *named), "", False)
        return Found(found.path, definition)

    return Meanings(*([made(*each) for each in side] for side in sides))


def methods_of(body: Body, owner: Found, names: Iterable[str]) -> list[Found]:
    """Those that a class defines under some names, in its own file."""
    return [
        each
        for name in names
        for each in body.side.defined_in(owner.path, name, body.code)
        if each.definition.owner == owner.definition.name
    ]


def _parameter_lists(body: Body, found: Found, count: int) -> list[tuple[Found, _Parameters]]:
    """Where there are overloads, those with `count` parameters."""
    name = found.definition.name
    written = [
        (each, tuple(one for one in header.parameters if one.name != SELF))
        for each in methods_of(body, found, (*CONSTRUCTORS.split(), name))
        if (header := each.definition.signature)
    ]
    if not written and (fields := _fields(body, found)):
        written = [(found, fields)]
    has_overloads = body.code.language.idioms.types.is_checked
    return [each for each in written if not has_overloads or len(each[1]) == count]


def _fields(body: Body, found: Found) -> _Parameters:
    """Those in a record's header, or those that a class annotates."""
    name, words = found.definition.name, found.definition.words
    types, code = body.code.language.idioms.types, body.side.code(found.path, body.code)
    if "record" in words and (header := signature(words, name, types)):
        return header.parameters
    if not code or not code.language.idioms.assignment_declares:
        return ()
    return tuple(
        field
        for scope in code.scopes_by_name.get(name, ())[:1]
        for each in code.language.idioms.outline(code, scope.start, scope.end)
        if each.parent and not each.parent.parent and is_name(each.first)
        if each.words[1:2] == (":",) and "ClassVar" not in each.words
        for field in declared(each.words, types, is_field=True)
    )
