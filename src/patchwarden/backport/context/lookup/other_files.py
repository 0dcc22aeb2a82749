"""Searches the rest of a tree for a definition, and reads only the files that may have it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from posixpath import dirname, splitext

from patchwarden.backport.context.lookup.owners import (
    COMPOUND,
    Use,
    among,
    import_words,
    imports_of,
    is_complete,
    module_names,
    modules_giving,
)
from patchwarden.backport.context.sides import Found
from patchwarden.backport.context.sites import Body
from patchwarden.syntax.outline.expressions import SELF, is_constant, is_name
from patchwarden.syntax.outline.idioms import Reach, Types
from patchwarden.syntax.outline.source_lines import Sought

_FEW_HEADERS = 10
_MOST_FILES = 3
"""Files that define one name, after which no more are looked for."""
_MAY_DEFINE = re.compile(rb"""(?m)[ \t]*(?:[;,=\[:({<]|['"],|\r?$|/[*/]|extends |implements )""")
_DEFINES = re.compile(rb"\s*(?:#\s*define|(?:pub |export )?(?:type|var|const))?\s+")
_NO_USE = re.compile(rb"(?!.*(?:[(=!&|?]|->|\.|return )\s*\Z).*")
_FUNCTION_FORMS = (
    (re.compile(rb".*\b(?:function|def|func|fn|macro_rules|attr\w*)\b[^(]*(?:\(.*\) )?"), None),
    (None, re.compile(rb"\s*(?::?=(?!=)|:(?!:))")),
    (
        re.compile(rb"(?!.*\b(?:return|new|await)\b)[\s\w<>\[\],*?@]*"),
        re.compile(
            rb"(?:<.*>)? *\((?:[^;\n]*[{,(]\s*\n|.*\{.*\}\s*\n|[^;\n]*\n\s*(?:\{|throws)|\s*\n)"
        ),
    ),
)
"""What is before and after a function's name where it is defined: a keyword, a binding, a body."""
_DECLARES_A_TYPE = re.compile(
    rb".*\b(?:class|interface|enum|record|struct|type|trait|module|impl\b.*)\s+|func \(\w* ?\*?|\t"
)
_OPENS_A_MACRO = re.compile(rb"\s*macro_rules!\s*")
_AT_THE_MARGIN = re.compile(rb"(?:[A-Za-z_][^;(]*)?")
"""C defines a function or a variable on a line that is not indented."""


def search(body: Body, use: Use, known: list[Found]) -> list[Found]:
    idioms, files = body.code.language.idioms, body.side.files
    if use.owner == "" and (idioms.types.is_checked or not COMPOUND.search(use.name)):
        return []
    is_package = idioms.reach == Reach.FOLDER and not idioms.has_implicit_receiver
    if is_package and use.owner is None and imports_of(body, use.name):
        return []
    is_typed = use.owner not in (None, "", SELF) and idioms.reach == Reach.HEADERS
    if _is_macro(body, use):
        macros = body.side.search(Sought(use.name, _OPENS_A_MACRO), idioms.family, body.path)
        return _first(body, use, macros)
    words = (use.name, use.owner) if is_typed and use.owner else (use.name,)
    if idioms.reach != Reach.HEADERS:
        return _first(
            body, use, _reachable(body, use, files.naming(words, idioms.family, body.path))
        )
    found = known + _first(body, use, files.naming(words, idioms.interfaces, body.path))
    is_field = use.owner is not None and not use.is_call  # no other source can declare it
    if is_complete(found) or not (
        found or (not is_field and len(files.paths(idioms.interfaces)) <= _FEW_HEADERS)
    ):
        return found
    near = found[-1].path if found else body.path
    likely = body.side.search(Sought(use.name, _AT_THE_MARGIN), idioms.family, near)
    sources = (path for path in likely if not path.endswith(idioms.interfaces))
    return found + _first(body, use, sources, most=1)


def _is_macro(body: Body, use: Use) -> bool:
    """Rust's `name!(..)`, which may need no import."""
    code = body.code
    is_bare = use.is_call and use.owner is None and code.language.idioms.types == Types.AFTER
    return is_bare and code.has(code.lexicon[use.name] + "!(") and not imports_of(body, use.name)


def _reachable(body: Body, use: Use, paths: Iterator[str]) -> Iterator[str]:
    """Of the files that have a name, those from which this file can get it."""
    reach = body.code.language.idioms.reach
    bound, words = imports_of(body, use.name), modules_giving(body, use.name)
    is_relative = any(
        word[:2] in ("'.", '".') or word in (".", "crate", "super")
        for each in bound
        for word in (*each.definition.words[1:2], *each.definition.words[-2:])
    )
    if reach == Reach.FOLDER and (module := _module_path(body, use.owner or "")):
        paths = (path for path in paths if module[-1] in path and _is_module(path, module))
    if use.owner is not None or is_relative or reach == Reach.ANYWHERE:
        return paths
    folder = dirname(body.path) if reach == Reach.FOLDER else None
    return (
        path
        for path in (paths if words or reach != Reach.IMPORTS else ())
        if path.rpartition("/")[0] == folder or module_names(path) & words
    )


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
    """Whether a file's text declares a member's class, or it is its module."""
    idioms, owners, modules = body.code.language.idioms, set(), set()
    if idioms.reach == Reach.HEADERS:
        return lambda _: True
    is_own = use.owner is None and idioms.has_implicit_receiver and idioms.types.is_checked
    if use.owner == SELF or (is_own and not is_constant(use.name)):
        owners, modules = set(body.bases), import_words(body, use.name)
        if is_own:  # it may be imported, or name a class that has a file of its own
            modules = modules_giving(body, use.name) | (set() if use.is_call else {use.name})
    elif use.owner and (idioms.types.is_checked or not COMPOUND.search(use.name)):
        owners = {use.owner, use.owner.capitalize()}
        modules = {use.owner, *import_words(body, use.owner)}
    if not owners:
        return lambda _: True
    declarations = [Sought(owner, _DECLARES_A_TYPE) for owner in sorted(filter(is_name, owners))]
    return lambda path: (
        bool(module_names(path) & modules)
        or any(body.side.has(path, each) for each in declarations)
    )


def _first(body: Body, use: Use, paths: Iterable[str], most: int = _MOST_FILES) -> list[Found]:
    is_typed = body.code.language.idioms.types.is_checked
    declared = Sought(use.name, _NO_USE if is_typed else None, _MAY_DEFINE)
    forms: tuple[Sought, ...] = declared, Sought(use.name, _DEFINES)
    if use.is_call and body.code.language.idioms.reach != Reach.HEADERS:
        forms = tuple(Sought(use.name, *each) for each in _FUNCTION_FORMS)
        language = body.code.language
        if language.idioms.reach == Reach.ANYWHERE and not language.has_commands:
            forms = forms[:1]  # each definition has its keyword
    may_own = _owner_test(body, use)
    likely = body.side.fitting(
        (path for path in paths if path != body.path),
        lambda path: may_own(path) and any(body.side.has(path, each) for each in forms),
    )
    most = most if body.code.language.idioms.reach == Reach.HEADERS and is_constant(use.name) else 1
    per_file = filter(None, (among(body, use, [path]) for path in likely))
    return [each for found in islice(per_file, most) for each in found]
