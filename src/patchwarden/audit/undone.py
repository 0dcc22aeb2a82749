"""Whether a fix is still there when the whole series has been applied.

Upstream often rewrites a fix in its next one. A later patch may therefore change a fix's lines
as far as a later upstream commit does, and no further; taking the fix out always needs a person.
"""

from collections.abc import Sequence
from functools import cached_property

from patchwarden import backport
from patchwarden.audit.comparing import Comparer, Comparison
from patchwarden.audit.followups import reverts
from patchwarden.audit.lines import (
    LineChange,
    code_change,
    commit_change,
    is_code,
    line_change,
    total,
)
from patchwarden.audit.records import Note
from patchwarden.audit.replay import Link
from patchwarden.backport.records import Finding, HunkKind
from patchwarden.source.tree import Tree
from patchwarden.verdict import Status

UNDONE = "fix_undone"


class LaterPatches:
    def __init__(self, links: Sequence[Link], comparer: Comparer) -> None:
        self._links, self._comparer = links, comparer
        self._position = {link: at for at, link in enumerate(links)}
        self._changes: dict[Link, dict[str, LineChange]] = {}

    def effect_on(self, comparison: Comparison) -> tuple[list[Finding], list[Note]]:
        findings, notes = [], []
        last = comparison.links[-1]
        paths = {path for link in comparison.links for path in link.paths if is_code(path)}
        later = [link for link in self._links[self._position[last] + 1 :] if link.paths & paths]
        if not later:
            return [], []
        fix = _Fix(
            comparison, total(c for link in comparison.links for c in self._of(link).values())
        )
        final = self._links[-1].after
        if fix.gaps(final) <= fix.gaps(last.after) and not fix.lost_by(last.after, final, paths):
            return [], []
        for link in later:
            change = total(each for path, each in self._of(link).items() if path in paths)
            if not fix.is_taken_out_by(change) and fix.gaps(link.after) <= fix.gaps(link.before):
                continue
            if finding := self._judge(fix, link, change, paths):
                findings.append(finding)
            else:
                message = f"{link.step.path} changes these lines again, as upstream does"
                notes.append(Note("fix_superseded", message))
        return findings, notes

    def _judge(
        self, fix: "_Fix", link: Link, change: LineChange, paths: set[str]
    ) -> Finding | None:
        name, where = link.step.path, min(link.paths & paths)
        theirs = self._comparer.alone(link)
        whole = total(self._of(link).values())
        only_undoes = fix.is_taken_out_by(whole) and whole.added <= fix.lines.removed
        if isinstance(theirs, Comparison):
            ours, commits = fix.comparison.citation.commits, theirs.citation.commits
            follows = _follows_upstream(
                theirs, link.paths & paths, fix.lines.added & change.removed
            )
            if follows and (only_undoes or any(reverts(c, own) for c in commits for own in ours)):
                message = f"{name} reverts the fix, as upstream did; check that the CVE stays fixed"
                return Finding(Status.NEEDS_REVIEW, UNDONE, message, where)
            is_older = commits[-1].time < ours[0].time
            if follows and not (is_older and fix.is_taken_out_by(change)):
                return None
        if only_undoes:
            return Finding(Status.REJECTED, UNDONE, f"{name}, applied later, undoes the fix", where)
        message = f"{name}, applied later, changes the fix in a way not shown to be upstream's"
        return Finding(Status.NEEDS_REVIEW, UNDONE, message, where)

    def _of(self, link: Link) -> dict[str, LineChange]:
        if link not in self._changes:
            self._changes[link] = code_change(link.before, link.after)
        return self._changes[link]


class _Fix:
    def __init__(self, comparison: Comparison, lines: LineChange) -> None:
        self.comparison, self.lines = comparison, lines
        self._gaps: dict[str, int] = {}

    def gaps(self, tree: Tree) -> int:
        """How many of upstream's hunks are not in place."""
        if tree.id not in self._gaps:
            self._gaps[tree.id] = len(backport.still_present(self.comparison.reference, tree))
        return self._gaps[tree.id]

    def is_taken_out_by(self, change: LineChange) -> bool:
        added, removed = self.lines
        return bool(added or removed) and added <= change.removed and removed <= change.added

    def lost_by(self, before: Tree, after: Tree, paths: set[str]) -> bool:
        """An adapted fix has gaps from the start, so its own lines are followed too."""
        return self._is_adapted and self.is_taken_out_by(
            total(line_change(before.read(path), after.read(path)) for path in paths)
        )

    @cached_property
    def _is_adapted(self) -> bool:
        return self.gaps(self.comparison.links[-1].after) > 0


def _follows_upstream(theirs: Comparison, paths: frozenset[str], lost: frozenset[bytes]) -> bool:
    """Whether a later patch does to these files what its own reference does.

    An adapted CVE patch is sent to a person in its own row. It is enough that upstream's commit
    removes the same lines of the fix.
    """
    hunks = [hunk for hunk in theirs.validation.hunks if hunk.path in paths]
    if theirs.validation.status.accepted or (hunks and all(h.kind == HunkKind.SAME for h in hunks)):
        return True
    if not (lost and theirs.links[0].step.is_cve_patch):
        return False
    if theirs.validation.status != Status.NEEDS_REVIEW:
        return False
    repository = theirs.citation.upstream.repository
    changes = (commit_change(repository, commit) for commit in theirs.citation.commits)
    return lost <= {line for change in changes for each in change.values() for line in each.removed}
