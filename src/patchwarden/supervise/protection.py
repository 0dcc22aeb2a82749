"""`--protect`: the paths that an attempt may not change."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.printable import some_of
from patchwarden.source.objects import LINK
from patchwarden.source.tree import Tree
from patchwarden.supervise.records import Obstacle
from patchwarden.verdict import Exit

_LINK_HOPS = 40
"""As many as Linux follows."""


@dataclass(frozen=True)
class Protection:
    """A pattern covers what it matches and all below that. As in git, `*` matches a slash too."""

    patterns: tuple[str, ...]
    linked: frozenset[str] = frozenset()
    """Where the baseline's links lead from a protected path: changing that changes it too."""
    on_the_way: frozenset[str] = frozenset()
    """Those links."""

    @classmethod
    def of(cls, given: Sequence[str], baseline: Tree, work_tree: Path | None) -> "Protection":
        patterns = tuple(sorted({_pattern(each, work_tree) for each in given}))
        links = _links(baseline) if patterns else {}
        protection, before = cls(patterns), None
        while protection != before:
            starts = [*patterns, *filter(protection.covers, links)]
            steps = [step for start in starts for step in _followed(start, links)]
            passed, linked = frozenset(link for link, _ in steps), frozenset(to for _, to in steps)
            before, protection = protection, cls(patterns, linked, passed)
        return protection

    def covers(self, path: str) -> bool:
        return any(
            each in self.linked or any(_matches(each, pattern) for pattern in self.patterns)
            for each in _with_folders(path)
        )

    def unmatched(self, baseline: Tree) -> list[str]:
        """The patterns that cover nothing yet, and so may be misspelt."""
        paths = {each for path, _ in baseline.walk() for each in _with_folders(path)}
        return [one for one in self.patterns if not any(_matches(each, one) for each in paths)]

    def obstacle(self, baseline: Tree, candidate: Tree) -> Obstacle | None:
        """Why the candidate is refused, if it adds, changes or removes a protected file."""
        changed = [
            path
            for path, _, new in baseline.changes_to(candidate)
            if self.covers(path)
            or path in self.on_the_way
            or (new and new.mode == LINK and self._may_lie_below(path))
        ]
        if not changed:
            return None
        reason = f"protected paths were changed, so nothing was judged: {some_of(sorted(changed))}"
        return Obstacle("protect", Exit.REFUSED, "protected_path_changed", reason)

    def _may_lie_below(self, link: str) -> bool:
        """A new link in place of a folder could supply a protected file that does not exist yet."""
        folders = {
            folder
            for path in (*self.patterns, *self.linked)
            for folder in _with_folders(posixpath.dirname(path))
            if folder.strip("*")
        }
        return any(_matches(link, folder) for folder in folders)


def _pattern(given: str, work_tree: Path | None) -> str:
    path = posixpath.normpath(given)
    if work_tree and path.startswith("/"):
        folders = (each for each in reversed(Path(path).parents) if each.resolve() == work_tree)
        path = posixpath.relpath(path, next(folders, work_tree))
    if "\0" in path or path.split("/")[0] in ("", ".", "..") or ".git" in path.split("/"):
        raise InputError(
            f"--protect {given!r} must be a file, folder or pattern inside the repository, "
            "from its top, such as tests or '**/conftest.py'"
        )
    return path


def _matches(path: str, pattern: str) -> bool:
    return path == pattern or any(fnmatchcase(path, each) for each in _readings(pattern))


def _readings(pattern: str) -> list[str]:
    """Each `**/` stands for some folders, or for none."""
    before, found, after = pattern.partition("**/")
    if not found:
        return [pattern]
    return [before + folders + rest for rest in _readings(after) for folders in ("*/", "")]


def _with_folders(path: str) -> Iterator[str]:
    while path.strip("/"):
        yield path
        path = posixpath.dirname(path)


def _links(tree: Tree) -> dict[str, str]:
    """Each link's target, from the top of the tree."""
    targets = {
        path: tree.store.blob(entry.id).decode("utf-8", "surrogateescape")
        for path, entry in tree.walk()
        if entry.mode == LINK
    }
    return {
        path: posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        for path, target in targets.items()
    }


def _followed(path: str, links: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each link on the way to a path, and what the path then is."""
    for _ in range(_LINK_HOPS):
        link = next((each for each in _with_folders(path) if each in links), None)
        if link is None:
            return
        path = posixpath.normpath(links[link] + path.removeprefix(link))
        yield link, path
