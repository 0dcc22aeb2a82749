"""What a batch says of each job."""

from dataclasses import dataclass

from patchwarden.batch.jobs_file import JobId, JobLine
from patchwarden.batch.work import Json
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.verdict import Exit

ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Row:
    """One job's result. `details` is the rest of what `check` or `hidden run` would print."""

    id: JobId | None
    status: str
    reason_code: str
    exit_code: Exit
    details: Json

    def as_json(self) -> Json:
        """The line that `batch` prints. No detail can stand in for one of the first four."""
        first = {
            "id": self.id,
            "status": self.status,
            "reason_code": self.reason_code,
            "exit_code": int(self.exit_code),
        }
        return first | self.details | first


def error_row(
    job: JobLine, error: PatchwardenError, *, unevaluated: str = ERROR, **more: object
) -> Row:
    """`unevaluated` is the status when the machinery failed and not the job's input."""
    bad_input = isinstance(error, InputError)
    return Row(
        id=job.id,
        status=ERROR if bad_input else unevaluated,
        reason_code=error.code,
        exit_code=Exit.BAD_INPUT if bad_input else Exit.NOT_EVALUATED,
        details={"reason": str(error), "line": job.line, **more},
    )
