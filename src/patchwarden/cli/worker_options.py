"""The options that say where the jobs of `batch` and `audit` run."""

import functools
from collections.abc import Callable
from typing import Any

import click

from patchwarden.batch import Workers
from patchwarden.cli.output import say
from patchwarden.limits.batch import DEADLINE_SECONDS, WAIT_SECONDS

BROKER_HELP = (
    "redis://HOST:PORT/DB, or rediss:// for TLS. "
    "The password may be in PATCHWARDEN_BROKER_PASSWORD."
)


def worker_options(command: Callable[..., int]) -> Callable[..., int]:
    """Give a command four options, and pass them to it as `workers`."""

    @click.option(
        "--jobs",
        "-j",
        type=int,
        metavar="N",
        help="Jobs at once; 1 runs them in this process.  [default: one a core]",
    )
    @click.option("--broker", metavar="URL", help=f"Run the jobs on workers: {BROKER_HELP}")
    @click.option(
        "--deadline",
        type=float,
        default=DEADLINE_SECONDS,
        metavar="SECONDS",
        help=f"How long a worker may take over a job.  [default: {DEADLINE_SECONDS:g}]",
    )
    @click.option(
        "--wait",
        type=float,
        default=WAIT_SECONDS,
        metavar="SECONDS",
        help=f"How long the broker or every worker may be away.  [default: {WAIT_SECONDS:g}]",
    )
    @functools.wraps(command)
    def with_workers(
        *args: Any, jobs: int | None, broker: str | None, deadline: float, wait: float, **rest: Any
    ) -> int:
        workers = Workers(jobs=jobs, broker=broker, deadline=deadline, wait=wait)
        if broker is not None:
            warn_if_exposed(broker)
        return command(*args, workers=workers, **rest)

    return with_workers


def warn_if_exposed(broker: str) -> None:
    from patchwarden.batch.broker import Broker

    if warning := Broker.parse(broker).warning:
        say(f"warning: {warning}", err=True)
