"""Backport jobs, as the coordinator sees them."""

from pathlib import Path

import msgspec

from patchwarden import strict_json
from patchwarden.batch.jobs_file import JobLine
from patchwarden.batch.rows import Row, error_row
from patchwarden.batch.work import Answer, Json, malformed_result
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.files import write_atomic
from patchwarden.findings import Finding
from patchwarden.verdict import Gate, Status
from patchwarden.waivers import Waiver, exit_code_for

ARTIFACTS = {
    "reference-manifest.json": 0o666,
    "reference-sources.json": 0o600,
    "candidate-capture.json": 0o600,
    "semantic-validation.json": 0o666,
    "semantic-validation.txt": 0o666,
}
"""The files of `out` and their modes. A remote worker returns them, and can name no others."""


class _Waived(msgspec.Struct):
    waivers: tuple[Waiver, ...] = ()


class _Verdict(msgspec.Struct):
    status: Status
    reason_code: str
    findings: tuple[Finding, ...] = ()
    waiver: _Waived | None = None


class _Result(msgspec.Struct):
    validation: Json
    files: dict[str, bytes] = {}


def with_defaults(fields: Json, *, no_build: bool, tests: str | None, gate: Gate) -> Json:
    """A job's own fields win, but no job can lower the batch's gate."""
    job = dict(fields)
    if no_build and not job.get("build_evidence"):
        job.setdefault("no_build", True)
    if tests:
        job.setdefault("tests", tests)
    if gate == Gate.VERIFIED and job.get("security_gate") in (None, Gate.EQUIVALENT):
        job["security_gate"] = Gate.VERIFIED
    return job


def row(job: JobLine, request: Json, answer: Answer) -> Row:
    try:
        if isinstance(answer.value, PatchwardenError):
            raise answer.value
        result, verdict = _checked(answer.value, request)
        for name, data in result.files.items():
            write_atomic(Path(request["out"], name), data, mode=ARTIFACTS[name])
    except PatchwardenError as error:
        return error_row(job, error, unevaluated=Status.NOT_EVALUATED.value)
    gate = Gate.VERIFIED if request.get("security_gate") == Gate.VERIFIED else Gate.EQUIVALENT
    is_asked = request.get("waivers") is not None
    waivers = verdict.waiver.waivers if verdict.waiver and is_asked else ()
    return Row(
        id=job.id,
        status=verdict.status.value,
        reason_code=verdict.reason_code,
        exit_code=exit_code_for(verdict.status, verdict.findings, waivers, gate),
        details=result.validation,
    )


def _checked(value: Json, request: Json) -> tuple[_Result, _Verdict]:
    try:
        result = strict_json.convert(value, _Result, what="the result")
        verdict = strict_json.convert(result.validation, _Verdict, what="the result")
    except InputError:
        raise malformed_result() from None
    if set(result.files) - set(ARTIFACTS if isinstance(request.get("out"), str) else ()):
        raise malformed_result()
    return result, verdict
