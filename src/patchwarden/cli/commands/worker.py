"""`patchwarden worker`."""

import io
import mmap
import os
import signal

import click

from patchwarden import strict_json
from patchwarden.batch import serve
from patchwarden.batch.work import Json
from patchwarden.cli.output import say
from patchwarden.cli.streams import Results
from patchwarden.cli.worker_options import BROKER_HELP, warn_if_exposed
from patchwarden.errors import CannotEvaluate

_SAID = {
    "ready": "worker {worker} is ready on {broker}, for {processes} at once",
    "warning": "warning: {message}",
    "started": "started job {job} of batch {batch}",
    "finished": "finished job {job} of batch {batch}",
}


@click.command("worker")
@click.option("--broker", required=True, metavar="URL", help=BROKER_HELP)
@click.option(
    "--jobs",
    "-j",
    "--concurrency",
    type=int,
    metavar="N",
    help="Jobs at once.  [default: one a core]",
)
@click.option("--name", help="Its name in signed reports.  [default: HOST:PID]")
@click.option(
    "--unsafe-rlimits-only",
    is_flag=True,
    help="Take hidden jobs that ask to be run without a cgroup.",
)
@click.option(
    "--allow-build-network", is_flag=True, help="Take hidden jobs whose build asks for the network."
)
@click.option("--json", "as_json", is_flag=True, help="Print each event on stdout as JSON.")
def command(
    broker: str,
    jobs: int | None,
    name: str | None,
    unsafe_rlimits_only: bool,
    allow_build_network: bool,
    as_json: bool,
) -> int:
    """Serve batch and audit jobs from other machines.

    Backport and audit jobs name files, which must be at the same paths here. A hidden job brings
    its own source and inputs, and needs its image here. SIGTERM stops the worker after its
    current jobs.

    \b
    Example:
      export PATCHWARDEN_BROKER_PASSWORD=...
      patchwarden worker --broker 'rediss://broker.example:6380/0?ssl_ca_certs=ca.pem'
    """

    events, worker = io.BufferedWriter(Results(os.dup(1), "w")), os.getpid()
    lost = mmap.mmap(-1, 1)  # shared with the processes that do the jobs
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery prints a few lines of its own

    def show(event: Json) -> None:
        if not as_json:
            say(_SAID[event["event"]].format_map(event), err=True)
        elif not lost[0]:
            try:
                events.write(strict_json.dumps(event, indent=None).encode())
                events.flush()
            except CannotEvaluate:
                lost[0] = 1
                os.kill(worker, signal.SIGTERM)

    warn_if_exposed(broker)
    serve(
        broker,
        jobs=jobs,
        name=name,
        allow_unsafe_rlimits_only=unsafe_rlimits_only,
        allow_build_network=allow_build_network,
        on_event=show,
    )
    if lost[0]:
        raise CannotEvaluate("cannot print the events, so the worker has stopped")
    return 0
