"""The rows of one applied series: each CVE patch alone, with its CVE's others, and at the end."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.audit.apply.base_tree import BaseTree
from patchwarden.audit.apply.replay import AppliedPatch
from patchwarden.audit.judge.comparison import NO_PREREQUISITE, Comparer, Comparison
from patchwarden.audit.judge.grouped import compare_together
from patchwarden.audit.judge.later_patches import LaterPatches
from patchwarden.audit.plan import row_for, unjudged
from patchwarden.audit.records import Row
from patchwarden.backport import CveInfo, Metadata
from patchwarden.backport.records import Validation
from patchwarden.claims.followups import Carried, FollowUps
from patchwarden.claims.known_fixes import for_a_part, known_fix_findings, names_of, other_cves
from patchwarden.claims.references import Citation, Upstream
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.source.objects import Commit

NO_CODE = "reference_changes_no_code"


class SeriesJudge:
    """`wanted` are the CVE patches to give rows for."""

    def __init__(
        self,
        recipe: str,
        ground: BaseTree,
        links: Sequence[AppliedPatch],
        wanted: Collection[AppliedPatch],
        comparer: Comparer,
        info: CveInfo | None,
    ) -> None:
        self._recipe, self._ground, self._links, self._wanted = recipe, ground, links, wanted
        self._comparer, self._info = comparer, info
        self._later = LaterPatches(links, comparer)
        self._by_cve: dict[str, list[AppliedPatch]] = defaultdict(list)
        for link in links:
            for cve in link.step.cves:
                self._by_cve[cve].append(link)
        self._groups: dict[tuple[tuple[AppliedPatch, ...], str | None], Comparison | None] = {}
        self._histories: dict[Upstream, FollowUps] = {}

    def row(self, link: AppliedPatch) -> Row:
        warnings = link.patch.warnings if link.patch else ()
        try:
            row = self._judged(link)
        except PatchwardenError as error:
            row = row_for(link.step, self._recipe, unjudged(error.code, str(error)))
        except Exception as error:  # a fault of ours must not cost the other patches their rows
            if os.environ.get("PATCHWARDEN_DEBUG"):
                raise
            message = (
                f"internal error ({type(error).__name__}); "
                "run again with PATCHWARDEN_DEBUG=1 and report it"
            )
            row = row_for(link.step, self._recipe, unjudged("internal_error", message))
        notes = (*row.notes, *(Note("patch_text_skipped", each) for each in warnings))
        return replace(row, release=self._ground.name, notes=notes)

    def _judged(self, link: AppliedPatch) -> Row:
        if problem := self._not_applied(link):
            return row_for(link.step, self._recipe, problem)
        findings = [*filter(None, [link.step.doubt]), *map(_not_compared, link.failures)]
        comparison = self._best_comparison(link)
        if isinstance(comparison, Finding):
            return row_for(link.step, self._recipe, comparison, *findings)
        cited = self._comparer.citation(link)
        own = cited.commits if isinstance(cited, Citation) else ()
        undone, notes = self._later.effect_on(comparison)
        findings += [*undone, *other_cves(link.step.cves, own), *self._against_info(link)]
        is_no_code = any(each.code == NO_CODE for each in comparison.validation.findings)
        settled = [NO_CODE] if is_no_code and self._has_code(link) else []
        if comparison.is_supplied_by(self._links[-1].after):
            settled.append(NO_PREREQUISITE)
            message = "it uses names that only a later patch defines or removes; check the two"
            findings.append(Finding.of("prerequisite_comes_later", message))
        validation = backport.with_findings(comparison.validation, findings, without=settled)
        if not validation.status.accepted:
            validation = _led_by(validation, _skipped_hunks(link))
        return Row(
            path=link.step.path,
            cves=link.step.cves,
            status=validation.status,
            reason_code=validation.reason_code,
            reason=validation.reason,
            recipe=self._recipe,
            sha256=link.step.sha256,
            upstream=str(comparison.citation.upstream.repository.path),
            reference_commits=comparison.citation.ids,
            reference_claimed=True,
            judged_with=tuple(each.step.path for each in comparison.links if each is not link),
            findings=validation.findings,
            notes=(*link.step.notes, *notes, *self._follow_ups(link)),
            validation=validation,
            excerpts=() if validation.status.accepted else comparison.excerpts(validation),
        )

    def _not_applied(self, link: AppliedPatch) -> Finding | None:
        """A tag lacks files that a release tarball has, such as `configure`; the rest is judged."""
        for failure in link.failures:
            is_generated = failure.code == "patch_target_missing" and self._ground.commit
            if not (is_generated and link.paths):
                return unjudged(failure.code, f"on {self._ground.name}, {failure}")
        return link.problem

    def _best_comparison(self, link: AppliedPatch) -> Comparison | Finding:
        """Alone if that is enough; else with the patches that cite the same, or share its CVE."""
        alone = self._comparer.alone(link, self._metadata_alone(link))
        if isinstance(alone, Comparison) and alone.validation.status.accepted:
            return alone
        split = self._together(self._citing_the_same(link), None)
        if split and split.validation.status.accepted:
            return split
        for cve in link.step.cves:
            whole = self._together(self._by_cve[cve], self._metadata(cve))
            if whole and whole.validation.status.accepted:
                return whole
        if split and isinstance(alone, Comparison):
            return max(alone, split, key=lambda each: each.validation.status.rank)
        return alone

    def _citing_the_same(self, link: AppliedPatch) -> list[AppliedPatch]:
        own = self._cited(link)
        return [each for each in self._cve_links if set(own) & set(self._cited(each))]

    def _together(self, links: list[AppliedPatch], metadata: Metadata | None) -> Comparison | None:
        key = (tuple(links), metadata.cve if metadata else None)
        if len(links) > 1 and key not in self._groups:
            applier = self._ground.applier
            self._groups[key] = compare_together(links, self._comparer, applier, metadata)
        return self._groups.get(key)

    def _has_code(self, link: AppliedPatch) -> bool:
        """Whether another patch of each of its CVEs carries the code, so that this one need not."""
        return bool(link.step.cves) and all(
            any(self._changes_code(other) for other in self._by_cve[cve] if other is not link)
            for cve in link.step.cves
        )

    def _changes_code(self, link: AppliedPatch) -> bool:
        if self._not_applied(link):
            return False
        alone = self._comparer.alone(link, self._metadata_alone(link))
        return isinstance(alone, Comparison) and all(
            finding.code != NO_CODE for finding in alone.validation.findings
        )

    def _metadata(self, cve: str) -> Metadata | None:
        return self._info.metadata(cve) if self._info and cve in self._info else None

    def _metadata_alone(self, link: AppliedPatch) -> Metadata | None:
        """What a CVE's entry demands is asked of all its patches together, not of each."""
        for cve in link.step.cves:
            if metadata := self._metadata(cve):
                return metadata if len(self._by_cve[cve]) == 1 else for_a_part(metadata)
        return None

    def _against_info(self, link: AppliedPatch) -> Iterator[Finding]:
        for cve in link.step.cves if self._info else ():
            metadata, links = self._metadata(cve), self._by_cve[cve]
            cited = names_of(commit for each in links for commit in self._cited(each))
            known, series = (metadata.known_fixes, metadata.series) if metadata else ((), ())
            needed = [[fix for fix in each if self._is_needed(fix, cited)] for each in series]
            yield from known_fix_findings(cve, known, needed, cited)
            if metadata and metadata != for_a_part(metadata):
                yield from self._demands(cve, metadata)

    def _demands(self, cve: str, metadata: Metadata) -> Iterator[Finding]:
        """Findings that the entry's symbols and tests add when the patches are taken as one."""
        links = self._by_cve[cve]
        if len(links) == 1 and self._metadata_alone(links[0]) == metadata:
            return
        if whole := compare_together(links, self._comparer, self._ground.applier, metadata):
            yield from (each for each in whole.validation.findings if not each.status.accepted)
        else:
            message = f"the patches for {cve} cannot be taken as one change to check its metadata"
            yield Finding.of("metadata_not_checked", message)

    def _is_needed(self, fix: str, cited: list[str]) -> bool:
        """A commit of a known series, unless it has no code or the final tree has it uncited."""
        for upstream in self._comparer.upstreams:
            if (commit := upstream.find(fix)) and commit.id not in cited:
                return bool(upstream.change_of(commit)) and not self._carried.has(commit, upstream)
        return True

    def _follow_ups(self, link: AppliedPatch) -> list[Note]:
        cited = self._comparer.citation(link)
        if isinstance(cited, Finding):
            return []
        upstream = cited.upstream
        try:
            if upstream not in self._histories:
                release = self._ground.commit and upstream.find(self._ground.commit)
                self._histories[upstream] = FollowUps(
                    upstream,
                    self._fixes(self._wanted, upstream),
                    min(fix.time for fix in self._fixes(self._cve_links, upstream)),
                    release.id if release else None,
                )
            return self._histories[upstream].notes(cited.commits, link.step.cves, self._carried)
        except PatchwardenError as error:
            return [Note("follow_ups_unknown", f"later commits could not be searched: {error}")]

    def _fixes(self, links: Collection[AppliedPatch], upstream: Upstream) -> set[Commit]:
        citations = map(self._comparer.citation, links)
        ours = (c for c in citations if isinstance(c, Citation) and c.upstream is upstream)
        return {commit for each in ours for commit in each.commits}

    def _cited(self, link: AppliedPatch) -> tuple[Commit, ...]:
        cited = self._comparer.citation(link)
        return cited.commits if isinstance(cited, Citation) else ()

    @cached_property
    def _cve_links(self) -> list[AppliedPatch]:
        return [link for link in self._links if link.step.is_cve_patch]

    @cached_property
    def _carried(self) -> Carried:
        applied = [link for link in self._links if link.paths]
        cited = [c for link in applied if link.step.is_cve_patch for c in self._cited(link)]
        patches = [link.patch for link in applied if link.patch]
        return Carried.by(patches, cited, self._links[-1].after)


def _skipped_hunks(link: AppliedPatch) -> list[Finding]:
    """The file shows them and the build lacks them, which a reader of the patch would not see."""
    skipped = link.patch.skipped_hunks if link.patch else ()
    return [Finding.of("patch_text_skipped", each) for each in skipped]


def _led_by(validation: Validation, findings: list[Finding]) -> Validation:
    """With findings that go before the others of their status."""
    return backport.with_findings(
        replace(validation, findings=(*findings, *validation.findings)), ()
    )


def _not_compared(failure: PatchwardenError) -> Finding:
    message = (
        f"the tag lacks a file that the patch changes, so that part was not compared: {failure}"
    )
    return Finding.of("patch_target_missing", message, in_doubt=True)
