"""Which lines a change adds and removes, wherever they stand.

This is too coarse to accept anything by. It finds later changes to the lines of a fix.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

from patchwarden.backport import classify
from patchwarden.backport.records import UNSHIPPED
from patchwarden.source.objects import Commit
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Tree

_SAYS_SOMETHING = re.compile(rb"(?!/\*|\* |//|# )[^\w]*+\w")
_CONDITIONAL = re.compile(rb"^[ \t]*+#[ \t]*+(if|el|endif)", re.M)
_AROUND = 4
_SPACES = b" \t\r\f\v"


class LineChange(NamedTuple):
    added: frozenset[bytes] = frozenset()
    removed: frozenset[bytes] = frozenset()


def is_product_path(path: str) -> bool:
    """Whether a file is neither a test nor a document."""
    return classify(path) not in UNSHIPPED


def telling(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Without their spacing, and without lone brackets and comment lines."""
    return (b"".join(line.split()) for line in lines if _SAYS_SOMETHING.match(line.strip()))


def line_change(before: bytes | None, after: bytes | None) -> LineChange:
    old, new = map(Counter, differing_part(before or b"", after or b""))
    net = Counter(telling((new - old).elements()))
    net.subtract(telling((old - new).elements()))
    return LineChange(frozenset(+net), frozenset(-net))


def change_among(lines: Set[bytes], before: bytes | None, after: bytes | None) -> LineChange:
    """What a change does to some `telling` lines. Far quicker than to ask it of all."""
    old, new = (
        Counter(filter(lines.__contains__, (text or b"").translate(None, _SPACES).split(b"\n")))
        for text in (before, after)
    )
    return LineChange(frozenset(new - old), frozenset(old - new))


def reach_of(before: bytes | None, after: bytes | None) -> frozenset[bytes] | None:
    """The lines in and around a change. None if it may act on lines at any distance."""
    old, new = differing_part(before or b"", after or b"")
    near: list[bytes] = []
    for edit in Indel.opcodes(old, new):
        if edit.tag != "equal":
            old_start, old_end = edit.src_start, edit.src_end
            new_start, new_end = edit.dest_start, edit.dest_end
            if _acts_afar(old[old_start:old_end] + new[new_start:new_end]):
                return None
            near += old[max(old_start - _AROUND, 0) : old_end + _AROUND]
            near += new[max(new_start - _AROUND, 0) : new_end + _AROUND]
    return frozenset(telling(near)) or None


def _acts_afar(lines: list[bytes]) -> bool:
    """Whether they open or close a conditional, a comment or a long string that they do not end."""
    depth = 0
    text = b"\n".join(lines)
    for directive in _CONDITIONAL.findall(text):
        if directive != b"if" and not depth:
            return True
        depth += {b"if": 1, b"endif": -1}.get(directive, 0)
    unpaired = any(text.count(quote) % 2 for quote in (b'"""', b"'''", b"`"))
    return bool(depth) or unpaired or text.count(b"/*") != text.count(b"*/")


def differing_part(before: bytes, after: bytes) -> tuple[list[bytes], list[bytes]]:
    """Both files' lines, without the bulk of what they begin and end with alike."""
    start = Prefix.similarity(before, after)
    end = Postfix.similarity(before[start:], after[start:])
    for _ in range(_AROUND + 1):
        start = max(before.rfind(b"\n", 0, start), 0)
        next_line = before.find(b"\n", len(before) - end + 1)
        end = len(before) - next_line if next_line >= 0 else 0
    old, new = (text[start : len(text) - end].split(b"\n") for text in (before, after))
    return old, new


def code_change(before: Tree, after: Tree) -> dict[str, LineChange]:
    return {
        change.path: line_change(before.read(change.path), after.read(change.path))
        for change in before.changes_to(after)
        if is_product_path(change.path)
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
