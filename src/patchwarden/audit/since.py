"""What has changed in a folder since a git revision, and which patches that can concern."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder, is_within
from patchwarden.audit.formats.patch_file import file_names
from patchwarden.audit.plan import Series
from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.limits.source import OBJECT_BYTES
from patchwarden.source.objects import LINK, Entry, object_id
from patchwarden.source.repository import Repository


def folder_at(
    folder: AuditedFolder, revision: str, *, sources: Iterable[str] = ()
) -> AuditedFolder:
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
        then = _files_of(repository, repository.resolve(revision).tree, top)
        paths = set(folder.consulted)
        for root in {folder.root, *sources}:
            present = set((folder if root == folder.root else AuditedFolder(root)).files)
            paths |= _files_under(then, root) - present
            paths |= present if root in sources else set()
        earlier: dict[str, bytes | None] = {}
        for path in (path for path in paths if is_within(path, top)):
            entry = _entry(then, repository, path)
            if (entry.id if entry else None) != _id_now(folder, path, repository.algorithm):
                earlier[path] = repository.blob(entry.id) if entry else None
    return folder.as_it_was(earlier)


def _files_of(repository: Repository, tree: str, top: str) -> dict[str, Entry]:
    """By absolute path. Git lists a layer in a fraction of the time that walking it takes."""
    listing = os.fsdecode(repository.git("ls-tree", "-r", "-z", tree))
    lines = (line.partition("\t") for line in listing.split("\0") if line)
    return {f"{top.rstrip('/')}/{path}": Entry(*about.split()[::2]) for about, _, path in lines}


def _files_under(then: Mapping[str, Entry], root: str) -> set[str]:
    inside = (path for path in then if is_within(path, root) and then[path].is_file)
    return {path for path in inside if not path.startswith(f"{root}/.pc/")}


def _entry(then: Mapping[str, Entry], repository: Repository, path: str) -> Entry | None:
    """The regular file that `path` led to; through a linked folder it counts as new."""
    entry = then.get(path)
    if entry and entry.mode == LINK:
        target = os.path.join(os.path.dirname(path), os.fsdecode(repository.blob(entry.id)))
        entry = then.get(os.path.normpath(target))
    return entry if entry and entry.is_file else None


def _id_now(folder: AuditedFolder, path: str, algorithm: str) -> str | None:
    if not folder.has(path):
        return None
    try:
        data = folder.held.get(path) or read_bytes(Path(path), limit=OBJECT_BYTES, what="the file")
        return object_id("blob", data, algorithm)
    except InputError:
        return ""


def with_earlier_source(series: Series, before: AuditedFolder) -> Series:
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
    if then is None or now.release != then.release:
        return {step.path for step in now.steps}, set()
    before = set(then.steps)
    changed = {step.path for step in now.steps if step not in before}
    if then.source and then.source.earlier:
        return changed, {step.path for step in now.steps} - changed
    if now.steps == then.steps:
        return set(), set()
    pairs = enumerate(zip(now.steps, then.steps, strict=False))
    same = next((at for at, (a, b) in pairs if a != b), min(len(now.steps), len(then.steps)))
    moved = [*now.steps[same:], *then.steps[same:]]
    names = {name for step in moved for name in file_names(step)}
    cves = {cve for step in moved for cve in step.cves}
    earlier = [s for s in now.steps[:same] if names & file_names(s) or cves & set(s.cves)]
    cves.update(cve for step in earlier for cve in step.cves)
    others = [*now.steps[same:], *earlier, *(s for s in now.steps if cves & set(s.cves))]
    return changed, {step.path for step in others} - changed
