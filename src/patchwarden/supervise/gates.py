"""Every configured gate's verdict on one candidate."""

from msgspec.structs import replace

from patchwarden import backport, strict_json
from patchwarden.backport.records import Validation
from patchwarden.build_evidence import BuildEvidence, TestResults
from patchwarden.errors import LimitExceeded
from patchwarden.evidence import evidence_passes, regressions
from patchwarden.evidence.runner import NO_RESULT
from patchwarden.limits.supervise import LISTED_TESTS
from patchwarden.source.tree import Tree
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


def judge(frozen: Frozen, candidate: Candidate) -> tuple[Attempt, dict[str, bytes]]:
    """The finished attempt, and the files of its build for the archive."""
    unjudged = Verdicts(commands=candidate.commands)
    if candidate.commit is None:
        return conclude(candidate, None, unjudged), {}
    staging, runners = frozen.staging, frozen.runners
    baseline, tree = staging.tree(staging.baseline.id), staging.tree(candidate.commit)
    try:
        evidence = None if frozen.request.no_build else runners.build_evidence(baseline, tree)
        verdicts = Verdicts(
            hidden=_hidden(frozen, tree),
            build=_build(frozen, baseline, evidence) if evidence else None,
            backport=_backport(frozen, baseline, tree, candidate.commit, evidence),
            commands=candidate.commands,
        )
    except LimitExceeded as error:
        if not candidate.number:
            raise
        obstacle = Obstacle("capture", Exit.NOT_EVALUATED, error.code, str(error))
        return conclude(replace(candidate, obstacle=obstacle), tree.id, unjudged), {}
    files = {}
    if evidence:
        run = runners.build(tree, 1)
        files["build-evidence.json"] = strict_json.dumps(evidence).encode()
        files["build.log"] = redactor(frozen)(run.output_tail.encode("utf-8", "replace"))
    return conclude(candidate, tree.id, verdicts), files


def _hidden(frozen: Frozen, tree: Tree) -> HiddenVerdict | None:
    if not frozen.runners.verifier:
        return None
    evaluation = frozen.runners.evaluate(tree, 1)
    return HiddenVerdict(
        status="passed" if evaluation.passed else "failed",
        reason_code=str(evaluation.reason_code),
        cases_passed=evaluation.passed_count,
        cases_total=len(evaluation.cases),
        provider=evaluation.enforcement.provider,
        enforced_by=evaluation.enforcement.mechanism,
    )


def _build(frozen: Frozen, baseline: Tree, evidence: BuildEvidence) -> BuildVerdict:
    """With no reference to say which tests may change, a test that is now skipped is lost."""
    if evidence.build != "passed":
        return BuildVerdict(status="failed", reason_code="build_failed", notes=evidence.notes)
    if NO_RESULT in evidence.notes:
        return BuildVerdict(status="failed", reason_code="tests_give_no_result", notes=(NO_RESULT,))
    tests, lost = evidence.tests or TestResults(), regressions(evidence)
    plan = frozen.request.build_plan
    if plan and tests.skipped and not (frozen.reference or plan.allow_missing_tests):
        ran = set(frozen.runners.build(baseline, 1).log.passed)
        lost += tuple(f"{name} (now skipped)" for name in tests.skipped if name in ran)
    passed = evidence_passes(evidence) and not lost
    return BuildVerdict(
        status="passed" if passed else "failed",
        reason_code="passed" if passed else "tests_failed",
        tests_passed=len(tests.passed),
        regressions=lost[:LISTED_TESTS],
        failed_on_baseline=tests.failed_on_baseline[:LISTED_TESTS],
        notes=evidence.notes[:LISTED_TESTS],
    )


def _backport(
    frozen: Frozen, baseline: Tree, tree: Tree, commit: str, evidence: BuildEvidence | None
) -> Validation | None:
    if not (reference := frozen.reference):
        return None
    return backport.decide(
        reference.manifest,
        backport.capture(reference, baseline, tree, candidate_commit=commit),
        build=evidence,
        no_build=frozen.request.no_build,
        gate=frozen.request.security_gate,
        reproducer=frozen.runners.reproduce(reference, baseline, tree),
    )
