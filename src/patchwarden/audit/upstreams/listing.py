"""Which repositories a plan needs, one a project, and which of them an audit lacked."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from patchwarden import reasons
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import FormatOptions
from patchwarden.audit.formats.registry import format_of
from patchwarden.audit.jobs.cache import Cache, KnownClaims
from patchwarden.audit.jobs.homes import plain_name, repositories_of
from patchwarden.audit.plan import Plan, Series
from patchwarden.audit.records import MissingClone, Row
from patchwarden.claims.addresses import identity_of, name_of
from patchwarden.claims.references import NO_REFERENCE
from patchwarden.errors import InputError
from patchwarden.findings import Note
from patchwarden.reasons import Trait

SCHEMA_VERSION = 1

NamedBy = Literal["package", "patch"]


class NeededUpstream(Struct, frozen=True):
    """A repository to clone. One that only a patch names is that patch's author's claim."""

    url: str
    packages: tuple[str, ...]
    named_by: NamedBy


class UpstreamList(Struct, frozen=True, kw_only=True):
    """`without_url` are the packages for which nothing names a repository."""

    schema_version: int = SCHEMA_VERSION
    upstreams: tuple[NeededUpstream, ...]
    without_url: tuple[str, ...]
    notes: tuple[Note, ...]


def list_upstreams(path: Path | str) -> UpstreamList:
    """List the repositories that an audit of a layer or package needs. Nothing is fetched."""
    if not os.path.isdir(path):
        raise InputError(f"{path} is not a folder; name a layer, a package or a series' folder")
    folder = AuditedFolder(os.path.realpath(path))
    plan = format_of(folder, FormatOptions()).plan(folder)
    projects = Projects(plan.series, KnownClaims(Cache(None), folder.root))
    needed = [
        NeededUpstream(each.url, tuple(sorted(each.packages)), each.named_by)
        for each in projects.all
    ]
    named = {package for each in needed for package in each.packages}
    unread = (row for row in plan.rows if row.reason_code.endswith("_unreadable"))
    return UpstreamList(
        upstreams=tuple(sorted(needed, key=lambda each: (each.packages, each.named_by, each.url))),
        without_url=tuple(sorted({series.recipe for series in plan.series} - named)),
        notes=tuple(dict.fromkeys(Note(row.reason_code, _cause(row)) for row in unread)),
    )


def _cause(row: Row) -> str:
    """An unreadable package's patches all have its reason, which may name it already."""
    return row.reason if " cannot be read: " in row.reason else f"{row.path}: {row.reason}"


@dataclass
class _Project:
    url: str
    named_by: NamedBy
    packages: set[str] = field(default_factory=set)


class Projects:
    """Within a package, repositories of one name are one project: its mirrors and forks.

    The package's own address stands for them, else the one that most of the patches give.
    """

    def __init__(self, packages: Sequence[Series], claims: KnownClaims) -> None:
        self.all: list[_Project] = []
        self._known: dict[tuple[str, str], _Project] = {}
        self._usual: dict[str, str] = {}
        for series in packages:
            for url in repositories_of(series)[:1]:
                self._add(series, url, "package")
        cited = [
            (series, url)
            for series in packages
            for step in series.steps
            if step.is_cve_patch
            for url in claims.of(step).repositories
        ]
        counts = Counter(identity_of(url) for _, url in cited)
        for series, url in sorted(cited, key=lambda each: -counts[identity_of(each[1])]):
            self._add(series, url, "patch")

    def url_for(self, series: Series, cited: str | None) -> str | None:
        """The listed URL for a repository that a patch cites; with none, the package's usual."""
        project = self._find(series, cited) if cited else None
        return project.url if project else self._usual.get(series.recipe)

    def _add(self, series: Series, url: str, named_by: NamedBy) -> None:
        if not (project := self._find(series, url)):
            self.all.append(project := _Project(url, named_by))
        project.packages.add(series.recipe)
        self._usual.setdefault(series.recipe, project.url)
        for key in _keys(series, url):
            self._known.setdefault(key, project)

    def _find(self, series: Series, url: str) -> _Project | None:
        return next(filter(None, map(self._known.get, _keys(series, url))), None)


def _keys(series: Series, url: str) -> Iterator[tuple[str, str]]:
    yield series.project, plain_name(name_of(url))
    yield "", identity_of(url)


def clones_to_get(plan: Plan, rows: Sequence[Row], claims: KnownClaims) -> tuple[MissingClone, ...]:
    """One entry a project. A patch that gives no address goes with its package's."""
    waiting = {(row.recipe, row.path) for row in rows if _wants_a_clone(row)}
    projects = Projects(plan.series if waiting else [], claims)
    recipes: dict[tuple[str | None, str], Counter[str]] = defaultdict(Counter)
    for series in plan.series:
        for step in (step for step in series.steps if (series.recipe, step.path) in waiting):
            url = projects.url_for(series, claims.of(step).url)
            recipes[url, "" if url else series.recipe][series.recipe] += 1
    clones = [
        MissingClone(url, tuple(sorted(counts)), counts.total())
        for (url, _), counts in recipes.items()
    ]
    return tuple(sorted(clones, key=lambda each: (-each.patches, each.recipes, each.url or "")))


def _wants_a_clone(row: Row) -> bool:
    """With a clone, a patch that cites nothing would have been searched for."""
    is_unsearched = row.reason_code == NO_REFERENCE and not row.release
    return is_unsearched or reasons.has(row.reason_code, Trait.WANTS_CLONE)
