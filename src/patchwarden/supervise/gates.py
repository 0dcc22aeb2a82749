"""Every configured gate's verdict on one candidate."""

from msgspec import UNSET
from msgspec.structs import replace

from patchwarden import backport, strict_json
from patchwarden.backport.records import Validation
from patchwarden.build_evidence import BuildEvidence, TestResults
from patchwarden.errors import LimitExceeded
from patchwarden.evidence import BuildRun, command_identity, regressions
from patchwarden.evidence.runner import NO_RESULT
from patchwarden.limits.supervise import LISTED_TESTS
from patchwarden.printable import some_of
from patchwarden.source.tree import Tree
from patchwarden.supervise.must_pass import MustPass
from patchwarden.supervise.pinned_inputs import Frozen
from patchwarden.supervise.records import (
    Attempt,
    BuildVerdict,
    Candidate,
    HiddenVerdict,
    Obstacle,
    Verdicts,
)
from patchwarden.supervise.scoring import conclude
from patchwarden.supervise.transcript import redactor
from patchwarden.verdict import Exit

BUILD_LOG = "build.log"
"""Of the run without the overlay, so the agent may read it."""

_ONLY_WITH_OVERLAY = "the test command gives results only with the overlay"
_BUILDS_WITH_OVERLAY = "the build command needs the overlay, on the baseline too"


def must_pass_of(frozen: Frozen) -> MustPass | None:
    """What the named tests do on the baseline. The runs are remembered."""
    request, runners = frozen.request, frozen.runners
    if not (request.must_pass and request.build_plan):
        return None
    baseline = frozen.staging.tree(frozen.staging.baseline.id)
    return MustPass(
        tests=tuple(dict.fromkeys(request.must_pass)),
        before=runners.build(frozen.overlay.laid_over(baseline), 1),
        untouched=runners.build(baseline, 1),
        overlay_stems=frozen.overlay.stems,
        allow_missing_tests=request.build_plan.allow_missing_tests,
    )


def judge(frozen: Frozen, candidate: Candidate) -> tuple[Attempt, dict[str, bytes]]:
    """The finished attempt, and the files of its build for the archive."""
    unjudged = Verdicts(commands=candidate.commands)
    if candidate.commit is None:
        return conclude(candidate, None, unjudged), {}
    staging = frozen.staging
    baseline, tree = staging.tree(staging.baseline.id), staging.tree(candidate.commit)
    try:
        if not (obstacle := frozen.protection.obstacle(baseline, tree)):
            verdicts, files = _verdicts(frozen, baseline, tree, candidate.commit)
            verdicts = replace(verdicts, commands=candidate.commands)
            return conclude(candidate, tree.id, verdicts), files
    except LimitExceeded as error:
        if not candidate.number:
            raise
        obstacle = Obstacle("capture", Exit.NOT_EVALUATED, error.code, str(error))
    return conclude(replace(candidate, obstacle=obstacle), tree.id, unjudged), {}


def _verdicts(
    frozen: Frozen, baseline: Tree, tree: Tree, commit: str
) -> tuple[Verdicts, dict[str, bytes]]:
    runners, redact = frozen.runners, redactor(frozen)
    evidence = None if frozen.request.no_build else runners.build_evidence(baseline, tree)
    files, named, overlaid = {}, None, None
    if evidence:
        files["build-evidence.json"] = strict_json.dumps(evidence).encode()
        files[BUILD_LOG] = redact(runners.build(tree, 1).output_tail.encode("utf-8", "replace"))
    if runners.verifier and (built := runners.evaluate(tree, 1).build) and not built.digest:
        files[BUILD_LOG] = redact(built.log.encode("utf-8", "replace"))
    if must_pass := must_pass_of(frozen):
        overlay = frozen.overlay.keeping(must_pass.tests, baseline, tree)
        run = runners.build(overlay.laid_over(tree), 1)
        named, overlaid = must_pass.verdict(run), run if frozen.overlay.files else None
        files["must-pass.log"] = redact(run.output_tail.encode("utf-8", "replace"))
    verdicts = Verdicts(
        hidden=_hidden(frozen, tree),
        build=_build(frozen, baseline, evidence, overlaid) if evidence else None,
        backport=_backport(frozen, baseline, tree, commit, evidence),
        must_pass=named,
    )
    return verdicts, files


def _hidden(frozen: Frozen, tree: Tree) -> HiddenVerdict | None:
    if not frozen.runners.verifier:
        return None
    evaluation = frozen.runners.evaluate(tree, 1)
    build = evaluation.build
    return HiddenVerdict(
        status="passed" if evaluation.passed else "failed",
        reason_code=str(evaluation.reason_code),
        cases_passed=evaluation.passed_count,
        cases_total=len(evaluation.cases),
        provider=evaluation.enforcement.provider,
        enforced_by=evaluation.enforcement.mechanism,
        build_command_sha256=command_identity(build.command) if build else UNSET,
        built_digest=build.digest if build and build.digest else UNSET,
    )


def _build(
    frozen: Frozen, baseline: Tree, evidence: BuildEvidence, overlaid: BuildRun | None
) -> BuildVerdict:
    """With no reference to say which tests may change, a test that is now skipped is lost."""
    must_pass = must_pass_of(frozen)
    if evidence.build != "passed":
        if must_pass and overlaid and overlaid.built and _build_needs_overlay(frozen, must_pass):
            return BuildVerdict(
                status="passed", reason_code="passed", notes=(_BUILDS_WITH_OVERLAY,)
            )
        return BuildVerdict(status="failed", reason_code="build_failed", notes=evidence.notes)
    if overlaid and frozen.runners.build(baseline, 1).gave_no_result:
        return BuildVerdict(status="passed", reason_code="passed", notes=(_ONLY_WITH_OVERLAY,))
    if NO_RESULT in evidence.notes:
        return BuildVerdict(status="failed", reason_code="tests_give_no_result", notes=(NO_RESULT,))
    tests, lost, notes = evidence.tests or TestResults(), regressions(evidence), evidence.notes
    plan = frozen.request.build_plan
    if plan and tests.skipped and not (frozen.reference or plan.allow_missing_tests):
        ran = set(frozen.runners.build(baseline, 1).log.passed)
        lost += tuple(f"{name} (now skipped)" for name in tests.skipped if name in ran)
    if must_pass and overlaid and (outdated := must_pass.outdated(overlaid).intersection(lost)):
        lost = tuple(name for name in lost if name not in outdated)
        notes += (
            f"tests that fail only as they are without the overlay: {some_of(sorted(outdated))}",
        )
    return BuildVerdict(
        status="failed" if lost else "passed",
        reason_code="tests_failed" if lost else "passed",
        tests_passed=len(tests.passed),
        regressions=lost[:LISTED_TESTS],
        regressions_left_out=len(lost[LISTED_TESTS:]),
        failed_on_baseline=tests.failed_on_baseline[:LISTED_TESTS],
        notes=notes[-LISTED_TESTS:],
    )


def _build_needs_overlay(frozen: Frozen, must_pass: MustPass) -> bool:
    """The baseline lacks a file that the build compiles. One that is just broken excuses none."""
    plan = frozen.request.build_plan
    command = (plan and plan.build_command) or ""
    is_named = any(path in command for path in frozen.overlay.files)
    return not must_pass.untouched.built and (must_pass.before.built or is_named)


def _backport(
    frozen: Frozen, baseline: Tree, tree: Tree, commit: str, evidence: BuildEvidence | None
) -> Validation | None:
    if not (reference := frozen.reference):
        return None
    captured = backport.capture(reference, baseline, tree, candidate_commit=commit)
    # The archive holds nothing that came from a hidden case.
    out = frozen.request.archive / "counterexamples" / commit if frozen.request.probe else None
    return backport.decide(
        reference.manifest,
        captured,
        build=evidence,
        no_build=frozen.request.no_build,
        gate=frozen.request.security_gate,
        reproducer=frozen.runners.reproduce(reference, baseline, tree, captured, out),
    )
