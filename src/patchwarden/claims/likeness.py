"""How alike a patch and a commit are, by their lines. It picks a reference and accepts nothing."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename
from typing import Self

from patchwarden.claims.lines import differing_part, is_product_path, reach_of, telling
from patchwarden.limits.audit import SEARCHED_FILES
from patchwarden.source.objects import Commit
from patchwarden.source.patch.records import Message
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

Line = tuple[bool, bytes]
"""Whether it is added, and its text without spacing."""

_WORD = re.compile(rb"[A-Za-z_]\w{2,}")
_ANYWHERE = re.compile(
    rb"\W*(?:return|goto|break|continue|else|endif|pass|end|try)[\w(-]{0,12}\W*|.{0,7}"
)


@dataclass(frozen=True)
class Sketch:
    """A change in outline. Tests and documents count only in one that has nothing else."""

    paths: frozenset[str]
    lines: frozenset[Line]
    around: frozenset[bytes]
    """The lines in and near the change."""
    written: tuple[bytes, ...]
    """Its lines with their inner spacing, longest first."""

    @classmethod
    def of_mail(cls, mail: Message) -> Self:
        named = [(_path(diff.new_name or diff.old_name or ""), diff) for diff in mail.files]
        named = [each for each in named if is_product_path(each[0])] or named
        signed = [line for _, diff in named for hunk in diff.hunks for line in hunk.lines]
        old, new = ([text for sign, text in signed if sign == side] for side in "-+")
        around = telling(text for _, text in signed)
        return cls._of((path for path, _ in named), old, new, around)

    @classmethod
    def of_commit(cls, repository: Repository, commit: Commit) -> Self:
        before = Tree(repository, repository.commit(commit.parents[0]).tree)
        after = Tree(repository, commit.tree)
        paths = [change.path for change in before.changes_to(after)]
        paths = list(filter(is_product_path, paths)) or paths
        paths = paths if len(paths) <= SEARCHED_FILES else []
        old: list[bytes] = []
        new: list[bytes] = []
        around: set[bytes] = set()
        for path in paths:
            texts = before.read(path) or b"", after.read(path) or b""
            was, now = differing_part(*texts)
            old, new = old + was, new + now
            around |= reach_of(*texts) or set()
        return cls._of(paths, old, new, around)

    @classmethod
    def _of(
        cls, paths: Iterable[str], old: list[bytes], new: list[bytes], around: Iterable[bytes]
    ) -> Self:
        changed = Counter(map(bytes.strip, new))
        changed.subtract(map(bytes.strip, old))
        net = Counter(telling((+changed).elements()))
        net.subtract(telling((-changed).elements()))
        written = sorted((+changed).keys() | (-changed).keys(), key=lambda x: (-len(x), x))
        return cls(
            frozenset(paths),
            frozenset((count > 0, text) for text, count in net.items() if count),
            frozenset(around),
            tuple(text for text in written if any(map(net.get, telling([text])))),
        )

    @cached_property
    def particular(self) -> frozenset[Line]:
        """Without `return -1;` and the like, which unrelated changes share."""
        return frozenset(line for line in self.lines if not _ANYWHERE.fullmatch(line[1]))

    @cached_property
    def _words(self) -> frozenset[bytes]:
        return frozenset(word for text in self.written for word in _WORD.findall(text))

    def shares_a_file(self, other: "Sketch") -> bool:
        return not set(map(basename, self.paths)).isdisjoint(map(basename, other.paths))

    def share_in(self, other: "Sketch") -> float:
        """How much of this change the other makes too, from 0 to 1."""
        return len(self.particular & other.particular) / max(len(self.particular), 1)

    def place_in(self, other: "Sketch") -> float:
        """How much of what is around this change is around the other."""
        ours = {text for text in self.around if not _ANYWHERE.fullmatch(text)}
        return len(ours & other.around) / max(len(ours), 1)

    def words_in(self, other: "Sketch") -> float:
        return len(self._words & other._words) / max(len(self._words | other._words), 1)

    def likeness(self, other: "Sketch") -> tuple[float, ...]:
        """Sorts the copies of one fix so that the nearest is last."""
        shared = len(self.lines & other.lines) / max(len(self.lines | other.lines), 1)
        return shared, self.place_in(other), self.words_in(other)


def _path(name: str) -> str:
    return name.partition("/")[2] or name
