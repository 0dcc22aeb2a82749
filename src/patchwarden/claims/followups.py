"""Later upstream commits that revert or amend a fix, and that a series lacks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from posixpath import basename

from patchwarden import backport
from patchwarden.backport import PathClass, classify
from patchwarden.backport.gather.blobs import language_for
from patchwarden.claims.headers import Header, read_claims
from patchwarden.claims.lines import telling
from patchwarden.claims.other_cves import cves_fixed_by, says_it_fixes
from patchwarden.claims.references import Rivals, Upstream, subject_of
from patchwarden.claims.upstream_history import (
    SHORT,
    LaterHistory,
    Related,
    Relation,
    originals_of,
    title_of,
)
from patchwarden.errors import PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.limits.audit import FOLLOW_UPS
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree
from patchwarden.syntax.reader import shared_reader


@dataclass(frozen=True)
class Carried:
    """What a series has: the commits that it cites, its subjects, and its final tree."""

    compared: frozenset[str]
    named: frozenset[str]
    subjects: frozenset[str]
    tree: Tree
    _lines: dict[str, frozenset[bytes]] = field(default_factory=dict)

    @classmethod
    def by(cls, headers: Sequence[Header], cited: Collection[Commit], tree: Tree) -> "Carried":
        """`cited` are the commits that the series' patches are compared with."""
        originals = (each for commit in cited for each in read_claims(commit.message).picked)
        named = (each for header in headers for each in read_claims(header.text).ids)
        subjects = {subject for header in headers for subject in header.subjects}
        return cls(
            frozenset(each[:SHORT] for each in (*(commit.id for commit in cited), *originals)),
            frozenset(each[:SHORT] for each in named),
            frozenset(map(title_of, subjects | set(map(subject_of, cited)))),
            tree,
        )

    def has(self, commit: Commit, upstream: Upstream) -> bool:
        """Whether a patch is compared with the commit, or the final tree has its hunks.

        Anyone can write an id or a subject into a header, so with those half of the lines will do.
        """
        names = {each[:SHORT] for each in (commit.id, *read_claims(commit.message).picked)}
        if names & self.compared:
            return True
        changes = upstream.change_of(commit)
        added = [line in self._lines_of(p) for p, each in changes.items() for line in each.added]
        gone = [
            line not in self._lines_of(path)
            for path, each in changes.items()
            if self._lines_of(path)
            for line in each.removed
        ]
        if all(added) and self._has_in_place(commit, upstream):
            return True
        is_named = bool(names & self.named)
        if not (is_named or title_of(subject_of(commit)) in self.subjects):
            return False
        is_elsewhere = not any(map(self._lines_of, changes))
        shown = [*added, *gone]
        return (is_named and is_elsewhere) or 2 * sum(shown) >= len(shown)

    def _has_in_place(self, commit: Commit, upstream: Upstream) -> bool:
        """A follow-up often repeats the fix's own lines in another function."""
        try:
            pinned = backport.pin_reference(self.tree, upstream.repository, references=[commit.id])
            return not backport.still_present(pinned, self.tree)
        except PatchwardenError:
            return False

    def _lines_of(self, path: str) -> frozenset[bytes]:
        if path not in self._lines:
            self._lines[path] = frozenset(telling((self.tree.read(path) or b"").split(b"\n")))
        return self._lines[path]


class FollowUps:
    """`expected` are the fixes that will be asked about, so that one search serves them all.

    Commits that only rewrite a fix's lines are many, and are noted only `with_rewrites`.
    """

    def __init__(
        self,
        upstream: Upstream,
        release: str | None,
        expected: Sequence[Commit],
        *,
        with_rewrites: bool = True,
    ) -> None:
        self._upstream, self._expected = upstream, set(expected)
        self._with_rewrites = with_rewrites
        self._release = release if release and upstream.find(release) else None
        self._history: LaterHistory | None = None

    def lacking(
        self, fixes: Sequence[Commit], cves: Sequence[str], carried: Carried
    ) -> tuple[list[Finding], list[Note]]:
        """A note for each later commit that the series lacks, and a finding if it needs review."""
        try:
            return self._lacking(fixes, cves, carried)
        except PatchwardenError as error:
            message = f"upstream's later commits could not be searched: {error}"
            return [Finding.of("follow_ups_unknown", message)], []

    def _lacking(
        self, fixes: Sequence[Commit], cves: Sequence[str], carried: Carried
    ) -> tuple[list[Finding], list[Note]]:
        related = self._upstream.remembered(
            ("related", self._upstream.tips, self._release, [fix.id for fix in fixes], cves),
            list[Related],
            lambda: list(self._history_for(fixes).related(fixes, cves)),
        )
        alike: dict[str, list[Related]] = {}  # one change, as it was made on several branches
        for each in sorted(related, key=lambda each: list(Relation).index(each.relation)):
            if self._upstream.change_of(each.commit):
                alike.setdefault(title_of(subject_of(each.commit)), []).append(each)
        findings, notes = [], []
        for copies in alike.values():
            if any(carried.has(each.commit, self._upstream) for each in copies):
                continue
            relation, commit, how = copies[0]
            code = "upstream_revert" if relation == Relation.REVERTS else "upstream_follow_up"
            message = (
                f"upstream {commit.id[:12]} ({subject_of(commit)[:120]}) {how}, "
                "and the series lacks it"
            )
            notes.append(Note(code, message, commit.id))
            if any(map(self._needs_review, copies)):
                findings.append(Finding.of(code, message))
        if len(notes) > FOLLOW_UPS:
            more = Note("upstream_follow_up", f"and {len(notes) - FOLLOW_UPS} more follow-ups")
            notes[FOLLOW_UPS:] = [more]
        return findings[:FOLLOW_UPS], notes

    def named_instead(self, fixes: Sequence[Commit], cves: Sequence[str]) -> Iterator[Rivals]:
        """For each CVE that the fixes do not name, the commits before them that say they fix it.

        Later ones are follow-ups, and another branch may have a fix of its own.
        """
        upstream = self._upstream
        for cve in (each for each in cves if each not in cves_fixed_by(fixes)):
            named = (each for each in self._naming_a_cve if cve in each.message.upper())
            earlier = (c for c in named if any(upstream.is_ancestor(c.id, f.id) for f in fixes))
            commits = (
                c for c in earlier if self._is_of_code(c) and says_it_fixes(c, [cve], upstream)
            )
            yield Rivals("names its CVE", tuple(islice(commits, FOLLOW_UPS)))

    @cached_property
    def _naming_a_cve(self) -> list[Commit]:
        upstream, since = self._upstream, [f"^{self._release}"] if self._release else []
        selection = ("--no-merges", "--min-parents=1", *upstream.tips, *since)
        ids = upstream.listed("-i", "--grep=CVE-[0-9]", *selection)
        return list(map(upstream.repository.commit, ids))

    def _needs_review(self, related: Related) -> bool:
        if related.relation != Relation.AMENDS:
            return related.relation == Relation.REVERTS
        return self._is_of_code(related.commit)

    def _is_of_code(self, commit: Commit) -> bool:
        return self._upstream.remembered(
            ("runtime", commit.id),
            bool,
            lambda: _changes_runtime_code(self._upstream.repository, commit),
        )

    def _history_for(self, fixes: Sequence[Commit]) -> LaterHistory:
        if self._history and self._expected.issuperset(fixes):
            return self._history
        repository, wanted = self._upstream.repository, {*fixes, *self._expected}
        originals = (each for fix in wanted for each in originals_of(repository, fix))
        oldest = min(commit.time for commit in (*wanted, *originals))
        history = self._history
        if not history or oldest < history.oldest:
            history = LaterHistory(self._upstream, oldest, self._release)
        if self._with_rewrites:
            history.expect(wanted)
        self._history = history
        return self._history


def _changes_runtime_code(repository: Repository, commit: Commit) -> bool:
    """By tokens: moving a line counts, and rewording a comment does not."""
    before = Tree(repository, repository.commit(commit.parents[0]).tree)
    after = Tree(repository, commit.tree)
    for change in before.changes_to(after):
        kind = classify(change.path)
        may_be_a_script = kind == PathClass.UNCERTAIN and "." not in basename(change.path)
        if kind == PathClass.RUNTIME or may_be_a_script:
            texts = [tree.read(change.path) or b"" for tree in (before, after)]
            if may_be_a_script and not any(text.startswith(b"#!") for text in texts):
                continue
            old, new = shared_reader().read_alike(texts, language_for(change.path, texts))
            if old.text != new.text:
                return True
    return False
