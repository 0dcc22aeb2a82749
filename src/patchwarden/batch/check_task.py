"""Backport jobs, where they are judged."""

import tempfile
from pathlib import Path

import msgspec

from patchwarden import strict_json
from patchwarden.batch.check_jobs import ARTIFACTS
from patchwarden.batch.operator import Operator, OwnPins
from patchwarden.batch.work import Json
from patchwarden.gate import CheckRequest, Repositories, check


def judge_locally(job: Json, repositories: Repositories, operator: Operator) -> Json:
    request = strict_json.convert(OwnPins.split(job)[1], CheckRequest, what="the job")
    runners = operator.runners(job)
    verdict = check(
        request, repositories=repositories, reproducers=runners, mention_reverts=False
    ).as_json()
    if request.patches:
        repositories.open(request.repo).forget_added()
    return {"validation": verdict}


def judge_remotely(job: Json, repositories: Repositories) -> Json:
    """Nothing is written where a job says: the files of `out` go back with the result."""
    if not (isinstance(job.get("out"), str) and job["out"]):
        return judge_locally(job, repositories, Operator())
    with tempfile.TemporaryDirectory(prefix="patchwarden-out-") as out:
        result = judge_locally(job | {"out": out}, repositories, Operator())
        paths = filter(Path.is_file, (Path(out, name) for name in ARTIFACTS))
        files = {path.name: path.read_bytes() for path in paths}
    return result | {"files": msgspec.to_builtins(files)}
