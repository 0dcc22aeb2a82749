"""Keeps what upstream's clone answers to the context rules, and gives those answers again."""

from collections.abc import Callable, Iterator
from itertools import chain

from patchwarden.backport.gather.tree_files import TreeFiles
from patchwarden.backport.surroundings import Files, NotPinned, PinnedSurroundings, Surroundings
from patchwarden.errors import LimitExceeded
from patchwarden.limits.backport import SOURCE_BYTES
from patchwarden.source.tree import Tree

_END = ""
"""Follows the last file of a search that was run to its end."""


class Recorder:
    """Upstream's files and history. `pinned` fills as they are asked for."""

    def __init__(
        self, upstream: Tree, baseline: Tree, origin_of: Callable[[str, bytes], str | None]
    ) -> None:
        self._files, self._origin_of, self._size = TreeFiles(upstream), origin_of, 0
        changes = baseline.changes_to(upstream)
        ids = {path: new.id if new and new.is_file else None for path, _, new in changes}
        self.pinned = PinnedSurroundings(dict(sorted(ids.items())), {}, {}, {})
        self.id_of, self.in_stored_order = self._files.id_of, self._files.in_stored_order

    def read(self, path: str) -> bytes | None:
        data, blob = self._files.read(path), self.pinned.ids.get(path)
        if data is not None and blob and blob not in self.pinned.texts:
            self.pinned.texts[blob], self._size = data, self._size + len(data)
            if self._size > SOURCE_BYTES // 2:
                raise LimitExceeded(
                    f"the code around the fix is past {SOURCE_BYTES // 2:,} bytes; split the fix"
                )
        return data

    def paths(self, endings: tuple[str, ...]) -> list[str]:
        found = self._files.paths(endings)
        self.pinned.searches[_search_key((), endings, None)] = (*found, _END)
        return found

    def naming(
        self,
        words: tuple[str, ...],
        endings: tuple[str, ...],
        near: str,
        unlike: Files | None = None,
    ) -> Iterator[str]:
        """A rule stops at the first file that serves, and so does the record."""
        key, searches = _search_key(words, endings, near), self.pinned.searches
        searches.setdefault(key, ())
        for count, path in enumerate(chain(self._files.naming(words, endings, near), [_END])):
            if count == len(searches[key]):
                searches[key] += (path,)
            if path != _END:
                yield path

    def origin_of(self, path: str, line: bytes) -> str | None:
        return self.pinned.origins.setdefault(_origin_key(path, line), self._origin_of(path, line))


def replayed(pinned: PinnedSurroundings) -> Surroundings:
    """Upstream's side with no clone. Files that the baseline has too are read from there."""
    return Surroundings(
        lambda baseline: _Replay(pinned, TreeFiles(baseline)),
        lambda path, line: pinned.origins.get(_origin_key(path, line)),
        lambda: pinned,
    )


class _Replay:
    def __init__(self, pinned: PinnedSurroundings, baseline: Files) -> None:
        self._pinned, self._baseline = pinned, baseline
        self.in_stored_order = baseline.in_stored_order

    def id_of(self, path: str) -> str | None:
        return self._pinned.ids[path] if path in self._pinned.ids else self._baseline.id_of(path)

    def read(self, path: str) -> bytes | None:
        if path not in self._pinned.ids:
            return self._baseline.read(path)
        blob = self._pinned.ids[path]
        if blob and blob not in self._pinned.texts:
            raise NotPinned(path)
        return self._pinned.texts[blob] if blob else None

    def paths(self, endings: tuple[str, ...]) -> list[str]:
        return list(self._search(_search_key((), endings, None), "a list of files"))

    def naming(
        self,
        words: tuple[str, ...],
        endings: tuple[str, ...],
        near: str,
        unlike: Files | None = None,
    ) -> Iterator[str]:
        return self._search(_search_key(words, endings, near), " ".join(words))

    def _search(self, key: str, what: str) -> Iterator[str]:
        for path in self._pinned.searches.get(key, ()):
            if path == _END:
                return
            yield path
        raise NotPinned(what)


def _search_key(words: tuple[str, ...], endings: tuple[str, ...], near: str | None) -> str:
    return "\n".join((" ".join(words), " ".join(endings), near or ""))


def _origin_key(path: str, line: bytes) -> str:
    return f"{path}\n{line.decode('latin-1')}"
