"""The commit that a version or SRCREV names, and where in it the released sources are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate
from patchwarden.source.repository import Repository
from patchwarden.source.tree import Tree

_PART = re.compile(r"[0-9]{1,30}|[a-z]+")
_PLAIN_WORDS = frozenset(
    ("v", "r", "rel", "release", "releases", "version", "ver", "tag", "upstream")
)
_FINAL = re.compile(
    r" (?:released?|rel|final|stable|ga|rtm|lts)(?: (?:19|20)\d\d(?:\d{4}| \d\d? \d\d?))?$"
)
"""What may follow a version. A date alone may not: `v6_4_20230520` is a later snapshot."""
_SPELLINGS = {"alpha": "a", "beta": "b"}


class Release(NamedTuple):
    name: str
    tree: Tree
    commit: str | None = None


def find_release(
    repository: Repository,
    project: str,
    version: str | None,
    revision: str | None,
    spelt: str | None = None,
) -> Release:
    """A pinned revision is never replaced by a tag, which may be another commit.

    `spelt` is the tag or version in the address of the source, which is what gets built.
    """
    if revision:
        commit = repository.find(revision, ids_only=True) or repository.find(
            f"refs/tags/{revision}"
        )
        if not commit:
            raise CannotEvaluate(
                f"the clone {repository.path} lacks the pinned revision {revision[:80]}; "
                "update the clone, or pin a commit id",
                code="release_not_found",
            )
        return Release(revision, Tree(repository, commit.tree), commit.id)
    listing = repository.git("for-each-ref", "--format=%(refname:strip=2)", "refs/tags")
    names = listing.decode(errors="replace").split()
    tags = [spelt] if spelt and spelt in names else tags_for(spelt or "", project, names)
    tags = tags or tags_for(version or "", project, names)
    found = {tag: commit for tag in tags if (commit := repository.find(f"refs/tags/{tag}"))}
    if len({commit.tree for commit in found.values()}) == 1:
        tag, commit = next(iter(found.items()))
        return Release(tag, Tree(repository, commit.tree), commit.id)
    if found:
        problem = f"the tags {', '.join(list(found)[:5])} all fit version {version}"
    elif version:
        problem = f"no tag in {repository.path} names version {version[:80]}; fetch its tags"
    else:
        problem = "there is neither a source nor a version to apply the patches to"
    raise CannotEvaluate(f"{problem}, or give --release", code="release_not_found")


def tags_for(version: str, project: str, tags: Iterable[str]) -> list[str]:
    """The tags that spell a version best: `v8.9p1`, `V_8_9_P1` and `openssh-8.9p1` all do."""
    wanted, fits = _parts(version), defaultdict(list)
    if not wanted or "${" in version:
        return []
    spellings = [wanted, [*wanted, "0"], *([wanted[:-1]] if wanted[2:] == ["0"] else [])]
    for tag in tags:
        parts = _FINAL.sub("", " ".join(_parts(tag))).split()
        for closeness, spelling in enumerate(spellings):
            if parts[-len(spelling) :] == spelling:
                rank = _rank_of_prefix(parts[: -len(spelling)], project)
                if rank is not None:
                    fits[rank, closeness].append(tag)
    return fits[min(fits)] if fits else []


def _parts(text: str) -> list[str]:
    parts = _PART.findall(text.lower())
    return [str(int(part)) if part.isdigit() else _SPELLINGS.get(part, part) for part in parts]


def _rank_of_prefix(prefix: list[str], project: str) -> int | None:
    """The project's own name is best, then none. Other numbers make it another version."""
    name = "".join(part for part in prefix if part not in _PLAIN_WORDS)
    if not name:
        return 1
    if not name[0].isdigit():
        own = "".join(_parts(project))
        if name == own:
            return 0
        if name in own:
            return 2
    return None if any(part.isdigit() for part in prefix) else 3
