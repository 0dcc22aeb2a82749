"""All three steps in one call."""

import hashlib
import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.claims.advised_fixes import require_readable, with_advisory
from patchwarden.claims.pinning import with_history
from patchwarden.claims.references import Upstream
from patchwarden.errors import CannotEvaluate, InputError, PatchwardenError
from patchwarden.gate import inputs
from patchwarden.gate.claimed import claims_of_commits
from patchwarden.gate.judgement import Judgement
from patchwarden.gate.patch_files import Patched, apply_patch_files, read_patch_files
from patchwarden.gate.reference import Chosen, ReferenceChooser
from patchwarden.gate.repositories import Repositories
from patchwarden.gate.request import CheckRequest
from patchwarden.gate.waiving import Subject, waive_check
from patchwarden.source.tree import Tree
from patchwarden.verdict import Status
from patchwarden.waivers import change_digest, load_waivers

if TYPE_CHECKING:  # the sandbox takes longer to import than most checks take
    from patchwarden.proofs.runners import Runners


def check(
    request: CheckRequest,
    *,
    repositories: Repositories | None = None,
    reproducers: "Runners | None" = None,
    mention_reverts: bool = True,
) -> Judgement:
    """Judge one backport. Bad input raises `InputError`; what cannot be judged is a verdict.

    Without `mention_reverts`, the history of an operator's reference is searched only before a
    rejection, which is the one status that it can change.
    """
    inputs.check_policy(request.tests, request.security_gate)
    with nullcontext(repositories) if repositories else Repositories() as opened:
        try:
            judgement = _Check(request, opened, reproducers).run(mention_reverts)
        except CannotEvaluate as error:
            judgement = Judgement(_unjudged(request, error))
    if request.out is not None:
        if not judgement.capture:
            backport.forget_capture(Path(request.out))
        backport.save_validation(judgement.validation, Path(request.out))
    return judgement


def _unjudged(request: CheckRequest, error: PatchwardenError) -> backport.Validation:
    return backport.not_evaluated(error.code, str(error), gate=request.security_gate)


class _Check:
    """Reads every input first, so that bad input is found before anything is written or run."""

    def __init__(
        self, request: CheckRequest, repositories: Repositories, runners: "Runners | None"
    ) -> None:
        self.request, self.runners = request, runners
        self.cve = request.cve_id.strip().upper() if request.cve_id else None
        self.metadata, self.advisory = inputs.known_of(request)
        self.build = inputs.evidence_of(request.build_evidence, no_build=request.no_build)
        self.repository = repositories.open(request.repo)
        self.upstream = repositories.open(request.upstream or request.repo)
        if runners:
            runners.keep_apart(self.repository, self.upstream, request.out)
        self.waivers = None if request.waivers is None else load_waivers(Path(request.waivers))
        self.baseline = inputs.baseline_of(self.repository, request.baseline)
        if request.patches and request.candidate is not None:
            raise InputError("give --candidate or --patch, not both")
        self.files = read_patch_files(list(map(Path, request.patches)))
        self.candidate: Tree | None = None
        self.commit = (
            None if self.files else inputs.candidate_of(self.repository, request.candidate)
        )

    def run(self, mention_reverts: bool) -> Judgement:
        """As in an audit, a waiver may name what kept a patch from being judged."""
        try:
            validation, captured = self._judge(mention_reverts)
        except (CannotEvaluate, InputError) as error:
            lacks_build = not self.request.no_build
            judgement = self._waived(_unjudged(self.request, error), None, lacks_build=lacks_build)
            if isinstance(error, InputError) and not (self.files and judgement.is_waived):
                raise
            return judgement
        return self._waived(validation, captured, lacks_build=False)

    def _judge(self, mention_reverts: bool) -> tuple[backport.Validation, backport.Capture]:
        patched = Patched(self.commit.tree, (), (), ()) if self.commit else None
        patched = patched or apply_patch_files(self.baseline.tree, self.files)
        self.candidate = patched.tree
        chosen = self._choose(patched, mention_reverts)
        circumstances = backport.Circumstances(
            findings=tuple(chosen.findings),
            notes=(*patched.notes, *(note.message for note in chosen.notes)),
            skipped_hunks=patched.skipped_hunks,
        )
        reference = chosen.reference
        if chosen.is_operators and mention_reverts:
            reference = with_history(reference, self.repository, self.upstream)
        validation, captured = self._decide(reference, patched.tree, circumstances)
        if chosen.is_operators and not mention_reverts and validation.status == Status.REJECTED:
            searched = with_history(reference, self.repository, self.upstream)
            if searched.manifest != reference.manifest:
                return self._decide(searched, patched.tree, circumstances)
        return validation, captured

    def _choose(self, patched: Patched, mention_reverts: bool) -> Chosen:
        is_own = self.upstream.git_dir.common == self.repository.git_dir.common
        upstream = Upstream(self.upstream, is_own=is_own)
        require_readable(self.advisory)
        metadata = with_advisory(self.metadata, self.cve or "", self.advisory, [upstream])
        chooser = ReferenceChooser(
            self.baseline, patched.tree, upstream, metadata, self.request.tests, self.cve
        )
        if self.request.reference_commits:
            chosen = chooser.named(self.request.reference_commits)
            if not (patched.claims and mention_reverts):
                return chosen
            return chosen._replace(notes=chooser.follow_up_notes(chosen.reference, patched.claims))
        if not self.commit:
            return chooser.from_claims(patched.claims, are_patches=True)
        claims = claims_of_commits(self.repository, self.baseline.commit, self.commit.commit)
        return chooser.from_claims(claims, are_patches=False)

    def _decide(
        self, reference: backport.Reference, candidate: Tree, circumstances: backport.Circumstances
    ) -> tuple[backport.Validation, backport.Capture]:
        request, baseline, commit = self.request, self.baseline.tree, self.commit
        captured = backport.capture(
            reference, baseline, candidate, candidate_commit=commit.commit if commit else None
        )
        captured = replace(captured, other_checkout=commit.other_checkout if commit else None)
        if request.out is not None:
            backport.save_reference(reference, Path(request.out))
            backport.save_capture(captured, Path(request.out))
        if self.runners and not self.build and not request.no_build:
            self.build = self.runners.build_evidence(baseline, candidate)
        out = None if request.out is None else Path(request.out)
        proof = None
        if self.runners:
            proof = self.runners.reproduce(reference, baseline, candidate, captured, out)
        validation = backport.decide(
            reference.manifest,
            captured,
            build=self.build,
            no_build=request.no_build,
            gate=request.security_gate,
            reproducer=proof,
            circumstances=circumstances,
        )
        return validation, captured

    def _waived(
        self,
        validation: backport.Validation,
        captured: backport.Capture | None,
        *,
        lacks_build: bool,
    ) -> Judgement:
        if self.waivers is None:
            return Judgement(validation, captured)
        trees = (self.baseline.tree, self.candidate) if self.candidate else None
        subjects = self._subjects()
        waiver = waive_check(self.waivers, validation, subjects, trees, lacks_build=lacks_build)
        return Judgement(validation, captured, waiver)

    def _subjects(self) -> list[Subject]:
        if self.commit:
            return [(None, change_digest(self.baseline.tree, self.commit.tree))]
        return [(os.path.abspath(f.path), hashlib.sha256(f.data).hexdigest()) for f in self.files]
