"""The upstream commits that may be behind some patches. Each walk of the history serves all."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from posixpath import basename

from patchwarden.claims.headers import cve_ids
from patchwarden.claims.likeness import Sketch
from patchwarden.claims.references import Upstream, subject_of
from patchwarden.claims.upstream_history import title_of
from patchwarden.errors import LimitExceeded
from patchwarden.limits.audit import SEARCHED_COMMITS, WEIGHED_COMMITS
from patchwarden.source.objects import Commit

_CVE_LABEL = re.compile(r"[\[(]?\bcve-\d{4}-\d{4,19}\b[\])]?[:,]?")
_FIRST_WORDS = re.compile(r"[a-z0-9_]++(?:[ -~]{0,16}[a-z0-9_])?")
_PROBES = 6
"""How many of a patch's longest lines are looked for."""


def plain_title(subject: str) -> str:
    """A subject without the labels, CVE ids and full stop that a packager adds or drops."""
    return " ".join(_CVE_LABEL.sub(" ", title_of(subject[:1000])).split()).strip(" .:-")


class HistorySearch:
    """`titles`, `cves` and `sketches` are all that will be asked about.

    What `release` has already is left out: no patch for that release can be a copy of it.
    """

    def __init__(
        self,
        upstream: Upstream,
        release: str | None,
        titles: Collection[str],
        cves: Collection[str],
        sketches: Collection[Sketch],
    ) -> None:
        self.upstream, self._repository = upstream, upstream.repository
        self._titles, self._cves, self._sketches = titles, cves, sketches
        since = [f"^{release}"] if release and upstream.find(release) else []
        self._selection = ("--no-merges", "--min-parents=1", *upstream.tips, *since)
        self.sketch = cache(lambda commit: Sketch.of_commit(self._repository, commit))
        self._counts = cache(self._count_probes)

    def titled(self, title: str) -> list[Commit]:
        return self._published(self._by_message.get(title, []))

    def naming(self, cve: str) -> list[Commit]:
        return self._published(self._by_message.get(cve, []))

    def with_lines_of(self, sketch: Sketch) -> list[Commit]:
        """The commits that add or remove one of its longest lines, in a file of the same name."""
        found: dict[str, int] = defaultdict(int)
        for name in sorted(set(map(basename, sketch.paths))):
            for commit, *blobs in self._edits.get(name, ()):
                old, new = (self._counts(name, blob) for blob in blobs)
                found[commit] += sum(old[line] != new[line] for line in sketch.written[:_PROBES])
        likeliest = sorted(filter(found.get, found), key=lambda commit: -found[commit])
        return self._published(list(map(self._repository.commit, likeliest[:WEIGHED_COMMITS])))

    def _published(self, commits: list[Commit]) -> list[Commit]:
        """In the author's own clone, not every branch is upstream's."""
        commits = commits[:WEIGHED_COMMITS]
        if not self.upstream.is_own or self.upstream.published(commits):
            return commits
        return [commit for commit in commits if self.upstream.published([commit])]

    @cached_property
    def _by_message(self) -> dict[str, list[Commit]]:
        """Git matches line by line, and a subject may be wrapped, so it gets the first words."""
        starts = (found[0] for title in self._titles if (found := _FIRST_WORDS.search(title)))
        patterns = [f"--grep={each}" for each in sorted({*starts, *self._cves})]
        if not patterns:
            return {}
        listed = self._repository.git("rev-list", "-F", "-i", *patterns, *self._selection)
        table = defaultdict(list)
        for commit in map(self._repository.commit, listed.decode().split()):
            subjects = subject_of(commit), commit.message.strip().partition("\n")[0]
            for key in {*map(plain_title, subjects), *cve_ids(commit.message)}:
                table[key].append(commit)
        return table

    @cached_property
    def _edits(self) -> dict[str, list[tuple[str, str, str]]]:
        """By a file's last name: each commit that changes it, with the old blob and the new."""
        raw = self._repository.git(
            *("log", "--raw", "-z", "--no-abbrev", "--no-renames", "--full-history"),
            *("--format=%H", f"-{SEARCHED_COMMITS}", *self._selection, "--"),
            *sorted(set(self._paths())),
        )
        table = defaultdict(list)
        fields, commit = iter(raw.decode("utf-8", "surrogateescape").split("\0")), ""
        for part in map(str.strip, fields):
            if not part.startswith(":"):
                commit = part
            elif (path := next(fields)) and "160000" not in part[:14]:
                old, new = part.split()[2:4]
                table[basename(path)].append((commit, old, new))
        return table

    def _paths(self) -> Iterator[str]:
        """The patches' paths, and where upstream keeps files of those names today."""
        own = {path for sketch in self._sketches for path in sketch.paths}
        yield from (path for path in own if not path.startswith("/") and ".." not in path)
        names = set(map(basename, own))
        for tip in self._repository.git("rev-list", "-n1", *self._selection).decode().split():
            listing = self._repository.git("ls-tree", "-r", "-z", "--name-only", tip)
            paths = listing.decode("utf-8", "surrogateescape").split("\0")
            yield from (path for path in paths if path and basename(path) in names)

    def _count_probes(self, name: str, blob: str) -> dict[bytes, int]:
        try:
            text = self._repository.blob(blob) if blob.strip("0") else b""
        except LimitExceeded:  # no patch could be compared with it
            text = b""
        sought = (each for each in self._sketches if name in map(basename, each.paths))
        return {line: text.count(line) for each in sought for line in each.written[:_PROBES]}
