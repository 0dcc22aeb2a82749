"""Which upstream commits a branch's commit comes from.

This only chooses what to compare it with, and every choice is a commit of upstream's branch.
What a message claims goes before what the content resembles: a commit that says it is one fix
must not pass for being a copy of something else.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from patchwarden.audit.branch.commit_range import CommitRange, Logged, Mainline
from patchwarden.audit.branch.edits import Edit
from patchwarden.audit.branch.upstream_index import UpstreamIndex, bare_title, numbers_in
from patchwarden.audit.records import FoundBy
from patchwarden.claims.headers import read_claims
from patchwarden.claims.references import Upstream, in_order
from patchwarden.errors import LimitExceeded, PatchwardenError
from patchwarden.limits.audit import CITED_COMMITS, SPLIT_PARTS
from patchwarden.source.objects import Commit

_BACKPORT = r"\b(?:back-?port(?:s|ed|ing)?|cherry[- ]pick(?:s|ed)?)(?: of| from)?:?\s{1,3}"
_COMMIT = r"(?:the )?(?:(?:master|main|upstream) )?commit:?\s{1,12}"
_BACKPORTED_ID = re.compile(
    rf"{_BACKPORT}(?:{_COMMIT}|https?://\S{{1,200}}/commit/)?([0-9a-f]{{7,64}})\b", re.I
)
_BACKPORTED_REQUEST = re.compile(
    rf"{_BACKPORT}(?:PR ?|pull request )?(?:#|!|GH-|https?://\S{{1,200}}/(?:pull|merge_requests)/)"
    r"(\d{1,9})\b",
    re.I,
)
_KERNEL_FORM = re.compile(r"^(?:commit \w+ upstream|\[ ?upstream commit )", re.I | re.M)
_FEWEST_WORDS = 4
"""A shorter subject, such as "Fix a typo", is no claim to be a particular commit."""


@dataclass(frozen=True)
class Origin:
    """`rivals` fit equally well, so none was chosen. `strays` are cited, and not upstream's."""

    commits: tuple[str, ...] = ()
    found_by: FoundBy | None = None
    rivals: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()
    error: PatchwardenError | None = None


class OriginFinder:
    """`upstream` must count only the mainline's commits as published."""

    def __init__(self, audited: CommitRange, mainline: Mainline, upstream: Upstream) -> None:
        self._repository, self._upstream = audited.repository, upstream
        self._commits = [each for each in audited.commits if len(each.parents) < 2]
        self._index = UpstreamIndex(mainline)
        self._edit = cache(lambda commit: Edit.of(self._repository, commit))

    def find_all(self, on_each: Callable[[], object] = lambda: None) -> dict[str, Origin]:
        """The origin of each commit that is no merge, by its id."""
        self._ask_ahead()
        origins = {}
        for commit in self._commits:
            try:
                origins[commit.id] = self._origin(commit)
            except PatchwardenError as error:
                origins[commit.id] = Origin(error=error)
            on_each()
        for parts in self._runs():
            if all(origins[each.id].commits or origins[each.id].error for each in parts):
                continue
            if whole := self._split_from(parts, [origins[each.id] for each in parts]):
                for each in (each for each in parts if not origins[each.id].commits):
                    found = Origin(whole, "same_change", strays=origins[each.id].strays)
                    origins[each.id] = found
        return origins

    def _ask_ahead(self) -> None:
        """One walk of upstream's history answers for the whole range."""
        messages = (self._repository.commit(each.id).message for each in self._commits)
        ids = [each for message in messages for each in _cited_ids(message)[:CITED_COMMITS]]
        ids += [each.id for each in self._commits]
        self._upstream.published(filter(None, map(self._upstream.find, ids)))

    def _origin(self, commit: Logged) -> Origin:
        if self._published(commit.id):
            return Origin((commit.id,), "same_commit")
        message = self._repository.commit(commit.id).message
        ids = _cited_ids(message)
        if len(ids) > CITED_COMMITS:
            raise LimitExceeded(f"it cites over the limit of {CITED_COMMITS} commits; split it")
        traced = {each: self._traced(each) for each in ids}
        if cited := [found for each in traced.values() for found in each]:
            form: FoundBy = "upstream_line" if _KERNEL_FORM.search(message) else "cherry_pick_line"
            origin = Origin(self._without_copies(cited), form)
        else:
            origin = self._uncited(commit, message)
        return replace(origin, strays=tuple(each for each in ids if not traced[each]))

    def _published(self, name: str) -> Commit | None:
        found = self._upstream.find(name)
        return found if found and self._upstream.published([found]) else None

    def _traced(self, name: str) -> list[Commit]:
        """A commit of another stable branch leads on to what it was picked from."""
        if not (found := self._upstream.find(name)):
            return []
        names = [name] if self._published(name) else _cited_ids(found.message)[:CITED_COMMITS]
        commits: list[Commit] = []
        for commit in filter(None, map(self._published, names)):
            is_merge = len(commit.parents) > 1
            ids = [each.id for each in self._index.merged_by(commit.id)] if is_merge else []
            commits += map(self._upstream.repository.commit, ids or [commit.id])
        return commits

    def _without_copies(self, cited: Sequence[Commit]) -> tuple[str, ...]:
        """Several lines are a squash, but for one that came along in another's own message."""
        copied = {name for each in cited for name in _cited_ids(each.message)}
        kept = [each for each in cited if not any(map(each.id.startswith, copied))]
        return tuple(each.id for each in in_order(kept or cited))

    def _uncited(self, commit: Logged, message: str) -> Origin:
        title, edit = bare_title(commit.subject), self._edit(commit.id)
        numbers = [*numbers_in(commit.subject), *_BACKPORTED_REQUEST.findall(message)]
        requests = [way for each in numbers[:CITED_COMMITS] for way in self._index.of_request(each)]
        namesakes = self._index.titled(title) if title else []
        origin = (
            self._by_request(commit, requests, namesakes)
            or self._by_author_and_subject(commit, namesakes)
            or self._best(commit, self._index.making(edit), "same_change")
            or self._best(commit, [e for e in namesakes if self._is_like(edit, e)], "subject")
        )
        if origin and origin.commits and edit.is_same_as(self._sum(origin.commits)):
            return origin
        return self._squashed(commit, message, origin) or origin or Origin()

    def _by_request(
        self, commit: Logged, requests: list[list[Logged]], namesakes: list[Logged]
    ) -> Origin | None:
        """The number may as well be an issue's, so a subject or a file must agree too."""
        edit, inside = self._edit(commit.id), [each for way in requests for each in way]
        if named := [each for each in inside if each in namesakes]:
            return self._best(commit, named, "pull_request")
        if any(each.author == commit.author for each in namesakes):
            return None
        if same := [each for each in inside if edit.is_same_as(self._index.edit(each.id))]:
            return self._best(commit, same, "pull_request")
        ways = [tuple(each.id for each in way) for way in requests]
        ways = [way for way in dict.fromkeys(ways) if self._sum(way).files & edit.files]
        carried = [way for way in ways if self._sum(way).share_in(edit) >= 0.5]
        if carried or len(ways) == 1:
            ids = {each for way in carried or ways for each in way}
            found = self._index.in_order([each for each in inside if each.id in ids])
            together = Origin(tuple(each.id for each in found), "pull_request")
            if len(carried) < 2 or edit.share_in(self._sum(together.commits)) > max(
                edit.share_in(self._sum(way)) for way in carried
            ):
                return together
        return Origin((), "pull_request", tuple(w[-1] for w in ways)) if ways else None

    def _by_author_and_subject(self, commit: Logged, namesakes: list[Logged]) -> Origin | None:
        own, edit = [e for e in namesakes if e.author == commit.author], self._edit(commit.id)
        at_once = [each for each in own if each.authored == commit.authored]
        if len(own) == 1 and (at_once or len(bare_title(commit.subject).split()) >= _FEWEST_WORDS):
            return self._best(commit, own, "author_and_subject")
        if len(at_once) == 1 and self._is_like(edit, at_once[0]):
            return self._best(commit, at_once, "author_and_subject")
        related = [e for e in own if e in at_once or self._index.edit(e.id).files & edit.files]
        if len(own) > 1 and not at_once and not any(self._is_like(edit, e) for e in related):
            if same := self._best(commit, self._index.making(edit), "same_change"):
                return same
            rivals = tuple(each.id for each in related)
            return Origin((), "author_and_subject", rivals) if len(rivals) > 1 else None
        return self._best(commit, related, "author_and_subject")

    def _best(self, commit: Logged, candidates: list[Logged], how: FoundBy) -> Origin | None:
        """The one that most speaks for. Picking a commit keeps its author and its date."""
        edit, title = self._edit(commit.id), bare_title(commit.subject)

        def evidence(other: Logged) -> tuple[bool, ...]:
            return (
                edit.is_same_as(self._index.edit(other.id)),
                (other.author, other.authored) == (commit.author, commit.authored),
                bare_title(other.subject) == title,
                self._is_like(edit, other),
            )

        if len(set(candidates)) > 1:
            most = max(map(evidence, candidates))
            candidates = [each for each in candidates if evidence(each) == most]
        ids = tuple(dict.fromkeys(each.id for each in candidates))
        if len(ids) > 1:
            return Origin((), how, ids)
        return Origin(ids, how) if ids else None

    def _is_like(self, edit: Edit, other: Logged) -> bool:
        theirs = self._index.edit(other.id)
        return edit.is_same_as(theirs) or max(edit.share_in(theirs), theirs.share_in(edit)) >= 0.5

    def _sum(self, commits: Sequence[str]) -> Edit:
        return Edit.sum(map(self._index.edit, commits))

    def _squashed(self, commit: Logged, message: str, origin: Origin | None) -> Origin | None:
        """The commits whose subjects the message lists; or some that add up to its very change."""
        edit, claimed = self._edit(commit.id), origin.commits if origin else ()
        if origin and edit.telling and edit.telling <= self._sum(claimed).telling:
            return None
        titles = (bare_title(line.strip("*- \t")) for line in message.split("\n")[:1000])
        listed = [each for title in titles if title for each in self._index.titled(title)]
        listed = [each for each in listed if self._index.edit(each.id).share_in(edit) >= 0.5]
        near = self._index.written_near(commit, edit)
        near = [each for each in near if self._index.edit(each.id).share_in(edit) >= 0.5]
        for parts, is_listed in ((listed, True), (listed + near, False)):
            ids = tuple(each.id for each in self._index.in_order(parts))
            if len(ids) < 2 or not set(claimed) <= set(ids):
                continue
            is_clear = len({bare_title(each.subject) for each in parts}) == len(ids)
            if edit.is_same_as(self._sum(ids)) or (is_listed and is_clear):
                return Origin(ids, "subject" if is_listed else "same_change")
        return None

    def _runs(self) -> Iterator[Sequence[Logged]]:
        """Every few commits that follow one another, the shortest runs first."""
        for size in range(2, SPLIT_PARTS + 1):
            for start in range(len(self._commits) - size + 1):
                yield self._commits[start : start + size]

    def _split_from(self, parts: Sequence[Logged], origins: list[Origin]) -> tuple[str, ...]:
        """The one upstream commit whose very change the parts add up to."""
        claimed = {each.commits for each in origins if each.commits}
        if len(claimed) > 1 or any(each.error for each in origins):
            return ()
        edits = [self._edit(each.id) for each in parts]
        whole = Edit.sum(edits)
        if not all(whole.counts.keys() & each.counts.keys() for each in edits):
            return ()
        if claimed:
            commits = claimed.pop()
            return commits if whole.is_same_as(self._sum(commits)) else ()
        same = self._index.making(whole)
        return (same[0].id,) if len(same) == 1 else ()


def _cited_ids(message: str) -> list[str]:
    claims = read_claims(message)
    worded = (each.lower() for each in _BACKPORTED_ID.findall(message) if not each.isdecimal())
    cited = (each for each in claims.cited if each not in claims.numbers)
    return list(dict.fromkeys([*claims.picked, *cited, *worded]))
