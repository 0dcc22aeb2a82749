"""A jobs file, judged row by row."""

import contextlib
import os
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from patchwarden.batch import check_jobs
from patchwarden.batch.dispatch import dispatch
from patchwarden.batch.jobs_file import STDIN, JobLine, read_jobs
from patchwarden.batch.operator import Operator, OwnPins
from patchwarden.batch.rows import Row, error_row
from patchwarden.batch.tasks import Tasks
from patchwarden.batch.work import Answer, Json, Work
from patchwarden.batch.workers import Workers
from patchwarden.errors import InputError
from patchwarden.verdict import Gate

if TYPE_CHECKING:
    from patchwarden.batch.privacy import Privacy
    from patchwarden.evidence import BuildPlan
    from patchwarden.hidden import OperatorOptions
    from patchwarden.proofs.probe import ProbePlan

_PATH_FIELDS = (
    *("repo", "upstream", "cve_info", "osv", "build_evidence", "waivers", "patches", "out"),
    *("folder", "patch", "hidden_suite"),
)
_BACKPORT_FIELDS = {"baseline", "reference_commits", "upstream", "cve_info", "cve_id"}
_HIDDEN_FIELDS = {"commit", "folder"}


def run_batch(
    jobs: Path,
    *,
    no_build: bool = False,
    tests: Literal["required", "optional"] | None = None,
    security_gate: Gate = Gate.EQUIVALENT,
    hidden: "OperatorOptions | None" = None,
    build_plan: "BuildPlan | None" = None,
    probe: "ProbePlan | None" = None,
    session_id: str = "default",
    out: Path | None = None,
    workers: Workers | None = None,
) -> Generator[Row, None, None]:
    """One row for each job of a JSON Lines file, as they finish. `-` is standard input.

    A bad job gets an error row. InputError is raised only for what would spoil every job.
    Closing the generator ends the work. `hidden` is HiddenOptions, unless each job names its suite.
    """
    workers = workers or Workers()
    operator = Operator(hidden=hidden, build_plan=build_plan, probe=probe)
    operator.check()
    with Tasks(operator) as here:
        remote = workers.broker is not None
        plan = _Plan(no_build, tests, security_gate, session_id, out, remote, operator, here)
        plan.privacy = _privacy(jobs, hidden) if hidden else None
        supply = (job and plan.work(job) for job in read_jobs(jobs))
        with contextlib.closing(dispatch(supply, workers, operator)) as rows:
            yield from rows


def _privacy(jobs: Path, hidden: "OperatorOptions") -> "Privacy":
    """A regular file is read ahead for its suites. A pipe's are known only as they come."""
    from patchwarden.batch.privacy import Privacy

    privacy = Privacy(hidden)
    for job in read_jobs(jobs) if jobs != STDIN and jobs.is_file() else ():
        if job and not isinstance(job.fields, InputError):
            privacy.expect(job.fields)
    return privacy


@dataclass
class _Plan:
    """Turns each job into work."""

    no_build: bool
    tests: str | None
    gate: Gate
    session_id: str
    out: Path | None
    remote: bool
    operator: Operator
    here: Tasks
    outs: dict[str, int] = field(default_factory=dict)
    privacy: "Privacy | None" = None

    def work(self, job: JobLine) -> Work[Row]:
        try:
            if isinstance(job.fields, InputError):
                raise job.fields
            fields = dict(job.fields)
            if self._is_hidden(job, fields, OwnPins.split(fields, _where(job))[0]):
                return self._hidden(job, self._with_paths(job, fields, ".json"))
            return self._backport(job, self._with_paths(job, fields, ""))
        except InputError as error:
            row = error_row(job, error)
            return Work("", lambda: Answer({}), lambda _: row)

    def _is_hidden(self, job: JobLine, fields: Json, own: OwnPins) -> bool:
        """Unless it says, a job is hidden if it has a suite and names no baseline or fix."""
        has_suite, is_own = self.operator.options(own) is not None, own != OwnPins()
        of_backports = _BACKPORT_FIELDS if is_own else {*_BACKPORT_FIELDS, "patches"}
        implied = (self.operator.hidden or is_own) and not of_backports & fields.keys()
        said = fields.pop(
            "kind", "hidden" if implied or _HIDDEN_FIELDS & fields.keys() else "backport"
        )
        if said not in ("hidden", "backport"):
            raise InputError(f'{_where(job)}: "kind" must be "backport" or "hidden"')
        if is_own and not self.operator.hidden:
            raise InputError(
                f"{_where(job)} pins its own suite or image, and there are no keys; give "
                "--hidden-config, or the --hidden-* options for the keys, nonce store and image",
                code="partial_options",
            )
        if said == "hidden" and not has_suite:
            raise InputError(
                f"{_where(job)} is a hidden job, and there is no suite; give the six --hidden-* "
                'options or a "hidden_suite", or for a backport write "candidate", not "commit"',
                code="no_hidden_suite",
            )
        if said == "backport" and is_own and not fields.get("cve_info"):
            raise InputError(
                f"{_where(job)} is a backport job, whose suite runs only as the reproducer that "
                'its "cve_info" names; add that, or for a hidden job write "commit", not "baseline"'
            )
        return bool(said == "hidden")

    def _with_paths(self, job: JobLine, fields: Json, suffix: str) -> Json:
        """Paths start from the working folder, as they do on the command line."""
        if self.out and not fields.get("out"):
            name = quote(str(job.id), safe="", errors="surrogatepass")
            name = f"%2E{name[1:]}" if name.startswith(".") else name
            fields["out"] = str(self.out / f"{name}{suffix}")
        fields |= {name: _absolute(fields[name]) for name in _PATH_FIELDS if name in fields}
        if self.privacy:
            self.privacy.admit(fields, job.line)
        if isinstance(out := fields.get("out"), str):
            first = self.outs.setdefault(os.path.normpath(out), job.line)
            if first != job.line:
                raise InputError(
                    f'{_where(job)} has the "out" of line {first}; give each its own',
                    code="duplicate_out",
                )
        return fields

    def _hidden(self, job: JobLine, fields: Json) -> Work[Row]:
        from patchwarden.batch import hidden_jobs

        own, fields = OwnPins.split(fields)
        hidden = hidden_jobs.parse(job, fields, self.session_id)
        if hidden.out:
            hidden_jobs.require_no_private_file(hidden.out, self.operator, own)
        if self.remote:
            return hidden_jobs.remote_work(job, hidden, own, self.operator)
        return hidden_jobs.local_work(job, hidden, own)

    def _backport(self, job: JobLine, fields: Json) -> Work[Row]:
        request = check_jobs.with_defaults(
            fields, no_build=self.no_build, tests=self.tests, gate=self.gate
        )

        def prepare() -> Json | Answer:
            if self.remote and self.operator.runs_code_for(request):
                return Answer(self.here.check(request))
            return request

        repo = str(request.get("repo"))
        return Work("check", prepare, lambda answer: check_jobs.row(job, request, answer), repo)


def _where(job: JobLine) -> str:
    return f"the job on line {job.line}"


def _absolute(value: object) -> object:
    """A value of the wrong type is left for the job's own check to name."""
    if isinstance(value, list):
        return [_absolute(each) if isinstance(each, str) else each for each in value]
    if not value or not isinstance(value, str):
        return value
    with contextlib.suppress(UnicodeError):
        if b"\0" not in os.fsencode(value):
            return os.path.join(os.getcwd(), value)
    raise InputError(f"no file can have the name {value[:200]!r}; correct the job's path")
