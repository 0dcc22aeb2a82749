"""Follow-ups that no message of their own ties to a fix by its id or its CVE.

Upstream may say so in the merge of a pull request, by the number of the fix's request, or in its
changelog. These are looser ties, so each needs a word such as "regression" beside it. Or it may
quote the fix's subject.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from patchwarden.claims.headers import cve_ids, first_paragraph
from patchwarden.limits.audit import CITED_COMMITS
from patchwarden.source.objects import Commit
from patchwarden.source.repository import Repository

_AMENDS = re.compile(
    r"(?i)\b(?:regress(?:ion|ed)\b(?! tests?\b)|follow[- ]?up|fix(?:es)?[- ]up|incomplete"
    r"|insufficient|broke|introduced (?:in|by|with)|caused by|revert)"
)
_NUMBER = re.compile(r"(?:(?<![\w/])[#!]|/pull/|/merge_requests/)(\d{1,7})\b")
_OWN_NUMBER = re.compile(
    r"\AMerge pull request #(\d+)|\A.*\(#(\d+)\)$|^See merge request \S*!(\d+)$", re.M
)
_QUOTED = re.compile(r'"([^"]{12,200})"|\A(?:fixup|squash|amend)! (.+)')
_CHANGELOG = re.compile(r"(?i)(?:[^/]+/)?(?:changes|change_?log|news|history)(?:\.(?:md|rst|txt))?")
_NEXT_ENTRY = re.compile(r"\n(?=[ \t]*+(?:\n|[-*+o] |#\d+(?: #\d+)*  ))")


class PullRequests:
    """The requests among `commits`, and the changelog that the newest of them has."""

    def __init__(self, repository: Repository, commits: Iterable[Commit]) -> None:
        self._repository = repository
        self._by_number: dict[str, list[Commit]] = defaultdict(list)
        self._amending: dict[str, list[Commit]] = defaultdict(list)
        self._quoting: dict[str, list[Commit]] = defaultdict(list)
        self._entries: dict[str, list[tuple[str, str]]] = {}
        for commit in commits:
            if number := _number_of(commit):
                self._by_number[number].append(commit)
            for quoted in map("".join, _QUOTED.findall(commit.message)):
                self._quoting[" ".join(quoted.split())].append(commit)
            if _AMENDS.search(commit.message):
                for name in {*_blamed_numbers(commit.message), *cve_ids(commit.message)} - {number}:
                    self._amending[name].append(commit)

    def amending(
        self, fixes: Sequence[Commit], cves: Sequence[str], after: Mapping[str, Commit]
    ) -> Iterator[tuple[Commit, str]]:
        """The commits of `after`, the fixes' descendants, that are said to amend them, and how."""
        known = after.keys() | {fix.id for fix in fixes}
        merging = [each for each in after.values() if each.parents[0] not in known]
        numbers = sorted(set(filter(None, map(_number_of, [*fixes, *merging]))))
        named = [(c, f"amends #{each}") for each in numbers for c in self._amending.get(each, ())]
        for fix in fixes:
            quoting = self._quoting.get(first_paragraph(fix.message), ())
            plain = (each for each in quoting if len(each.parents) == 1)
            named += [(each, f"quotes the subject of {fix.id[:12]}") for each in plain]
        for cve in cves:
            merges = (each for each in self._amending.get(cve, ()) if len(each.parents) > 1)
            named += [(each, f"was merged as a follow-up for {cve}") for each in merges]
            how = f"amends the fix for {cve}, as upstream's changelog says"
            named += [(each, how) for each in self._in_changelog(cve, after)]
        for commit, how in named:
            if commit.id in after and commit.parents[0] in known:
                yield from ((each, how) for each in self._brought_by(commit))

    def _in_changelog(self, cve: str, after: Mapping[str, Commit]) -> Iterator[Commit]:
        """The requests that an entry lists, and the commit that wrote it."""
        if not after:
            return
        tip = max(after.values(), key=lambda commit: (commit.time, commit.id))
        for path, entry in self._amending_entries(tip):
            for line in [line for line in entry.split("\n") if cve in cve_ids(line)][:1]:
                for number in _NUMBER.findall(entry):
                    yield from self._by_number.get(number, ())
                since = f"--max-age={min(commit.time for commit in after.values())}"
                search = ("--format=%H", "--no-merges", since, f"-S{line.strip()}", tip.id)
                writers = self._repository.git("log", *search, "--", path).decode().split()
                yield from (after[each] for each in writers[-1:] if each in after)

    def _amending_entries(self, tip: Commit) -> list[tuple[str, str]]:
        if tip.id not in self._entries:
            listing = self._repository.git("ls-tree", "-r", "-z", tip.tree).decode(errors="replace")
            files = (line.partition("\t") for line in listing.split("\0"))
            self._entries[tip.id] = [
                (path, entry)
                for about, _, path in files
                if _CHANGELOG.fullmatch(path) and about.startswith("100")
                for entry in _NEXT_ENTRY.split(self._text(about.split()[2]))
                if "CVE" in entry and _AMENDS.search(entry)
            ]
        return self._entries[tip.id]

    def _text(self, blob: str) -> str:
        return self._repository.blob(blob).decode(errors="replace").replace("\0", "")

    def _brought_by(self, commit: Commit) -> list[Commit]:
        """A merge stands for its branch, unless that is too long to be one request."""
        if len(commit.parents) == 1:
            return [commit]
        branch = ("--no-merges", f"-{CITED_COMMITS + 1}", f"{commit.parents[0]}..{commit.id}")
        ids = self._repository.git("rev-list", *branch).decode().split()
        return [] if len(ids) > CITED_COMMITS else list(map(self._repository.commit, ids))


def _number_of(commit: Commit) -> str | None:
    """The request that a merge or a squashed commit closed."""
    found = _OWN_NUMBER.search(commit.message)
    return found[found.lastindex or 0] if found else None


def _blamed_numbers(message: str) -> list[str]:
    sentences = re.split(r"\.\s|\n\n", message)
    return [n for each in sentences if _AMENDS.search(each) for n in _NUMBER.findall(each)]
