"""`patchwarden batch`."""

import contextlib
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from patchwarden import strict_json
from patchwarden.batch import Row, Workers, run_batch
from patchwarden.batch.jobs_file import count_jobs
from patchwarden.cli.build_options import build_options
from patchwarden.cli.hidden_options import operator_options
from patchwarden.cli.output import PATH, say
from patchwarden.cli.probe_options import probe_options
from patchwarden.cli.worker_options import worker_options
from patchwarden.verdict import Gate, combined_exit

if TYPE_CHECKING:
    from patchwarden.evidence import BuildPlan
    from patchwarden.hidden import OperatorOptions
    from patchwarden.proofs.probe import ProbePlan

_ERRORS_SHOWN = 10


@click.command("batch")
@click.argument("jobs_file", metavar="JOBS.jsonl", type=PATH)
@click.option("--no-build", is_flag=True, help="Judge the source alone, where a job has no build.")
@click.option(
    "--tests",
    type=click.Choice(["required", "optional"]),
    help="Whether upstream's tests must be kept, where a job does not say.  [default: required]",
)
@click.option(
    "--security-gate",
    type=click.Choice([gate.value for gate in Gate]),
    default=Gate.EQUIVALENT.value,
    show_default=True,
    help="The worst status that meets the gate.",
)
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Write a backport's files to DIR/ID/, and a signed report to DIR/ID.json.",
)
@worker_options
@build_options
@probe_options
@operator_options
@click.option("--session-id", default="default", metavar="ID", help="For the signed reports.")
@click.option("--json", "_json", is_flag=True, help="Accepted; the rows are always JSON.")
def command(
    jobs_file: Path,
    no_build: bool,
    tests: Literal["required", "optional"] | None,
    security_gate: str,
    out: Path | None,
    workers: Workers,
    build_plan: "BuildPlan | None",
    probe: "ProbePlan | None",
    hidden: "OperatorOptions | None",
    session_id: str,
    _json: bool,
) -> int:
    """Judge a JSON Lines file of jobs.

    Prints one JSON object a job as each finishes, with its id, status and reason_code. A bad job
    gets an error row and the rest go on. The exit code is the first of 1, 2, 4, 3 that any job
    earned. JOBS.jsonl may be - for standard input.

    \b
    A backport job, which may carry check's other inputs:
      {"id": "a", "repo": "curl", "baseline": "curl-8_7_1",
       "candidate": "backport", "reference_commits": ["600a8cde"]}
    Hidden jobs, which need the --hidden-* options: a commit, a patch, and a
    plain folder with a suite of its own:
      {"id": "b", "repo": "app", "commit": "attempt-1"}
      {"id": "c", "repo": "app", "commit": "main", "patch": "fix.patch"}
      {"id": "d", "folder": "answers/7", "hidden_suite": "suites/7.json",
       "hidden_suite_sha256": "HEX"}

    \b
    Example:
      patchwarden batch jobs.jsonl --no-build > results.jsonl
    """
    rows = run_batch(
        jobs_file,
        no_build=no_build,
        tests=tests,
        security_gate=Gate(security_gate),
        hidden=hidden,
        build_plan=build_plan,
        probe=probe,
        session_id=session_id,
        out=out,
        workers=workers,
    )
    total = count_jobs(jobs_file) if sys.stderr.isatty() else None
    statuses: Counter[str] = Counter()
    exit_codes: Counter[int] = Counter()
    bar = click.progressbar(
        rows, total, label="jobs", show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    )
    with contextlib.closing(rows), bar:
        for row in bar:
            _show(row, explain=exit_codes[2] + exit_codes[4] < _ERRORS_SHOWN)
            statuses[row.status] += 1
            exit_codes[row.exit_code] += 1
    counts = ", ".join(f"{count} {status}" for status, count in sorted(statuses.items()))
    say(f"{statuses.total()} job{'s' * (statuses.total() != 1)}: {counts}", err=True)
    return combined_exit(exit_codes)


def _show(row: Row, *, explain: bool) -> None:
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", err=True, nl=False)  # the bar is drawn again below the row
    click.echo(strict_json.dumps(row.as_json(), indent=None), nl=False)
    if explain and "line" in row.details and "reason" in row.details:
        job = f"line {row.details['line']}" if row.id is None else f"job {row.id}"
        say(f"{job}: {row.details['reason']}", err=True)
