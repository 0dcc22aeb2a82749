"""The reference of a patch that cites none: by its subject, its change or its CVE.

A wrong reference makes a false alarm, so one sign alone is enough only when it is a strong one.
What is found is as much the author's claim as a citation is.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

from patchwarden.backport import PathClass, classify
from patchwarden.claims.headers import Header, read_claims
from patchwarden.claims.history_search import HistorySearch, plain_title
from patchwarden.claims.likeness import Line, Sketch
from patchwarden.claims.other_cves import says_it_fixes
from patchwarden.claims.references import (
    NO_REFERENCE,
    Citation,
    Rivals,
    SearchedBy,
    Upstream,
    cite,
    in_order,
    subject_of,
)
from patchwarden.errors import CannotEvaluate, LimitExceeded
from patchwarden.limits.audit import CITED_COMMITS
from patchwarden.source.objects import Commit
from patchwarden.source.patch import Patch
from patchwarden.source.patch.records import Message

_OTHER_SUBJECTS = re.compile(
    r"^(?:Subject|Description):[ \t]*+(.+)|^Date:.*\n\n {4}(.+)|\A\s*+(?![\w-]+:|From )(.+)", re.M
)
"""DEP-3's, a pasted mail's, that of `git show`, and a first line of prose."""
_CODE = (PathClass.RUNTIME, PathClass.UNCERTAIN)
_NO_HOME = (
    "its header names no upstream commit, and no clone is known as the package's upstream, to "
    "search; get one and name its folder as the project, or cite the commit in Origin"
)
_MOST = 0.6
_TELLING_WORDS = 5
"""A shorter subject, such as "Fix a memory leak", comes again and again."""


@dataclass(frozen=True, eq=False)
class Sought:
    """A patch, and the CVEs that it is for."""

    patch: Patch
    cves: tuple[str, ...]


class Home(NamedTuple):
    """The package's own upstream, and the commit of its release if that is known."""

    upstream: Upstream
    release: str | None


class _Found(NamedTuple):
    commits: list[Commit]
    by: SearchedBy


class ReferenceFinder:
    """Cites from all of `upstreams`, and searches only `home`, the package's own.

    `sought` are the patches that may be searched for.
    """

    def __init__(
        self,
        upstreams: Sequence[Upstream],
        home: Callable[[], Home | None],
        sought: Iterable[Sought],
    ) -> None:
        self._upstreams, self._home = upstreams, cache(home)
        self._cited = cache(self._cite)
        self._sought = [each for each in sought if _may_be_searched(each.patch)]

    def reference(self, sought: Sought) -> Citation:
        """What the header cites, else what is found. Raises the citation's error if neither."""
        cited = self._cited(sought)
        found = self._searched(sought) if self._is_open(sought) and self._home() else None
        if isinstance(cited, CannotEvaluate):
            if found:
                return found
            if cited.code == NO_REFERENCE and self._is_open(sought) and not self._home():
                raise CannotEvaluate(_NO_HOME, code=NO_REFERENCE)
            raise cited
        if found and found.upstream is cited.upstream and len(found.commits) > len(cited.commits):
            return replace(found, commits=in_order((*cited.commits, *found.commits)))
        return cited

    def _cite(self, sought: Sought) -> Citation | CannotEvaluate:
        try:
            return _with_its_request(sought, cite(Header.of_patch(sought.patch), self._upstreams))
        except CannotEvaluate as error:
            return error

    def _is_open(self, sought: Sought) -> bool:
        """Whether it cites nothing, or is a mailbox whose citations lead only part of the way."""
        if sought not in self._sought:
            return False
        cited, claims = self._cited(sought), read_claims(sought.patch.header)
        if isinstance(cited, CannotEvaluate):
            return not (isinstance(cited, LimitExceeded) or claims.names_a_commit)
        if len(cited.commits) >= len(_mails(sought)):
            return False
        if claims.names_a_commit:
            return _cites_another_part(sought, cited)
        return set(cited.ids) <= set(claims.exported)

    def _searched(self, sought: Sought) -> Citation | None:
        upstream, naming = self._history.upstream, self._naming(sought.cves)
        each_mail = (self._of_mail(mail, naming) for mail in _mails(sought))
        if not (found := list(filter(None, each_mail))):
            return None
        commits = in_order(commit for each in found for commit in each.commits)
        rivals = [Rivals("names its CVE", tuple(naming))]
        rivals += [Rivals("has its subject", tuple(self._titled(mail))) for mail in _mails(sought)]
        return Citation(upstream, commits, True, found[0].by, tuple(rivals))

    @cached_property
    def _history(self) -> HistorySearch:
        home = self._home()
        assert home
        uncited = list(filter(self._is_open, self._sought))
        mails = [mail for each in uncited for mail in _mails(each)]
        return HistorySearch(
            home.upstream,
            home.release,
            {title for mail in mails for title in _titles(mail)},
            {cve for each in uncited for cve in each.cves},
            list(map(Sketch.of_mail, mails)),
        )

    def _of_mail(self, mail: Message, naming: Sequence[Commit]) -> _Found | None:
        """A commit that makes the change comes before one that only has the subject or the CVE."""
        ours, history = Sketch.of_mail(mail), self._history
        by_subject = self._nearest(ours, self._by_subject(ours, self._titled(mail)))
        if self._making(ours, by_subject):
            return _Found(by_subject, "subject")
        if commits := self._making(ours, [*by_subject, *naming]):
            return _Found(commits, "names_cve")
        if commits := self._making(ours, history.with_lines_of(ours)):
            return _Found(commits, "same_change")
        if by_subject:
            return _Found(by_subject, "subject")
        commits = self._by_cve(ours, naming)
        return _Found(commits, "names_cve") if commits else None

    def _titled(self, mail: Message) -> list[Commit]:
        return [commit for title in _titles(mail) for commit in self._history.titled(title)]

    def _naming(self, cves: Sequence[str]) -> list[Commit]:
        named = dict.fromkeys(commit for cve in cves for commit in self._history.naming(cve))
        return [
            commit
            for commit in named
            if says_it_fixes(commit, cves, self._history.upstream)
            and any(classify(path) in _CODE for path in self._history.sketch(commit).paths)
        ]

    def _nearest(self, ours: Sketch, commits: Sequence[Commit]) -> list[Commit]:
        """The copy that is most like the patch; of equals, the first that was made."""
        sketch = self._history.sketch
        return sorted(commits, key=lambda c: (ours.likeness(sketch(c)), -c.time, c.id))[-1:]

    def _by_subject(self, ours: Sketch, titled: Sequence[Commit]) -> list[Commit]:
        def fits(commit: Commit) -> bool:
            theirs = self._history.sketch(commit)
            if not ours.shares_a_file(theirs):
                return ours.share_in(theirs) >= _MOST
            is_telling = len(plain_title(subject_of(commit)).split()) >= _TELLING_WORDS
            return (is_telling and len(set(titled)) == 1) or _is_akin(ours, theirs)

        return list(filter(fits, titled))

    def _making(self, ours: Sketch, commits: Sequence[Commit]) -> list[Commit]:
        """The commit that makes most of the change and little else, or several that do together."""
        sketch = self._history.sketch
        whole = self._nearest(ours, [each for each in commits if _is_alike(ours, sketch(each))])
        if whole and ours.share_in(sketch(whole[0])) == 1:
            return whole
        parts = [each for each in commits if sketch(each).share_in(ours) >= _MOST]
        chosen = list(whole)
        left: set[Line] = set(ours.particular) - (sketch(whole[0]).particular if whole else set())
        while parts and len(chosen) < CITED_COMMITS:
            best = max(parts, key=lambda c: (len(left & sketch(c).particular), -c.time, c.id))
            theirs = sketch(best)
            gain = len(left & theirs.particular)
            parts.remove(best)
            if gain >= max(1, _MOST * len(theirs.particular)) and theirs.place_in(ours) >= 0.5:
                chosen.append(best)
                left -= theirs.particular
        return chosen if len(left) <= (1 - _MOST) * len(ours.particular) else whole

    def _by_cve(self, ours: Sketch, naming: Sequence[Commit]) -> list[Commit]:
        """An adaptation may share no line with the fix, but then the fix must be the only one."""
        near = [each for each in naming if ours.shares_a_file(self._history.sketch(each))]
        akin = [each for each in near if _is_akin(ours, self._history.sketch(each))]
        is_one = len({plain_title(subject_of(each)) for each in naming}) == 1
        return self._nearest(ours, akin or (near if is_one else []))


def _with_its_request(sought: Sought, cited: Citation) -> Citation:
    """A whole pull request, squashed, often keeps the `From` line of just one of its commits."""
    claims, upstream, mails = read_claims(sought.patch.header), cited.upstream, _mails(sought)
    if claims.cited or len(mails) != 1 or not set(cited.ids) <= set(claims.exported):
        return cited
    whole = [commit for request in claims.requests for commit in upstream.merged(request)]
    if not set(cited.commits) < set(whole):
        return cited
    ours = Sketch.of_mail(mails[0])
    own, *others = (
        Sketch.of_commit(upstream.repository, commit)
        for commit in (cited.commits[0], *(each for each in whole if each not in cited.commits))
    )
    beyond = ours.particular - own.particular
    has_more = any(len(beyond & each.particular) > len(each.particular) / 2 for each in others)
    return Citation(upstream, in_order(whole)) if has_more else cited


def _cites_another_part(sought: Sought, cited: Citation) -> bool:
    """A mailbox of a long series may cite just the last commit, and stop short of it.

    The commit stays in the reference, so the search can only show that the fix is there in part.
    """
    theirs = [Sketch.of_commit(cited.upstream.repository, each) for each in cited.commits]
    ours = map(Sketch.of_mail, _mails(sought))
    return not any(mail.shares_a_file(commit) for mail in ours for commit in theirs)


def _is_alike(ours: Sketch, theirs: Sketch) -> bool:
    """A line or two are the same change only in the same place."""
    if ours.share_in(theirs) < _MOST or theirs.share_in(ours) < 0.5:
        return False
    return len(ours.particular & theirs.particular) > 2 or ours.place_in(theirs) >= 0.5


def _is_akin(ours: Sketch, theirs: Sketch) -> bool:
    return max(ours.share_in(theirs), ours.place_in(theirs), ours.words_in(theirs)) >= 1 / 3


def _may_be_searched(patch: Patch) -> bool:
    is_open = len(patch.messages) > 1 or not read_claims(patch.header).names_a_commit
    return is_open and len(patch.messages) <= CITED_COMMITS


def _mails(sought: Sought) -> list[Message]:
    return [mail for mail in sought.patch.messages if mail.files]


def _titles(mail: Message) -> list[str]:
    others = map("".join, _OTHER_SUBJECTS.findall(mail.header)[:5])
    return list(filter(None, dict.fromkeys(map(plain_title, (mail.subject, *others)))))
