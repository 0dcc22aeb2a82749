"""Running an input again before anything rests on it, and shrinking one that breaks the rule.

An input is unsteady if upstream's trees or the baseline vary on it. If only the candidate varies,
that is the candidate's doing, and no proof can follow.
"""

from collections.abc import Sequence
from typing import NamedTuple

from patchwarden.proofs.search.inputs import Input, size_of
from patchwarden.proofs.search.nearby import smaller
from patchwarden.proofs.search.rule import NOT_RUN, STALLED, WRONG, Outcome, Row, outcome_of
from patchwarden.proofs.search.trees import Trees

_RUNS = 3
_AT_ONCE = 4
_ATTEMPTS = 6
_SHRINKING_ROUNDS, _SHRINKING_INPUTS = 16, 120


class Trial(NamedTuple):
    input: Input
    row: Row


class Examined(NamedTuple):
    counterexample: Trial | None = None
    is_in_doubt: bool = False
    """Some disagreement could neither be repeated nor put down to an unsteady input."""


def has_steady_witness(trees: Trees, witnesses: Sequence[Trial]) -> bool:
    waiting = sorted(witnesses, key=lambda each: each.row.stalls)
    for _ in range(_ATTEMPTS):
        trials, waiting = _next(waiting)
        for rows in _again(trees, trials, runs=_RUNS - 1):
            if len(set(rows)) == 1 and outcome_of(rows[0]) is Outcome.WITNESS:
                return True
    return False


def examine(trees: Trees, suspects: Sequence[Trial]) -> Examined:
    """Find a steady disagreement among those of one round, a crash if there is one.

    The round's first is among the first to be tried, as it may have spoilt its process.
    """
    waiting = sorted(suspects, key=lambda each: (_rank(each), each is not suspects[0], _size(each)))
    is_in_doubt = False
    for _ in range(_ATTEMPTS):
        trials, waiting = _next(waiting)
        for first, rows in zip(trials, _again(trees, trials), strict=True):
            if _is_counterexample(rows):
                return Examined(Trial(first.input, rows[0]))
            if len({row.trusted for row in rows}) == 1:
                was_fair = first.row.trusted == rows[0].trusted
                was_fair &= first.row.candidate.ending not in STALLED  # a busy machine does that
                is_in_doubt |= was_fair or any(outcome_of(row) in WRONG for row in rows)
        if waiting:
            second = trees.rows([each.input for each in waiting])
            waiting = [*filter(None, map(_if_still_suspect, waiting, second))]
    return Examined(None, is_in_doubt or bool(waiting))


def shrunk(trees: Trees, found: Trial) -> Trial:
    """A smaller input that breaks the rule in the same way. A stall costs too much to shrink."""
    best, outcome = found, outcome_of(found.row)
    tried = {best.input}
    for _ in range(0 if found.row.stalls else _SHRINKING_ROUNDS):
        values = smaller(best.input.value, _SHRINKING_INPUTS)
        cut = (best.input._replace(value=each) for each in values if size_of(each) < _size(best))
        inputs = [each for each in dict.fromkeys(cut) if each not in tried]
        tried.update(inputs)
        trials = map(Trial, inputs, trees.rows(inputs) if inputs else ())
        alike = [each for each in trials if outcome_of(each.row) is outcome and not each.row.stalls]
        if not alike:
            break
        best = min(alike, key=_size)
    if best is found:
        return found
    (rows,) = _again(trees, [best], runs=_RUNS - 1)
    is_sure = _is_counterexample(rows) and outcome_of(rows[0]) is outcome
    return Trial(best.input, rows[0]) if is_sure else found


def _if_still_suspect(first: Trial, second: Row) -> Trial | None:
    if NOT_RUN in second:
        return first
    if NOT_RUN in first.row:
        return Trial(first.input, second) if outcome_of(second) in WRONG else None
    return first if second.trusted == first.row.trusted else None


def _is_counterexample(rows: list[Row]) -> bool:
    is_steady = len({row.trusted for row in rows}) == 1
    return is_steady and all(outcome_of(row) in WRONG and NOT_RUN not in row for row in rows)


def _next(waiting: list[Trial]) -> tuple[list[Trial], list[Trial]]:
    count = 1 if any(each.row.stalls for each in waiting[:_AT_ONCE]) else _AT_ONCE
    return waiting[:count], waiting[count:]


def _again(trees: Trees, trials: list[Trial], runs: int = _RUNS) -> list[list[Row]]:
    """Each input's rows, from several sandboxes and, where that is cheap, several times in each."""
    if not trials:
        return []
    inputs = [each.input for each in trials] * (1 if trials[0].row.stalls else 2)
    rows = [row for _ in range(runs) for row in trees.rows(inputs, carefully=True)]
    return [rows[index :: len(trials)] for index in range(len(trials))]


def _rank(trial: Trial) -> tuple[bool, bool]:
    return outcome_of(trial.row) is not Outcome.CRASHES, trial.row.stalls


def _size(trial: Trial) -> int:
    return size_of(trial.input.value)
