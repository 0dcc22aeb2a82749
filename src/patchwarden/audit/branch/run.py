"""A branch's audit from end to end: list the commits, find their origins, judge them."""

import contextlib
import hashlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from patchwarden.audit.branch.commit_range import find_mainline, read_range
from patchwarden.audit.branch.commit_rows import BranchJudge
from patchwarden.audit.branch.earlier_commits import with_earlier_cves
from patchwarden.audit.branch.origins import OriginFinder
from patchwarden.audit.branch.version_bumps import release_line
from patchwarden.audit.jobs.cache import Cache, is_lasting
from patchwarden.audit.jobs.records import SeriesResult
from patchwarden.audit.jobs.schedule import Progress
from patchwarden.audit.records import Row
from patchwarden.backport import load_cve_info
from patchwarden.backport.records import TestPolicy
from patchwarden.claims.advised_fixes import AdvisedInfo
from patchwarden.claims.headers import cve_ids
from patchwarden.claims.job_memo import Memo
from patchwarden.claims.osv import Advisories
from patchwarden.claims.references import Upstream
from patchwarden.source.repository import Repository

LIMITATIONS = (
    "Nothing was built or run, so equivalent is the best status.",
    "Each commit is compared with the upstream commit that its message or its change points to.",
    "Upstream's fixes that the branch never took are not looked for.",
)


def judge_range(
    path: Path | str,
    commit_range: str,
    *,
    upstream_branches: Sequence[str],
    upstreams: Path | None,
    cve_info: Path | None,
    osv: Advisories | None,
    tests: TestPolicy,
    cache: Cache,
    progress: Progress | None,
) -> list[Row]:
    """Give a row to each commit of a range, oldest first. Raises InputError for a bad range."""
    info = load_cve_info(cve_info) if cve_info else None
    digest = hashlib.sha256(cve_info.read_bytes()).hexdigest() if cve_info else None
    with contextlib.ExitStack() as stack:
        audited = read_range(stack.enter_context(Repository(path)), commit_range)
        mainline = find_mainline(audited, upstream_branches, upstreams, stack)
        line, clone = release_line(audited.repository, audited.tip), mainline.repository

        messages = (audited.repository.commit(each.id).message for each in audited.commits)
        advisories = osv.of_all(cve for text in messages for cve in cve_ids(text)) if osv else {}
        options = (str(clone.path), str(clone.git_dir.common), tests, digest, advisories)
        names = (audited.base_name, audited.tip_name, mainline.name)
        ids = (audited.base, audited.tip, mainline.tips, line)
        key = cache.key("range", options, names, ids, clones=[str(clone.git_dir.common)])
        if known := cache.get(key, SeriesResult):
            return list(known.rows)
        memo_key = cache.key("range memo", options, audited.tip_name)
        memo = Memo(cache.get(memo_key, dict[str, str]) or {} if memo_key else None)
        upstream = Upstream(clone, memo=memo, tips=mainline.tips)
        info = AdvisedInfo(info, advisories, [upstream]) if advisories else info

        steps = sum(2 - (len(each.parents) > 1) for each in audited.commits)
        done = itertools.count(1)

        def advance() -> None:
            if progress:
                progress(next(done), steps)

        origins = OriginFinder(audited, mainline, upstream).find_all(advance)
        rows = BranchJudge(audited, mainline, upstream, line).rows(origins, tests, info, advance)
        rows = with_earlier_cves(rows, audited, mainline)
    result = SeriesResult(tuple(rows))
    if is_lasting(result):
        cache.put(key, result)
        cache.put(memo_key, memo.used)
    return rows
