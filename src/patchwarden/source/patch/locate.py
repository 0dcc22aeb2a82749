"""Where in a tree a patch's files are."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from patchwarden.source.patch.records import Patch
from patchwarden.source.tree import Tree


def targets_of(patch: Patch, strip: int, directory: str = "") -> list[set[str]]:
    """For each file that a patch expects to find, the paths that it may mean."""
    return [
        {
            os.path.normpath(os.path.join(directory, *re.split("/+", name)[strip:]))
            for name in (diff.old_name, diff.new_name)
            if name
        }
        for diff in patch.files
        if diff.old_name
    ]


def count_present(tree: Tree, targets: Iterable[set[str]], folder: str = "") -> int:
    return sum(any(tree.entry(os.path.join(folder, p)) for p in paths) for paths in targets)


def source_folder(tree: Tree, targets: Collection[set[str]], project: str = "") -> str:
    """The folder of a clone that a release is made from: where most patched files are."""
    at_top = count_present(tree, targets)
    if 2 * at_top > len(targets) or not targets:
        return ""
    by_name = defaultdict(list)
    for path, _ in tree.walk():
        by_name[path.rpartition("/")[2]].append(path)
    votes = Counter({"": at_top})
    for paths in targets:
        votes.update(
            {
                found.removesuffix(f"/{path}")
                for path in paths
                for found in by_name.get(path.rpartition("/")[2], ())
                if found.endswith(f"/{path}")
            }
        )
    own = _words(project)

    def merit(folder: str) -> tuple[int, bool, int, str]:
        is_named = bool(folder) and _words(folder.rpartition("/")[2]) == own
        return -votes[folder], not is_named, len(folder), folder

    return min(votes, key=merit)


def _words(name: str) -> list[str]:
    return re.findall(r"[0-9]+|[a-z]+", name.lower())
