"""Searches a whole tree for a name, as a token of live code."""

import re
import threading
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice

from patchwarden import progress
from patchwarden.backport.path_classes import TEST_FOLDERS, classify
from patchwarden.backport.records import PathClass
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import FILE_BYTES, SEARCH_BYTES, SEARCH_FILES
from patchwarden.limits.source import TREE_DEPTH
from patchwarden.memo import SizedCache
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.languages import LANGUAGES, language_of
from patchwarden.syntax.names import without_comments
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import spelt
from patchwarden.syntax.tokens.word_filter import WordFilter, may_have

_Classes = tuple[PathClass, ...] | None
RUNTIME = (PathClass.RUNTIME,)
_FILTER_BYTES = 16 << 20
READ_IN_TURN = 3_000
"""Files of a search, after which it is unlikely to end early."""


class _Listings(threading.local):
    """Neighbouring jobs search nearly the same tree, and an id always means the same files."""

    def __init__(self) -> None:
        self.by_id: SizedCache[object, list[tuple[str, Entry]]] = SizedCache(SEARCH_FILES)


class _Filters(threading.local):
    """They search nearly the same files too, for other names."""

    def __init__(self) -> None:
        self.by_id: SizedCache[str, WordFilter] = SizedCache(_FILTER_BYTES)


_listings, _filters = _Listings(), _Filters()


def known_words(blobs: list[str]) -> list[WordFilter | None]:
    """The words of those files that were searched lately."""
    return _filters.by_id.peek(blobs)


def is_known_to_lack(blob: str, name: str) -> bool:
    """Whether a file that was searched lately has no such word."""
    return not may_have([_filters.by_id.get(blob)], (name,))


def learn_words(blob: str, data: bytes) -> WordFilter:
    """A file's words, kept for later searches."""
    return _filters.by_id.put(blob, WordFilter(data), len(data) // 8 + 300)


def texts_in(
    tree: Tree, wanted: Callable[[str], bool], files: Iterable[tuple[str, Entry]] | None = None
) -> Iterator[tuple[str, Entry, bytes]]:
    """Of `files`, or else of the whole tree, those whose paths are wanted."""
    budget = SEARCH_BYTES
    every = tree.walk() if files is None else files
    for path, entry in every:
        if wanted(path) and entry.is_file:
            progress.report(f"searching {path}")
            data = tree.store.blob(entry.id)
            budget -= len(data)
            if budget < 0:
                raise _too_much()
            if len(data) <= FILE_BYTES:
                yield path, entry, data


def texts_naming(
    tree: Tree, names: Collection[str], files: list[tuple[str, Entry]]
) -> Iterator[tuple[str, bytes, list[str]]]:
    """Each file that mentions some of the names, and those. `names` may shrink meanwhile."""
    budget, store, known = SEARCH_BYTES, tree.store, _filters.by_id
    for path, (_, blob) in narrowed(tree, files, partial(_mentions_any, names)):
        if not names:
            return
        if not (words := known.get(blob)) and len(data := store.blob(blob)) <= FILE_BYTES:
            words = learn_words(blob, data)
        if (budget := budget - (words.text_size if words else len(data))) < 0:
            raise _too_much()
        if words and (possible := words.sieve(names)):
            data = store.blob(blob)
            if found := [name for name in possible if mentions(data, name)]:
                yield path, data, found


def narrowed(
    tree: Tree, files: Iterable[tuple[str, Entry]], fits: Callable[[bytes], bool]
) -> Iterator[tuple[str, Entry]]:
    """The regular files, in their order. Far into a long list, only those whose text fits.

    The far part is read in the order in which git stores it, which is many times quicker.
    """
    regular = (file for file in files if file[1].is_file)
    yield from islice(regular, READ_IN_TURN)
    rest = list(regular)
    if not rest:
        return
    budget, fitting = SEARCH_BYTES, set()
    blobs = tree.store.in_stored_order({entry.id for _, entry in rest})
    for blob in progress.counted(blobs, "searching files"):
        data = tree.store.blob(blob)
        budget -= len(data)
        if budget < 0:
            raise _too_much()
        if fits(data):
            fitting.add(blob)
    yield from (file for file in rest if file[1].id in fitting)


def _mentions_any(names: Iterable[str], data: bytes) -> bool:
    return any(mentions(data, name) for name in names)


def _too_much() -> LimitExceeded:
    return LimitExceeded(f"a search of the tree is past {SEARCH_BYTES:,} bytes")


def files_named(
    tree: Tree, endings: tuple[str, ...], classes: _Classes = None, prefix: str = ""
) -> list[tuple[str, Entry]]:
    """The regular files with these endings, outside test folders, and of some classes if any are
    given. A script with no suffix counts by its `#!` line. Each folder is listed only once."""
    key = tree.id, prefix, endings, classes
    if (found := _listings.by_id.get(key)) is None:
        found, may_descend = [], prefix.count("/") < TREE_DEPTH
        for name, entry in tree.store.entries(tree.id).folders_and(endings):
            if entry.is_file and (not classes or classify(prefix + name) in classes):
                if name.endswith(endings) or _is_script(tree, name, entry, endings):
                    found.append((prefix + name, entry))
            elif entry.mode == FOLDER and may_descend and name.lower() not in TEST_FOLDERS:
                inner = Tree(tree.store, entry.id)
                found += files_named(inner, endings, classes, f"{prefix}{name}/")
            if len(found) > SEARCH_FILES:
                raise LimitExceeded(f"a search of the tree is past {SEARCH_FILES:,} files")
        _listings.by_id.put(key, found, len(found) + 1)
    return found


def _is_script(tree: Tree, name: str, entry: Entry, endings: tuple[str, ...]) -> bool:
    """Whether a file with no suffix is in a language that has one of the endings."""
    wanted = [each for each in LANGUAGES if each.interpreters and each.suffixes[0] in endings]
    try:
        text = tree.store.blob(entry.id) if wanted else b""
    except LimitExceeded:
        return False  # only a binary is so large
    return language_of(name, text.removeprefix(BOM_UTF8)) in wanted


def mentions(data: bytes, name: str) -> bool:
    """A quick test for the whole word, in code or not."""
    word = spelt(name).encode("latin-1")
    return word in data and bool(re.search(re.escape(word) + rb"(?<!\w.{%d})\b" % len(word), data))


def searchable(reader: Reader, path: str, data: bytes) -> Code:
    """The file as tokens, with no comments even where its syntax is unknown."""
    code = reader.read(data, language_of(path, data))
    return reader.read(without_comments(data), code.language, exact=True) if code.exact else code


def has_symbol(reader: Reader, path: str, data: bytes, symbol: str) -> bool:
    if spelt(symbol).encode("latin-1") not in data or b"\0" in data:
        return False
    code = searchable(reader, path, data)
    return next(live_occurrences(code, code.lexicon.named(symbol)), None) is not None


def absent_symbols(
    reader: Reader, tree: Tree, symbols: set[str], first: list[str], wanted: Callable[[str], bool]
) -> set[str]:
    """The symbols that no wanted file has. The files `first` are the likeliest."""
    for path in first:
        if symbols and wanted(path) and (data := tree.read(path)):
            symbols = {each for each in symbols if not has_symbol(reader, path, data, each)}
    words = [spelt(each).encode("latin-1") for each in symbols]
    files = (file for file in tree.walk() if wanted(file[0]))
    likely = narrowed(tree, files, lambda data: any(word in data for word in words))
    for path, _, data in texts_in(tree, wanted, likely) if symbols else ():
        if not (symbols := {s for s in symbols if not has_symbol(reader, path, data, s)}):
            break
    return symbols
