"""How later commits relate to a fix, by their messages and their place in upstream's history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cache, partial
from typing import NamedTuple

from patchwarden.claims.headers import cve_ids, read_claims
from patchwarden.claims.lines import LineChange, commit_change, line_change
from patchwarden.claims.pull_requests import PullRequests
from patchwarden.claims.references import Upstream, subject_of
from patchwarden.limits.audit import FOLLOW_UP_DAYS
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository

SHORT = 7

_ID = re.compile(r"(?:\b|(?<=-g))[0-9a-f]{7,64}\b")
"""Also at the end of what `git describe` prints."""
_REQUEST_NUMBER = re.compile(r"(?: \(#\d+\))+$")
_BRANCH_LABEL = re.compile(r"^(?:\[[^\]]{1,40}\] ?)+")
_REVERT = re.compile(r"\b(?:revert|back(?:s|ed|ing)? ?out\b|roll(?:s|ed)? ?back\b|undo)", re.I)
_REAPPLY = re.compile(r'Reapply "|Revert "Revert "')
_WINDOW = FOLLOW_UP_DAYS * 24 * 3600


class Relation(StrEnum):
    REVERTS = "reverts"
    AMENDS = "amends"
    """It cites the fix or names its CVE, on a branch that has the fix."""
    TOUCHES = "touches"
    """It only rewrites the fix's lines, or mentions it on a branch without it."""


class Related(NamedTuple):
    relation: Relation
    commit: Commit
    how: str


class LaterHistory:
    """What upstream published from the time `oldest` on, read once."""

    def __init__(self, upstream: Upstream, oldest: int, release: str | None) -> None:
        self._repository, self.oldest = upstream.repository, oldest
        self._children: dict[str, list[Commit]] = defaultdict(list)
        self._naming: dict[str, list[Commit]] = defaultdict(list)
        selection = [*upstream.tips, *([f"^{release}"] if release else [])]
        commits = _log(self._repository, oldest, *selection)
        self._requests = PullRequests(self._repository, commits)
        for commit in commits:
            for parent in commit.parents:
                self._children[parent].append(commit)
            if len(commit.parents) == 1:
                names = [each[:SHORT] for each in _ID.findall(commit.message.lower())]
                for name in {*names, *cve_ids(commit.message), title_of(subject_of(commit))}:
                    self._naming[name].append(commit)
        self._edits: dict[str, list[tuple[str, str, str]]] = {}
        self._searched: set[Commit] = set()
        self._change_of = cache(partial(commit_change, self._repository))
        self._line_changes: dict[tuple[str, str], LineChange] = {}

    def related(self, fixes: Sequence[Commit], cves: Sequence[str]) -> Iterator[Related]:
        """The later commits that bear on the fixes, the most telling relation first.

        Those that only rewrite a fix's lines are found if it was given to `expect`.
        """
        copies = {copy.id: copy for fix in fixes for copy in self._copies(fix)}
        after = self._descendants(copies.values())

        def weight(commit: Commit) -> Relation:
            return Relation.AMENDS if commit.id in after else Relation.TOUCHES

        citing = [(c, fix) for fix in copies.values() for c in self._mentioning(fix)]
        citing = [(commit, fix) for commit, fix in citing if commit.id not in copies]
        for commit, fix in citing:
            if reverts(commit, fix) and commit.time >= fix.time:
                if not self._is_taken_back(commit, fix, copies.values()):
                    yield Related(Relation.REVERTS, commit, f"reverts {fix.id[:12]}")
            elif _cites(commit, fix):
                yield Related(weight(commit), commit, f"cites {fix.id[:12]}")
        skipped = {commit.id for commit, _ in citing} | copies.keys()
        first = min(fix.time for fix in fixes)
        for cve in cves:
            for commit in self._naming.get(cve, ()):
                if commit.id not in skipped and (commit.time >= first or commit.id in after):
                    yield Related(weight(commit), commit, f"names {cve} too")
        files = {path for fix in fixes for path in self._change_of(fix)}
        for commit, how in self._requests.amending(list(copies.values()), cves, after):
            if commit.id not in skipped and files & self._change_of(commit).keys():
                yield Related(Relation.AMENDS, commit, how)
        for fix in filter(self._searched.__contains__, fixes):
            for commit in self._soon_after(fix):
                if commit.id in skipped:
                    continue
                if self._undoes(commit, fix):
                    if not self._is_taken_back(
                        commit, fix, [*copies.values(), *self._soon_after(fix)]
                    ):
                        yield Related(Relation.REVERTS, commit, f"undoes {fix.id[:12]}")
                elif self._rewrites(commit, fix):
                    yield Related(Relation.TOUCHES, commit, f"rewrites lines of {fix.id[:12]}")

    def expect(self, fixes: Iterable[Commit]) -> None:
        """Find, with one call of git, the edits that soon follow each fix in its files."""
        if not (new := set(fixes) - self._searched):
            return
        self._searched |= new
        paths = {path for fix in new for path in self._change_of(fix)}
        commits = {commit.id for fix in new for commit in self._soon_after(fix)}
        if not paths or not commits:
            return
        raw = self._repository.git(
            *("diff-tree", "--stdin", "-r", "-z", "--no-renames", "--diff-filter=M", "--"),
            *sorted(paths),
            stdin="".join(f"{each}\n" for each in sorted(commits)).encode(),
        )
        fields, commit = iter(raw.decode("utf-8", "surrogateescape").split("\0")), ""
        for part in fields:
            if not part.startswith(":"):
                commit = part
            elif (path := next(fields)) and part.startswith(":100") and " 100" in part[:12]:
                old, blob = part.split()[2:4]
                self._edits.setdefault(commit, []).append((path, old, blob))

    def _copies(self, fix: Commit) -> list[Commit]:
        """The fix, what it was picked from, and the same change on upstream's other branches."""
        originals = [fix, *originals_of(self._repository, fix)]
        picked = [
            commit
            for original in originals
            for commit in self._naming.get(original.id[:SHORT], ())
            if any(map(original.id.startswith, read_claims(commit.message).picked))
            and not reverts(commit, original)
        ]
        first = min(each.time for each in originals)
        namesakes = (c for c in self._naming.get(title_of(subject_of(fix)), ()) if c.time >= first)
        return [*originals, *picked, *(each for each in namesakes if self._is_like(each, fix))]

    def _is_like(self, commit: Commit, fix: Commit) -> bool:
        """A subject such as "Fix a leak" comes again and again, so the lines must agree too."""
        ours, theirs = (
            {line for change in changes.values() for line in change.added | change.removed}
            for changes in (self._change_of(fix), self._change_of(commit))
        )
        return 2 * len(ours & theirs) >= max(len(ours), len(theirs), 1)

    def _mentioning(self, fix: Commit) -> list[Commit]:
        by_id = [each for each in self._naming.get(fix.id[:SHORT], ()) if _cites(each, fix)]
        return [*by_id, *self._naming.get(title_of(f'Revert "{subject_of(fix)}"'), [])]

    def _is_taken_back(self, revert: Commit, fix: Commit, copies: Iterable[Commit]) -> bool:
        """Whether the fix came back after the revert. A second revert is judged by itself."""
        undoing = [each for each in self._mentioning(revert) if reverts(each, revert)]
        if any(not any(reverts(c, each) for c in self._mentioning(each)) for each in undoing):
            return True
        later = self._descendants([revert])
        same = (each for each in copies if each.id in later)
        return any(self._change_of(c) == self._change_of(fix) for c in same)

    def _descendants(self, commits: Iterable[Commit], until: float = 1e18) -> dict[str, Commit]:
        found: dict[str, Commit] = {}
        pending = list(commits)
        while pending:
            for child in self._children.get(pending.pop().id, ()):
                if child.id not in found and child.time <= until:
                    found[child.id] = child
                    pending.append(child)
        return found

    def _soon_after(self, fix: Commit) -> list[Commit]:
        found = self._descendants([fix], until=fix.time + _WINDOW).values()
        plain = (commit for commit in found if len(commit.parents) == 1)
        return sorted(plain, key=lambda commit: (commit.time, commit.id))

    def _undoes(self, commit: Commit, fix: Commit) -> bool:
        """Whether its change of code is the fix's in reverse, whatever its message says."""
        brought = commit_change(self._repository, fix) if commit.id in self._edits else {}
        if not brought or not brought.keys() <= {edit[0] for edit in self._edits[commit.id]}:
            return False
        reverse = {path: LineChange(each.removed, each.added) for path, each in brought.items()}
        return commit_change(self._repository, commit) == reverse

    def _rewrites(self, commit: Commit, fix: Commit) -> bool:
        """Whether it removes a line that the fix brought."""
        brought = self._change_of(fix)
        for path, old, new in self._edits.get(commit.id, ()):
            if path in brought and brought[path].added:
                if (old, new) not in self._line_changes:
                    blobs = map(self._repository.blob, (old, new))
                    self._line_changes[old, new] = line_change(*blobs)
                lost = brought[path].added & self._line_changes[old, new].removed
                if any(map(_is_particular, lost)):
                    return True
        return False


def originals_of(repository: Repository, fix: Commit) -> list[Commit]:
    """The commits that upstream says a fix was picked from."""
    found = (repository.find(each, ids_only=True) for each in read_claims(fix.message).picked)
    return list(filter(None, found))


def standing_reverts(
    repository: Repository, fixes: Sequence[Commit], tips: Sequence[str]
) -> list[Commit]:
    """The commits behind `tips` that revert one of the fixes, and were not reverted in turn."""
    words = ("--grep=revert", "--grep=back.* *out", "--grep=roll.* *back", "--grep=undo")
    found = _log(repository, min(fix.time for fix in fixes), "-i", "--no-merges", *words, *tips)

    def stands(revert: Commit) -> bool:
        later = found[found.index(revert) + 1 :]
        return not any(reverts(each, revert) and stands(each) for each in later)

    return [each for each in found if any(reverts(each, fix) for fix in fixes) and stands(each)]


def reverts(commit: Commit, fix: Commit) -> bool:
    """Whether a commit's message says that it takes another back."""
    subject = subject_of(commit)
    if commit.id == fix.id or not _REVERT.search(commit.message):
        return False
    if _cites(commit, fix):
        return not _REAPPLY.match(subject) or f"reverts commit {fix.id}" in commit.message
    return title_of(subject) == title_of(f'Revert "{subject_of(fix)}"')


def title_of(subject: str) -> str:
    """A subject without what a forge or a backport adds to it."""
    return _BRANCH_LABEL.sub("", _REQUEST_NUMBER.sub("", subject.strip())).lower()


def _cites(commit: Commit, fix: Commit) -> bool:
    return any(map(fix.id.startswith, _ID.findall(commit.message.lower())))


def _is_particular(line: bytes) -> bool:
    """`return NULL;` and the like come and go all over a file."""
    return not re.fullmatch(rb"\W*(?:return|goto|break|continue|else|endif)[\w(-]{0,12}\W*", line)


def _log(repository: Repository, since: int, *selection: str) -> list[Commit]:
    """Oldest first."""
    form = "--format=%H %T %ct %P%n%B"
    log = repository.git("log", "-z", "--reverse", form, f"--max-age={since}", *selection)
    commits = []
    for record in filter(None, log.decode("utf-8", "replace").split("\0")):
        head, _, message = record.partition("\n")
        commit_id, tree, when, *parents = head.split()
        commits.append(Commit(commit_id, tree, tuple(parents), int(when), message))
    return commits
