"""`--test-overlay`: test files that the agent never sees, and that are laid over each tree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from patchwarden.backport.path_classes import classify
from patchwarden.backport.records import PathClass
from patchwarden.errors import InputError
from patchwarden.source.objects import FOLDER
from patchwarden.source.plain_folder import read_folder
from patchwarden.source.snapshot import SourceFile, files_digest
from patchwarden.source.tree import Tree
from patchwarden.supervise.must_pass import may_define
from patchwarden.supervise.request import RunRequest


@dataclass(frozen=True)
class Overlay:
    """The files as they were when the run began."""

    files: Mapping[str, tuple[str, bytes]] = field(default_factory=dict, repr=False)

    @property
    def digest(self) -> str:
        return files_digest(SourceFile(path, *file) for path, file in self.files.items())

    @property
    def stems(self) -> set[str]:
        """What a runner may call a file that it cannot load."""
        paths = map(PurePosixPath, self.files)
        return {name for path in paths for name in (path.name, path.stem)}

    def keeping(self, tests: Sequence[str], baseline: Tree, candidate: Tree) -> "Overlay":
        """With the baseline's own copy of each changed test file that may define a named test."""
        changed = {
            path: (old.mode, baseline.store.blob(old.id))
            for path, old, _ in baseline.changes_to(candidate)
            if old and old.is_file and classify(path) is PathClass.TEST
        }
        kept = {
            path: (mode, text)
            for path, (mode, text) in changed.items()
            if any(may_define(path, text, test) for test in tests)
        }
        return Overlay({**kept, **self.files})

    def laid_over(self, tree: Tree) -> Tree:
        """The overlay wins, also over a file or link that stands where it has a folder."""
        folders = {str(each) for path in self.files for each in PurePosixPath(path).parents}
        in_the_way = (each for each in folders if (e := tree.entry(each)) and e.mode != FOLDER)
        return tree.edited(dict.fromkeys(in_the_way)).edited(self.files)


def load_overlay(request: RunRequest, apart: Iterable[Path]) -> Overlay:
    """Read the overlay, if it is out of the agent's reach. `apart` are the clones and the like."""
    if (given := request.test_overlay) is None:
        return Overlay()
    assert request.build_plan
    folder, build_mounts = given.resolve(), request.build_plan.confinement.mounts
    for other in map(Path.resolve, apart):
        if folder.is_relative_to(other) or other.is_relative_to(folder):
            raise InputError(
                f"--test-overlay {given} overlaps {other}; give the tests a folder of their own, "
                "outside the repository, the archive and --worktree-dir",
                code="not_private",
            )
    for mount in (*request.agent_confinement.mounts, *build_mounts):
        if mount.source.resolve().is_relative_to(folder):
            raise InputError(
                f"cannot mount {mount.source}: it would show the tests of --test-overlay",
                code="not_private",
            )
    for mount in build_mounts:
        if mount.writable:
            raise InputError(
                f"cannot mount {mount.source} writable beside --test-overlay: one attempt's code "
                "could leave the tests there for the next; mount it read-only",
                code="not_private",
            )
    return Overlay(read_folder(given, what="--test-overlay"))
