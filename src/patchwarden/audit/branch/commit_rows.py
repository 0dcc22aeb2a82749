"""A row for each commit of a range: judged as a backport, or as a change with no upstream."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from patchwarden.audit.branch.commit_range import CommitRange, Logged, Mainline
from patchwarden.audit.branch.edits import trees_of
from patchwarden.audit.branch.housekeeping import chores_in
from patchwarden.audit.branch.merges import made_on, own_changes
from patchwarden.audit.branch.origins import Origin
from patchwarden.audit.branch.version_bumps import ReleaseLine
from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer
from patchwarden.audit.judge.rows import SeriesJudge
from patchwarden.audit.records import Row
from patchwarden.backport import CveInfo
from patchwarden.backport.gather.blobs import changes_between
from patchwarden.backport.records import TestPolicy
from patchwarden.claims.headers import Header, claimed_cves
from patchwarden.claims.lines import is_product_path
from patchwarden.claims.references import NO_UPSTREAM, Citation, Upstream
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Change
from patchwarden.waivers.binding import change_digest, edits_digest

_HOUSEKEEPING = "housekeeping"
_SHORT = 12


class BranchJudge:
    def __init__(
        self, audited: CommitRange, mainline: Mainline, upstream: Upstream, line: ReleaseLine
    ) -> None:
        self._audited, self._mainline = audited, mainline
        self._repository, self._upstream, self._line = audited.repository, upstream, line

    def rows(
        self,
        origins: dict[str, Origin],
        tests: TestPolicy,
        info: CveInfo | None,
        on_each: Callable[[], object],
    ) -> list[Row]:
        """The rows in the branch's order. A merge has one only if it changes code of its own."""
        commits = self._audited.commits
        changes = [self._change(each, origins.get(each.id, Origin())) for each in commits]
        comparer = Comparer([self._upstream], tests)
        judge = SeriesJudge(
            changes,
            comparer,
            info,
            recipe=self._audited.tip_name,
            release=self._audited.base_name,
            release_commit=self._mainline.shared,
        )
        rows = []
        # Newest first: a row asks how later commits fared, and needs none of their source for it.
        for commit, change in zip(reversed(commits), reversed(changes), strict=True):
            is_chore = change.problem and change.problem.code == _HOUSEKEEPING
            if commit.id in origins or not is_chore:
                row = _named(judge.row(change), commit, change, origins.get(commit.id))
                rows.append(replace(row, version=self._audited.tip))
                comparer.forget_sources()
            on_each()
        return rows[::-1]

    def _change(self, commit: Logged, origin: Origin) -> SeriesChange:
        before, after = trees_of(self._repository, commit.id)
        message = self._repository.commit(commit.id).message
        is_merge = len(commit.parents) > 1
        changes: Sequence[Change] = ()
        cited: Citation | Finding
        try:
            if is_merge:
                changes = own_changes(self._repository, commit)
            else:
                changes = list(before.changes_to(after))
            sha256: str | None = change_digest(before, after)
            cited = self._citation(origin, changes, is_merge)
        except PatchwardenError as error:
            cited, sha256 = Finding.unjudged(error.code, str(error)), None
        notes = [Note("citation_not_upstream", self._stray(each)) for each in origin.strays[:5]]
        cves = claimed_cves("", f"Subject: {message}", anywhere=True) or ()
        problem = cited if isinstance(cited, Finding) and cited.code != NO_UPSTREAM else None
        if problem and problem.code == _HOUSEKEEPING:
            notes, cves = [Note(_HOUSEKEEPING, problem.message)], ()  # a changelog fixes no CVE
        return SeriesChange(
            name=commit.id[:_SHORT],
            header=Header.of_message(message),
            cves=cves,
            claims_a_fix=bool(cves),
            before=before,
            after=after,
            paths=frozenset(each.path for each in changes),
            sha256=sha256,
            problem=problem,
            notes=tuple(notes),
            made_on=partial(made_on, before, after),
            citation=cited,
        )

    def _citation(
        self, origin: Origin, changes: Sequence[Change], is_merge: bool
    ) -> Citation | Finding:
        if origin.error:
            raise origin.error
        chores = chores_in(self._repository, changes, self._line)
        if chores is not None and all(map(self._is_a_chore_upstream, origin.commits)):
            what = f"it changes only {' and '.join(chores)}" if chores else "it changes nothing"
            return Finding.of(_HOUSEKEEPING, what)
        if origin.commits:
            commits = tuple(map(self._upstream.repository.commit, origin.commits))
            return Citation(self._upstream, commits)
        path, name = _main_file([each.path for each in changes]), self._mainline.name
        if is_merge:
            message = "this merge resolves a conflict, or differs from a plain merge of its parents"
            return Finding.of("merge_has_changes", message, path)
        if origin.rivals:
            listed = ", ".join(each[:_SHORT] for each in origin.rivals[:10])
            message = (
                f"{len(origin.rivals)} commits of {name} fit it equally ({listed}); "
                "name the right one with `git cherry-pick -x`"
            )
            return Finding.of("upstream_ambiguous", message)
        message = f"no commit of {name} was found that it comes from; review it as new work"
        return Finding.of(NO_UPSTREAM, message, path)

    def _is_a_chore_upstream(self, commit: str) -> bool:
        """Else a commit with only the changelog of a fix would pass, though it lacks the fix."""
        repository: Repository = self._upstream.repository
        changes = changes_between(*trees_of(repository, commit), commit)
        return chores_in(repository, changes, self._line) is not None

    def _stray(self, name: str) -> str:
        if self._upstream.find(name):
            return f"it cites {name[:_SHORT]}, which is not on {self._mainline.name}"
        return f"it cites {name[:_SHORT]}, which upstream's clone lacks"


def _named(row: Row, commit: Logged, change: SeriesChange, origin: Origin | None) -> Row:
    found = origin.commits if origin else ()
    is_found = origin and found and (row.reference_claimed or not row.reference_commits)
    return replace(
        row,
        commit=commit.id,
        subject=commit.subject[:300],
        found_by=origin.found_by if origin and is_found else None,
        reference_commits=row.reference_commits or found,
        edits_sha256=edits_digest(change.before, change.after)
        if row.code_sha256 and change.sha256
        else None,
        file=row.findings[0].path or _main_file(sorted(change.paths)),
    )


def _main_file(paths: Sequence[str]) -> str | None:
    return min(paths, key=lambda path: not is_product_path(path), default=None)
