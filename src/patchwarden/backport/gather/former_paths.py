"""Follows a file or a function back through upstream's history, to the file that we have it in."""

from collections.abc import Iterator
from posixpath import basename

from patchwarden.backport.gather.origins import Origins
from patchwarden.backport.gather.tree_search import mentions
from patchwarden.backport.path_classes import classify
from patchwarden.errors import PatchwardenError
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Change, Tree
from patchwarden.syntax.languages import language_of

_MOST_MOVES = 6
_MOST_FILES = 100
"""Of one commit's, that are read. Those of the same name come first."""
_SHARE = 0.5
"""Of the lines that arrived, so many must have left the other file."""
_LONG_LINE = 8


def former_path(
    upstream: Repository, parent: str | None, baseline: Tree, path: str, function: str | None = None
) -> str | None:
    """Our file from which upstream, before `parent`, moved the file `path` or a function of it.

    None if the code was written where it is, or if a shallow or partial clone ends too soon.
    """
    try:
        for _ in range(_MOST_MOVES):
            commit = Origins(upstream, parent).of_arrival(path, function) if parent else None
            parent = next(iter(upstream.commit(commit).parents), None) if commit else None
            if not commit or not parent:
                return None
            before, after = (Tree(upstream, upstream.commit(e).tree) for e in (parent, commit))
            if not (source := _source(before, after, path, function)):
                return None
            ours = baseline.read(path := source)
            if ours and (not function or mentions(ours, function)):
                return source
    except PatchwardenError:
        pass
    return None


def _source(before: Tree, after: Tree, path: str, function: str | None) -> str | None:
    """The one file that lost what a commit put in `path`."""
    arrived, kind = _lines(after, path) - _lines(before, path), _kind(path)

    def nearness(change: Change) -> tuple[bool, ...]:
        is_copy = change.old == after.entry(path)
        return not is_copy, basename(change.path) != basename(path), bool(change.new)

    others = [
        each
        for each in before.changes_to(after)
        if each.old and each.path != path and _kind(each.path) == kind
    ]
    shares = []
    for change in sorted(others, key=nearness)[:_MOST_FILES]:
        if arrived.isdisjoint(_stripped(before, change.path)):
            continue
        left = _lines(before, change.path) - _lines(after, change.path)
        has_it = not function or any(mentions(line, function) for line in left & arrived)
        whole = min(len(arrived), len(left)) if function else len(arrived)
        if has_it and left & arrived and len(left & arrived) >= _SHARE * whole:
            shares.append((len(left & arrived), change.path))
    shares.sort(reverse=True)
    return shares[0][1] if shares and (not shares[1:] or shares[0][0] > shares[1][0]) else None


def _kind(path: str) -> object:
    language = language_of(path)
    return language, classify(path), path.endswith(language.idioms.interfaces)


def _lines(tree: Tree, path: str) -> set[bytes]:
    """Without short lines and comments, which unrelated files share."""
    lines = set(_stripped(tree, path))
    return {line for line in lines if len(line) >= _LONG_LINE and line[0] not in b"*/#"}


def _stripped(tree: Tree, path: str) -> Iterator[bytes]:
    return map(bytes.strip, (tree.read(path) or b"").split(b"\n"))
