"""Whether a fix is still there when the whole series has been applied.

Upstream often rewrites a fix in its next one. A later patch may therefore change a fix's lines
as far as a later upstream commit does, and no further; taking the fix out always needs a person.
"""

from functools import cache

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.audit.judge.order import SeriesOrder
from patchwarden.backport.records import HunkKind
from patchwarden.claims.lines import (
    LineChange,
    change_among,
    code_change,
    is_product_path,
    line_change,
    total,
)
from patchwarden.claims.upstream_history import reverts
from patchwarden.findings import Finding, Note
from patchwarden.source.tree import Tree
from patchwarden.verdict import Status

UNDONE = "fix_undone"


class _Fix:
    def __init__(self, comparison: Comparison, lines: LineChange) -> None:
        self.comparison, self.lines = comparison, lines
        self.paths = {
            path for patch in comparison.changes for path in patch.paths if is_product_path(path)
        }
        self.own = lines.added | lines.removed
        self._gaps: dict[tuple[object, ...], int] = {}

    def is_taken_out_by(self, change: LineChange) -> bool:
        added, removed = self.lines
        return bool(added or removed) and added <= change.removed and removed <= change.added

    def is_harmed(self, before: Tree, after: Tree, change: LineChange | None = None) -> bool:
        """An adapted fix lacks upstream's hunks from the start, so its own lines count too.

        `change` is what becomes of those between the trees, if that is known.
        """
        paths = sorted(path for path in self.paths if before.entry(path) != after.entry(path))
        if change is None:
            change = total(change_among(self.own, before.read(p), after.read(p)) for p in paths)
        if self.is_taken_out_by(change):
            return True
        if self.lines.added & change.removed:
            return any(self._gaps_in(after, path) for path in (*paths, *sorted(self.paths)))
        return any(
            (gaps := self._gaps_in(after, path)) and gaps > self._gaps_in(before, path)
            for path in paths
        )

    def _gaps_in(self, tree: Tree, path: str) -> int:
        """How many of upstream's hunks are not in place in a file."""
        key = path, tree.entry(path)
        if key not in self._gaps:
            self._gaps[key] = self.comparison.gaps_in(tree, path)
        return self._gaps[key]


class LaterPatches:
    def __init__(self, order: SeriesOrder, comparer: Comparer) -> None:
        self._order, self._comparer = order, comparer
        remote = (each for each in order.changes if each.is_unread)
        self._last_remote = max(map(order.position.__getitem__, remote), default=-1)
        self._change_of = cache(lambda patch: code_change(patch.before, patch.after))
        self._whole_of = cache(lambda patch: total(self._change_of(patch).values()))
        self._cited_by = cache(_cited_changes)
        self._upstreams_of = cache(lambda each: total(self._cited_by(each)))
        self._removed_upstream = cache(
            lambda each: frozenset().union(*(change.removed for change in self._cited_by(each)))
        )

    def effect_on(self, comparison: Comparison) -> tuple[list[Finding], list[Note]]:
        changes = (each for patch in comparison.changes for each in self._change_of(patch).values())
        fix, last = _Fix(comparison, total(changes)), comparison.changes[-1]
        findings: list[Finding] = []
        notes = []
        stays_harmed = cache(lambda: fix.is_harmed(last.after, self._order.final))
        for patch in self._order.near(comparison.changes, fix.paths):
            change = self._change_in(patch, fix)
            is_rewritten = not fix.lines.added.isdisjoint(change.removed)
            if not (is_rewritten or stays_harmed()):
                continue
            finding = self._undoing(fix, patch, change)
            if isinstance(finding, Finding):
                findings.append(finding)
            elif finding and stays_harmed() and (harm := _harm(fix, patch, change, findings)):
                findings.append(harm)
            elif is_rewritten:
                message = f"{patch.name} changes lines of this fix again"
                notes.append(Note("fix_superseded", message))
        if last.is_commit and len(notes) > 1:  # over years, a branch rewrites most of its lines
            message = f"{notes[0].message}, and later commits do too ({len(notes) - 1:,})"
            notes = [Note("fix_superseded", message)]
        if findings and not stays_harmed():
            findings = []  # a still later patch put it back
        if self._last_remote > self._order.position[last]:
            name = self._order.changes[self._last_remote].name[:200]
            message = f"{name} is downloaded and applied later; check that it leaves the fix alone"
            findings.append(Finding.of("later_patch_unread", message))
        return findings, notes

    def undoing_of(self, patch: SeriesChange) -> list[Finding]:
        """For a fix that has no reference: whoever waives it must know that it does not ship."""
        own = self._change_of(patch) if patch.claims_a_fix else {}
        added, removed = total(own.values())
        since = total(line_change(patch.after.read(p), self._order.final.read(p)) for p in own)
        if not ((added or removed) and added <= since.removed and removed <= since.added):
            return []
        for later in self._order.after(patch, set(own)):
            is_inverse = total(self._change_of(later).values()) == (removed, added)
            if is_inverse and not later.has_row:
                return [
                    Finding.of(UNDONE, f"{later.name}, applied later, undoes the fix", min(own))
                ]
        message = "later patches take the fix out; check that the CVE stays fixed"
        return [Finding.of(UNDONE, message, min(own), in_doubt=True)]

    def _change_in(self, patch: SeriesChange, fix: _Fix) -> LineChange:
        """What a patch does to the fix's own lines."""
        changes = self._change_of(patch)
        shared = (changes[path] for path in changes.keys() & fix.paths)
        return total(LineChange(added & fix.own, removed & fix.own) for added, removed in shared)

    def _undoing(self, fix: _Fix, patch: SeriesChange, change: LineChange) -> Finding | bool:
        """A finding if a patch takes the fix out; else whether it does what upstream does not."""
        name, shared = patch.name, patch.paths & fix.paths
        whole = self._whole_of(patch)
        only_undoes = fix.is_taken_out_by(whole) and whole.added <= fix.lines.removed
        theirs = self._comparer.alone(patch)
        lost = fix.lines.added & change.removed
        if isinstance(theirs, Comparison) and (
            self._follows_upstream(theirs, shared, lost)
            or (patch.is_commit and not fix.is_taken_out_by(change) and self._rewrites(theirs, fix))
        ):
            ours, commits = fix.comparison.citation.commits, theirs.citation.commits
            is_older = commits[-1].time < ours[0].time and fix.is_taken_out_by(change)
            if not (only_undoes or is_older or any(reverts(c, o) for c in commits for o in ours)):
                return False
            message = f"{name}, from upstream, takes the fix out; check that the CVE stays fixed"
            return Finding.of(UNDONE, message, min(shared), in_doubt=True)
        if only_undoes:
            message = f"{name}, applied later, undoes the fix"
            return Finding.of(UNDONE, message, min(shared))
        return True

    def _rewrites(self, theirs: Comparison, fix: _Fix) -> bool:
        """Whether upstream's later commit rewrites upstream's fix. A branch then does so in its
        own words, and the later commit's own row sends that to a person."""
        ours, later = map(self._upstreams_of, (fix.comparison, theirs))
        return not ours.added.isdisjoint(later.removed)

    def _follows_upstream(
        self, theirs: Comparison, paths: frozenset[str], lost: frozenset[bytes]
    ) -> bool:
        """Whether a later patch does to these files what its own reference does.

        An adapted CVE patch is sent to a person in its own row. It is enough that upstream's commit
        removes the same lines of the fix.
        """
        hunks = [
            h for h in theirs.validation.hunks if h.path in paths and h.kind != HunkKind.CONTEXT
        ]
        if theirs.validation.status.accepted or (
            hunks and all(h.kind == HunkKind.SAME for h in hunks)
        ):
            return True
        is_reviewed = theirs.changes[0].has_row and theirs.validation.status == Status.NEEDS_REVIEW
        if not (lost and is_reviewed):
            return False
        return lost <= self._removed_upstream(theirs)


def _harm(
    fix: _Fix, patch: SeriesChange, change: LineChange, earlier: list[Finding]
) -> Finding | None:
    """On a branch the first commit to harm a fix is named: asking of each costs two comparisons."""
    if (patch.is_commit and earlier) or not fix.is_harmed(patch.before, patch.after, change):
        return None
    message = f"{patch.name}, applied later, changes the fix in a way not shown to be upstream's"
    return Finding.of(UNDONE, message, min(patch.paths & fix.paths), in_doubt=True)


def _cited_changes(comparison: Comparison) -> list[LineChange]:
    """What upstream's commits do to each file."""
    cited = comparison.citation
    changes = map(cited.upstream.change_of, cited.commits)
    return [each for change in changes for each in change.values()]
