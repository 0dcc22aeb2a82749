"""The operator's ways to run a tree: the hidden suite, the build and test commands, the probe."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import structs

from patchwarden.backport import Capture, Reference, capture
from patchwarden.backport.metadata import ReproducerName
from patchwarden.backport.records import ReproducerResult
from patchwarden.build_evidence import BuildEvidence
from patchwarden.errors import InputError
from patchwarden.evidence import BuildPlan, BuildRun, build_and_test, evidence_of
from patchwarden.hidden import BuildStep, Evaluation, HiddenOptions, Verifier
from patchwarden.hidden.build_step import concealing
from patchwarden.hidden.candidate_files import repository_folders
from patchwarden.limits.proofs import FUNCTION_RUNS
from patchwarden.proofs import counterexamples
from patchwarden.proofs.kept import Kept
from patchwarden.proofs.patches import Backport
from patchwarden.proofs.probe import ProbePlan
from patchwarden.proofs.programs import Programs
from patchwarden.proofs.proof import Shown
from patchwarden.proofs.reproducers import REGISTRY
from patchwarden.sandbox.workspace.run import Confinement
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
        probe: ProbePlan | None = None,
        function_runs: int = FUNCTION_RUNS,
        work_dir: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.hidden, self.build_plan, self._work_dir = hidden, build_plan, work_dir
        self.probe, self.function_runs, self.kept = probe, function_runs, Kept()
        self.progress = progress or (lambda _: None)
        self._apart: list[Path] = []
        self._secrets: list[Path] = []
        self._provider_works = False
        self.evaluate = lru_cache(_KEPT_RUNS)(self._evaluate)
        self.build = lru_cache(_KEPT_RUNS)(self._build)

    def close(self) -> None:
        """Remove the built trees now, and not as the process ends."""
        self.kept.close()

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

    @cached_property
    def programs(self) -> Programs | None:
        plan = self.build_plan
        if not self.probe:
            return None
        return Programs(
            self.probe,
            plan.build_command if plan else None,
            lambda: self.confine(plan.confinement if plan else Confinement()),
            self.kept,
            self._work_dir,
            self.progress,
        )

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
        return concealing(confinement, self.private_paths, self._apart)

    @property
    def build_step(self) -> BuildStep | None:
        """The plan's build command, whose output the hidden suite runs on."""
        plan = self.build_plan
        if not plan or not plan.build_command:
            return None
        return BuildStep(plan.build_command, self.confine(plan.confinement))

    def build_evidence(self, baseline: Tree, candidate: Tree) -> BuildEvidence | None:
        """What the commands give on `candidate`; None if there are none."""
        if not self.build_plan:
            return None
        run = self.build(candidate, 1)
        before = self.build(baseline, 1) if run.tested else None
        return evidence_of(run, before, allow_missing_tests=self.build_plan.allow_missing_tests)

    def reproduce(
        self,
        reference: Reference,
        baseline: Tree,
        candidate: Tree,
        captured: Capture | None = None,
        out: Path | None = None,
    ) -> ReproducerResult | None:
        """Run the reproducer that the manifest names; None if it names none.

        A counterexample goes into `out`, or else into the user's private folder for them.
        """
        name = reference.manifest.reproducer
        if self.probe and name != ReproducerName.DIFFERENTIAL:
            self.progress('the probe is not run: the metadata lacks "reproducer": "differential"')
        if name is None:
            return None
        if name not in REGISTRY:
            raise InputError(f"the reproducer {name!r} is not one of {', '.join(REGISTRY)}")
        if out:
            counterexamples.forget(out)
        captured = captured or capture(reference, baseline, candidate)
        proof = REGISTRY[name](self, Backport(reference, captured, baseline, candidate))
        self.progress(f"reproducer {name}: {proof.reason}")
        comparison, limitations = proof.comparison, proof.limitations
        if comparison and proof.counterexample:
            try:
                path = counterexamples.save(proof.counterexample, out, captured)
            except InputError as error:
                limitations += (f"The counterexample was not saved: {error}.",)
            else:
                self.progress(f"the input and its four behaviours are in {path}")
                name_shown = path.name if out else str(path)
                comparison = structs.replace(comparison, counterexample=name_shown)
        return ReproducerResult(
            name=name,
            tree=candidate.id,
            passed=proof.shown is Shown.FIXED,
            failed=proof.shown is Shown.NOT_FIXED,
            reason=proof.reason,
            limitations=limitations,
            comparison=comparison,
            cannot_lift=proof.cannot_lift,
        )

    def _evaluate(self, tree: Tree, turn: int) -> Evaluation:
        assert self.verifier
        self.progress(f"running the hidden suite on {_name(tree, turn)}")
        return self.verifier.evaluate(tree, build=self.build_step)

    def _build(self, tree: Tree, turn: int) -> BuildRun:
        assert self.build_plan
        plan = replace(self.build_plan, confinement=self.confine(self.build_plan.confinement))

        def say(step: str) -> None:
            self.progress(f"{step} {_name(tree, turn)}")

        if self.programs and turn == 1:
            return self.programs.test(tree, plan, say)
        return build_and_test(tree, plan, work_dir=self._work_dir, progress=say)


def _name(tree: Tree, turn: int) -> str:
    return f"tree {tree.id[:12]}{' again' if turn > 1 else ''}"
