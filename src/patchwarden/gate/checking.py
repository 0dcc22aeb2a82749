"""All three steps in one call."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.gate import inputs
from patchwarden.gate.judgement import Judgement
from patchwarden.gate.repositories import Repositories
from patchwarden.gate.request import CheckRequest

if TYPE_CHECKING:
    from patchwarden.gate.patch_files import Patched
    from patchwarden.proofs.runners import Runners


def check(
    request: CheckRequest,
    *,
    repositories: Repositories | None = None,
    reproducers: "Runners | None" = None,
) -> Judgement:
    """Judge one backport. Bad input raises `InputError`; what cannot be judged is a verdict."""
    inputs.check_policy(request.tests, request.security_gate)
    with nullcontext(repositories) if repositories else Repositories() as opened:
        try:
            judgement = _Check(request, opened, reproducers).run()
        except CannotEvaluate as error:
            if request.out is not None:
                backport.forget_capture(Path(request.out))
            gate = request.security_gate
            judgement = Judgement(backport.not_evaluated(error.code, str(error), gate=gate))
    if request.out is not None:
        backport.save_validation(judgement.validation, Path(request.out))
    return judgement


class _Check:
    """Reads every input first, so that bad input is found before anything is written or run."""

    def __init__(
        self, request: CheckRequest, repositories: Repositories, runners: "Runners | None"
    ) -> None:
        self.request, self.runners = request, runners
        self.metadata = inputs.metadata_of(request.cve_info, request.cve_id)
        self.build = inputs.evidence_of(request.build_evidence, no_build=request.no_build)
        self.repository = repositories.open(request.repo)
        self.upstream = repositories.open(request.upstream or request.repo)
        if runners:
            runners.keep_apart(self.repository, self.upstream, request.out)
        self.waivers = None
        if request.waivers is not None:
            from patchwarden.waivers import load_waivers

            self.waivers = load_waivers(Path(request.waivers))
        revisions = [request.baseline, request.candidate]
        revisions += request.reference_commits if self.upstream is self.repository else ()
        self.repository.expect(filter(None, revisions))
        self.baseline = inputs.baseline_of(self.repository, request.baseline)
        self.patched: Patched | None = None
        self.candidate_commit: str | None = None
        self.other_checkout: str | None = None
        if not request.patches:
            found = inputs.candidate_of(self.repository, request.candidate)
            self.candidate_commit, self.candidate, _, self.other_checkout = found
        elif request.candidate is not None:
            raise InputError("give --candidate or --patch, not both")
        else:
            from patchwarden.gate.patch_files import apply_patch_files

            self.patched = apply_patch_files(self.baseline.tree, list(map(Path, request.patches)))
            self.candidate = self.patched.tree

    def run(self) -> Judgement:
        request, baseline, candidate = self.request, self.baseline.tree, self.candidate
        reference = self._reference()
        captured = backport.capture(
            reference, baseline, candidate, candidate_commit=self.candidate_commit
        )
        captured = replace(captured, other_checkout=self.other_checkout)
        if request.out is not None:
            backport.save_reference(reference, Path(request.out))
            backport.save_capture(captured, Path(request.out))
        if self.runners and not self.build and not request.no_build:
            self.build = self.runners.build_evidence(baseline, candidate)
        proof = self.runners.reproduce(reference, baseline, candidate) if self.runners else None
        validation = backport.decide(
            reference.manifest,
            captured,
            build=self.build,
            no_build=request.no_build,
            gate=request.security_gate,
            reproducer=proof,
            circumstances=self._circumstances(reference.manifest),
        )
        if self.waivers is None:
            return Judgement(validation, captured)
        from patchwarden.gate.patch_files import waive_check

        waiver = waive_check(
            self.waivers, validation, patched=self.patched, baseline=baseline, candidate=candidate
        )
        return Judgement(validation, captured, waiver)

    def _reference(self) -> backport.Reference:
        references, claimed = self.request.reference_commits, False
        if self.patched and not references and not (self.metadata and self.metadata.references):
            from patchwarden.gate.patch_files import claimed_references

            references = claimed_references(self.patched, self.upstream, repository=self.repository)
            claimed = True
        return backport.pin_reference(
            self.baseline.tree,
            self.upstream,
            references=references,
            metadata=self.metadata,
            tests=self.request.tests,
            baseline_commit=self.baseline.commit,
            claimed=claimed,
            baseline_pinned=not self.baseline.is_movable,
        )

    def _circumstances(self, manifest: backport.Manifest) -> backport.Circumstances:
        patched, commits = self.patched, manifest.reference_commits
        if not patched:
            return backport.Circumstances()
        from patchwarden.gate.patch_files import claim_findings, follow_up_notes

        later = follow_up_notes(patched, self.upstream, commits)
        findings = []
        if manifest.reference_claimed:
            findings = claim_findings(patched, self.upstream, commits, self.metadata)
        notes = (*patched.notes, *(note.message for note in later))
        return backport.Circumstances(findings=tuple(findings), notes=notes)
