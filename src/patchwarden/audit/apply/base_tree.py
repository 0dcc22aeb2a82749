"""The tree that a series is applied to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from patchwarden.audit.apply.release import find_release
from patchwarden.audit.apply.replay import Applier, Parsed, parse_step
from patchwarden.audit.apply.source_on_disk import read_source, unapply
from patchwarden.audit.plan import Series
from patchwarden.claims.references import Upstream
from patchwarden.errors import CannotEvaluate
from patchwarden.source.patch.locate import count_present, source_folder, targets_of
from patchwarden.source.tree import Tree

NO_CLONE = "clone_missing"
_CODE_FOLDERS = ("src", "lib", "include")


@dataclass(frozen=True)
class BaseTree:
    """`commit` is None for a package's own source. `on_disk` is as in `Unpacked`."""

    name: str
    tree: Tree
    applier: Applier
    commit: str | None = None
    on_disk: Tree | None = None


def find_base_tree(
    series: Series,
    parsed: Sequence[Parsed],
    upstreams: Sequence[Upstream],
    *,
    is_whole: bool = False,
) -> BaseTree:
    """The package's own source if it is there, else the release in the clone that fits best.

    `is_whole` says that patches start at the top of a release, which no `src/` is taken for.
    """
    targets = [
        paths
        for each in (*parsed, *(parse_step(step, series.rules) for step in series.removed))
        if each.patch
        for paths in targets_of(each.patch, each.step.strip, each.step.directory)
    ]
    own = None
    if series.source:
        tree = read_source(series.source)
        applier = Applier("", series.rules)
        release, on_disk = unapply(tree, series.source, parsed, applier)
        own = BaseTree("the package's own source", release, applier, on_disk=on_disk)
        if count_present(release, targets) or not targets:
            return own
    grounds, errors = [], []
    for upstream in upstreams:
        try:
            found = find_release(
                upstream.repository, series.project, series.version, series.revision, series.tag
            )
        except CannotEvaluate as error:
            errors.append(error)
            continue
        folder = source_folder(found.tree, targets, series.project)
        while is_whole and os.path.basename(folder) in _CODE_FOLDERS:
            folder = os.path.dirname(folder)
        grounds.append(
            BaseTree(found.name, found.tree, Applier(folder, series.rules), found.commit)
        )
    if grounds:
        return max(grounds, key=lambda each: count_present(each.tree, targets, each.applier.folder))
    raise (
        errors[0]
        if errors
        else CannotEvaluate(
            f"no clone has a commit that the patches of {series.project} cite; clone it",
            code=NO_CLONE,
        )
    )
