"""What has changed in a folder since a git revision, and which patches that can concern."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from patchwarden.audit.folder import Folder, is_within
from patchwarden.audit.plan import Series
from patchwarden.audit.steps import file_names
from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import FOLDER, LINK, Entry, object_id
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree


def folder_at(folder: Folder, revision: str, *, sources: Iterable[str] = ()) -> Folder:
    """The folder as it was. Files are compared by content, so uncommitted changes count.

    Only files that planning asked for are compared, and all those under `sources`.
    """
    try:
        repository = Repository(folder.root)
    except InputError:
        raise InputError(
            f"--since needs {folder.root} to be in a git work tree; leave it out to audit all"
        ) from None
    with repository:
        top = str(repository.git_dir.work_tree or repository.git_dir.own)
        tree = Tree(repository, repository.resolve(revision).tree)
        paths = set(folder.consulted)
        for root in {folder.root, *sources}:
            present = set((folder if root == folder.root else Folder(root)).files)
            paths |= set(_files_then(tree, top, root)) - present
            paths |= present if root in sources else set()
        earlier: dict[str, bytes | None] = {}
        for path in (path for path in paths if is_within(path, top)):
            entry = _entry(tree, top, path)
            if (entry.id if entry else None) != _id_now(folder, path, repository.algorithm):
                earlier[path] = repository.blob(entry.id) if entry else None
    return folder.as_it_was(earlier)


def _files_then(tree: Tree, top: str, root: str) -> list[str]:
    entry = Entry(FOLDER, tree.id) if root == top else tree.entry(os.path.relpath(root, top))
    if not entry or entry.mode != FOLDER:
        return []
    files = Tree(tree.store, entry.id).walk()
    return [
        f"{root}/{path}" for path, file in files if file.is_file and not path.startswith(".pc/")
    ]


def _entry(tree: Tree, top: str, path: str) -> Entry | None:
    """The regular file that `path` led to; through a linked folder it counts as new."""
    entry = tree.entry(path[len(top) :].lstrip("/"))
    if entry and entry.mode == LINK:
        target = os.path.join(os.path.dirname(path), os.fsdecode(tree.store.blob(entry.id)))
        entry = tree.entry(os.path.relpath(target, top))
    return entry if entry and entry.is_file else None


def _id_now(folder: Folder, path: str, algorithm: str) -> str | None:
    if not folder.has(path):
        return None
    try:
        data = folder.held.get(path) or read_bytes(Path(path), limit=OBJECT_BYTES, what="the file")
        return object_id("blob", data, algorithm)
    except InputError:
        return ""


def with_earlier_source(series: Series, before: Folder) -> Series:
    """A series of the earlier folder, with its own source as it was then."""
    if not (source := series.source):
        return series
    earlier = {
        path[len(source.folder) + 1 :]: data
        for path, data in before.earlier.items()
        if is_within(path, source.folder)
    }
    return replace(series, source=replace(source, earlier=earlier))


def concerned(now: Series, then: Series | None) -> tuple[set[str], set[str]]:
    """The patches that changed, and the others whose verdict may have changed with them.

    Those are the patches after a change, whose baseline is new, the earlier ones that share a
    file with any of these, and the other patches of their CVEs.
    """
    if then is None or (now.version, now.revision) != (then.version, then.revision):
        return {step.path for step in now.steps}, set()
    before = set(then.steps)
    changed = {step.path for step in now.steps if step not in before}
    if then.source and then.source.earlier:
        return changed, {step.path for step in now.steps} - changed
    pairs = enumerate(zip(now.steps, then.steps, strict=False))
    same = next((at for at, (a, b) in pairs if a != b), min(len(now.steps), len(then.steps)))
    moved = [*now.steps[same:], *then.steps[same:]]
    names = {name for step in moved for name in file_names(step)}
    cves = {cve for step in moved for cve in step.cves}
    earlier = [s for s in now.steps[:same] if names & file_names(s) or cves & set(s.cves)]
    cves.update(cve for step in earlier for cve in step.cves)
    others = [*now.steps[same:], *earlier, *(s for s in now.steps if cves & set(s.cves))]
    return changed, {step.path for step in others} - changed
