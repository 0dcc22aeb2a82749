"""Which comparison stands for a change: alone or with others, with its claim or a known fix."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.audit.judge.grouped import (
    compare_as_built,
    compare_together,
    joint_citation,
    with_their_repairs,
)
from patchwarden.backport import CveInfo, Metadata
from patchwarden.claims.followups import Carried
from patchwarden.claims.known_fixes import KnownFixes, for_a_part
from patchwarden.claims.references import Citation
from patchwarden.findings import Finding
from patchwarden.source.objects import Commit


class Choices:
    """`fixes` are the changes of a series that have rows: CVE patches, or commits."""

    def __init__(
        self,
        fixes: Sequence[SeriesChange],
        comparer: Comparer,
        info: CveInfo | None,
        carried: Carried,
        release_commit: str | None,
    ) -> None:
        self._comparer, self._info = comparer, info
        self._carried, self._release_commit = carried, release_commit
        self.by_cve: dict[str, list[SeriesChange]] = defaultdict(list)
        self._citing: dict[Commit, list[SeriesChange]] = defaultdict(list)
        self._position = {change: at for at, change in enumerate(fixes)}
        for change in fixes:
            for commit in comparer.cited(change):
                self._citing[commit].append(change)
            for cve in change.cves:
                self.by_cve[cve].append(change)
        self._repairs = with_their_repairs(fixes)
        self.best = cache(self._best)
        self.known = cache(self._known)
        self._groups: dict[object, Comparison | None] = {}

    def together(
        self, changes: Sequence[SeriesChange], citation: Citation | None, metadata: Metadata | None
    ) -> Comparison | None:
        """The changes compared as one; None where they cannot be taken so."""
        key = (tuple(changes), citation, metadata.cve if metadata else None)
        if citation and key not in self._groups:
            self._groups[key] = compare_together(changes, citation, self._comparer, metadata)
        return self._groups.get(key)

    def joint_citation(self, changes: Sequence[SeriesChange]) -> Citation | None:
        return joint_citation([self._comparer.citation(each) for each in changes])

    def metadata_alone(self, change: SeriesChange) -> Metadata | None:
        """What a CVE's entry demands is asked of all its patches together, not of each."""
        for cve in change.cves:
            if metadata := self._metadata(cve):
                return metadata if len(self.by_cve[cve]) == 1 else for_a_part(metadata)
        return None

    def _best(self, change: SeriesChange) -> Comparison | Finding:
        """As its header says, unless a known fix of its CVE does better."""
        claimed = self._as_claimed(change)
        cve = next(filter(self._metadata, change.cves), None)
        if not cve or not (known := self.known(cve)):
            return claimed
        cited = [commit for each in self.by_cve[cve] for commit in self._comparer.cited(each)]
        claim_stands = not known.findings(cited, self._carried)
        if claim_stands and isinstance(claimed, Comparison) and claimed.is_the_same_code:
            return claimed
        fix = known.choose(
            lambda fix: self._is_carried(change, cve, fix),
            has_claim=bool(cited),
            baseline=change.before,
            baseline_commit=self._release_commit,
        )
        return self._against(change, cve, fix) if fix else claimed

    def _as_claimed(self, change: SeriesChange) -> Comparison | Finding:
        """Alone if that is enough; else with those that cite the same, mend it or share its CVE."""
        alone = self._comparer.alone(change, self.metadata_alone(change))
        if isinstance(alone, Comparison) and alone.is_accepted:
            return alone
        parts = self._citing_the_same(change)
        split = self._jointly(parts, None)
        if split and split.is_accepted:
            return split
        mended = self._jointly(self._repairs.get(change, []), None)
        if mended and mended.is_accepted:
            return mended
        for cve in change.cves:
            whole = self._jointly(self.by_cve[cve], self._metadata(cve))
            if whole and whole.is_accepted:
                return whole
        if isinstance(alone, Comparison):
            split = split or compare_as_built(parts, self.joint_citation(parts), self._comparer)
            tried = filter(None, (alone, split, mended))
            return max(tried, key=lambda each: each.validation.status.rank)
        return alone

    def _against(self, change: SeriesChange, cve: str, fix: Citation) -> Comparison | Finding:
        alone = self._comparer.alone(change, self.metadata_alone(change), fix)
        group = self.by_cve[cve]
        if len(group) == 1 or (isinstance(alone, Comparison) and alone.is_the_same_code):
            return alone
        return self.together(group, fix, self._metadata(cve)) or alone

    def _is_carried(self, change: SeriesChange, cve: str, fix: Citation) -> bool:
        compared = self._against(change, cve, fix)
        return isinstance(compared, Comparison) and compared.is_the_same_code

    def _jointly(self, changes: list[SeriesChange], metadata: Metadata | None) -> Comparison | None:
        if len(changes) < 2:
            return None
        return self.together(changes, self.joint_citation(changes), metadata)

    def _citing_the_same(self, change: SeriesChange) -> list[SeriesChange]:
        same = {each for commit in self._comparer.cited(change) for each in self._citing[commit]}
        return sorted(same, key=self._position.__getitem__)

    def _known(self, cve: str) -> KnownFixes | None:
        metadata = self._metadata(cve)
        return KnownFixes(metadata, self._comparer.upstreams) if metadata else None

    def _metadata(self, cve: str) -> Metadata | None:
        return self._info.metadata(cve) if self._info and cve in self._info else None
