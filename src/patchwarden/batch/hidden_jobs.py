"""Hidden jobs: many candidates, one frozen suite, a signed report each.

A local process runs a job whole. A remote worker gets only an order, with the snapshot and the
inputs; the nonce, the comparison and the signature stay with the coordinator.
"""

import json
import os
from pathlib import Path

import msgspec

from patchwarden import strict_json
from patchwarden.batch.jobs_file import JobLine
from patchwarden.batch.rows import Row, error_row
from patchwarden.batch.work import Answer, Json, Work, as_error
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.files import write_atomic
from patchwarden.hidden import HiddenResult, Pending, Verifier
from patchwarden.verdict import Exit


class HiddenJob(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    repo: str
    commit: str = "HEAD"
    session_id: str
    job_id: str
    nonce: str | None = None
    out: str | None = None


def parse(job: JobLine, fields: Json, session_id: str) -> HiddenJob:
    if "candidate" in fields and "commit" not in fields:
        fields = {"commit" if name == "candidate" else name: fields[name] for name in fields}
    defaults = {"session_id": session_id, "job_id": str(job.id)}
    return strict_json.convert(defaults | fields, HiddenJob, what=f"the job on line {job.line}")


def require_no_private_file(out: str, verifier: Verifier) -> None:
    if Path(os.path.realpath(out)) in verifier.private_paths:
        raise InputError(f"the report {out} would replace the suite, a key or the nonce store")


def run_whole(fields: Json, verifier: Verifier) -> Json:
    hidden = msgspec.convert(fields, HiddenJob)
    result = verifier.run(
        Path(hidden.repo),
        hidden.commit,
        session_id=hidden.session_id,
        job_id=hidden.job_id,
        nonce=hidden.nonce,
    )
    return _plain(result)


def local_work(job: JobLine, hidden: HiddenJob) -> Work[Row]:
    return Work(
        "hidden-run",
        lambda: msgspec.to_builtins(hidden),
        lambda answer: _row(job, hidden, answer.value),
        hidden.repo,
    )


def remote_work(job: JobLine, hidden: HiddenJob, verifier: Verifier) -> Work[Row]:
    prepared: list[Pending] = []

    def prepare() -> Json:
        pending = verifier.prepare(
            Path(hidden.repo),
            hidden.commit,
            session_id=hidden.session_id,
            job_id=hidden.job_id,
            nonce=hidden.nonce,
        )
        prepared.append(pending)
        return pending.order

    def finish(answer: Answer) -> Row:
        result = answer.value
        if not isinstance(result, PatchwardenError):
            try:
                result = _plain(verifier.conclude(prepared[0], result, worker=answer.worker))
            except Exception as error:
                result = as_error(error)
        return _row(job, hidden, result)

    return Work("hidden-order", prepare, finish)


def _plain(result: HiddenResult) -> Json:
    shown = json.loads(strict_json.compact(result.as_json()))
    return {"shown": shown, "exit_code": result.exit_code, "report": result.envelope.decode()}


def _row(job: JobLine, hidden: HiddenJob, result: Json | PatchwardenError) -> Row:
    if isinstance(result, PatchwardenError):
        return error_row(job, result, cases=[])
    shown = result["shown"]
    if hidden.out is None:
        report = {"envelope": json.loads(result["report"])}
    else:
        try:
            write_atomic(Path(hidden.out), result["report"].encode())
        except InputError as error:  # its nonce is used, so the report must not be lost
            return error_row(job, error, cases=[], envelope=json.loads(result["report"]))
        report = {"report": hidden.out}
    return Row(
        id=job.id,
        status=shown["status"],
        reason_code=shown["reason_code"],
        exit_code=Exit(result["exit_code"]),
        details=shown | report,
    )
