"""A run's result, from its finished attempts. Pure."""

from collections.abc import Iterator, Sequence

from patchwarden.errors import PatchwardenError
from patchwarden.proofs.proof import UNSAFE_LIMITS
from patchwarden.supervise.records import SCHEMA_VERSION, Attempt, Pins, RunResult
from patchwarden.supervise.scoring import deciding_obstacle, final_attempt
from patchwarden.verdict import Exit

_BUILD_IN_WORDS = {
    "passed": "build passed",
    "build_failed": "build failed",
    "tests_failed": "tests failed",
    "tests_give_no_result": "tests gave no result",
}


def completed(finished: Sequence[Attempt], pins: Pins, *, run: str) -> RunResult:
    """`finished` is the baseline and at least one attempt."""
    baseline, *attempts = finished
    final = final_attempt(attempts)
    if final.gate_met:
        exit_code, code, reason = Exit.MET, "gates_met", f"attempt {final.number} met every gate"
    else:
        obstacle = deciding_obstacle(final)
        exit_code, code, reason = obstacle.exit_code, obstacle.reason_code, obstacle.reason
    return RunResult(
        schema_version=SCHEMA_VERSION,
        run=run,
        workflow_status="completed",
        gate_met=final.gate_met,
        exit_code=exit_code,
        reason_code=code,
        reason=reason,
        commit=final.commit,
        final_attempt=final.number,
        signed=pins.signing_key_digest is not None,
        baseline=baseline,
        attempts=tuple(attempts),
        limitations=tuple(dict.fromkeys(_limitations(baseline, final, pins))),
    )


def failed(
    error: PatchwardenError | OSError, *, run: str | None = None, finished: Sequence[Attempt] = ()
) -> RunResult:
    """The machinery failed. Even a finished attempt that met the gates has not won yet."""
    advice = ". Finished attempts are kept: mend that, then run again with --resume" if run else ""
    return RunResult(
        schema_version=SCHEMA_VERSION,
        run=run,
        workflow_status="failed",
        gate_met=False,
        exit_code=Exit.NOT_EVALUATED,
        reason_code=error.code if isinstance(error, PatchwardenError) else "io_error",
        reason=f"{error}{advice}",
        baseline=finished[0] if finished else None,
        attempts=tuple(finished[1:]),
    )


def one_line(attempt: Attempt) -> str:
    name = f"attempt {attempt.number}" if attempt.number else "baseline"
    verdicts = attempt.verdicts
    parts = [each.reason for each in attempt.obstacles if each.left_unjudged]
    if backport := verdicts.backport:
        parts.append(f"backport {backport.status} ({backport.reason_code})")
    if hidden := verdicts.hidden:
        parts.append(f"hidden {hidden.status} ({hidden.cases_passed} of {hidden.cases_total})")
    if verdicts.build:
        parts.append(_BUILD_IN_WORDS[verdicts.build.reason_code])
    if named := verdicts.must_pass:
        parts.append(f"must-pass {named.status} ({named.tests_passed} of {named.tests_total})")
    if verdicts.commands:
        parts.append(f"commands {verdicts.commands.status} (no independent verification)")
    return f"{name}: {'meets' if attempt.gate_met else 'misses'} the gates: {', '.join(parts)}"


def _limitations(baseline: Attempt, final: Attempt, pins: Pins) -> Iterator[str]:
    if pins.signing_key_digest is None:
        yield "The statement is unsigned: the run was started with no --signing-key."
    if baseline.gate_met:
        yield "The baseline meets the gates too, so they show nothing about the agent's change."
    if final.tree == baseline.tree:
        yield "The final tree is the baseline's: the agent changed nothing."
    if pins.unsafe_rlimits_only:
        yield UNSAFE_LIMITS
    if final.verdicts.hidden:
        yield "The hidden suite shows only what its cases test."
    if final.verdicts.build:
        yield "Build and test results come from a process that runs the candidate's code."
    if final.verdicts.backport:
        yield from final.verdicts.backport.limitations
    if named := final.verdicts.must_pass:
        yield named.limitation
        if named.not_run_on_baseline:
            yield (
                f"{named.not_run_on_baseline} of the --must-pass tests were not seen to fail: "
                "the baseline did not build, load or get as far as them."
            )
    if final.verdicts.commands:
        yield final.verdicts.commands.limitation
