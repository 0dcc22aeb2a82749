"""The search: rounds of inputs on all the trees, until the budget is spent or the rule is broken.

Nothing here reads a clock, so the same trees and starting inputs give the same result.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from patchwarden.limits.proofs import ROUND_BYTES
from patchwarden.proofs.search.confirming import Trial, examine, has_steady_witness, shrunk
from patchwarden.proofs.search.corpus import Corpus
from patchwarden.proofs.search.hints import Hints
from patchwarden.proofs.search.inputs import Input, size_of
from patchwarden.proofs.search.rule import (
    COMPARED,
    WRONG,
    Behaviour,
    Ending,
    Outcome,
    Row,
    outcome_of,
)
from patchwarden.proofs.search.trees import Trees

_WITNESSES = 24


class Budget(NamedTuple):
    runs: int
    """Inputs to try, the starting ones among them. All of those are tried in any case."""
    round: int
    most_runs: int = 0
    """How far to go on while the evidence has gaps."""


@dataclass
class Reached:
    """The marks of the inputs on which the candidate kept the rule."""

    at_all: int = 0
    compared: int = 0
    witnessed: int = 0


@dataclass
class Result:
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    """A disagreement that did not hold up is among those left out."""
    left_out: Counter[Ending | None] = field(default_factory=Counter)
    """Why: how one of upstream's trees ended, or None for an unsteady input."""
    reached: Reached = field(default_factory=Reached)
    counterexample: Trial | None = None
    is_in_doubt: bool = False
    has_witness: bool = False
    upstream_behaviours: set[Behaviour] = field(default_factory=set)
    """The first few, of upstream's two trees."""
    reacts: bool = False
    """Not every input reached the same code."""
    kept_old: int = 0
    """Inputs that the fix changes, where the releases differ and the candidate is as it was."""

    @property
    def compared(self) -> int:
        return sum(self.outcomes[each] for each in COMPARED)


def search(
    trees: Trees,
    seeds: Sequence[Input],
    hints: Hints,
    budget: Budget,
    *,
    watched: int = 0,
    has_gaps: Callable[[Reached], bool] = lambda _: False,
) -> Result:
    """Put inputs to the rule. `watched` has the marks that lie in the patches."""
    run = _Search(trees, Corpus(hints, watched))
    result = run.result
    for inputs in _in_rounds(seeds, budget.round):
        if not run.is_over:
            run.try_all(inputs, are_seeds=True)
    while run.corpus and not run.is_over:
        is_lacking = not run.witnesses or has_gaps(result.reached)
        runs = max(budget.runs, budget.most_runs if is_lacking else 0)
        count = min(budget.round, runs - result.outcomes.total())
        if count <= 0 or not (inputs := run.corpus.next_round(count)):
            break
        run.try_all(inputs, are_seeds=False)
    if result.counterexample:
        result.counterexample = shrunk(trees, result.counterexample)
    else:
        result.has_witness = has_steady_witness(trees, run.witnesses)
    return result


class _Search:
    def __init__(self, trees: Trees, corpus: Corpus) -> None:
        self.trees, self.corpus, self.result = trees, corpus, Result()
        self.witnesses: list[Trial] = []
        self._flaw_crashes = False

    @property
    def is_over(self) -> bool:
        """Where the flaw is a crash, a disagreement may be short of the worst, so it goes on."""
        result = self.result
        if found := result.counterexample:
            return outcome_of(found.row) is Outcome.CRASHES or not self._flaw_crashes
        is_futile = result.left_out[Ending.NOT_RUN] > result.outcomes.total() * 0.9
        return result.is_in_doubt or is_futile

    def try_all(self, inputs: Sequence[Input], *, are_seeds: bool) -> None:
        result, suspects = self.result, []
        for tried, (row, marks) in zip(inputs, self.trees.rows_and_marks(inputs), strict=True):
            outcome = outcome_of(row)
            self._flaw_crashes |= row.baseline.ending == Ending.CRASHED != row.fix.ending
            if outcome in WRONG or outcome is Outcome.LEFT_OUT:
                result.outcomes[Outcome.LEFT_OUT] += 1
                result.left_out[None if outcome in WRONG else _why_left_out(row)] += 1
                is_news = outcome is Outcome.CRASHES or not result.counterexample
                suspects += [Trial(tried, row)] if outcome in WRONG and is_news else []
            else:
                self._count(Trial(tried, row), outcome, marks)
                self.corpus.learn(tried, row, marks, is_seed=are_seeds)
        if suspects:
            examined = examine(self.trees, suspects)
            result.counterexample = examined.counterexample or result.counterexample
            result.is_in_doubt |= examined.is_in_doubt

    def _count(self, trial: Trial, outcome: Outcome, marks: int) -> None:
        result, reached, row = self.result, self.result.reached, trial.row
        result.outcomes[outcome] += 1
        result.reacts |= bool(reached.at_all) and marks != reached.at_all
        reached.at_all |= marks
        if len(result.upstream_behaviours) < 3:
            result.upstream_behaviours |= {row.parent, row.fix}
        if outcome in COMPARED:
            reached.compared |= marks
        elif outcome is Outcome.RELEASES_DIFFER:
            result.kept_old += row.fix not in (row.parent, row.candidate)
        if outcome is Outcome.WITNESS:
            reached.witnessed |= marks
            self.witnesses += [trial] if len(self.witnesses) < _WITNESSES else []


def _why_left_out(row: Row) -> Ending:
    if Ending.NOT_LOADED in (row.parent.ending, row.fix.ending):
        return Ending.NOT_LOADED
    return Ending.NOT_RUN if row.candidate.ending == Ending.NOT_RUN else row.fix.ending


def _in_rounds(inputs: Sequence[Input], count: int) -> Iterator[list[Input]]:
    found: list[Input] = []
    size = 0
    for each in dict.fromkeys(inputs):
        found.append(each)
        size += size_of(each.value)
        if len(found) >= count or size > ROUND_BYTES:
            yield found
            found, size = [], 0
    if found:
        yield found
