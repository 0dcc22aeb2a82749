"""Series turned into jobs, and the jobs run or taken from the cache."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.audit.formats.audited_folder import is_within
from patchwarden.audit.jobs.cache import Cache, KnownClaims, is_lasting
from patchwarden.audit.jobs.clones import held_by, locate, published_in
from patchwarden.audit.jobs.homes import Homes
from patchwarden.audit.jobs.records import SeriesJob, SeriesResult
from patchwarden.audit.jobs.unread_code import UnreadCode
from patchwarden.audit.plan import ListedPatch, Series, row_for, unjudged
from patchwarden.backport import CveInfo, load_cve_info
from patchwarden.backport.records import TestPolicy
from patchwarden.claims.osv import Advisories, Advisory
from patchwarden.errors import CannotEvaluate, PatchwardenError
from patchwarden.findings import Note
from patchwarden.limits.audit import CITED_COMMITS, MEMO_CHARACTERS

Json = dict[str, Any]
Mapper = Callable[[list[Json]], Iterable[tuple[int, Json | PatchwardenError]]]
"""Runs `judge_job` on each job, anywhere, and gives each index once with its result or error."""

Progress = Callable[[int, int], None]
Request = tuple[Series, Collection[str] | None]
"""A series, and the paths to give rows for; None for all."""


def in_this_process(jobs: list[Json]) -> Iterator[tuple[int, Json | PatchwardenError]]:
    from patchwarden.audit.jobs.worker import (
        judge_job,  # an audit that is all cached never needs it
    )

    for index, job in enumerate(jobs):
        try:
            yield index, judge_job(job)
        except PatchwardenError as error:
            yield index, error


@dataclass
class Scheduler:
    root: str
    clones: Sequence[str]
    tests: TestPolicy
    cve_info: Path | None
    mapper: Mapper
    cache: Cache
    claims: KnownClaims
    progress: Progress | None = None
    osv: Advisories | None = None
    named_homes: Sequence[str] = ()
    """The clone that the operator gave as the upstream of a single package."""
    notes: list[Note] = field(default_factory=list)
    _sizes: dict[str, int] = field(default_factory=dict)

    def run(self, requests: Sequence[Request]) -> list[SeriesResult]:
        """One outcome a request, in order."""
        jobs = self._jobs(requests) if requests else []
        keys = [self._key(job) for job in jobs]
        cached = map(self._cached, keys, jobs)
        outcomes = {at: found for at, found in enumerate(cached) if found}
        waiting = sorted(set(range(len(jobs))) - outcomes.keys(), key=lambda at: -_weight(jobs[at]))
        for at in waiting:
            jobs[at] = self._with_memo(jobs[at])
        answers = self.mapper([msgspec.to_builtins(jobs[at]) for at in waiting]) if waiting else ()
        for index, answer in answers:
            at = waiting[index]
            try:
                outcomes[at] = self._kept(keys[at], jobs[at], _checked(jobs[at], answer))
            except PatchwardenError as error:
                outcomes[at] = _failed(jobs[at], error)
            if self.progress:
                self.progress(len(outcomes), len(jobs))
        lost = CannotEvaluate("its job gave no result; run the audit again")
        return [outcomes.get(at) or _failed(job, lost) for at, job in enumerate(jobs)]

    def _key(self, job: SeriesJob) -> str | None:
        """None for a source on disk, which the job names but does not hold."""
        if job.series.source:
            return None
        steps = job.series.steps
        bare = replace(job.series, steps=tuple(replace(step, data=None) for step in steps))
        plain = msgspec.to_builtins(replace(job, series=bare))
        return self.cache.key("job", plain, [step.sha256 for step in steps], clones=job.clones)

    def _cached(self, key: str | None, job: SeriesJob) -> SeriesResult | None:
        """The rows of a whole series answer for any part of it."""
        if job.only is not None and (
            whole := self.cache.get(self._key(replace(job, only=None)), SeriesResult)
        ):
            return SeriesResult(tuple(row for row in whole.rows if row.path in job.only))
        return self.cache.get(key, SeriesResult)

    def _memo_key(self, job: SeriesJob) -> str | None:
        options = (job.series.recipe, job.own_clones, job.tests, job.cve_info_sha256)
        return self.cache.key("memo", options, clones=sorted(job.clones)) if job.clones else None

    def _with_memo(self, job: SeriesJob) -> SeriesJob:
        key = self._memo_key(job)
        return replace(job, memo=self.cache.get(key, dict[str, str]) or {}) if key else job

    def _kept(self, key: str | None, job: SeriesJob, outcome: SeriesResult) -> SeriesResult:
        memo, outcome = _merged(outcome.memo, job.memo or {}), replace(outcome, memo={})
        if is_lasting(outcome):
            self.cache.put(key, outcome)
            self.cache.put(self._memo_key(job), memo)
        return outcome

    def _jobs(self, requests: Sequence[Request]) -> list[SeriesJob]:
        info = load_cve_info(self.cve_info) if self.cve_info else None
        cited = [
            list(_ids(series, self.claims, info, self._advisories(series)))
            for series, _ in requests
        ]
        holders = locate(self.clones, {each for ids in cited for each in ids}, self._held)
        self.notes += [note for note in holders.notes if note not in self.notes]
        digest = None
        if self.cve_info:
            with self.cve_info.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        jobs, named = [], Homes(self.clones)
        for (series, only), ids in zip(requests, cited, strict=True):
            votes = Counter(clone for each in ids for clone in holders.by_id.get(each, ()))
            clones = sorted(votes, key=lambda clone: (-votes[clone], clone))
            clones = clones or named.named(_homes_of_requests(series, self.claims))
            homes = named.of(series, holders.by_id.get((series.revision or "").lower(), ()), clones)
            clones, homes = self._best_first(clones, homes or self.named_homes, votes)
            own = [clone for clone in clones if is_within(self.root, os.path.realpath(clone))]
            jobs.append(
                SeriesJob(
                    series=series,
                    clones=tuple(sorted(clones, key=own.__contains__)),
                    own_clones=tuple(own),
                    homes=tuple(sorted(homes, key=own.__contains__)),
                    advisories=self._advisories(series),
                    tests=self.tests,
                    cve_info=os.path.abspath(self.cve_info) if self.cve_info else None,
                    cve_info_sha256=digest,
                    only=None if only is None else tuple(sorted(only)),
                )
            )
        return jobs

    def _best_first(
        self, cited: Sequence[str], homes: Sequence[str], votes: Counter[str]
    ) -> tuple[list[str], list[str]]:
        """All the clones, and the package's own. The first that has a commit answers for it.

        A fork or a stale copy may have the fix and lack its revert, so those come later.
        """
        clones = list(dict.fromkeys((*cited, *homes)))
        ranks = {each: (each not in cited, each not in homes, -votes[each]) for each in clones}
        equals = Counter(ranks.values())
        sizes = {each: self._size(each) if equals[ranks[each]] > 1 else 0 for each in clones}
        clones.sort(key=lambda each: (ranks[each], -sizes[each]))
        return clones, [each for each in clones if each in homes]

    def _size(self, clone: str) -> int:
        if clone not in self._sizes:
            key = self.cache.key("size", clones=[clone])
            self._sizes[clone] = self.cache.get(key, int) or published_in(clone)
            self.cache.put(key, self._sizes[clone])
        return self._sizes[clone]

    def _advisories(self, series: Series) -> dict[str, Advisory]:
        cves = (cve for step in series.steps for cve in step.cves)
        return self.osv.of_all(cves) if self.osv else {}

    def _held(self, clone: str, ids: list[str]) -> list[str]:
        """A clone that has not changed is asked only about ids that are new."""
        key = self.cache.key("held", self.root, clones=[clone])
        known = self.cache.get(key, dict[str, bool]) or {}
        if new := [each for each in ids if each not in known]:
            known |= dict.fromkeys(new, False) | dict.fromkeys(held_by(clone, new), True)
            self.cache.put(key, known)
        return [each for each in ids if known[each]]


def _merged(used: dict[str, str], earlier: dict[str, str]) -> dict[str, str]:
    """All that a job used, and the newest of the rest: `--since` uses only a part."""
    merged, room = dict(used), MEMO_CHARACTERS
    for name, text in earlier.items():
        if name not in merged and (room := room - len(name) - len(text)) > 0:
            merged[name] = text
    return merged


def _ids(
    series: Series, known: KnownClaims, info: CveInfo | None, advisories: dict[str, Advisory]
) -> Iterator[str]:
    """Every commit id that may lead to the series' upstream."""
    if series.revision:
        yield series.revision.lower()
    for advisory in advisories.values():
        yield from (*advisory.fixes, *advisory.range_ends)
    for step in (*series.steps, *series.removed):
        yield from known.of(step).ids[:CITED_COMMITS]
        for cve in step.cves:
            if info and cve in info:
                yield from info.metadata(cve).known_fixes[:CITED_COMMITS]


def _homes_of_requests(series: Series, known: KnownClaims) -> set[str]:
    """A pull request has no commit id to find its clone by, only its repository's address."""
    claims = (known.of(step) for step in (*series.steps, *series.removed) if step.cves)
    return {each.url for each in claims if each.url and each.requests and not each.cited}


def _weight(job: SeriesJob) -> int:
    """The longest jobs start first, so that the workers finish together."""
    return len(job.series.steps) * (100 if job.clones else 1)


def _owed(job: SeriesJob) -> list[ListedPatch]:
    return [step for step in job.series.steps if step.is_cve_patch and job.wants(step)]


def _checked(job: SeriesJob, answer: Json | PatchwardenError) -> SeriesResult:
    if isinstance(answer, PatchwardenError):
        raise answer
    outcome = strict_json.convert(answer, SeriesResult, what="a worker's result")
    if {step.path for step in _owed(job)} - {row.path for row in outcome.rows}:
        raise CannotEvaluate("a worker's result lacks a patch's row; run the audit again")
    if any(row.waiver for row in outcome.rows):
        raise CannotEvaluate("a worker's result has a waiver, which no worker may give")
    return outcome


def _failed(job: SeriesJob, error: PatchwardenError) -> SeriesResult:
    finding = unjudged(error.code, str(error))
    steps = _owed(job) or job.series.steps[:1]
    unread = UnreadCode(job.series)
    rows = ((row_for(step, job.series.recipe, finding), unread.digest(step)) for step in steps)
    return SeriesResult(tuple(replace(row, code_sha256=digest) for row, digest in rows))
