"""Three-way merges of trees: what a merge commit adds of its own, and a commit made elsewhere."""

from typing import cast

from patchwarden.audit.branch.commit_range import Logged
from patchwarden.source.objects import FOLDER, Entry
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Change, Tree
from patchwarden.syntax.tokens.diff import merge


def made_on(before: Tree, after: Tree, target: Tree) -> Tree | None:
    """The change from `before` to `after`, made on `target`; None if they conflict."""
    merged, conflicts = _merged(before, target, after)
    return None if conflicts else merged


def own_changes(repository: Repository, commit: Logged) -> list[Change]:
    """Where a merge is not what merging its parents gives. No other commit answers for that."""

    def tree(name: str) -> Tree:
        return Tree(repository, repository.commit(name).tree if name else repository.empty_tree)

    expected, actual, conflicts = tree(commit.parents[0]), tree(commit.id), set()
    for at, parent in enumerate(commit.parents[1:], 1):
        base = repository.git("merge-base", parent, *commit.parents[:at], ok=(0, 1))
        expected, more = _merged(tree(base.decode().strip()), expected, tree(parent))
        conflicts |= more
    paths = conflicts | {change.path for change in expected.changes_to(actual)}
    return [Change(path, _file(expected, path), _file(actual, path)) for path in sorted(paths)]


def _merged(base: Tree, ours: Tree, theirs: Tree) -> tuple[Tree, set[str]]:
    """The merged tree, which keeps our side of a conflict, and the paths in conflict."""
    if base.id == ours.id:
        return theirs, set()
    edits: dict[str, Entry | None] = {}
    conflicts = set()
    for path, old, new in base.changes_to(theirs):
        own = _file(ours, path)
        if own in (old, new):
            edits[path] = new
        elif old and own and new and (entry := _merged_file(ours, old, own, new)):
            edits[path] = entry
        else:
            conflicts.add(path)
    return ours.with_entries(edits), conflicts


def _merged_file(tree: Tree, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    if not (base.is_file and ours.is_file and theirs.is_file):
        return None
    texts = (tree.store.blob(each.id).splitlines(keepends=True) for each in (base, ours, theirs))
    pieces = cast(list[list[bytes]] | None, merge(*texts))
    if pieces is None:
        return None
    blob = tree.store.add("blob", b"".join(line for piece in pieces for line in piece))
    return Entry(theirs.mode if theirs.mode != base.mode else ours.mode, blob)


def _file(tree: Tree, path: str) -> Entry | None:
    entry = tree.entry(path)
    return entry if entry and entry.mode != FOLDER else None
