"""Applying a series in memory, keeping the tree before and after each patch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from patchwarden.audit.plan import ListedPatch, PatchRules, unjudged
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding
from patchwarden.source.patch import (
    Applied,
    Patch,
    PatchDoesNotApply,
    apply_patch,
    apply_what_fits,
    parse_patch,
)
from patchwarden.source.tree import Tree


@dataclass(frozen=True)
class Parsed:
    """A step with its patch, or with the reason that it has none."""

    step: ListedPatch
    patch: Patch | None
    problem: Finding | None


@dataclass(frozen=True, eq=False)
class AppliedPatch:
    """One patch in its place. If it has `failures`, `after` holds what fitted."""

    step: ListedPatch
    patch: Patch | None
    before: Tree
    after: Tree
    paths: frozenset[str] = frozenset()
    failures: tuple[PatchDoesNotApply, ...] = ()
    problem: Finding | None = None


@dataclass(frozen=True)
class Applier:
    """How a build applies patches: in which folder, and how strictly."""

    folder: str
    rules: PatchRules
    is_exact: bool = False

    def exact(self) -> "Applier":
        """The same, with no fuzz for any patch."""
        return Applier(self.folder, self.rules, is_exact=True)

    def _fuzz(self, step: ListedPatch) -> int:
        return 0 if self.is_exact else (step.rules or self.rules).max_fuzz

    def replay(self, tree: Tree, series: Sequence[Parsed]) -> list[AppliedPatch]:
        links = []
        for parsed in series:
            links.append(self.link(tree, parsed))
            tree = links[-1].after
        return links

    def link(self, tree: Tree, parsed: Parsed) -> AppliedPatch:
        step, patch = parsed.step, parsed.patch
        if not patch:
            return AppliedPatch(step, None, tree, tree, problem=parsed.problem)
        try:
            applied = self._apply(tree, step, patch)
        except PatchwardenError as error:
            return AppliedPatch(step, patch, tree, tree, problem=unjudged(error.code, str(error)))
        return AppliedPatch(
            step, patch, tree, applied.tree, frozenset(applied.paths), applied.failures
        )

    def take_back(self, tree: Tree, parsed: Parsed) -> Tree | None:
        """The tree without an applied patch; None if it is not applied there."""
        if not parsed.patch:
            return None
        try:
            for message in reversed(parsed.patch.messages):
                tree = apply_patch(
                    tree,
                    message,
                    strip=parsed.step.strip,
                    max_fuzz=self._fuzz(parsed.step),
                    reverse=not parsed.step.reverse,
                    remove_empty=True,
                ).tree
        except PatchwardenError:
            return None
        return tree

    def _apply(self, tree: Tree, step: ListedPatch, patch: Patch) -> Applied:
        def attempt(*, whole: bool) -> Applied:
            return (apply_patch if whole else apply_what_fits)(
                tree,
                patch,
                strip=step.strip,
                directory=os.path.join(self.folder, step.directory).rstrip("/"),
                max_fuzz=self._fuzz(step),
                reverse=step.reverse,
                remove_empty=(step.rules or self.rules).removes_empty_files,
            )

        try:
            return attempt(whole=True)
        except PatchDoesNotApply as error:
            if error.code == "patch_already_applied":
                raise
        return attempt(whole=False)


def parse_step(step: ListedPatch, rules: PatchRules) -> Parsed:
    """Parse a patch as a build with these rules reads it. It never raises."""
    if step.problem or step.data is None:
        return Parsed(step, None, step.problem)
    try:
        name = os.path.basename(step.path)
        patch = parse_patch(step.data, name=name, decodes_mail=(step.rules or rules).decodes_mail)
        return Parsed(step, patch, None)
    except PatchwardenError as error:
        return Parsed(step, None, unjudged(error.code, str(error)))
