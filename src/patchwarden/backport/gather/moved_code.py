"""Finds the file of ours that has the code which a fix changes, where upstream has since moved it.

The code has moved if our file for upstream's has none of it, and exactly one other has it that,
in upstream's parent, no longer does.
"""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

from patchwarden.backport.compare.placement import Fit
from patchwarden.backport.compare.presence import places_in
from patchwarden.backport.gather.blobs import read_versions
from patchwarden.backport.gather.series import Sum
from patchwarden.backport.gather.tree_search import RUNTIME, files_named, mentions, texts_naming
from patchwarden.backport.manifest import Sources
from patchwarden.source.tree import Tree
from patchwarden.syntax.names import last_name, names_in
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.structure import only_declares
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity

_NAMESAKE = 0.55
"""How like upstream's a function of the same name must be."""
_RENAMED = 0.8
_TELLING = 20
"""Tokens without which code is not recognised under another name."""
_MOST_FILES = 30
"""If more files have the words that are searched for, none is chosen."""
_MOST_PIECES = 20
_MOST_SEARCHES = 5


class _Piece(NamedTuple):
    """A function that the fix changes; or, with no `name`, statements outside every function."""

    name: str
    text: str


def moved_code(
    reader: Reader,
    sources: Sources,
    files: Mapping[str, tuple[Sum, str]],
    parent: Tree,
    baseline: Tree,
    formerly: Callable[[str, str], str | None],
) -> dict[str, str]:
    """Our path for each upstream file whose changed code is in another than `files` gives.

    Where content does not settle it, `formerly` gives the file of ours that a function came from.
    """
    lost = []
    for path, (change, our_path) in files.items():
        entries = change.old, change.new, baseline.entry(our_path)
        is_open = change.old and change.new and entries[2] not in entries[:2]
        codes = read_versions(reader, sources, path, *entries) if is_open else []
        if codes and not codes[0].exact and (pieces := _lost_pieces(*codes)):
            lost.append((path, our_path, codes[0], pieces))
    found = {}
    for path, our_path, code, pieces in lost[:_MOST_SEARCHES]:
        hosts = _hosts(reader, code, pieces, parent, baseline)
        if len(hosts) != 1 and pieces[0].name:
            older = formerly(path, code.lexicon.show(pieces[0].name))
            hosts = [older] if older and (older in hosts or not hosts) else []
        if len(hosts) == 1 and hosts[0] != our_path:
            found[path] = hosts[0]
    return found


def _lost_pieces(before: Code, after: Code, ours: Code) -> list[_Piece]:
    """What the fix changes in a file, if ours has none of it."""
    if before.text == ours.text:
        return []
    pieces: dict[_Piece, None] = {}
    for edit in before.units.edits_to(after.units):
        start, end = map(before.units.start, edit[:2])
        around = [each for each in before.scopes_around(start, end) if each.is_function]
        if around:
            function = around[-1]
            twins = ours.scopes_by_name.get(function.name, ())
            if any(ours.text[each.end - 1] != ";" for each in twins):
                return []  # a twin with no body is only a promise of the function
            pieces[_Piece(last_name(before, function), before.text[slice(*function[:2])])] = None
        elif start < end and not only_declares(before, start, end):
            pieces[_Piece("", before.text[start:end])] = None
    if not pieces or any(_holds(ours, each) for each in pieces):
        return []
    fits = {place.fit for place in places_in(before, after, ours) if place.neighbours == 2}
    is_here = any(each.name for each in pieces) and fits & {Fit.MERGED, Fit.PRESENT}
    return [] if is_here else list(pieces)[:_MOST_PIECES]


def _hosts(
    reader: Reader, code: Code, pieces: list[_Piece], parent: Tree, baseline: Tree
) -> list[str]:
    """The files that hold most of the pieces, which upstream's files of those names do not."""
    words = {word for each in pieces for word in _search_words(code, each)}
    files = files_named(baseline, code.language.suffixes, RUNTIME)
    spell = code.lexicon.spell
    names = [{spell(t).encode("latin-1") for t in names_in(code, each.text)} for each in pieces]
    functions = {code.lexicon.show(each.name) for each in pieces}
    hosts = []
    for word in sorted(words)[:_MOST_SEARCHES]:
        naming = list(islice(texts_naming(baseline, [word], files), _MOST_FILES + 1))
        for path, data, _ in naming if len(naming) <= _MOST_FILES else ():
            later = parent.read(path) or b""
            is_gone = word in functions and not mentions(later, word)
            if path in hosts or not (is_gone or _has_lost(data, later, names)):
                continue
            ours, theirs = (reader.read(each, code.language) for each in (data, later))
            held = [each for each in pieces if _holds(ours, each) and not _holds(theirs, each)]
            if 2 * len(held) > len(pieces):
                hosts.append(path)
    return hosts


def _has_lost(ours: bytes, later: bytes, pieces: list[set[bytes]]) -> bool:
    """A quick test: our file has half of a piece's names more often than upstream's has."""
    for names in pieces if ours != later else ():
        counts = [(ours.count(name), name) for name in names]
        if 2 * sum(count > later.count(name) for count, name in counts) >= len(names):
            return True
    return False


def _search_words(code: Code, piece: _Piece) -> list[str]:
    """Its name, and the longest name within it, in case it was renamed as it moved."""
    names = map(code.lexicon.show, names_in(code, piece.text) - {piece.name})
    longest = sorted(names, key=lambda name: (-len(name), name))[:1]
    return [code.lexicon.show(piece.name), *longest] if piece.name else longest


def _holds(code: Code, piece: _Piece) -> bool:
    if code.exact:
        return False
    if not piece.name:
        return code.has(piece.text)
    for scope in code.scopes:
        if scope.is_function:
            is_namesake = last_name(code, scope) == piece.name
            if is_namesake or len(piece.text) >= _TELLING:
                likeness = similarity(piece.text, code.text[scope.start : scope.end])
                if likeness >= (_NAMESAKE if is_namesake else _RENAMED):
                    return True
    return False
