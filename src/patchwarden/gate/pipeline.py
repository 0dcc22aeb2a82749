"""The three steps apart, for pipelines. They meet in one output folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.claims.pinning import pin_beforehand
from patchwarden.errors import CannotEvaluate
from patchwarden.gate import inputs
from patchwarden.gate.judgement import Judgement
from patchwarden.gate.repositories import Repositories
from patchwarden.source.tree import Tree
from patchwarden.verdict import Gate


def write_manifest(
    repo: Path,
    out: Path,
    *,
    baseline: str | None = None,
    references: Sequence[str] = (),
    upstream: Path | None = None,
    cve_info: Path | None = None,
    cve_id: str | None = None,
    tests: backport.TestPolicy = "required",
) -> backport.Manifest:
    """Fix the baseline and the reference, before the patch's author starts."""
    inputs.check_policy(tests=tests)
    metadata = inputs.metadata_of(cve_info, cve_id)
    with _no_older_pass(out), Repositories() as repositories:
        pinned = inputs.baseline_of(repositories.open(repo), baseline)
        reference = pin_beforehand(
            repositories.open(repo),
            pinned.commit,
            repositories.open(upstream or repo),
            references=references,
            metadata=metadata,
            tests=tests,
        )
        backport.save_reference(reference, out)
    return reference.manifest


def write_capture(repo: Path, out: Path, *, candidate: str | None = None) -> backport.Capture:
    """Take what the decision needs, while the workspace still exists."""
    reference = backport.load_reference(out)
    with _no_older_pass(out), Repositories() as repositories:
        repository = repositories.open(repo)
        commit, tree, _, other_checkout = inputs.candidate_of(repository, candidate)
        baseline = Tree(repository, reference.manifest.baseline_tree)
        captured = backport.capture(reference, baseline, tree, candidate_commit=commit)
    captured = replace(captured, other_checkout=other_checkout)
    backport.save_capture(captured, out)
    return captured


def write_decision(
    out: Path,
    *,
    build_evidence: Path | None = None,
    no_build: bool = False,
    security_gate: Gate = Gate.EQUIVALENT,
) -> Judgement:
    """Decide from the output folder alone."""
    inputs.check_policy(gate=security_gate)
    build = inputs.evidence_of(build_evidence, no_build=no_build)
    try:
        manifest, captured = backport.load_manifest(out), backport.load_capture(out)
        validation = backport.decide(
            manifest, captured, build=build, no_build=no_build, gate=security_gate
        )
        judgement = Judgement(validation, captured)
    except CannotEvaluate as error:
        judgement = Judgement(backport.not_evaluated(error.code, str(error), gate=security_gate))
    backport.save_validation(judgement.validation, out)
    return judgement


@contextmanager
def _no_older_pass(out: Path) -> Iterator[None]:
    """After a step that could not evaluate, `decide` must not judge an earlier run's files."""
    try:
        yield
    except CannotEvaluate:
        backport.forget_capture(out)
        raise
