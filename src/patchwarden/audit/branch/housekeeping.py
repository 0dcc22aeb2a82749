"""Tells, by content alone, a change that needs no upstream: documents, CI, a new version number."""

from collections.abc import Sequence

from patchwarden.audit.branch.version_bumps import ReleaseLine, is_version_bump
from patchwarden.backport.gather.blobs import collect, texts_of
from patchwarden.backport.manifest import FileCase, Sources
from patchwarden.backport.path_classes import classify, is_prose
from patchwarden.backport.records import PathClass
from patchwarden.backport.rules import documents
from patchwarden.source.repository import ObjectStore
from patchwarden.source.tree import Change


def chores_in(store: ObjectStore, changes: Sequence[Change], line: ReleaseLine) -> list[str] | None:
    """What kinds of chore the changes are, in words. None if any of them is something else."""
    kinds, others = set(), {}
    for change in changes:
        path, old, new = change
        sources: Sources = {}
        collect(sources, store, [(path, old), (path, new)])
        texts = texts_of(sources, old, new)
        if texts is None or (old and new and old.mode != new.mode):
            return None
        if classify(path) == PathClass.DOCS and not is_prose(path):
            kinds.add("CI")
        elif classify(path) == PathClass.DOCS and not _is_a_program(change, sources):
            kinds.add("documents")
        elif old and new and texts[0].count(b"\n") == texts[1].count(b"\n"):
            others[path] = (texts[0], texts[1])
        else:
            return None
    if others and not is_version_bump(others, line):
        return None
    return ["the version"] * bool(others) + sorted(kinds, reverse=True)


def _is_a_program(change: Change, sources: Sources) -> bool:
    case = FileCase(
        path=change.path,
        upstream_path=None,
        path_class=PathClass.DOCS,
        parent=None,
        fixed=None,
        baseline=change.old,
        candidate=change.new,
    )
    return documents.changes_a_program(case, sources) or documents.only_looks_like_prose(
        case, sources
    )
