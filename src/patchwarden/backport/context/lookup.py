"""Resolves a name that a function uses, in each of the two trees."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from patchwarden.backport.context.sides import Found, Meanings, Side, line_at
from patchwarden.backport.context.sites import Body, Site
from patchwarden.syntax.outline.definitions import Definition, Kind, owner_of
from patchwarden.syntax.outline.expressions import SELF, Path, is_constant, is_name
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import Statement
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.scopes import Scope

BUILD_FILES = tuple(
    """configure.ac configure.in .m4 CMakeLists.txt .cmake meson.build Makefile .am Makefile.in
    Makefile.inc .mk Kconfig Kbuild .gyp .gn .bazel BUILD setup.py package.json .toml""".split()
)

_FEW_HEADERS = 10
_MOST_FILES = 3
"""Files that define one name, after which no more are looked for."""
_COMPOUND = re.compile(r"[a-z0-9]_[a-z]|[a-z][A-Z]|^_")
_MAY_DEFINE = re.compile(rb"""(?m)[ \t]*(?:[;,=\[:({<]|['"],|\r?$|/[*/])""")
_DEFINES = re.compile(rb"\s*(?:#\s*define|(?:pub |export )?(?:type|var|const))?\s+")
_DEFINES_A_METHOD = re.compile(rb".*\b(?:def\s+(?:\w+\.)?|function[\s&]+|attr\w*\b.*)")
_OPENS_A_PATH, _ENDS_A_PATH = re.compile(rb'(?:import)?\s+"[\w./-]*'), re.compile(rb'"\s*\n')
_NO_USE = re.compile(rb"(?!.*(?:[(=!&|?]|->|\.|return )\s*\Z).*")
_DECLARES_A_TYPE = re.compile(
    rb".*\b(?:class|interface|enum|record|struct|type|trait|module|impl\b.*)\s+|func \(\w* ?\*?|\t"
)
_AT_THE_MARGIN = re.compile(rb"(?:[A-Za-z_][^;(]*)?")
"""C defines a function or a variable on a line that is not indented."""


class Use(NamedTuple):
    """A name, and what a statement tells of its owner: `self`, a type, a module or nothing."""

    name: str
    owner: str | None = None
    is_call: bool = False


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
        own = _among(site.theirs, use, [site.theirs.path, *firsts[0]])
        if (
            elsewhere
            and not _is_complete(own)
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


def imports_of(body: Body, name: str) -> list[Found]:
    """The imports that bind a name. Go's bind the last part of a quoted path."""
    found = body.side.defined_in(body.path, name, body.code)
    if not found and body.code.language.idioms.reach == Reach.FOLDER:
        data = body.side.files.read(body.path) or b""
        for start, end in Sought(name, _OPENS_A_PATH, _ENDS_A_PATH).places(data):
            words = "import", data[start : end + 1].split()[-1].decode("latin-1")
            lines = line_at(body.path, data, start).lines
            return [Found(body.path, Definition(Kind.IMPORT, name, "", words, lines))]
    return [each for each in found if each.definition.kind == Kind.IMPORT]


def _resolve(body: Body, use: Use, firsts: list[str], *, may_search: bool) -> list[Found]:
    found = _among(body, use, [body.path])
    if not _is_complete(found):
        found += _among(body, use, [p for p in dict.fromkeys(firsts) if p != body.path])
    if may_search and not _is_complete(found):
        found += [each for each in _search(body, use, found) if each not in found]
    return found


def _is_complete(found: list[Found]) -> bool:
    """A prototype or an `extern` only promises a definition."""
    return any(
        each.definition.kind != Kind.PROTOTYPE and "extern" not in each.definition.words
        for each in found
    )


def _among(body: Body, use: Use, paths: Iterable[str]) -> list[Found]:
    found = body.side.defined_among(paths, use.name, body.code)
    fitting = [each for each in found if _fits(body, use, each)]
    wanted = _owner_wanted(body, use)
    return [each for each in fitting if _stem(each.definition.owner) == wanted] or fitting


def _owner_wanted(body: Body, use: Use) -> str:
    is_own = use.owner == SELF or (
        use.owner is None and body.code.language.idioms.has_implicit_receiver
    )
    return _stem(owner_of(body.scope) if is_own and body.scope else use.owner or "")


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
            owner == _owner_wanted(body, use) or definition.owner in _bases(body)
        )
        return (not owner and not definition.is_member) or is_member or is_constant(use.name)
    if use.owner == SELF:
        bases = _bases(body)
        return definition.owner in bases if bases else is_here and bool(owner)
    if not owner:
        return (is_here and definition.is_member) or bool(
            _parts(found.path) & {use.owner, *_import_words(body, use.owner)}
        )
    is_telling = not use.owner or use.owner[0].islower()
    is_telling = is_telling and not idioms.types.is_checked and bool(_COMPOUND.search(use.name))
    return owner in (_stem(use.owner), "struct") or is_telling


def _bases(body: Body) -> set[str]:
    """A method's class, and the names in the headers of that and of its bases in the file."""
    code, scope = body.code, body.scope
    around = code.scopes_around(scope.start, scope.end) if scope else code.scopes
    pending = [each.name for each in around if not each.is_function]
    pending = [name.rpartition(".")[2] for name in pending] or [
        owner_of(body.scope) if body.scope else ""
    ]
    found: set[str] = set()
    while pending:
        name = pending.pop()
        named = (each for each in code.scopes if each.name.rpartition(".")[2] == name)
        for scope in named if name not in found else ():
            head = code.text[scope.start : scope.start + 40].partition("{")[0].partition("\n")[0]
            pending += map(code.lexicon.spell, head + _mixed_in(code, scope))
        found.add(name)
    return found - {""}


def _mixed_in(code: Code, scope: Scope) -> str:
    """The tokens of the statements with which a class takes in a module or a trait."""
    return "".join(
        code.units[code.units.at(at)][1:]
        for token in code.lexicon.tokens("include extend use")
        for at in code.occurrences(token, scope.start, scope.end)
        if code.text[at - 1] in "{};\n" and code.scope_at(at, at + 1) == scope
    )


def _parts(path: str) -> set[str]:
    """The names by which a module is imported: its file's, and its folder's."""
    return {splitext(basename(path))[0], basename(dirname(path))}


def _import_words(body: Body, name: str) -> set[str]:
    """The words of the imports that bind a name, paths taken apart."""
    words = (word for each in imports_of(body, name) for word in each.definition.words)
    return {part for word in words for part in re.findall(r"[\w-]+", word)}


def _search(body: Body, use: Use, known: list[Found]) -> list[Found]:
    idioms, files = body.code.language.idioms, body.side.files
    if use.owner == "" and (idioms.types.is_checked or not _COMPOUND.search(use.name)):
        return []
    is_typed = use.owner not in (None, "", SELF) and idioms.reach == Reach.HEADERS
    words = (use.name, use.owner) if is_typed and use.owner else (use.name,)
    if idioms.reach != Reach.HEADERS:
        return _first(
            body, use, _reachable(body, use, files.naming(words, idioms.family, body.path))
        )
    found = known + _first(body, use, files.naming(words, idioms.interfaces, body.path))
    if _is_complete(found) or not (found or len(files.paths(idioms.interfaces)) <= _FEW_HEADERS):
        return found
    near = found[-1].path if found else body.path
    sources = (
        path
        for path in files.naming((use.name,), idioms.family, near)
        if not path.endswith(idioms.interfaces)
        and body.side.has(path, Sought(use.name, _AT_THE_MARGIN))
    )
    return found + _first(body, use, sources, most=1)


def _reachable(body: Body, use: Use, paths: Iterator[str]) -> Iterator[str]:
    """Of the files that have a name, those from which this file can get it."""
    reach = body.code.language.idioms.reach
    bound, words = imports_of(body, use.name), _import_words(body, use.name)
    is_relative = any(
        word[:2] in ("'.", '".') or word in (".", "crate", "super")
        for each in bound
        for word in (*each.definition.words[1:2], *each.definition.words[-2:])
    )
    if reach == Reach.FOLDER and (module := _module_path(body, use.owner or "")):
        paths = (path for path in paths if _is_module(path, module))
    for path in paths if bound or use.owner is not None or reach != Reach.IMPORTS else ():
        if (
            use.owner is not None
            or is_relative
            or reach == Reach.ANYWHERE
            or (reach == Reach.FOLDER and dirname(path) == dirname(body.path))
            or _parts(path) & words
        ):
            yield path


def _module_path(body: Body, name: str) -> list[str]:
    """The parts of the path that is imported under a name."""
    found = [each.definition.words[1:] for each in imports_of(body, name)] if name else []
    return re.split(r"[./]", "".join(found[0]).rstrip('"').rpartition('"')[2]) if found else []


def _is_module(path: str, module: list[str]) -> bool:
    """Whether a file, or its folder, is what a path imports. The system's are in no tree."""
    return any(
        parts[-len(module) :] == module
        if len(parts) >= len(module)
        else parts == module[-len(parts) :]
        for parts in (re.split(r"[./]", each) for each in (splitext(path)[0], dirname(path)))
        if len(module) > 1
    )


def _owner_test(body: Body, use: Use) -> Callable[[str], bool]:
    """Whether a file declares a member's class, or is its module, by its text alone."""
    idioms, owners, modules = body.code.language.idioms, set(), set()
    is_own = use.owner is None and idioms.has_implicit_receiver and idioms.types.is_checked
    if use.owner == SELF or (is_own and not is_constant(use.name)):
        owners, modules = _bases(body), _import_words(body, use.name)
    elif use.owner and idioms.types.is_checked:
        owners, modules = {use.owner}, {use.owner, *_import_words(body, use.owner)}
    if not owners or idioms.reach == Reach.HEADERS:
        return lambda _: True
    declarations = [Sought(owner, _DECLARES_A_TYPE) for owner in sorted(owners)]
    return lambda path: (
        bool(_parts(path) & modules) or any(body.side.has(path, each) for each in declarations)
    )


def _first(body: Body, use: Use, paths: Iterable[str], most: int = _MOST_FILES) -> list[Found]:
    is_typed = body.code.language.idioms.types.is_checked
    may_own = _owner_test(body, use)
    forms = [
        Sought(use.name, _NO_USE if is_typed else None, _MAY_DEFINE),
        Sought(use.name, _DEFINES),
    ]
    language = body.code.language
    if use.is_call and language.idioms.reach == Reach.ANYWHERE and not language.has_commands:
        forms = [Sought(use.name, _DEFINES_A_METHOD)]  # or every caller of a built-in is read
    likely = (
        path
        for path in paths
        if path != body.path and may_own(path) and any(body.side.has(path, each) for each in forms)
    )
    most = most if body.code.language.idioms.reach == Reach.HEADERS and is_constant(use.name) else 1
    per_file = filter(None, (_among(body, use, [path]) for path in likely))
    return [each for found in islice(per_file, most) for each in found]


def included_by(
    side: Side, path: str, interfaces: tuple[str, ...], names: Iterable[str] | None = None
) -> set[str]:
    """The project's headers that a file includes at any depth, or that those with `names` do."""
    by_name: dict[str, list[str]] = {}
    for header in side.files.paths(interfaces):
        by_name.setdefault(basename(header).removesuffix(".in"), []).append(header)
    pending = list(includes_in(side, path) if names is None else names)
    reached: set[str] = set()
    while pending:
        for header in by_name.pop(basename(pending.pop()), ()):
            reached.add(header)
            pending += includes_in(side, header)
    return reached


def includes_in(side: Side, path: str) -> list[str]:
    found = re.findall(rb"""#[ \t]*include[ \t]*["<]([^">\n]+)""", side.files.read(path) or b"")
    return [name.decode("latin-1") for name in found]
