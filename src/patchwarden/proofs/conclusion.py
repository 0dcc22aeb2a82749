"""What a search over four trees proves. Pure. No reason quotes an input or an output."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchwarden.backport.records import BehaviourComparison
from patchwarden.limits.proofs import LEAST_COMPARED
from patchwarden.proofs.coverage.gaps import Gap
from patchwarden.proofs.proof import Proof, Shown
from patchwarden.proofs.search.rule import Ending, Outcome, outcome_of
from patchwarden.proofs.search.run import Result

_NO_COVERAGE = "there is no coverage of the adapted code"
_WHY_LEFT_OUT = {
    Ending.HUNG: "hangs on upstream's fix: it timed out",
    Ending.FLOODED: "floods its output on upstream's fix",
    Ending.EXHAUSTED: "runs out of memory on upstream's fix",
    Ending.NOT_LOADED: "does not load in upstream's trees",
    None: "is not steady: one tree gives different results on the same input",
}
_GAPS_SHOWN = 4


class Coverage(NamedTuple):
    is_measured: bool
    gaps: Sequence[Gap]
    context_lifted: Sequence[int]


def conclude(result: Result, coverage: Coverage, what: str) -> Proof:
    """`what` names the thing that was run, such as "the probe"."""
    counts = BehaviourComparison(
        compared=result.compared,
        witnesses=result.outcomes[Outcome.WITNESS],
        releases_differ=result.outcomes[Outcome.RELEASES_DIFFER],
        left_out=result.outcomes[Outcome.LEFT_OUT] + result.outcomes[Outcome.LIKE_THE_FIX],
    )
    tally = f"{counts.compared} inputs compared"
    if counts.releases_differ:
        tally += f", and {counts.releases_differ} more on which the releases differ anyway"
    if found := result.counterexample:
        crashes = outcome_of(found.row) is Outcome.CRASHES
        reason = f"{_disagreement(found.row.candidate.ending, crashes)} ({tally})"
        counts = replace(counts, differs=True, crashes=crashes)
        return Proof(Shown.NOTHING, reason, (), counts, is_suspect=True)
    if lack := _lack(result, coverage, what):
        return Proof(Shown.NOTHING, f"{lack} ({tally})", (), counts, is_suspect=result.is_in_doubt)
    return Proof(
        Shown.FIXED,
        f"the candidate behaves as upstream's fix does: {tally}; the fix changes "
        f"{counts.witnesses} of them. This is evidence, not a mathematical proof",
        tuple(_limitations(result, coverage, what)),
        replace(counts, context_lifted=tuple(coverage.context_lifted)),
        None if coverage.is_measured else _NO_COVERAGE,
    )


def _disagreement(ending: Ending, crashes: bool) -> str:
    if crashes:
        return "the candidate crashes on an input on which upstream's fix does not"
    how = "" if ending == Ending.FINISHED else f": it {ending}"
    return f"on some input the candidate does not behave as upstream's fix does{how}"


def _lack(result: Result, coverage: Coverage, what: str) -> str | None:
    if result.is_in_doubt:
        return "the candidate is not steady: it disagreed with upstream's fix, but not every time"
    if 2 * result.left_out.total() > result.outcomes.total():
        skipped = result.left_out[Ending.NOT_RUN]
        causes = [each for each, _ in result.left_out.most_common() if each in _WHY_LEFT_OUT]
        causes.sort(key=lambda each: bool(skipped) and each in (None, Ending.NOT_LOADED))
        return f"{what} {_WHY_LEFT_OUT[causes[0]] if causes else 'stalls on most inputs'}"
    if not result.has_witness:
        if len(result.upstream_behaviours) == 1 and not result.reacts and result.compared > 1:
            return f"{what} ignores its input, or does not start: every result is the same"
        if result.outcomes[Outcome.WITNESS]:
            return f"{what} {_WHY_LEFT_OUT[None]}"
        if result.outcomes[Outcome.RELEASES_DIFFER] > result.compared:
            return "there is no witness, and the baseline seldom behaves as upstream's parent does"
        return (
            "there is no witness: no input was found on which upstream's fix changes the "
            "behaviour; add one that shows the flaw"
        )
    if result.compared < LEAST_COMPARED:
        return f"too few inputs were compared; a proof needs {LEAST_COMPARED}"
    if gaps := coverage.gaps:
        shown = "; ".join(f"{path}:{line} {why}" for path, line, why in gaps[:_GAPS_SHOWN])
        more = f"; and {len(gaps) - _GAPS_SHOWN} more lines" if gaps[_GAPS_SHOWN:] else ""
        return f"not all of the adapted code was exercised: {shown}{more}"
    return None


def _limitations(result: Result, coverage: Coverage, what: str) -> list[str]:
    found = [
        f"Behaviour was compared on {result.compared} inputs, and only as far as {what} shows it. "
        "That is evidence, not a mathematical proof."
    ]
    if len({each for each in result.upstream_behaviours if each.ending == Ending.FINISHED}) == 1:
        found.append(
            f"Short of a crash, {what} gave one result on every input, so a check that refuses "
            "too much would go unseen."
        )
    if result.kept_old:
        found.append(
            f"On {result.kept_old} inputs that upstream's fix changes, the releases differ anyway "
            "and the candidate behaves as the baseline does."
        )
    if lifted := len(coverage.context_lifted):
        found.append(f"Context differs from upstream's in {lifted} places, whose code was run.")
    return found
