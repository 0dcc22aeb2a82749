"""The rows of one series. The judge gathers each change's circumstances; the ladder decides."""

import os
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.choice import Choices
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.audit.judge.final_context import FinalContext
from patchwarden.audit.judge.later_patches import UNDONE, LaterPatches
from patchwarden.audit.judge.order import SeriesOrder
from patchwarden.audit.records import CveTie, Row, shown_header
from patchwarden.backport import Circumstances, CveInfo, Validation
from patchwarden.claims.advised_fixes import AdvisedInfo
from patchwarden.claims.followups import Carried, FollowUps
from patchwarden.claims.known_fixes import KnownFixes, for_a_part, lacks_code
from patchwarden.claims.other_cves import is_said_to_fix
from patchwarden.claims.policy import judge_reference
from patchwarden.claims.references import Citation, Upstream
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding, worst_first
from patchwarden.source.objects import Commit
from patchwarden.waivers.binding import digest_of
from patchwarden.waivers.reviewed_code import PatchedFiles, code_digest


class SeriesJudge:
    """`changes` are the whole series, in order, on the release that is named `release`."""

    def __init__(
        self,
        changes: Sequence[SeriesChange],
        comparer: Comparer,
        info: CveInfo | None,
        *,
        recipe: str,
        release: str,
        release_commit: str | None,
    ) -> None:
        self._changes, self._comparer, self._info = changes, comparer, info
        self._recipe, self._release, self._release_commit = recipe, release, release_commit
        self._fixes = [change for change in changes if change.has_row]
        order = SeriesOrder(changes)
        self._later = LaterPatches(order, comparer)
        self._final_context = FinalContext(order, comparer)
        applied = [change for change in changes if change.paths]
        self._carried = Carried.by(
            [change.header for change in applied if change.header],
            [c for change in applied if change.has_row for c in comparer.cited(change)],
            changes[-1].after,
        )
        self._choices = Choices(self._fixes, comparer, info, self._carried, release_commit)
        self._follow_ups = cache(self._follow_ups_in)
        # A range may start at any commit, so what it changes elsewhere binds no waiver.
        is_range, final = changes[-1].is_commit, changes[-1].after
        self._patched = None if is_range else PatchedFiles(changes[0].before, final)

    def row(self, change: SeriesChange) -> Row:
        """Judge one change of the series. Whatever goes wrong is in its row."""
        try:
            return self._judged(change)
        except PatchwardenError as error:
            return self._failed(change, Finding.unjudged(error.code, str(error)))
        except Exception as error:  # a fault of ours must not cost the other patches their rows
            if os.environ.get("PATCHWARDEN_DEBUG"):
                raise
            message = (
                f"internal error ({type(error).__name__}); "
                "run again with PATCHWARDEN_DEBUG=1 and report it"
            )
            return self._failed(change, Finding.unjudged("internal_error", message))

    def _failed(self, change: SeriesChange, why: Finding) -> Row:
        """Its files may be what cannot be read, so a waiver is bound to the whole last tree."""
        return replace(self._row(change, [why]), code_sha256=digest_of(self._changes[-1].after.id))

    def _judged(self, change: SeriesChange) -> Row:
        if change.problem:
            return self._uncompared(change, [change.problem])
        if isinstance(self._info, AdvisedInfo):
            self._info.require_readable(change.cves)
        comparison = self._choices.best(change)
        if isinstance(comparison, Finding):
            undone = self._later.undoing_of(change)
            return self._uncompared(change, [comparison, *change.doubts, *undone])
        reference = self._reference_of(change, comparison)
        undone, superseded = self._later.effect_on(comparison)
        known = {each: cve for cve in change.cves if (each := self._choices.known(cve))}
        claims, later = judge_reference(
            reference,
            change.cves,
            {each: self._compared_with(cve) for each, cve in known.items()},
            self._follow_ups(reference.upstream),
            self._carried,
        )
        demands = [found for each, cve in known.items() for found in self._demands(cve, each)]
        is_undone = any(each.code == UNDONE for each in undone)
        circumstances = Circumstances(
            findings=(*change.doubts, *undone, *claims, *demands),
            skipped_hunks=change.skipped_hunks,
            needs_no_code=lacks_code(comparison.validation) and self._needs_no_code(change),
            prerequisites_come_later=comparison.is_supplied_by(self._changes[-1].after),
            # what differs around an undone fix is the undoing, which is named already
            context=None if is_undone else self._final_context.of(comparison),
        )
        validation = comparison.verdict(circumstances)
        return replace(
            self._row(change, validation.findings),
            upstream=str(comparison.citation.upstream.repository.path),
            reference_commits=comparison.citation.ids,
            reference_claimed=comparison.citation.is_claimed,
            found_by=reference.found_by,
            cve_ties={cve: self._tie(cve, reference) for cve in change.cves},
            judged_with=tuple(each.name for each in comparison.changes if each is not change),
            notes=(*change.notes, *superseded, *later),
            validation=validation,
            excerpts=() if validation.status.accepted else comparison.excerpts(validation),
            code_sha256=None
            if validation.status.accepted
            else self._code_of(comparison.changes, validation),
        )

    def _uncompared(self, change: SeriesChange, findings: Sequence[Finding]) -> Row:
        row = self._row(change, findings)
        has_code = not row.status.accepted and change.before.id != change.after.id
        return replace(row, code_sha256=self._code_of([change], None)) if has_code else row

    def _code_of(self, changes: Sequence[SeriesChange], validation: Validation | None) -> str:
        steps = [(each.before, each.after) for each in changes]
        return code_digest(steps, validation, self._changes[-1].after, self._patched)

    def _row(self, change: SeriesChange, findings: Sequence[Finding]) -> Row:
        ordered = worst_first(findings)
        return Row(
            path=change.name,
            cves=change.cves,
            status=ordered[0].status,
            reason_code=ordered[0].code,
            reason=str(ordered[0]),
            recipe=self._recipe,
            sha256=change.sha256,
            release=self._release,
            header=shown_header(change.header.text) if change.header else None,
            findings=ordered,
            notes=change.notes,
        )

    def _tie(self, cve: str, reference: Citation) -> CveTie:
        known = self._choices.known(cve)
        if known and known.lists(reference.commits):
            return "advisory"
        return "upstream_message" if is_said_to_fix(reference.commits, cve) else "patch"

    def _reference_of(self, change: SeriesChange, comparison: Comparison) -> Citation:
        """In a group, a patch answers for the commits that it cites itself, if it cites any."""
        own = self._comparer.citation(change)
        is_claimed = comparison.citation.is_claimed
        return own if is_claimed and isinstance(own, Citation) else comparison.citation

    def _compared_with(self, cve: str) -> list[Commit]:
        """The commits that the CVE's applied patches are taken for."""
        applied = (each for each in self._choices.by_cve[cve] if not each.problem)
        best = (each for each in map(self._choices.best, applied) if isinstance(each, Comparison))
        return [commit for each in best for commit in each.citation.commits]

    def _needs_no_code(self, change: SeriesChange) -> bool:
        """Whether it claims no fix, or another patch of each of its CVEs has the code."""
        if not change.claims_a_fix:
            return True
        others = ([c for c in self._choices.by_cve[cve] if c is not change] for cve in change.cves)
        return bool(change.cves) and all(any(map(self._has_code, each)) for each in others)

    def _has_code(self, change: SeriesChange) -> bool:
        if change.problem:
            return False
        best = self._choices.best(change)
        return isinstance(best, Comparison) and not lacks_code(best.validation)

    def _demands(self, cve: str, known: KnownFixes) -> Iterator[Finding]:
        """Findings that the entry's symbols and tests add when the patches are taken as one."""
        changes, metadata = self._choices.by_cve[cve], known.metadata
        if metadata == for_a_part(metadata):
            return
        if len(changes) == 1 and self._choices.metadata_alone(changes[0]) == metadata:
            return
        citation = self._choices.joint_citation(changes)
        if not citation and isinstance(best := self._choices.best(changes[0]), Comparison):
            citation = best.citation
        if whole := self._choices.together(changes, citation, metadata):
            yield from (each for each in whole.validation.findings if not each.status.accepted)
        else:
            message = f"the patches for {cve} cannot be taken as one change to check its metadata"
            yield Finding.of("metadata_not_checked", message)

    def _follow_ups_in(self, upstream: Upstream) -> FollowUps:
        citations = map(self._comparer.citation, self._fixes)
        ours = (c for c in citations if isinstance(c, Citation) and c.upstream is upstream)
        return FollowUps(
            upstream,
            self._release_commit,
            [commit for each in ours for commit in each.commits],
            with_rewrites=not self._changes[-1].is_commit,
        )
