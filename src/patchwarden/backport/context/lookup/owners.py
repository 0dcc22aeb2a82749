"""Whether a definition can be the one that a use means, by its class, module and imports."""

import re
from collections.abc import Iterable
from functools import lru_cache
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from patchwarden.backport.context.lookup.namespaces import in_sight, namespaces_of
from patchwarden.backport.context.sides import Found, line_at
from patchwarden.backport.context.sites import Body
from patchwarden.memo import for_small_files
from patchwarden.syntax.outline.definitions import Definition, Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF, Path, Words, is_constant
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought

COMPOUND = re.compile(r"[a-z0-9]_[a-z]|[a-z][A-Z]|^_")
_OPENS_A_PATH = re.compile(rb'(?:import)?\s+"[\w./-]*')
_ENDS_A_PATH = re.compile(rb'(?:[/.]v\d+)?"\s*\n')
_WILDCARD = re.compile(
    rb"\n[ \t]*(?:from (\S+) import \*|(?:pub )?use (.*)::\*|import (.*)\.\*;|import \. (.*))"
)


class Use(NamedTuple):
    """A name, and what a statement tells of its owner: `self`, a type, a module or nothing."""

    name: str
    owner: str | None = None
    is_call: bool = False
    route: Path = ()
    """The names that lead to it from its file, if the first is no variable: `config`, `Upload`."""
    arguments: Words = ()
    """Of a call of a class, the keyword of each argument, or nothing."""
    is_annotated: bool = False
    """Its owner is what an annotation says, which nothing checks."""

    @property
    def names(self) -> Path:
        """The route and the name; empty for a member of some value."""
        return (*self.route, self.name) if self.route or self.owner is None else ()


def imports_of(body: Body, name: str) -> list[Found]:
    """The imports that bind a name. Go's bind the last part of a quoted path."""
    found = body.side.defined_in(body.path, name, body.code)
    if not found and body.code.language.idioms.reach == Reach.FOLDER:
        data = body.side.files.read(body.path) or b""
        for start, end in Sought(name, _OPENS_A_PATH, _ENDS_A_PATH).places(data):
            words = "import", data[start:end].split()[-1].decode("latin-1") + '"'
            lines = line_at(body.path, data, start).lines
            return [Found(body.path, Definition(Kind.IMPORT, name, "", words, lines))]
    return [each for each in found if each.definition.kind == Kind.IMPORT]


def wildcard_modules(body: Body) -> frozenset[str]:
    """The last name of each module or class from which a file imports everything."""
    if body.code.language.idioms.reach == Reach.HEADERS:
        return frozenset()
    return _wildcards_in(body.side.files.read(body.path) or b"")


@for_small_files(8)
def _wildcards_in(data: bytes) -> frozenset[str]:
    paths = (b"".join(groups).decode("latin-1") for groups in _WILDCARD.findall(b"\n" + data))
    return frozenset("".join(re.findall(r"[\w-]+", path)[-1:]) for path in paths)


def modules_giving(body: Body, name: str) -> set[str]:
    """The words of the imports that may bind a bare name."""
    return import_words(body, name) or set(wildcard_modules(body))


def is_complete(found: list[Found]) -> bool:
    """A prototype or an `extern` only promises a definition."""
    return any(
        each.definition.kind != Kind.PROTOTYPE and "extern" not in each.definition.words
        for each in found
    )


def among(body: Body, use: Use, paths: Iterable[str]) -> list[Found]:
    found = body.side.defined_among(paths, use.name, body.code)
    fitting = [each for each in found if _fits(body, use, each)]
    wanted = _owner_wanted(body, use)
    if use.owner is None and len(fitting) > 1:
        fitting = _in_sight(body, use, fitting) or fitting
    return [each for each in fitting if _stem(each.definition.owner) == wanted] or fitting


def _in_sight(body: Body, use: Use, found: list[Found]) -> list[Found]:
    spaces = [namespaces_of(body, each)[-1:] for each in found]
    seen = in_sight(body, use.name) if any(spaces) else set()
    return [each for each, space in zip(found, spaces, strict=True) if seen.issuperset(space)]


def _owner_wanted(body: Body, use: Use) -> str:
    is_own = use.owner == SELF or (
        use.owner is None and body.code.language.idioms.has_implicit_receiver
    )
    return _stem(owner_of(body.scope) if is_own and body.scope else use.owner or "")


@lru_cache(maxsize=1 << 10)
def _stem(type_name: str) -> str:
    """`struct _node`, `node_t` and `nodePtr` name one record."""
    return re.sub(r"(ptr|_t|_s|_st)$", "", type_name.lower()).strip("_")


def _fits(body: Body, use: Use, found: Found) -> bool:
    definition, idioms = found.definition, body.code.language.idioms
    is_here = found.path == body.path
    if definition.kind == Kind.IMPORT or (use.is_call and definition.kind == Kind.TYPE):
        return False
    if idioms.reach == Reach.HEADERS and not is_here and not found.path.endswith(idioms.interfaces):
        if definition.kind != Kind.FUNCTION and not definition.value:
            return False
        if definition.kind == Kind.MACRO or "static" in definition.words:
            return False
    if definition.is_stand_in and not is_here:
        return False
    owner = _stem(definition.owner.removeprefix("exports"))
    if use.owner is None:
        is_member = idioms.has_implicit_receiver and (
            owner == _owner_wanted(body, use)
            or definition.owner in body.bases
            or (not is_here and definition.owner in modules_giving(body, use.name))
        )
        is_member = is_member or (is_here and _is_in_a_block_around(body, definition))
        return (not owner and not definition.is_member) or is_member or is_constant(use.name)
    if use.owner == SELF:
        if is_here and not owner and body.scope and not owner_of(body.scope):
            return not idioms.types.is_checked  # both are members of an object that is written out
        return definition.owner in body.bases if body.bases else is_here and bool(owner)
    if not owner:
        if idioms.reach == Reach.HEADERS and (spaces := namespaces_of(body, found)):
            return use.owner in spaces
        return (is_here and definition.is_member) or bool(
            module_names(found.path) & {use.owner, *import_words(body, use.owner)}
        )
    is_telling = not use.owner or use.owner[0].islower()
    is_telling = is_telling and not idioms.types.is_checked and bool(COMPOUND.search(use.name))
    return owner in (_stem(use.owner), "struct") or is_telling


def _is_in_a_block_around(body: Body, definition: Definition) -> bool:
    """Of a function or a namespace that the body is in too; not of its class."""
    code, scope = body.code, body.scope
    return any(
        each.name.rpartition(".")[2] == definition.owner
        and (each.is_function or code.text[each.start] == code.lexicon["namespace"])
        for each in (code.scopes_around(scope.start, scope.end) if scope else ())
    )


@lru_cache(maxsize=1 << 13)
def module_names(path: str) -> frozenset[str]:
    """The names by which a module is imported: its file's, and its folder's."""
    return frozenset((splitext(basename(path))[0], basename(dirname(path))))


def import_words(body: Body, name: str) -> set[str]:
    """The words of the imports that bind a name, paths taken apart."""
    words = (word for each in imports_of(body, name) for word in each.definition.words)
    return {part for word in words for part in re.findall(r"[\w-]+", word)}
