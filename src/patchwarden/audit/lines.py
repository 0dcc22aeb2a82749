"""Which lines a change adds and removes, wherever they stand.

This is too coarse to accept anything by. It finds later changes to the lines of a fix.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from patchwarden.backport import classify
from patchwarden.backport.records import PathClass
from patchwarden.source.objects import Commit
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

_SAYS_SOMETHING = re.compile(rb"(?!/\*|\* |//|# )[^\w]*+\w")


class LineChange(NamedTuple):
    added: frozenset[bytes] = frozenset()
    removed: frozenset[bytes] = frozenset()


def is_code(path: str) -> bool:
    return classify(path) not in (PathClass.TEST, PathClass.DOCS)


def line_change(before: bytes | None, after: bytes | None) -> LineChange:
    """Spacing, lone brackets and comment lines are left out."""
    counts = Counter((after or b"").split(b"\n"))
    old = Counter((before or b"").split(b"\n"))
    net: Counter[bytes] = Counter()
    for line in {line for line, _ in counts.items() ^ old.items()}:
        if _SAYS_SOMETHING.match(line.strip()):
            net[b"".join(line.split())] += counts[line] - old[line]
    return LineChange(frozenset(+net), frozenset(-net))


def code_change(before: Tree, after: Tree) -> dict[str, LineChange]:
    return {
        change.path: line_change(before.read(change.path), after.read(change.path))
        for change in before.changes_to(after)
        if is_code(change.path)
    }


def commit_change(store: ObjectStore, commit: Commit) -> dict[str, LineChange]:
    parent = store.commit(commit.parents[0]).tree if commit.parents else store.empty_tree
    return code_change(Tree(store, parent), Tree(store, commit.tree))


def total(changes: Iterable[LineChange]) -> LineChange:
    """Over many files: a line that only moves from one to another is in neither set."""
    added: set[bytes] = set()
    removed: set[bytes] = set()
    for change in changes:
        added |= change.added
        removed |= change.removed
    return LineChange(frozenset(added - removed), frozenset(removed - added))
