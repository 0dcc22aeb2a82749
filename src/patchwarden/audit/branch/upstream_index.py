"""Upstream's commits that the branch lacks, by what may lead a backport to them.

Each table is built when it is first asked, so a branch that cites its origins pays for none.
"""

import bisect
import re
from collections import defaultdict
from functools import cache, cached_property

from patchwarden.audit.branch.commit_range import Logged, Mainline, log
from patchwarden.audit.branch.edits import Edit, files_of
from patchwarden.claims.upstream_history import title_of
from patchwarden.limits.audit import CITED_COMMITS, SQUASH_DAYS

_NUMBERED = re.compile(r"\((?:#|!|GH-)(\d{1,9})\)", re.I)
_MERGED = re.compile(r"^(?:Merge pull request #|See merge request \S*!)(\d{1,9})\b", re.M)
_BACKPORT_MARK = re.compile(
    r"^(?:backport|cherry[- ]pick)(?:ed)?:? |,? ?\(?backport(?: of)? #\d+\)?,?|\((?:gh-|#|!)\d+\)"
    r"|\((?:v?\d+(?:\.(?:\d+|x))*|backport)\)$"
)
_COMMITS_AT_ONCE = 2000


def bare_title(subject: str) -> str:
    """A subject without the labels and numbers that it gains on the way to a branch."""
    return " ".join(_BACKPORT_MARK.sub(" ", title_of(subject[:1000])).split()).rstrip(".")


def numbers_in(subject: str) -> list[str]:
    """The numbers of pull requests, as a forge puts them in a subject."""
    return _NUMBERED.findall(subject)


class UpstreamIndex:
    def __init__(self, mainline: Mainline) -> None:
        self._mainline, self._repository = mainline, mainline.repository
        self.edit = cache(lambda commit: Edit.of(self._repository, commit))
        self.merged_by = cache(self._merged_by)
        self._by_change = cache(self._changes_to)

    def titled(self, title: str) -> list[Logged]:
        """The commits with this `bare_title`."""
        return self._by_title.get(title, [])

    def of_request(self, number: str) -> list[list[Logged]]:
        """Each way in which a pull request of this number came in, with its commits."""
        return [
            self.merged_by(each.id) if len(each.parents) > 1 else [each]
            for each in self._by_number.get(number, ())
        ]

    def making(self, edit: Edit) -> list[Logged]:
        """The commits that make the same change."""
        return self._by_change(edit.files).get(edit.fingerprint, []) if edit.fingerprint else []

    def written_near(self, commit: Logged, edit: Edit) -> list[Logged]:
        """What the same author wrote at about the same time, in no other files."""
        own, window = self._by_author.get(commit.author, []), SQUASH_DAYS * 24 * 3600
        start, end = (
            bisect.bisect(own, commit.authored + offset, key=lambda each: each.authored)
            for offset in (-window, window)
        )
        near = own[start:end]
        self._list_files(near)
        return [each for each in near if self._files[each.id] <= edit.files]

    def in_order(self, commits: list[Logged]) -> list[Logged]:
        """Without repeats, in the order in which upstream has them."""
        return sorted(set(commits), key=lambda each: self._positions.get(each.id, -1))

    @cached_property
    def _all(self) -> list[Logged]:
        return log(self._repository, *self._mainline.tips, f"^{self._mainline.shared}")

    @cached_property
    def _plain(self) -> list[Logged]:
        return [each for each in self._all if len(each.parents) == 1]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {each.id: at for at, each in enumerate(self._all)}

    @cached_property
    def _by_title(self) -> dict[str, list[Logged]]:
        table = defaultdict(list)
        for commit in self._plain:
            table[bare_title(commit.subject)].append(commit)
        return table

    @cached_property
    def _by_author(self) -> dict[str, list[Logged]]:
        table = defaultdict(list)
        for commit in sorted(self._plain, key=lambda each: each.authored):
            table[commit.author].append(commit)
        return table

    @cached_property
    def _by_number(self) -> dict[str, list[Logged]]:
        table = defaultdict(list)
        for commit in self._all:
            numbers = numbers_in(commit.subject)
            if len(commit.parents) > 1:
                numbers += _MERGED.findall(self._repository.commit(commit.id).message)
            for number in dict.fromkeys(numbers):
                table[number].append(commit)
        return table

    @cached_property
    def _files(self) -> dict[str, frozenset[str]]:
        return {}

    @cached_property
    def _by_files(self) -> dict[frozenset[str], list[Logged]]:
        self._list_files(self._plain)
        table = defaultdict(list)
        for commit in self._plain:
            table[self._files[commit.id]].append(commit)
        return table

    def _changes_to(self, files: frozenset[str]) -> dict[int | None, list[Logged]]:
        table = defaultdict(list)
        for commit in self._by_files.get(files, ()):
            table[self.edit(commit.id).fingerprint].append(commit)
        return table

    def _merged_by(self, merge: str) -> list[Logged]:
        return log(self._repository, "--no-merges", f"-{CITED_COMMITS + 1}", f"{merge}^..{merge}")

    def _list_files(self, commits: list[Logged]) -> None:
        ids = [each.id for each in commits if each.id not in self._files]
        for start in range(0, len(ids), _COMMITS_AT_ONCE):
            paths: dict[str, list[str]] = {each: [] for each in ids[start:][:_COMMITS_AT_ONCE]}
            raw = self._repository.git(
                *("diff-tree", "--stdin", "-r", "-z", "--no-renames"),
                stdin="".join(f"{each}\n" for each in paths).encode(),
            )
            fields, commit = iter(raw.decode("utf-8", "surrogateescape").split("\0")), ""
            for part in fields:
                if part.startswith(":"):
                    paths[commit].append(next(fields))
                else:
                    commit = part
            self._files |= {each: files_of(listed) for each, listed in paths.items()}
