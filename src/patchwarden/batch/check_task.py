"""Backport jobs, where they are judged."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from patchwarden import strict_json
from patchwarden.batch.check_jobs import ARTIFACTS
from patchwarden.batch.work import Json
from patchwarden.gate import CheckRequest, Repositories, check

if TYPE_CHECKING:
    from patchwarden.hidden import HiddenOptions


def judge_locally(job: Json, repositories: Repositories, hidden: "HiddenOptions | None") -> Json:
    request = strict_json.convert(job, CheckRequest, what="the job")
    runners = None
    if hidden and request.cve_info:
        from patchwarden.proofs.runners import Runners

        runners = Runners(hidden=hidden)
    verdict = check(
        request, repositories=repositories, reproducers=runners, mention_reverts=False
    ).as_json()
    if request.patches:
        repositories.open(request.repo).forget_added()
    return {"validation": verdict}


def judge_remotely(job: Json, repositories: Repositories) -> Json:
    """Nothing is written where a job says: the files of `out` go back with the result."""
    if not (isinstance(job.get("out"), str) and job["out"]):
        return judge_locally(job, repositories, None)
    with tempfile.TemporaryDirectory(prefix="patchwarden-out-") as out:
        result = judge_locally(job | {"out": out}, repositories, None)
        paths = filter(Path.is_file, (Path(out, name) for name in ARTIFACTS))
        files = {path.name: path.read_bytes() for path in paths}
    return result | {"files": msgspec.to_builtins(files)}
