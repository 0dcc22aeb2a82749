"""Names that upstream's added code uses, which its parent defines and the baseline does not."""

import re
from collections.abc import Iterator
from posixpath import splitext
from typing import NamedTuple

from patchwarden.backport.gather.blobs import read_versions
from patchwarden.backport.gather.series import Sum
from patchwarden.backport.gather.tree_search import RUNTIME, files_named, mentions, texts_naming
from patchwarden.backport.manifest import LackingName, Sources
from patchwarden.memo import for_small_files
from patchwarden.source.objects import Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.names import definitions, is_defined, is_fallback, names_in
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.tokens.code import Code

_Files = list[tuple[str, Entry]]
_FEW_HEADERS = 10


class _Family(NamedTuple):
    """The endings of the files that may define a name."""

    endings: tuple[str, ...]
    are_headers: bool
    if_few: tuple[str, ...]


def lacking_names(
    reader: Reader,
    sources: Sources,
    files: dict[str, tuple[Sum, str]],
    baseline: Tree,
    parent: Tree,
) -> tuple[LackingName, ...]:
    """`files` has each runtime file's change and our path for it."""
    wanted: dict[_Family, dict[str, tuple[str, Code]]] = {}
    brought: set[str] = set()
    for path, (change, our_path) in files.items():
        codes = read_versions(
            reader, sources, path, change.old, change.new, baseline.entry(our_path)
        )
        if not codes or codes[0].exact:
            continue
        before, after, ours = codes
        built_in = after.language.names.built_in
        edits = before.units.edits_to(after.units)
        added = "".join(unit for edit in edits for unit in after.units[edit.b0 : edit.b1])
        for name in names_in(after, added):
            spelling = reader.lexicon.show(name)
            if ours.has(name) or (built_in and built_in.fullmatch(spelling)):
                continue
            if is_defined(after, name) and not is_defined(before, name):
                brought.add(spelling)
            else:
                wanted.setdefault(_family(path, after), {})[spelling] = (path, before)
    found: list[LackingName] = []
    for family, names in wanted.items():
        if needed := {name: use for name, use in names.items() if name not in brought}:
            found += _search(reader, needed, baseline, parent, family)
    return tuple(sorted(set(found), key=lambda each: each.name))


def _family(path: str, code: Code) -> _Family:
    names = code.language.names
    return _Family(names.headers or (splitext(path)[1],), bool(names.headers), names.sources)


def _search(
    reader: Reader,
    names: dict[str, tuple[str, Code]],
    baseline: Tree,
    parent: Tree,
    family: _Family,
) -> list[LackingName]:
    """Only a file that the baseline lacks, as it is, can define such a name.

    Where those are few they are read first, and the baseline is seldom searched at all.
    """
    ours = _providers(baseline, family)
    known = set(ours)
    theirs = [file for file in _providers(parent, family) if file not in known]
    if len(theirs) > len(ours) // 4:
        names = {name: names[name] for name in _unmentioned(baseline, set(names), ours)}
        return list(_defined(reader, parent, names, theirs))
    defined = list(_defined(reader, parent, names, theirs))
    unknown = _unmentioned(baseline, {each.name for each in defined}, ours)
    return [each for each in defined if each.name in unknown]


def _providers(tree: Tree, family: _Family) -> _Files:
    """Where a name that a file does not define itself can come from."""
    if not family.are_headers:
        return files_named(tree, family.endings, RUNTIME)
    files = files_named(tree, family.endings)
    if len(files) <= _FEW_HEADERS:
        files = files + files_named(tree, family.if_few)
    return files


def _unmentioned(tree: Tree, names: set[str], files: _Files) -> set[str]:
    for path, data, found in texts_naming(tree, names, files):
        idle = language_of(path).names.comments_and_strings
        code = _without(data, idle) if idle else data
        names.difference_update([name for name in found if mentions(code, name)])
    return names


@for_small_files(32)
def _without(data: bytes, pattern: re.Pattern[bytes]) -> bytes:
    return pattern.sub(b" ", data)


def _defined(
    reader: Reader, tree: Tree, names: dict[str, tuple[str, Code]], files: _Files
) -> Iterator[LackingName]:
    for name, (path, code) in list(names.items()):
        if _is_firmly_defined(code, code.lexicon.named(name)):
            del names[name]
            yield LackingName(name, path)
    for path, data, found in texts_naming(tree, names, files):
        for name in found:
            code = reader.read(data, language_of(path))
            if _is_exported(code, code.lexicon.named(name)):
                del names[name]
                yield LackingName(name, path)


def _is_firmly_defined(code: Code, token: str) -> bool:
    return any(not is_fallback(code, at) for at in definitions(code, token))


def _is_exported(code: Code, token: str) -> bool:
    return any(code.language.names.exports(code, at) for at in definitions(code, token))
