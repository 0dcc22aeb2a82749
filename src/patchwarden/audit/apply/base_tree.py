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
_BUILDS_A_PROJECT = (
    *("configure", "configure.ac", "configure.in", "Configure", "Makefile.PL", "setup.py"),
    *("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "pom.xml", "composer.json"),
)
_BUILDS = (*_BUILDS_A_PROJECT, "Makefile", "Makefile.am", "CMakeLists.txt", "meson.build")
_LICENCES = ("COPYING", "LICENSE", "LICENSE.txt", "LICENSE.md")


@dataclass(frozen=True)
class BaseTree:
    """`commit` is None for a package's own source. `on_disk` is as in `Unpacked`."""

    name: str
    tree: Tree
    applier: Applier
    commit: str | None = None
    on_disk: Tree | None = None


def find_base_tree(
    series: Series, parsed: Sequence[Parsed], upstreams: Sequence[Upstream]
) -> BaseTree:
    """The package's own source if it is there, else the release in the clone that fits best."""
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
        while folder and not _may_be_released(found.tree, folder):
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


def _may_be_released(tree: Tree, folder: str) -> bool:
    """Whether a release may be this folder alone. If not, patches that fit there do not apply."""

    def has(place: str, names: Sequence[str]) -> bool:
        return any(tree.entry(os.path.join(place, name)) for name in names)

    if os.path.basename(folder) in _CODE_FOLDERS:
        return False
    return has(folder, (*_BUILDS_A_PROJECT, *_LICENCES)) or not has(
        os.path.dirname(folder), _BUILDS
    )
