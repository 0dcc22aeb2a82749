"""Searches a whole tree for a name, as a token of live code."""

import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator

from patchwarden.backport.path_classes import TEST_FOLDERS
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import FILE_BYTES, SEARCH_BYTES, SEARCH_FILES
from patchwarden.limits.source import TREE_DEPTH
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.tree import Tree
from patchwarden.syntax.code import Code
from patchwarden.syntax.languages import language_of
from patchwarden.syntax.lexicon import spelt
from patchwarden.syntax.names import without_comments
from patchwarden.syntax.reader import Reader
from patchwarden.syntax.structure import live_occurrences

_CACHED_BYTES = 24 << 20


class _Blobs(threading.local):
    """Neighbouring jobs search nearly the same tree, and a blob id always means the same bytes."""

    def __init__(self) -> None:
        self.by_id: OrderedDict[str, bytes] = OrderedDict()
        self.size = self.listed = 0
        self.listings: dict[tuple[str, tuple[str, ...]], list[tuple[str, Entry]]] = {}

    def read(self, tree: Tree, name: str) -> bytes:
        if (data := self.by_id.get(name)) is None:
            data = self.by_id[name] = tree.store.blob(name)
            self.size += len(data)
            while self.size > _CACHED_BYTES:
                self.size -= len(self.by_id.popitem(last=False)[1])
        return data


_blobs = _Blobs()


def texts_in(
    tree: Tree, wanted: Callable[[str], bool], files: Iterable[tuple[str, Entry]] | None = None
) -> Iterator[tuple[str, Entry, bytes]]:
    """Of `files`, or else of the whole tree, those whose paths are wanted."""
    budget = SEARCH_BYTES
    for path, entry in tree.walk() if files is None else files:
        if wanted(path) and entry.is_file:
            data = _blobs.read(tree, entry.id)
            if (budget := budget - len(data)) < 0:
                raise LimitExceeded(f"a search of the tree is past {SEARCH_BYTES:,} bytes")
            if len(data) <= FILE_BYTES:
                yield path, entry, data


def files_named(tree: Tree, endings: tuple[str, ...], depth: int = 0) -> list[tuple[str, Entry]]:
    """The files with these endings, outside test folders. Each folder is listed only once."""
    if (found := _blobs.listings.get((tree.id, endings))) is None:
        found = []
        for name, entry in tree.store.entries(tree.id).items():
            if entry.mode != FOLDER:
                found += [(name, entry)] if name.endswith(endings) else []
            elif name.lower() not in TEST_FOLDERS and depth < TREE_DEPTH:
                inside = files_named(Tree(tree.store, entry.id), endings, depth + 1)
                found += [(f"{name}/{path}", each) for path, each in inside]
            if len(found) > SEARCH_FILES:
                raise LimitExceeded(f"a search of the tree is past {SEARCH_FILES:,} files")
        if (size := _blobs.listed + len(found) + 1) > SEARCH_FILES:
            _blobs.listings.clear()
            size = len(found)
        _blobs.listings[tree.id, endings], _blobs.listed = found, size
    return found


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
    for path, _, data in texts_in(tree, wanted) if symbols else ():
        if not (symbols := {s for s in symbols if not has_symbol(reader, path, data, s)}):
            break
    return symbols
