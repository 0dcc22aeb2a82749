"""The operator's ways to run a tree: the hidden suite, and the build and test commands."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from patchwarden.backport import Reference
from patchwarden.backport.records import ReproducerResult
from patchwarden.build_evidence import BuildEvidence
from patchwarden.errors import InputError
from patchwarden.evidence import BuildPlan, BuildRun, build_and_test, evidence_of
from patchwarden.hidden import Evaluation, HiddenOptions, Verifier
from patchwarden.hidden.candidate_files import repository_folders
from patchwarden.proofs.proof import Shown
from patchwarden.proofs.reproducers import REGISTRY
from patchwarden.sandbox.workspace.run import Confinement
from patchwarden.source.gitdir import git_dir_at
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

Progress = Callable[[str], None]

_KEPT_RUNS = 16


class Runners:
    """Runs trees in the sandbox, for the gates and for the reproducers. For one thread.

    A run is known by its tree and its turn, and is remembered: a gate and a reproducer share
    the first, the baseline is run once for all attempts, and a tree gets no second try at luck.
    """

    def __init__(
        self,
        *,
        hidden: HiddenOptions | None = None,
        build_plan: BuildPlan | None = None,
        work_dir: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.hidden, self.build_plan, self._work_dir = hidden, build_plan, work_dir
        self._progress = progress or (lambda _: None)
        self._apart: list[Path] = []
        self._secrets: list[Path] = []
        self._provider_works = False
        self.evaluate = lru_cache(_KEPT_RUNS)(self._evaluate)
        self.build = lru_cache(_KEPT_RUNS)(self._build)

    def keep_apart(self, *places: Repository | Path | str | None) -> list[Path]:
        """Name the clones and folders that the private files must lie outside; gives them all."""
        for place in places:
            if isinstance(place, Repository):
                self._apart += repository_folders(place)
            elif place is not None:
                self._apart.append(Path(place))
        if self.verifier:
            self.verifier.require_outside(self._apart)
        return list(self._apart)

    def conceal(self, *paths: Path | None) -> None:
        """Keep more files or folders out of every sandbox."""
        self._secrets += [path for path in paths if path is not None]

    @cached_property
    def verifier(self) -> Verifier | None:
        return Verifier(self.hidden, outside=self._apart) if self.hidden else None

    def require_provider(self) -> None:
        """Raise if there is a hidden suite that this machine cannot run. One trial will do."""
        if self.verifier and not self._provider_works:
            self.verifier.check()
            self._provider_works = True

    @property
    def private_paths(self) -> list[Path]:
        return [*self._secrets, *(self.verifier.private_paths if self.verifier else ())]

    def confine(self, confinement: Confinement) -> Confinement:
        """Hide the private files and the clones, but for a part that the operator mounts."""
        mounted = [mount.source.resolve() for mount in confinement.mounts]
        hidden = self.private_paths
        for folder in self._apart:
            if clone := git_dir_at(folder):
                hidden += [clone.own, clone.common]
            if not any(source.is_relative_to(folder.resolve()) for source in mounted):
                hidden.append(folder)
        return replace(confinement, hidden=(*confinement.hidden, *hidden))

    def build_evidence(self, baseline: Tree, candidate: Tree) -> BuildEvidence | None:
        """What the commands give on `candidate`; None if there are none."""
        if not self.build_plan:
            return None
        run = self.build(candidate, 1)
        before = self.build(baseline, 1) if run.tested else None
        return evidence_of(run, before, allow_missing_tests=self.build_plan.allow_missing_tests)

    def reproduce(
        self, reference: Reference, baseline: Tree, candidate: Tree
    ) -> ReproducerResult | None:
        """Run the reproducer that the manifest names; None if it names none."""
        name = reference.manifest.reproducer
        if name is None:
            return None
        if name not in REGISTRY:
            raise InputError(f"the reproducer {name!r} is not one of {', '.join(REGISTRY)}")
        proof = REGISTRY[name](self, reference, baseline, candidate)
        self._progress(f"reproducer {name}: {proof.reason}")
        return ReproducerResult(
            name=name,
            tree=candidate.id,
            passed=proof.shown is Shown.FIXED,
            failed=proof.shown is Shown.NOT_FIXED,
            reason=proof.reason,
            limitations=proof.limitations,
        )

    def _evaluate(self, tree: Tree, turn: int) -> Evaluation:
        assert self.verifier
        self._progress(f"running the hidden suite on {_name(tree, turn)}")
        return self.verifier.evaluate(tree)

    def _build(self, tree: Tree, turn: int) -> BuildRun:
        assert self.build_plan
        return build_and_test(
            tree,
            replace(self.build_plan, confinement=self.confine(self.build_plan.confinement)),
            work_dir=self._work_dir,
            progress=lambda step: self._progress(f"{step} {_name(tree, turn)}"),
        )


def _name(tree: Tree, turn: int) -> str:
    return f"tree {tree.id[:12]}{' again' if turn > 1 else ''}"
