"""One recipe's series as a job: plain JSON in, plain JSON out, on any machine with the clones."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from patchwarden import reasons, strict_json
from patchwarden.audit.apply.base_tree import NO_CLONE, BaseTree
from patchwarden.audit.apply.changes import as_change
from patchwarden.audit.apply.release import find_release
from patchwarden.audit.apply.removed_fixes import still_fixed
from patchwarden.audit.apply.replay import AppliedPatch, Parsed, parse_step
from patchwarden.audit.formats.patch_file import file_names
from patchwarden.audit.formats.registry import FORMATS
from patchwarden.audit.jobs.records import SeriesJob, SeriesResult
from patchwarden.audit.jobs.unread_code import UnreadCode
from patchwarden.audit.judge.comparison import Comparer
from patchwarden.audit.judge.rows import SeriesJudge
from patchwarden.audit.plan import ListedPatch, row_for, unjudged
from patchwarden.audit.records import Row
from patchwarden.backport import CveInfo, load_cve_info
from patchwarden.claims.advised_fixes import AdvisedInfo
from patchwarden.claims.headers import Header, cve_ids, read_claims
from patchwarden.claims.job_memo import Memo
from patchwarden.claims.known_fixes import KnownFixes
from patchwarden.claims.references import NOT_FOUND, Upstream, cite
from patchwarden.claims.search import Home, ReferenceFinder, Sought
from patchwarden.errors import CannotEvaluate, PatchwardenError
from patchwarden.findings import Finding, Note
from patchwarden.reasons import Trait
from patchwarden.source.repository import Repository

_BY_HAND = "an edit on disk that no patch makes"


def judge_job(job: dict[str, Any]) -> dict[str, Any]:
    """Judge one job of an audit. Whatever is wrong with a patch or a clone is in its row."""
    outcome = _judge(strict_json.convert(job, SeriesJob, what="the audit job"))
    result: dict[str, Any] = msgspec.to_builtins(outcome)
    return result


def _judge(job: SeriesJob) -> SeriesResult:
    series = job.series
    memo = Memo(job.memo)
    parsed = [parse_step(step, series.rules) for step in series.steps]
    with contextlib.ExitStack() as stack:
        upstreams = [
            Upstream(
                stack.enter_context(Repository(path)), is_own=path in job.own_clones, memo=memo
            )
            for path in job.clones
        ]
        parsed = [_with_added_cves_doubted(each, upstreams) for each in parsed]
        try:
            ground, links = FORMATS[series.format].replay(series, parsed, upstreams)
        except PatchwardenError as error:
            return SeriesResult(
                tuple(_without_ground(job, parsed, unjudged(error.code, str(error))))
            )
        if series.removed:
            removed = [parse_step(step, series.rules) for step in series.removed]
            return SeriesResult(
                (), still_fixed=tuple(still_fixed(removed, ground, links, upstreams))
            )
        _ask_ahead(links, upstreams)
        rows, notes = _other_patches(job, ground, links)
        return SeriesResult(
            (*_judged(job, ground, links, upstreams), *rows), tuple(notes), memo.used
        )


def _judged(
    job: SeriesJob, ground: BaseTree, links: Sequence[AppliedPatch], upstreams: Sequence[Upstream]
) -> list[Row]:
    """The rows of the CVE patches that the job wants."""
    changes = {link: as_change(link, ground) for link in (*links, *_edits_by_hand(ground, links))}
    wanted = [changes[link] for link in links if link.step.is_cve_patch and job.wants(link.step)]
    if not wanted:
        return []
    info = _cve_info(job.cve_info, job.cve_info_sha256) if job.cve_info else None
    info = AdvisedInfo(info, job.advisories, upstreams) if job.advisories else info
    sought = {
        changes[link]: Sought(link.patch, link.step.cves)
        for link in links
        if link.patch and link.step.is_cve_patch and not link.step.reverse
        if not _has_a_known_fix(link.step, info, upstreams)
    }
    finder = ReferenceFinder(upstreams, partial(_home, job, ground, upstreams), sought.values())
    judge = SeriesJudge(
        list(changes.values()),
        Comparer(
            upstreams, job.tests, {c: partial(finder.reference, s) for c, s in sought.items()}
        ),
        info,
        recipe=job.series.recipe,
        release=ground.name,
        release_commit=ground.commit,
    )
    return list(map(judge.row, wanted))


def _has_a_known_fix(
    step: ListedPatch, info: CveInfo | None, upstreams: Sequence[Upstream]
) -> bool:
    entries = (info.metadata(cve) for cve in step.cves if info and cve in info)
    return any(KnownFixes(entry, upstreams).in_the_clones for entry in entries)


def _home(job: SeriesJob, ground: BaseTree, upstreams: Sequence[Upstream]) -> Home | None:
    """Of the clones that may be the package's own upstream, the first that has its release."""
    homes, series = [upstreams[job.clones.index(path)] for path in job.homes], job.series
    for home in homes:
        if ground.commit and home.find(ground.commit):
            return Home(home, ground.commit)
        with contextlib.suppress(CannotEvaluate):
            release = find_release(
                home.repository, series.project, series.version, series.revision, series.tag
            )
            return Home(home, release.commit)
    return Home(homes[0], None) if homes else None


def _with_added_cves_doubted(parsed: Parsed, upstreams: Sequence[Upstream]) -> Parsed:
    """A match with upstream says nothing of a CVE id that was only written into the header."""
    step = parsed.step
    named: Sequence[str] = ()
    if not (step.added_cves and parsed.patch):
        return parsed
    with contextlib.suppress(PatchwardenError):  # its row says why nothing is cited
        cited = cite(Header.of_patch(parsed.patch), upstreams)
        named = cve_ids(" ".join(each.message for each in cited.commits))
    unnamed = [cve for cve in step.added_cves if cve not in named]
    if not unnamed:
        return parsed
    message = (
        f"it now claims {', '.join(unnamed[:10])}, which no commit that it cites names; "
        "check that the patch fixes that too"
    )
    doubt = Finding.of("cve_added_to_patch", message)
    return Parsed(replace(step, doubt=doubt), parsed.patch, parsed.problem)


def _without_ground(job: SeriesJob, parsed: Sequence[Parsed], why: Finding) -> Iterator[Row]:
    unread = UnreadCode(job.series)
    for each in (each for each in parsed if job.wants(each.step)):
        step, problem = each.step, each.problem
        if step.is_cve_patch and each.patch and why.code == NO_CLONE:
            try:
                cite(Header.of_patch(each.patch), [])
            except PatchwardenError as error:
                problem = unjudged(NO_CLONE if error.code == NOT_FOUND else error.code, str(error))
        if step.is_cve_patch or (problem and not reasons.has(problem.code, Trait.LEAVES_SOURCE)):
            row = row_for(step, job.series.recipe, problem or why, *filter(None, [step.doubt]))
            yield replace(row, code_sha256=unread.digest(step))


def _ask_ahead(links: Sequence[AppliedPatch], upstreams: Sequence[Upstream]) -> None:
    """One walk of the history settles whether all of the series' commits are published."""
    claims = (read_claims(link.patch.header) for link in links if link.patch and link.step.cves)
    ids = {each for claim in claims for each in claim.cited or claim.ids}
    for upstream in upstreams[:1]:
        with contextlib.suppress(PatchwardenError):  # it comes again, in the row that it concerns
            upstream.published(filter(None, map(upstream.find, sorted(ids))))


def _edits_by_hand(ground: BaseTree, links: Sequence[AppliedPatch]) -> Iterator[AppliedPatch]:
    """What is on disk is what gets built, so its own edits count as one more patch."""
    if ground.on_disk and links:
        paths = frozenset(change.path for change in links[-1].after.changes_to(ground.on_disk))
        problem = unjudged("edited_by_hand", _BY_HAND)
        yield AppliedPatch(
            ListedPatch(path=_BY_HAND), None, links[-1].after, ground.on_disk, paths, (), problem
        )


def _other_patches(
    job: SeriesJob, ground: BaseTree, links: Sequence[AppliedPatch]
) -> tuple[list[Row], list[Note]]:
    """A patch for no CVE gets a row if it is broken, or if what it does to a fix is unknown."""
    fixed = {path for link in links if link.step.is_cve_patch for path in link.paths}
    fixed_names = {os.fsencode(os.path.basename(path)) for path in fixed}
    rows, notes = [], []
    for link in (link for link in links if not link.step.is_cve_patch and job.wants(link.step)):
        failures = sorted(link.failures, key=lambda failure: failure.path not in fixed)
        if failures:
            problem = unjudged(failures[0].code, f"on {ground.name}, {failures[0]}")
            matters = not ground.commit or failures[0].path in fixed
        elif link.problem:
            problem = link.problem
            only_in_tag = ground.commit and problem.code == "patch_already_applied"
            matters = not reasons.has(problem.code, Trait.LEAVES_SOURCE) and not only_in_tag
            if problem.code == "patch_outside_source":
                matters = bool(file_names(link.step) & fixed_names)
        else:
            continue
        if matters:
            rows.append(row_for(link.step, job.series.recipe, problem))
        else:
            message = f"{link.step.path} is not wholly in the baseline: {problem.message}"
            notes.append(Note("baseline_incomplete", message))
    return rows, notes


@lru_cache(maxsize=1)
def _cve_info(path: str, _sha256: str | None) -> CveInfo:
    return load_cve_info(Path(path))
