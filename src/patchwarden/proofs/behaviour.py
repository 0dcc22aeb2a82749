"""Proving a backport against upstream's own behaviour, with whichever runner runs the trees."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import astuple

from patchwarden import reasons
from patchwarden.backport.records import ContextDifference
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.proofs import counterexamples
from patchwarden.proofs.conclusion import Coverage, conclude
from patchwarden.proofs.coverage.gaps import Gap, Needs
from patchwarden.proofs.coverage.points import Point
from patchwarden.proofs.coverage.rewriting import branching
from patchwarden.proofs.patches import Backport, Demand, Patches, upstream_trees
from patchwarden.proofs.proof import Proof, nothing
from patchwarden.proofs.search.inputs import Input
from patchwarden.proofs.search.run import Budget, Reached, search
from patchwarden.proofs.search.trees import Gauge, Subject, Trees
from patchwarden.reasons import Trait
from patchwarden.source.tree import Tree


class CannotRun(Exception):
    """A tree does not build or load. The message says which, and quotes nothing of it."""


class Role(NamedTuple):
    name: str
    is_upstreams: bool


PARENT, FIX = Role("upstream's parent", True), Role("upstream's fix", True)
BASELINE, CANDIDATE = Role("the baseline", False), Role("the candidate", False)


class Runner(Protocol):
    what: str
    """What is run, as the subject of a sentence."""
    budget: Budget

    def subject(self, tree: Tree, role: Role) -> Subject:
        """Raises `CannotRun`."""

    def gauge(
        self, tree: Tree, role: Role, paths: Collection[str]
    ) -> tuple[Subject, Sequence[Point]] | None:
        """A copy of the tree that reports on these files; None if none can be had."""

    def seeds(self, test_data: Sequence[tuple[str | None, bytes]]) -> list[Input]: ...

    def describe(self, found: Input) -> tuple[dict[str, object], dict[str, bytes]]:
        """For a counterexample: its fields, and more files by their suffixes."""


def compare_behaviour(runner: Runner, backport: Backport, say: Callable[[str], None]) -> Proof:
    """Put the four trees to the rule. Raises `CannotRun` if one of them cannot be run."""
    if backport.candidate.id == backport.baseline.id:
        return nothing("the candidate is the baseline")
    if not (upstream := upstream_trees(backport.reference)):
        raise CannotRun("upstream's trees cannot be made: its commits do not sum to one change")
    parent, fix = upstream
    patches = Patches(backport, fix)
    subjects = (
        _upstreams(runner, parent, PARENT),
        _upstreams(runner, fix, FIX),
        runner.subject(backport.baseline, BASELINE),
        runner.subject(backport.candidate, CANDIDATE),
    )
    demands = [patches.whole, *(demand for _, demand in patches.context.values())]
    candidate = branching(backport.candidate, patches.adapted.ours)
    ours = runner.gauge(candidate, CANDIDATE, {path for each in demands for path in each.ours})
    theirs = runner.gauge(fix, FIX, {path for each in demands for path in each.theirs})
    gauges = (each and Gauge(each[0], len(each[1])) for each in (ours, theirs))
    measure = _Measure(patches, ours[1] if ours else (), theirs[1] if theirs else ())
    say("comparing the behaviour of four trees")
    result = search(
        Trees(subjects, *gauges),
        runner.seeds(patches.test_data),
        patches.hints,
        runner.budget,
        watched=measure.watched,
        has_gaps=lambda reached: not measure.is_complete(reached),
    )
    proof = conclude(result, measure.coverage(result.reached), runner.what)
    if not (found := result.counterexample):
        return proof
    fields, files = runner.describe(found.input)
    ids = [each.id for each in (parent, fix, backport.baseline, backport.candidate)]
    document = counterexamples.document(fields, found.row, ids)
    return proof._replace(counterexample={".json": document, **files})


def _upstreams(runner: Runner, tree: Tree, role: Role) -> Subject:
    """A partial clone has the fix, and need not have the rest of its tree."""
    try:
        return runner.subject(tree, role)
    except (InputError, LimitExceeded) as error:
        if error.code not in ("missing_object", "limit_exceeded"):
            raise
        raise CannotRun(f"{role.name} cannot be written out: {error}") from error


class _Both:
    """One demand, on the marks of both gauges."""

    def __init__(
        self, demand: Demand, ours: Sequence[Point], theirs: Sequence[Point], *, by_use: bool
    ) -> None:
        self._ours = Needs(demand.ours, ours, 0, by_use=by_use)
        self._theirs = Needs(demand.theirs, theirs, len(ours), by_use=by_use)
        self.is_measured = self._ours.is_measured and self._theirs.is_measured
        self.marks = self._ours.marks | self._theirs.marks

    def gaps(self, reached: int) -> list[Gap]:
        theirs = (gap._replace(path=f"upstream's {gap.path}") for gap in self._theirs.gaps(reached))
        return [*self._ours.gaps(reached), *theirs]


class _Measure:
    def __init__(self, patches: Patches, ours: Sequence[Point], theirs: Sequence[Point]) -> None:
        self._adapted = _Both(patches.adapted, ours, theirs, by_use=True)
        self._unvaried = patches.unvaried
        self._context = {
            index: (both, _way_in(difference, ours))
            for index, (difference, demand) in patches.context.items()
            if (both := _Both(demand, ours, theirs, by_use=False)).is_measured and both.marks
        }
        self.watched = _Both(patches.whole, ours, theirs, by_use=True).marks
        for both, _ in self._context.values():
            self.watched |= both.marks

    def coverage(self, reached: Reached) -> Coverage:
        """Context is lifted only by inputs that were held to upstream's fix."""
        lifted = [
            index
            for index, (both, way_in) in self._context.items()
            if not both.gaps(reached.compared) and (way_in is None or way_in & reached.witnessed)
        ]
        named = {each[:2] for each in self._unvaried}
        others = (each for each in self._adapted.gaps(reached.at_all) if each[:2] not in named)
        gaps = [*self._unvaried, *others]
        return Coverage(self._adapted.is_measured, gaps, lifted)

    def is_complete(self, reached: Reached) -> bool:
        coverage = self.coverage(reached)
        is_covered = len(coverage.gaps) == len(self._unvaried)
        return is_covered and len(coverage.context_lifted) == len(self._context)


def _way_in(difference: ContextDifference, points: Sequence[Point]) -> int | None:
    """The marks of which a witness must reach one, where the finding is about the fix's reach."""
    if not reasons.has(difference.code, Trait.LIFTED_BY_WITNESS):
        return None
    path, _, first, count = astuple(difference.backport)
    lines = range(first + (count > 1), first + count)  # a definition's head runs on import
    return sum(1 << n for n, each in enumerate(points) if each.path == path and each.first in lines)
