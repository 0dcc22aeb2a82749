"""Which clone is a package's own upstream, where a patch that cites nothing is searched for."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from patchwarden.audit.plan import Series
from patchwarden.claims.addresses import identity_of, name_of, repository_of
from patchwarden.source.gitdir import git_dir_at, read_small

_ORIGIN = re.compile(r'^\[remote "origin"\][^\[]*?^\s*+url\s*+=\s*+"?([^"\n]++)', re.M)
_PACKAGING = re.compile(
    r"^(?:(?:python|py|perl|ruby|rubygem|php|node|rust|lua)\d?-|lib)|-(?:portable|native)$"
    r"|(?<=[a-z]{3})[-\d.]++$"
)
"""What packagers add to a project's name, or drop from it."""


def repositories_of(series: Series) -> list[str]:
    """The repositories that a package names itself, best first."""
    found = map(repository_of, (series.url or "", *series.other_urls))
    return list(dict.fromkeys(filter(None, found)))


def origin_of(clone: str) -> str | None:
    """Where a clone came from, as its configuration says."""
    try:
        found = git_dir_at(Path(clone))
        config = read_small(found.common / "config") if found else b""
    except (OSError, ValueError):
        return None
    origin = _ORIGIN.search(config.decode(errors="replace"))
    return origin[1].strip() if origin else None


def plain_name(name: str) -> str:
    """`python3-urllib3` and `urllib3`, or `libexpat` and `expat`, are one project."""
    return re.sub(r"[\W_]", "", _PACKAGING.sub("", name.lower()))


class Homes:
    def __init__(self, clones: Sequence[str]) -> None:
        self._clones = clones

    def of(self, series: Series, pinned: Collection[str], cited: Sequence[str]) -> list[str]:
        """By its URL, else its pinned revision, else its name.

        `pinned` hold the revision, and `cited` hold commits that its patches cite. Those are the
        authors' choice, and count only for a package that names no repository.
        """
        urls = repositories_of(series)
        names = [*map(name_of, urls), series.project.lower()]
        owned = [".".join(identity_of(url).split("/")[-2:]) for url in urls]
        tiers = (
            self._known_as(map(identity_of, urls)),
            self._known_as(owned),
            list(pinned),
            self._known_as(names),
            self._known_as(f"~{plain_name(name)}" for name in names),
            [] if urls else list(cited[:1]),
        )
        return next(filter(None, tiers), [])

    def named(self, urls: Collection[str]) -> list[str]:
        """The clones that are called as one of these repositories is."""
        return self._known_as(map(name_of, sorted(urls)))

    def _known_as(self, keys: Iterator[str] | Sequence[str]) -> list[str]:
        return list(dict.fromkeys(clone for key in keys for clone in self._index.get(key, ())))

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for clone in self._clones:
            for key in set(_keys(clone)) - {"", "~"}:
                index[key].append(clone)
        return index


def _keys(clone: str) -> Iterator[str]:
    """A folder may be `curl`, `curl/curl`, `curl+curl/repo` or `github.com.curl.curl.git`."""
    place = re.sub(r"(?:/repo|/?\.git)$", "", clone.lower())
    parts = re.split(r"[.+]", os.path.basename(place))
    names = [".".join(parts[at:]) for at in range(len(parts))]
    yield f"{os.path.basename(os.path.dirname(place))}.{names[0]}"
    if origin := origin_of(clone):
        url = repository_of(origin, is_git=True) or f"file://{origin}"
        yield identity_of(url)
        names.append(name_of(url))
    yield from names
    yield from (f"~{plain_name(name)}" for name in names)
