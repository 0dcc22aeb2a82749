"""Upstream's fixed tree, as the context rules read it: from a clone, or from what was pinned."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from msgspec import Struct

from patchwarden.source.tree import Tree


class Files(Protocol):
    """The text files of a tree."""

    def id_of(self, path: str) -> str | None: ...

    def read(self, path: str) -> bytes | None: ...

    def paths(self, endings: tuple[str, ...]) -> list[str]:
        """The files with these endings, tests and documents apart."""

    def naming(
        self,
        words: tuple[str, ...],
        endings: tuple[str, ...],
        near: str,
        unlike: "Files | None" = None,
    ) -> Iterator[str]:
        """Those that may have all the words, nearest to the path `near` first.

        Files that the tree `unlike` has too, byte for byte, are left out.
        """

    def in_stored_order(self, paths: list[str]) -> list[str]:
        """The order in which many files are quickest to read."""


class NotPinned(Exception):
    """A rule asked for a part of upstream's tree that the manifest step did not keep."""


class PinnedSurroundings(Struct, frozen=True, forbid_unknown_fields=True):
    """Upstream's answers to all that the rules ask about the baseline with the fix applied."""

    ids: dict[str, str | None]
    """Of each path at which upstream's tree differs from the baseline."""
    texts: dict[str, bytes]
    searches: dict[str, tuple[str, ...]]
    origins: dict[str, str | None]


class Surroundings(NamedTuple):
    files: Callable[[Tree], Files]
    """Given the baseline."""
    origin_of: Callable[[str, bytes], str | None]
    """The last upstream commit that added a line to a file, or took it out."""
    pinned: Callable[[], PinnedSurroundings]
    """What must be stored, so that `capture` needs no upstream clone."""
    tree: str | None = None
    """The id of upstream's fixed tree, where it is known."""
