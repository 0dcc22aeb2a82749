"""The registry of reproducers. Metadata gives a name; what runs is the operator's or ours.

A runner is added here, in source, and in no other way.
"""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Final

from patchwarden.backport import Reference
from patchwarden.backport.gather.blobs import texts_of
from patchwarden.backport.manifest import final_tests
from patchwarden.backport.metadata import ReproducerName
from patchwarden.backport.rules.required_tests import RequiredTest, required_test
from patchwarden.errors import InputError
from patchwarden.hidden import Evaluation
from patchwarden.hidden.driver_protocol import NOT_IMPORTED, Reason
from patchwarden.proofs.behaviour import CannotRun, compare_behaviour
from patchwarden.proofs.functions import Functions
from patchwarden.proofs.patches import Backport
from patchwarden.proofs.proof import (
    UNSAFE_LIMITS,
    Cases,
    Proof,
    Shown,
    nothing,
    prove_by_cases,
    prove_by_tests,
)
from patchwarden.syntax.reader import shared_reader

if TYPE_CHECKING:
    from patchwarden.proofs.runners import Runners

Reproducer = Callable[["Runners", Backport], Proof]

_NO_MISBEHAVIOUR = {Reason.PASSED, Reason.NOT_RUN, Reason.CHANNEL_VIOLATION, *NOT_IMPORTED}
_SELF_REPORTED = (
    "The reproducer's test results come from a process that runs the candidate's code, "
    "which could forge them."
)


def _hidden_functions(runners: "Runners", backport: Backport) -> Proof:
    baseline, candidate = backport.baseline, backport.candidate
    if not (verifier := runners.verifier):
        return nothing("it was not run; give the six --hidden-* options")
    before = _cases(runners.evaluate(baseline, 1)), _cases(runners.evaluate(baseline, 2))
    after = _cases(runners.evaluate(candidate, 1)), _cases(runners.evaluate(candidate, 2))
    limits = [f"The reproducer shows only what the functions of suite {verifier.suite.digest} do."]
    if runners.evaluate(candidate, 1).enforcement.unsafe:
        limits.append(UNSAFE_LIMITS)
    proof = prove_by_cases(before, after)
    if proof.shown is Shown.FIXED:
        path_map = backport.reference.manifest.path_map
        runnable = partial(verifier.runnable, build=runners.build_step)
        functions = Functions(verifier, runnable, path_map, runners.kept, runners.function_runs)
        proof = _held_to_upstream(proof, functions, backport, runners.progress)
    return proof._replace(limitations=(*proof.limitations, *limits))


def _held_to_upstream(
    by_cases: Proof, functions: Functions, backport: Backport, say: Callable[[str], None]
) -> Proof:
    """With no adaptation to lift, the cases are enough unless the comparison speaks against it."""
    try:
        proof = compare_behaviour(functions, backport, say)
    except CannotRun as error:
        proof = nothing(str(error))
    else:
        if proof.shown is Shown.FIXED or proof.is_suspect or backport.is_adapted:
            return proof
    limitation = f"Comparing behaviour with upstream's showed nothing: {proof.reason}."
    return by_cases._replace(limitations=(limitation,), cannot_lift=proof.reason)


def _cases(evaluation: Evaluation) -> Cases:
    outcomes = tuple(case.outcome for case in evaluation.cases)
    misbehaved = not _NO_MISBEHAVIOUR.issuperset(outcomes)
    built = evaluation.reason_code != Reason.BUILD_FAILED
    return Cases(evaluation.passed, outcomes, misbehaved, built)


def _differential(runners: "Runners", backport: Backport) -> Proof:
    if not (programs := runners.programs):
        return nothing("it was not run; give --probe-cmd and --probe-inputs, and any --build-cmd")
    try:
        return compare_behaviour(programs, backport, runners.progress)
    except CannotRun as error:
        return nothing(str(error))


def _reference_tests(runners: "Runners", backport: Backport) -> Proof:
    reference, _, baseline, candidate = backport
    if not (runners.build_plan and runners.build_plan.test_command):
        return nothing("it was not run; give --test-cmd, and --build-cmd if there is a build")
    if not (tests := reference.test_files()):
        return nothing("the reference has no test files; class them with test_paths if it has")
    try:
        before, after = baseline.edited(tests), candidate.edited(tests)
    except InputError as error:
        return nothing(f"the reference's tests cannot be laid over the tree: {error}")
    proof = prove_by_tests(
        (runners.build(before, 1), runners.build(before, 2)),
        (runners.build(after, 1), runners.build(after, 2)),
        untouched=runners.build(baseline, 1).log,
        required=_required_tests(reference),
    )
    return proof._replace(limitations=(*proof.limitations, _SELF_REPORTED))


def _required_tests(reference: Reference) -> list[RequiredTest]:
    """The reference's test files as they are laid over a tree, whatever the candidate has."""
    manifest, reader = reference.manifest, shared_reader()
    first = {each.path: each.old for step in reversed(manifest.steps) for each in step.changes}
    required = []
    for path, fixed in final_tests(manifest).items():
        texts = texts_of(reference.sources, first[path], fixed) or [b"", b""]
        required.append(required_test(reader, manifest.our_path(path), texts * 2))
    return required


REGISTRY: Final[Mapping[str, Reproducer]] = MappingProxyType(
    {
        ReproducerName.HIDDEN_FUNCTIONS: _hidden_functions,
        ReproducerName.REFERENCE_TESTS: _reference_tests,
        ReproducerName.DIFFERENTIAL: _differential,
    }
)
