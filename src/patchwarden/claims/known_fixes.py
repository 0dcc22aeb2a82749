"""The fixes that the metadata lists for a CVE: which one to compare with, and which are carried.

The list is gathered by a program, and can hold the commit that brought the flaw.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from patchwarden import backport
from patchwarden.backport import Metadata, Validation
from patchwarden.backport.metadata import is_among
from patchwarden.claims.followups import Carried
from patchwarden.claims.headers import read_claims
from patchwarden.claims.references import Citation, Upstream
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding
from patchwarden.limits.audit import KNOWN_FIXES_TRIED
from patchwarden.source.objects import Commit
from patchwarden.source.tree import Tree


class KnownFixes:
    def __init__(self, metadata: Metadata, upstreams: Sequence[Upstream]) -> None:
        self.metadata, self._upstreams = metadata, upstreams

    def choose(
        self,
        is_carried: Callable[[Citation], bool] | None,
        *,
        has_claim: bool,
        baseline: Tree,
        baseline_commit: str | None,
    ) -> Citation | None:
        """The known fix to compare with: the one that the candidate carries, else the first.

        With `has_claim`, only one that it carries. `is_carried` is None before there is a
        candidate. A fix that may be the flaw itself comes last.
        """
        fixes = self.in_the_clones
        if len(fixes) == 1 and not has_claim:
            return fixes[0]
        carried = next(filter(is_carried, fixes), None) if is_carried else None
        if carried or has_claim or not fixes:
            return carried
        likely = (fix for fix in fixes if not self._may_be_the_flaw(fix, baseline, baseline_commit))
        return next(likely, fixes[0])

    def findings(self, commits: Sequence[Commit], carried: Carried) -> list[Finding]:
        """What is amiss if `commits` are all that the CVE's patches are taken for."""
        cve, cited = self.metadata.cve, _names_of(commits)
        if not self.metadata.known_fixes:
            message = f"--cve-info lists no fix for {cve}; add one, or check the reference yourself"
            return [Finding.of("no_known_fix", message)]
        known = self.metadata.known_fixes
        if not self.lists(commits):
            listed = _some([fix for fix in known if not is_among(fix, cited)])
            message = f"no patch for {cve} cites one of its known fixes ({listed})"
            return [Finding.of("reference_not_known_fix", message)]
        lacking = [
            [fix for fix in series if not is_among(fix, cited) and self._is_needed(fix, carried)]
            for series in self.metadata.series
            if any(is_among(fix, cited) for fix in series)
        ]
        if not lacking or not all(lacking):
            return self.unplaced(commits)
        fewest = _some(min(lacking, key=len))
        message = f"the known fix for {cve} is a series, and no patch carries {fewest}"
        return [Finding.of("fix_series_incomplete", message)]

    def unplaced(self, commits: Sequence[Commit]) -> list[Finding]:
        """A finding if the clone lacks a listed fix that `commits` are not copies of."""
        names = _names_of(commits)
        if not (lacking := [fix for fix in self.metadata.unplaced if not is_among(fix, names)]):
            return []
        listed = ", ".join(each[:200] if "/" in each else each[:12] for each in lacking[:5])
        message = (
            f"the advisory for {self.metadata.cve} also lists {listed}, which the clone lacks and "
            "which may be the rest of the fix; update the clone, with all its branches"
        )
        return [Finding.of("known_fix_not_in_clone", message)]

    def lists(self, commits: Iterable[Commit]) -> bool:
        """Whether one of the commits is a known fix, or upstream's copy of one."""
        names = _names_of(commits)
        listed = (fix for fix in self.metadata.known_fixes if is_among(fix, names))
        return not all(map(self._precedes_the_fix, listed))

    @cached_property
    def in_the_clones(self) -> list[Citation]:
        """The whole fixes that a candidate can be compared with."""
        found = (self._find(ids) for ids in self.metadata.choices or [self.metadata.references])
        usable = [fix for fix in found if fix and not self._precedes_the_fix(fix.ids[0])]
        return usable[:KNOWN_FIXES_TRIED]

    def _find(self, ids: Sequence[str]) -> Citation | None:
        for upstream in self._upstreams:
            commits = tuple(filter(None, map(upstream.find, ids)))
            if ids and len(commits) == len(ids):
                return Citation(upstream, commits, is_claimed=False)
        return None

    def _precedes_the_fix(self, name: str) -> bool:
        """A lone untyped hash from which a sure fix descends is the flaw, or half of the cure."""
        metadata = self.metadata
        in_series = is_among(name, [commit for series in metadata.series for commit in series])
        if in_series or not is_among(name, metadata.untyped) or not (own := self._find([name])):
            return False
        sure = (own.upstream.find(fix) for fix in metadata.known_fixes if metadata.is_sure(fix))
        later = (fix for fix in sure if fix and len(fix.parents) == 1)
        return any(own.upstream.is_ancestor(own.ids[0], fix.id) for fix in later)

    def _may_be_the_flaw(self, fix: Citation, baseline: Tree, commit: str | None) -> bool:
        """Nothing types it as a fix, and the baseline has it already."""
        if all(map(self.metadata.is_sure, fix.ids)):
            return False
        upstream = fix.upstream
        if commit and upstream.find(commit) and upstream.is_ancestor(fix.ids[-1], commit):
            return True
        try:
            pinned = backport.pin_reference(
                baseline, upstream.repository, references=fix.ids, metadata=self.metadata
            )
            return not backport.still_present(pinned, baseline)
        except PatchwardenError:  # it comes again, and is reported, if this fix is chosen
            return False

    def _is_needed(self, name: str, carried: Carried) -> bool:
        """A commit of a known series, unless it has no code or the final tree has it uncited."""
        if not (found := self._find([name])):
            return True
        commit, upstream = found.commits[0], found.upstream
        return bool(upstream.change_of(commit)) and not carried.has(commit, upstream)


def lacks_code(validation: Validation) -> bool:
    """Whether the reference changes only tests, documents or comments."""
    return any(each.code == "reference_changes_no_code" for each in validation.findings)


def is_the_same_code(validation: Validation) -> bool:
    """Whether the candidate makes the reference's change of code, whatever else is amiss."""
    return validation.normalized_match and not lacks_code(validation)


def for_a_part(metadata: Metadata) -> Metadata:
    """The metadata without its demands, which no one patch of several need meet."""
    return replace(
        metadata,
        prerequisite_commits=(),
        expected_symbols=(),
        required_tests=None if metadata.required_tests is None else (),
        preexisting_fix_symbols=(),
        prerequisite_symbols=(),
        initialization_checks=(),
    )


def _names_of(commits: Iterable[Commit]) -> list[str]:
    """Each commit's id, and those of the commits that upstream says it was picked from."""
    return [name for each in commits for name in (each.id, *read_claims(each.message).picked)]


def _some(ids: Sequence[str]) -> str:
    return ", ".join(each[:12] for each in ids[:5])
