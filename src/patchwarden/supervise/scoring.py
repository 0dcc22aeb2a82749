"""Whether an attempt meets the gates, and which attempt is best. Pure.

An attempt meets the gates only if the hidden suite, the reference or --must-pass judged it, and
no gate objects. A build or an event log can hold an attempt back, but never passes one alone.
"""

from collections.abc import Iterable, Iterator, Sequence

from patchwarden.printable import some_of
from patchwarden.supervise.records import Attempt, Candidate, MustPassVerdict, Obstacle, Verdicts
from patchwarden.verdict import Exit, combined_exit


def conclude(candidate: Candidate, tree: str | None, verdicts: Verdicts) -> Attempt:
    obstacles = (candidate.obstacle,) if candidate.obstacle else tuple(_obstacles(verdicts))
    judged = bool(verdicts.hidden or verdicts.backport or verdicts.must_pass)
    return Attempt(
        number=candidate.number,
        started_from=candidate.started_from,
        agent=candidate.agent,
        commit=candidate.commit,
        tree=tree,
        gate_met=judged and not obstacles,
        obstacles=obstacles,
        verdicts=verdicts,
    )


def deciding_obstacle(attempt: Attempt) -> Obstacle:
    """The obstacle that gives an attempt which missed the gates its exit code."""
    worst = combined_exit(each.exit_code for each in attempt.obstacles)
    return next(each for each in attempt.obstacles if each.exit_code == worst)


def starting_point(finished: Iterable[Attempt]) -> Attempt:
    """The baseline, which comes first, unless an attempt came closer."""
    return max(finished, key=_score)


def final_attempt(attempts: Sequence[Attempt]) -> Attempt:
    """The agent's best attempt; of equals, the last. The baseline never wins a run."""
    return max(reversed(attempts), key=_score)


def _score(attempt: Attempt) -> tuple[int, ...]:
    """Passing tests come last: doing nothing earns that too."""
    verdicts = attempt.verdicts
    return (
        attempt.gate_met,
        not any(each.left_unjudged for each in attempt.obstacles),
        verdicts.built,
        verdicts.hidden.cases_passed if verdicts.hidden else 0,
        verdicts.backport.status.rank if verdicts.backport else 0,
        verdicts.must_pass.tests_passed if verdicts.must_pass else 0,
        -len(attempt.obstacles),
    )


def _obstacles(verdicts: Verdicts) -> Iterator[Obstacle]:
    hidden, build, backport = verdicts.hidden, verdicts.build, verdicts.backport
    if backport and not backport.gate_met:
        reason = f"{backport.status}: {backport.reason}"
        yield Obstacle("backport", backport.exit_code, backport.reason_code, reason)
    if hidden and hidden.status != "passed":
        reason = f"{hidden.cases_passed} of {hidden.cases_total} hidden cases passed"
        if hidden.reason_code == "build_failed":
            causes = build.notes if build and not verdicts.built else ()
            reason = "; ".join(("the build failed, so no hidden case ran", *causes))
        yield Obstacle("hidden", Exit.REFUSED, hidden.reason_code, reason)
    if build and build.status != "passed":
        # Beside a reference a failed build is `not_evaluated`, as it is for `check`.
        is_machinery = build.reason_code == "tests_give_no_result"
        code = Exit.NOT_EVALUATED if backport or is_machinery else Exit.REFUSED
        names = some_of(build.regressions, more=build.regressions_left_out)
        reason = f"tests failed or were lost: {names}" if names else "; ".join(build.notes)
        yield Obstacle("build", code, build.reason_code, reason)
    if (named := verdicts.must_pass) and named.status != "passed":
        yield Obstacle("must_pass", Exit.REFUSED, named.reason_code, _in_counts(named))
    if (commands := verdicts.commands) and commands.exit_code != Exit.MET:
        reason = f"{commands.reason} (the agent's own log: no independent verification)"
        yield Obstacle("commands", Exit.REFUSED, commands.status, reason)


def _in_counts(named: MustPassVerdict) -> str:
    """The agent is told this, so it names no test."""
    parts = [f"{named.tests_passed} of {named.tests_total} required tests passed"]
    if named.tests_lost:
        parts.append(f"other tests that passed on the baseline and do not now: {named.tests_lost}")
    if named.problems:
        parts.append("their run did not build, load or finish")
    return "; ".join(parts)
