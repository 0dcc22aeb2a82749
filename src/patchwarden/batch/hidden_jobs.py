"""Hidden jobs: a candidate, a frozen suite and a signed report each.

A local process runs a job whole. A remote worker gets only an order, with the snapshot and the
inputs; the nonce, the comparison and the signature stay with the coordinator.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Annotated

import msgspec

from patchwarden import strict_json
from patchwarden.batch.candidates import open_candidate
from patchwarden.batch.jobs_file import JobLine
from patchwarden.batch.operator import Operator, OwnPins
from patchwarden.batch.rows import Row, error_row
from patchwarden.batch.work import Answer, Json, Work, as_error
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.files import write_atomic
from patchwarden.hidden import Candidate, HiddenResult, Pending, Verifier
from patchwarden.hidden.suite_file import read_document
from patchwarden.verdict import Exit

_OTHER_NAMES = {"candidate": "commit", "patch": "patches"}


class HiddenJob(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    repo: str | None = None
    commit: str | None = None
    folder: str | None = None
    patches: str | Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None
    session_id: str
    job_id: str
    nonce: str | None = None
    out: str | None = None

    def candidate(self) -> contextlib.AbstractContextManager[Candidate]:
        patches = [self.patches] if isinstance(self.patches, str) else self.patches or ()
        return open_candidate(
            repo=Path(self.repo) if self.repo else None,
            commit=self.commit,
            folder=Path(self.folder) if self.folder else None,
            patches=[Path(each) for each in patches],
        )


def parse(job: JobLine, fields: Json, session_id: str) -> HiddenJob:
    """`fields` are without the job's own pins."""
    what = f"the job on line {job.line}"
    renamed = {old: new for old, new in _OTHER_NAMES.items() if new not in fields}
    fields = {renamed.get(name, name): value for name, value in fields.items()}
    defaults = {"session_id": session_id, "job_id": str(job.id)}
    if unknown := [name for name in fields if name not in HiddenJob.__struct_fields__]:
        known = ", ".join((*HiddenJob.__struct_fields__, *OwnPins.__struct_fields__))
        raise InputError(
            f"{what} has the unknown field `{unknown[0][:80]}`; a hidden job takes id, {known}, "
            "and its build is the batch's --build-cmd"
        )
    hidden = strict_json.convert(defaults | fields, HiddenJob, what=what)
    if "patches" in fields and not (hidden.patches and all(hidden.patches)):
        raise InputError(f"{what} has a patch with no name; name its file, or leave the field out")
    return hidden


def require_no_private_file(out: str, operator: Operator, own: OwnPins) -> None:
    """Any suite is kept: it may be that of a job that is still to come."""
    options = operator.options(own)
    assert options
    private = {os.path.realpath(path) for path in options.private_files().values()}
    if os.path.realpath(out) in private or _is_a_suite(Path(out)):
        raise InputError(f"the report {out} would replace a suite, a key or the nonce store")


def _is_a_suite(path: Path) -> bool:
    try:
        document = read_document(path) if os.path.isfile(path) else None
    except InputError:
        return False
    return isinstance(document, dict) and {"protocol", "cases"} <= document.keys()


def run_whole(job: Json, operator: Operator) -> Json:
    own, fields = OwnPins.split(job)
    hidden, verifier = msgspec.convert(fields, HiddenJob), operator.verifier(own)
    with hidden.candidate() as candidate:
        result = verifier.run(
            candidate, session_id=hidden.session_id, job_id=hidden.job_id, nonce=hidden.nonce
        )
    return _plain(result)


def local_work(job: JobLine, hidden: HiddenJob, own: OwnPins) -> Work[Row]:
    return Work(
        "hidden-run",
        lambda: msgspec.to_builtins(hidden) | msgspec.to_builtins(own),
        lambda answer: _row(job, hidden, answer.value),
        (hidden.repo, own),
    )


def remote_work(job: JobLine, hidden: HiddenJob, own: OwnPins, operator: Operator) -> Work[Row]:
    prepared: list[tuple[Verifier, Pending]] = []

    def prepare() -> Json:
        verifier = operator.verifier(own)
        with hidden.candidate() as candidate:
            pending = verifier.prepare(
                candidate, session_id=hidden.session_id, job_id=hidden.job_id, nonce=hidden.nonce
            )
        prepared.append((verifier, pending))
        return pending.order

    def finish(answer: Answer) -> Row:
        result = answer.value
        if not isinstance(result, PatchwardenError):
            verifier, pending = prepared[0]
            try:
                result = _plain(verifier.conclude(pending, result, worker=answer.worker))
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
