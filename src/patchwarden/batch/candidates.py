"""What a hidden suite can judge: a commit or a plain folder, either with patches on top."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.hidden.candidate_files import Candidate, resolved
from patchwarden.source.objects import object_id
from patchwarden.source.plain_folder import folder_tree
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

__all__ = ["open_candidate"]

_WHO = "Patchwarden <patchwarden@localhost> 0 +0000"


@contextlib.contextmanager
def open_candidate(
    *,
    repo: Path | Repository | None = None,
    commit: str | None = None,
    folder: Path | None = None,
    patches: Sequence[Path] = (),
) -> Iterator[Candidate]:
    """A candidate for `Verifier.run` and `verify_report`. Nothing is written to its source."""
    if (repo is None) == (folder is None) or (folder and commit is not None):
        raise InputError("name the candidate once: a repository with any commit, or a folder")
    with contextlib.ExitStack() as stack:
        if folder:
            candidate = uncommitted(folder_tree(folder, what="the candidate"), folders=(folder,))
        else:
            assert repo
            candidate = stack.enter_context(resolved(repo, "HEAD" if commit is None else commit))
        if patches:
            from patchwarden.gate.patch_files import apply_patch_files, read_patch_files

            tree = apply_patch_files(candidate.tree, read_patch_files(patches)).tree
            candidate = uncommitted(tree, folders=candidate.folders)
        yield candidate


def uncommitted(tree: Tree, *, folders: tuple[Path, ...] = ()) -> Candidate:
    """A report names a commit, so a bare tree gets one that depends on its files alone."""
    text = f"tree {tree.id}\nauthor {_WHO}\ncommitter {_WHO}\n\nCandidate\n"
    return Candidate(object_id("commit", text.encode(), tree.store.algorithm), tree, folders)
