"""Who names the fix in one `check`: the operator, else the candidate's claim, else the metadata."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from patchwarden import backport
from patchwarden.backport import Metadata, Reference, TestPolicy
from patchwarden.claims.followups import Carried, FollowUps
from patchwarden.claims.known_fixes import KnownFixes, is_the_same_code
from patchwarden.claims.pinning import pin_citation
from patchwarden.claims.policy import judge_reference
from patchwarden.claims.references import NO_REFERENCE, Citation, Upstream
from patchwarden.claims.search import Home
from patchwarden.errors import CannotEvaluate, InputError, PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.gate.claimed import Claim, cited_by
from patchwarden.gate.inputs import Revision
from patchwarden.source.tree import Tree

_SIGNS = {
    "subject": "its subject",
    "same_change": "its change",
    "names_cve": "the CVE that it names",
}


class Chosen(NamedTuple):
    """`is_operators` says that no claim had a part in it, so upstream's revert is only a note."""

    reference: Reference
    is_operators: bool = True
    findings: Sequence[Finding] = ()
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class ReferenceChooser:
    baseline: Revision
    candidate: Tree
    upstream: Upstream
    metadata: Metadata | None
    tests: TestPolicy
    cve: str | None

    def named(self, references: Sequence[str]) -> Chosen:
        """The commits that the operator names; with none, the metadata's first fix."""
        reference = backport.pin_reference(
            self.baseline.tree,
            self.upstream.repository,
            references=references,
            metadata=self.metadata,
            tests=self.tests,
            baseline_commit=self.baseline.commit,
            baseline_pinned=not self.baseline.is_movable,
        )
        return Chosen(reference)

    def follow_up_notes(self, reference: Reference, claims: Sequence[Claim]) -> list[Note]:
        """Upstream's later work on an operator's reference. The manifest has its reverts."""
        commits = [self.upstream.repository.commit(c) for c in reference.manifest.reference_commits]
        cves = list(dict.fromkeys(cve for claim in claims for cve in claim.cves))
        carried = self._carried(claims, Citation(self.upstream, tuple(commits)))
        later = FollowUps(self.upstream, self.baseline.commit, commits)
        notes = later.lacking(commits, cves, carried)[1]
        return [note for note in notes if note.code != "upstream_revert"]

    def from_claims(self, claims: Sequence[Claim], *, are_patches: bool) -> Chosen:
        """What the candidate cites, unless a known fix does better; judged as an audit would."""
        known = KnownFixes(self.metadata, [self.upstream]) if self.metadata else None
        claimed, failure = None, None
        listed = [self.cve] if self.cve else []
        home = None if known and known.in_the_clones else Home(self.upstream, self.baseline.commit)
        try:
            claimed = cited_by(claims, self.upstream, home, listed)
        except CannotEvaluate as error:
            failure = error
        citation = (self._known_fix(known, claimed, claims) if known else None) or claimed
        if not citation:
            if failure:
                raise failure
            if self.metadata and self.metadata.references:
                return self.named(())  # it says which commit the clone lacks
            raise self._nothing_named(claims[0].name if are_patches else "the candidate")
        reference = self._pin(citation)
        if not are_patches and not claimed:
            return Chosen(reference, findings=known.unplaced(citation.commits) if known else ())
        findings, notes = judge_reference(
            citation,
            list(dict.fromkeys([*(cve for claim in claims for cve in claim.cves), *listed])),
            {known: citation.commits} if known else {},
            FollowUps(self.upstream, self.baseline.commit, citation.commits),
            self._carried(claims, claimed),
        )
        if citation.found_by:
            message = (
                f"the header cites no commit; this one was found by {_SIGNS[citation.found_by]}"
            )
            notes.insert(0, Note("reference_found", message))
        return Chosen(reference, False, findings, notes)

    def _known_fix(
        self, known: KnownFixes, claimed: Citation | None, claims: Sequence[Claim]
    ) -> Citation | None:
        stands = claimed and not known.findings(claimed.commits, self._carried(claims, claimed))
        if claimed and stands and self._is_carried(claimed):
            return None
        return known.choose(
            self._is_carried,
            has_claim=bool(claimed),
            baseline=self.baseline.tree,
            baseline_commit=self.baseline.commit,
        )

    def _is_carried(self, citation: Citation) -> bool:
        with contextlib.suppress(PatchwardenError):  # it is reported if this one is chosen
            reference = self._pin(citation)
            captured = backport.capture(reference, self.baseline.tree, self.candidate)
            return is_the_same_code(backport.decide(reference.manifest, captured, no_build=True))
        return False

    def _carried(self, claims: Sequence[Claim], claimed: Citation | None) -> Carried:
        cited = claimed.commits if claimed else ()
        return Carried.by([claim.header for claim in claims], cited, self.candidate)

    def _pin(self, citation: Citation) -> Reference:
        return pin_citation(
            self.baseline.tree,
            citation,
            self.metadata,
            self.tests,
            baseline_commit=self.baseline.commit,
            baseline_pinned=not self.baseline.is_movable,
        )

    def _nothing_named(self, candidate: str) -> InputError:
        return InputError(
            f"no upstream fix is named: {candidate} cites no commit of "
            f"{self.upstream.repository.path}; give --reference or metadata with hashes, or name "
            "the commit in Upstream-Status, Origin or a cherry-pick line",
            code=NO_REFERENCE,
        )
