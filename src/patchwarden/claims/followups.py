"""Later upstream commits that revert, cite or soon rewrite a fix, and that the series lacks."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from patchwarden.claims.headers import cve_ids, read_claims
from patchwarden.claims.lines import LineChange, commit_change, line_change, telling
from patchwarden.claims.references import PUBLISHED, Upstream, subject_of
from patchwarden.findings import Note
from patchwarden.limits.audit import FOLLOW_UP_DAYS, FOLLOW_UPS
from patchwarden.source.objects import Commit
from patchwarden.source.patch import Patch
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_ID = re.compile(r"\b[0-9a-f]{7,64}\b")
_REQUEST_NUMBER = re.compile(r"(?: \(#\d+\))+$")
_REVERT = re.compile(r"\brevert", re.I)
_SHORT = 7
_WINDOW = FOLLOW_UP_DAYS * 24 * 3600


@dataclass(frozen=True)
class Carried:
    """What a series has: the commits that it cites, its subjects, and its final tree."""

    ids: frozenset[str]
    subjects: frozenset[str]
    tree: Tree
    _lines: dict[str, frozenset[bytes]] = field(default_factory=dict)

    @classmethod
    def by(cls, patches: Sequence[Patch], cited: Collection[Commit], tree: Tree) -> "Carried":
        ids = {each for patch in patches for each in read_claims(patch.header).ids}
        subjects = {message.subject for patch in patches for message in patch.messages}
        return cls(
            frozenset(each[:_SHORT] for each in ids | {commit.id for commit in cited}),
            frozenset(map(_title, subjects | set(map(subject_of, cited)))),
            tree,
        )

    def has(self, commit: Commit, upstream: Upstream) -> bool:
        """By id, as another branch's copy of the same change, or by its lines."""
        names = (commit.id, *read_claims(commit.message).picked)
        if any(name[:_SHORT] in self.ids for name in names):
            return True
        if _title(subject_of(commit)) in self.subjects and not _REVERT.match(commit.message):
            return True
        changes = upstream.change_of(commit)
        ours = {path: self._lines_of(path) for path in changes}
        return any(change.added for change in changes.values()) and all(
            change.added <= ours[path] and not change.removed & ours[path]
            for path, change in changes.items()
        )

    def _lines_of(self, path: str) -> frozenset[bytes]:
        if path not in self._lines:
            self._lines[path] = frozenset(telling((self.tree.read(path) or b"").split(b"\n")))
        return self._lines[path]


class FollowUps:
    """`oldest` is the time of the series' first fix; `fixes` are those that may be asked about."""

    def __init__(
        self, upstream: Upstream, fixes: Collection[Commit], oldest: int, release: str | None
    ) -> None:
        self._upstream, self._range = upstream, (oldest, release)
        self._history = cache(lambda: _LaterHistory(upstream.repository, fixes, oldest, release))

    def notes(self, fixes: Sequence[Commit], cves: Sequence[str], carried: Carried) -> list[Note]:
        related = self._upstream.remembered(
            ("related", self._range, [fix.id for fix in fixes], cves),
            list[tuple[str, Commit, str]],
            lambda: list(self._history().related(fixes, cves)),
        )
        notes: list[Note] = []
        seen: set[str] = set()
        for code, commit, relation in related:
            title = _title(subject_of(commit))
            if title not in seen and not carried.has(commit, self._upstream):
                message = (
                    f"upstream {commit.id[:12]} ({subject_of(commit)[:120]}) {relation}, "
                    "and the series lacks it"
                )
                notes.append(Note(code, message, commit.id))
            seen.add(title)
        if (more := len(notes) - FOLLOW_UPS) > 0:
            notes[FOLLOW_UPS:] = [Note("upstream_follow_up", f"and {more} more follow-ups")]
        return notes


class _LaterHistory:
    """What upstream published from the time `oldest` on, read once."""

    def __init__(
        self, repository: Repository, fixes: Collection[Commit], oldest: int, release: str | None
    ) -> None:
        self._repository = repository
        self._commits = _published_since(repository, oldest, release)
        self._children: dict[str, list[Commit]] = defaultdict(list)
        self._naming: dict[str, list[Commit]] = defaultdict(list)
        for commit in self._commits:
            for parent in commit.parents:
                self._children[parent].append(commit)
            if len(commit.parents) == 1:
                names = [each[:_SHORT] for each in _ID.findall(commit.message)]
                for name in {*names, *cve_ids(commit.message), _title(subject_of(commit))}:
                    self._naming[name].append(commit)
        self._changes = {fix.id: commit_change(repository, fix) for fix in fixes}
        self._soon = {fix.id: self._soon_after(fix) for fix in fixes}
        self._edits = self._edits_of_their_files()
        self._line_changes: dict[tuple[str, str], LineChange] = {}

    def related(
        self, fixes: Sequence[Commit], cves: Sequence[str]
    ) -> Iterator[tuple[str, Commit, str]]:
        """The most telling relation first."""
        for fix in fixes:
            by_title = self._naming.get(_title(f'Revert "{subject_of(fix)}"'), [])
            for commit in (*self._citing(fix), *by_title):
                if reverts(commit, fix) and commit.time >= fix.time:
                    yield "upstream_revert", commit, f"reverts {fix.id[:12]}"
        for fix in fixes:
            for commit in self._citing(fix):
                yield "upstream_follow_up", commit, f"cites {fix.id[:12]}"
        for fix in fixes:
            for commit in self._soon[fix.id]:
                if self._rewrites(commit, self._changes[fix.id]):
                    yield "upstream_follow_up", commit, f"rewrites lines of {fix.id[:12]}"
        first = min(fix.time for fix in fixes)
        for cve in cves:
            for commit in self._naming.get(cve, ()):
                if commit.time >= first and commit_change(self._repository, commit):
                    yield "upstream_follow_up", commit, f"names {cve} too"

    def _citing(self, fix: Commit) -> list[Commit]:
        return [each for each in self._naming.get(fix.id[:_SHORT], ()) if _cites(each, fix)]

    def _soon_after(self, fix: Commit) -> list[Commit]:
        found: dict[str, Commit] = {}
        pending = [fix]
        while pending:
            for child in self._children.get(pending.pop().id, ()):
                if child.id not in found and child.time <= fix.time + _WINDOW:
                    found[child.id] = child
                    pending.append(child)
        plain = (commit for commit in found.values() if len(commit.parents) == 1)
        return sorted(plain, key=lambda commit: (commit.time, commit.id))

    def _edits_of_their_files(self) -> dict[str, list[tuple[str, str, str]]]:
        """For each commit soon after a fix: the fixes' files that it edits, with both blobs."""
        paths = {path for change in self._changes.values() for path in change}
        commits = {commit.id for soon in self._soon.values() for commit in soon}
        edits: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
        if not paths or not commits:
            return edits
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
                old, new = part.split()[2:4]
                edits[commit].append((path, old, new))
        return edits

    def _rewrites(self, commit: Commit, fix: dict[str, LineChange]) -> bool:
        """Whether it removes a line that the fix brought."""
        for path, old, new in self._edits.get(commit.id, ()):
            if path in fix and fix[path].added:
                if (old, new) not in self._line_changes:
                    blobs = map(self._repository.blob, (old, new))
                    self._line_changes[old, new] = line_change(*blobs)
                if any(map(_is_particular, fix[path].added & self._line_changes[old, new].removed)):
                    return True
        return False


def reverts(commit: Commit, fix: Commit) -> bool:
    return bool(_REVERT.search(commit.message)) and (
        _cites(commit, fix) or f'Revert "{subject_of(fix)}"' in subject_of(commit)
    )


def _cites(commit: Commit, fix: Commit) -> bool:
    return any(map(fix.id.startswith, _ID.findall(commit.message)))


def _is_particular(line: bytes) -> bool:
    """`return NULL;` and the like come and go all over a file."""
    return not re.fullmatch(rb"\W*(?:return|goto|break|continue|else|endif)[\w(-]{0,12}\W*", line)


def _title(subject: str) -> str:
    return _REQUEST_NUMBER.sub("", subject.strip()).lower()


def _published_since(repository: Repository, time: int, release: str | None) -> list[Commit]:
    """Oldest first, without what the release has."""
    log = repository.git(
        *("log", "-z", "--reverse", "--format=%H %T %ct %P%n%B", f"--max-age={time}"),
        *PUBLISHED,
        *([f"^{release}"] if release else []),
    )
    commits = []
    for record in filter(None, log.decode("utf-8", "replace").split("\0")):
        head, _, message = record.partition("\n")
        commit_id, tree, when, *parents = head.split()
        commits.append(Commit(commit_id, tree, tuple(parents), int(when), message))
    return commits
