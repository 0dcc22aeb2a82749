"""An advisory's commits as the known fixes of a CVE, in the form that `--cve-info` gives them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from patchwarden.backport import CveInfo, Metadata
from patchwarden.backport.metadata import is_among
from patchwarden.claims.headers import request_in
from patchwarden.claims.osv import UNREADABLE, Advisory
from patchwarden.claims.references import Upstream, in_order, subject_of
from patchwarden.errors import CannotEvaluate
from patchwarden.source.objects import Commit

_RELEASE = re.compile(r"(?i)\b(?:release[ds]?|version|bump|changelog|news)\b|(?<![\d.])\d+\.\d+")
_A_FIX = re.compile(r"(?i)\b(?:cve-\d|fix|check|prevent|avoid|reject|validate)")


class AdvisedInfo(CveInfo):
    """The operator's entries, if any, with the advisories' fixes added."""

    def __init__(
        self,
        info: CveInfo | None,
        advisories: Mapping[str, Advisory],
        upstreams: Sequence[Upstream],
    ) -> None:
        def merged(cve: str) -> Metadata | None:
            entry = info.metadata(cve) if info and cve in info else None
            return with_advisory(entry, cve, advisories.get(cve), upstreams)

        self._merged, self._advisories = cache(merged), advisories

    def require_readable(self, cves: Sequence[str]) -> None:
        for cve in cves:
            require_readable(self._advisories.get(cve))

    def __contains__(self, cve_id: str) -> bool:
        return self._merged(cve_id) is not None

    def metadata(self, cve_id: str) -> Metadata:
        merged = self._merged(cve_id)
        assert merged
        return merged


def require_readable(advisory: Advisory | None) -> None:
    """A patch cannot be judged while the record that may name its fix cannot be read."""
    if advisory and advisory.problem:
        raise CannotEvaluate(advisory.problem, code=UNREADABLE)


def with_advisory(
    entry: Metadata | None, cve: str, advisory: Advisory | None, upstreams: Sequence[Upstream]
) -> Metadata | None:
    """The entry's fixes come first. None if there is no entry and the advisory gives no fix."""
    choices = tuple(_choices(advisory, upstreams)) if advisory else ()
    if not (advisory and choices):
        return entry
    entry = entry or Metadata(cve=cve)
    ids = [name for each in choices for name in each]
    return replace(
        entry,
        references=entry.references or choices[0],
        known_fixes=tuple(dict.fromkeys((*entry.known_fixes, *ids))),
        series=(*entry.series, *(each for each in choices if len(each) > 1)),
        choices=tuple(dict.fromkeys((*entry.choices, *choices))),
        untyped=tuple(name for name in entry.untyped if not is_among(name, ids)),
        is_from_osv=True,
        unplaced=_unplaced(advisory, upstreams),
    )


def _choices(advisory: Advisory, upstreams: Sequence[Upstream]) -> Iterator[tuple[str, ...]]:
    """Commits on one line of history are the parts of one fix. Other lines have their own."""
    names = unplaced = list(dict.fromkeys((*advisory.fixes, *advisory.range_ends)))
    for upstream in upstreams:
        found = {name: commit for name in names if (commit := upstream.find(name))}
        unplaced = [name for name in unplaced if name not in found]
        commits = [
            commit
            for name, commit in found.items()
            if is_among(name, advisory.fixes) or not is_a_release(commit, upstream)
        ]
        if not commits and upstream is upstreams[0]:
            numbers = filter(None, map(request_in, advisory.requests))
            commits = [commit for number in numbers for commit in upstream.merged(number)]
        yield from _lines(in_order(commits), upstream)
    yield from ((name,) for name in unplaced)


def _unplaced(advisory: Advisory, upstreams: Sequence[Upstream]) -> tuple[str, ...]:
    """The project's fixes that its fullest clone lacks. Any may be the rest of one that it has."""
    names = dict.fromkeys((*advisory.fixes, *advisory.range_ends))
    held = max(([n for n in names if each.find(n)] for each in upstreams), key=len, default=[])
    if upstreams and not any(is_among(name, advisory.fixes) for name in held):
        for url in advisory.requests:
            names[url] = None
            held += [url] if upstreams[0].merged(request_in(url) or "") else []
    ours = {project for name, project in advisory.projects if name in held}
    akin = {
        name for name, project in advisory.projects if project in ours or "" in {project, *ours}
    }
    return tuple(name for name in names if name in akin and name not in held)


def _lines(commits: Sequence[Commit], upstream: Upstream) -> Iterator[tuple[str, ...]]:
    lines: list[list[Commit]] = []
    for commit in commits:
        line = next((each for each in lines if _goes_on(each[-1], commit, upstream)), None)
        if line:
            line.append(commit)
        else:
            lines.append([commit])
    return (tuple(commit.id for commit in line) for line in lines)


def _goes_on(earlier: Commit, later: Commit, upstream: Upstream) -> bool:
    """Not if it only merges the earlier one, or is its copy on a branch that merged it too."""
    if not upstream.is_ancestor(earlier.id, later.id):
        return False
    if len(later.parents) > 1:
        return upstream.is_ancestor(earlier.id, later.parents[0])
    return upstream.change_of(earlier) != upstream.change_of(later)


def is_a_release(commit: Commit, upstream: Upstream) -> bool:
    """Whether a commit only marks a release. It may be named for a CVE, but is not its fix."""
    subject = subject_of(commit)
    says_so = _RELEASE.match(subject) or (_RELEASE.search(subject) and not _A_FIX.search(subject))
    if not says_so and upstream.change_of(commit):
        return False
    return bool(upstream.repository.git("for-each-ref", f"--points-at={commit.id}", "refs/tags"))
