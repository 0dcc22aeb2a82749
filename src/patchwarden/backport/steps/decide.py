"""Step three: frozen records in, a verdict out."""

from collections.abc import Iterable

from msgspec.structs import replace

from patchwarden import reasons
from patchwarden.backport.manifest import Capture, Manifest
from patchwarden.backport.records import (
    SCHEMA_VERSION,
    Circumstances,
    HunkKind,
    ReproducerResult,
    Validation,
)
from patchwarden.backport.rules import context, ladder
from patchwarden.backport.rules.facts import Facts
from patchwarden.build_evidence import BuildEvidence, refuse_with_no_build
from patchwarden.errors import InputError
from patchwarden.findings import Finding, worst_first
from patchwarden.limits.backport import REPORTED_ITEMS
from patchwarden.reasons import Trait
from patchwarden.syntax.reader import shared_reader
from patchwarden.verdict import Exit, Gate, Status, exit_code

_ALWAYS = (
    "Matching paths and symbols do not prove that two different patches do the same.",
    "A retained test file does not prove coverage.",
)


def decide(
    manifest: Manifest,
    capture: Capture,
    *,
    build: BuildEvidence | None = None,
    no_build: bool = False,
    gate: Gate = Gate.EQUIVALENT,
    reproducer: ReproducerResult | None = None,
    circumstances: Circumstances | None = None,
) -> Validation:
    """Give the verdict on a captured backport. Every route to a pass goes through here."""
    if capture.manifest_sha256 != manifest.digest:
        raise InputError(
            "the capture was made for another manifest; run `patchwarden capture` again",
            code="manifest_mismatch",
        )
    refuse_with_no_build(build, no_build=no_build)
    circumstances = circumstances or Circumstances()
    facts = Facts(shared_reader(), manifest, capture, build, no_build, reproducer, circumstances)
    findings = [finding for rule in ladder.RULES for finding in rule(facts)]
    hunks = [*facts.hunks, *map(context.hunk_of, context.differences(facts))]
    hunks.sort(key=lambda hunk: (hunk.status.rank, hunk.kind == HunkKind.SAME))
    untouched = (each for each in facts.fix_files if not each.changes_code)
    validation = replace(
        _blank(gate),
        workflow_status="failed" if facts.build_status == "failed" else "completed",
        build_status=facts.build_status,
        cve=manifest.cve,
        manifest_sha256=manifest.digest,
        baseline_commit=manifest.baseline_commit,
        candidate_commit=capture.candidate_commit,
        candidate_tree=capture.candidate_tree,
        reference_commits=manifest.reference_commits,
        reference_claimed=manifest.reference_claimed,
        reference_paths=manifest.changed_paths,
        generated_paths=tuple(capture.file_statuses),
        path_map=manifest.path_map,
        missing_runtime_paths=tuple(each.case.path for each in untouched),
        missing_test_paths=tuple(map(manifest.our_path, facts.missing_tests)),
        missing_symbols=tuple(s for s in manifest.expected_symbols if s in capture.absent_symbols),
        prerequisite_issues=tuple(
            str(each) for each in findings if reasons.has(each.code, Trait.PREREQUISITE)
        )[:REPORTED_ITEMS],
        exact_match=facts.is_exact,
        normalized_match=facts.is_same_change and not facts.leaves_code_alone
        if facts.fix_files
        else facts.is_same_change,
        reproducer=reproducer,
        hunks=tuple(hunks[:REPORTED_ITEMS]),
        limitations=tuple(_limitations(facts, len(hunks))),
        notes=(*circumstances.notes, *map(_revert_note, manifest.reverted_by)),
        diff_metrics={"reference": manifest.diff, "generated": capture.diff},
    )
    return with_findings(validation, findings)


def not_evaluated(code: str, message: str, *, gate: Gate = Gate.EQUIVALENT) -> Validation:
    """The verdict when there is nothing to judge."""
    return with_findings(_blank(gate), [Finding.unjudged(code, message)])


def with_findings(validation: Validation, findings: Iterable[Finding]) -> Validation:
    """The verdict with more findings, which can only make it worse."""
    found = worst_first((*validation.findings, *findings))
    if not found:
        return validation
    worst, found = found[0], found[:REPORTED_ITEMS]
    return replace(
        validation,
        status=worst.status,
        reason_code=worst.code,
        reason=str(worst),
        gate_met=exit_code(worst.status, validation.security_gate) == Exit.MET,
        findings=found,
        review_items=tuple(str(each) for each in found if not each.status.accepted),
    )


def _revert_note(commit: str) -> str:
    return f"upstream {commit[:12]} reverts the reference; check whether another fix replaces it"


def _blank(gate: Gate) -> Validation:
    return Validation(
        schema_version=SCHEMA_VERSION,
        status=Status.NOT_EVALUATED,
        reason_code="",
        reason="",
        workflow_status="failed",
        security_gate=Gate(gate),
        gate_met=False,
        build_status="not_run",
        limitations=_ALWAYS,
    )


def _limitations(facts: Facts, hunks: int) -> Iterable[str]:
    manifest = facts.manifest
    if facts.capture.other_checkout:
        yield facts.capture.other_checkout
    yield from _ALWAYS
    if facts.no_build:
        yield "Nothing was built: this is a review of the source alone."
    if facts.ships_no_change:
        yield "The reference changes no runtime code, so it is not by itself a security fix."
    if manifest.reference_claimed:
        yield "The candidate cites the reference, or led a search to it; it may not be the fix."
    if not manifest.baseline_pinned:
        yield "The baseline was read from a tag after the work, and the author can move a tag."
    if manifest.test_paths and not manifest.required_tests:
        yield "Upstream's tests were not required."
    if facts.reproducer:
        yield from facts.reproducer.limitations
    if hunks > REPORTED_ITEMS:
        yield f"Only the worst {REPORTED_ITEMS:,} of {hunks:,} hunks are listed."
