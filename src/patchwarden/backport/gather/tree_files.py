"""A git tree as the context rules read it."""

from collections.abc import Iterator, Mapping
from posixpath import dirname, splitext
from typing import NamedTuple

from patchwarden import progress
from patchwarden.backport.gather.tree_search import (
    READ_IN_TURN,
    files_named,
    known_words,
    learn_words,
)
from patchwarden.backport.records import UNSHIPPED, PathClass
from patchwarden.backport.surroundings import Files
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import CONTEXT_BYTES, FILE_BYTES
from patchwarden.source.tree import Tree
from patchwarden.syntax.tokens.word_filter import WordFilter, may_have

_SEARCHED = tuple(each for each in PathClass if each not in UNSHIPPED)


class _Listing(NamedTuple):
    paths: list[str]
    ids: list[str]
    words: list[WordFilter | None]


class TreeFiles:
    """Each file's words are learnt once, so a search reads only the files that may serve."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._budget = tree, CONTEXT_BYTES
        self._ids: dict[str, str | None] = {}
        self._listings: dict[tuple[str, ...], _Listing] = {}

    def id_of(self, path: str) -> str | None:
        if path not in self._ids:
            entry = self._tree.entry(path)
            self._ids[path] = entry.id if entry and entry.is_file else None
        return self._ids[path]

    def read(self, path: str) -> bytes | None:
        blob = self.id_of(path)
        return self._text(path, blob) if blob else None

    def paths(self, endings: tuple[str, ...]) -> list[str]:
        return self._listing(endings).paths

    def naming(
        self,
        words: tuple[str, ...],
        endings: tuple[str, ...],
        near: str,
        unlike: Files | None = None,
    ) -> Iterator[str]:
        paths, ids, sets = self._listing(endings)

        def is_unlike(at: int) -> bool:
            return not unlike or unlike.id_of(paths[at]) != ids[at]

        possible, read = _nearest_first(may_have(sets, words), paths, near), 0
        unknown = {at for at in possible if sets[at] is None}
        for turn, at in enumerate(possible):
            if unlike and not is_unlike(at):
                continue
            if sets[at] is None and read == READ_IN_TURN:
                self._learn_all(endings, [n for n in possible[turn:] if is_unlike(n)])
            if sets[at] is None:
                sets[at], read = self._learn(ids[at]), read + 1
            if at not in unknown or may_have([sets[at]], words):
                self._ids[paths[at]] = ids[at]
                yield paths[at]

    def in_stored_order(self, paths: list[str]) -> list[str]:
        blobs = self._tree.store.in_stored_order(filter(None, map(self.id_of, paths)))
        places = {blob: at for at, blob in enumerate(blobs)}
        return sorted(paths, key=lambda path: places.get(self.id_of(path) or "", -1))

    def _learn_all(self, endings: tuple[str, ...], indexes: list[int]) -> None:
        """In the order in which git stores the files, which is many times quicker."""
        _, ids, sets = self._listings[endings]
        blobs = self._tree.store.in_stored_order({ids[at] for at in indexes if sets[at] is None})
        learnt = {blob: self._learn(blob) for blob in progress.counted(blobs, "searching files")}
        for at in indexes:
            sets[at] = sets[at] or learnt[ids[at]]

    def _listing(self, endings: tuple[str, ...]) -> _Listing:
        if endings not in self._listings:
            files = files_named(self._tree, endings, _SEARCHED)
            ids = [entry.id for _, entry in files]
            paths, sets = [path for path, _ in files], known_words(ids)
            self._listings[endings] = _Listing(paths, ids, sets)
        return self._listings[endings]

    def _learn(self, blob: str) -> WordFilter:
        known = known_words([blob])[0]
        if known:
            return known
        data = self._tree.store.blob(blob)
        self._budget -= len(data)
        if self._budget < 0:
            raise LimitExceeded(f"the search around the fix is past {CONTEXT_BYTES:,} bytes")
        return learn_words(blob, data)

    def _text(self, path: str, blob: str) -> bytes:
        data = self._tree.store.blob(blob)
        if len(data) > FILE_BYTES:
            raise LimitExceeded(
                f"{path} may bear on the fix, and is past the limit of {FILE_BYTES:,} bytes; "
                "a person must review it"
            )
        return data


def _nearest_first(indexes: list[int], paths: list[str], near: str) -> list[int]:
    """Files of the same name, then those in its folder, and otherwise in their order."""
    stem, folder = f"{splitext(near.rpartition('/')[2])[0]}.", dirname(near)
    inside = [at for at in indexes if paths[at].startswith(folder)]
    if len(inside) < len(indexes):
        inside += sorted(set(indexes).difference(inside))
    namesakes = [at for at in inside if stem in paths[at] and f"/{stem}" in f"/{paths[at]}"]
    return list(dict.fromkeys(namesakes + inside)) if namesakes else inside


class WithTexts:
    """Some files in place of a tree's own, each as its id and its text."""

    def __init__(self, files: Files, texts: Mapping[str, tuple[str, bytes]]) -> None:
        self._files, self._texts = files, texts
        self.paths, self.naming = files.paths, files.naming
        self.in_stored_order = files.in_stored_order

    def id_of(self, path: str) -> str | None:
        return self._texts[path][0] if path in self._texts else self._files.id_of(path)

    def read(self, path: str) -> bytes | None:
        return self._texts[path][1] if path in self._texts else self._files.read(path)
