"""The options of the `differential` reproducer."""

import functools
from pathlib import Path
from typing import Any

import click

from patchwarden.cli.build_options import Callback
from patchwarden.cli.output import PATH
from patchwarden.errors import InputError
from patchwarden.limits.proofs import PROBE_RUNS, PROBE_SECONDS
from patchwarden.proofs.probe import ProbePlan

_OPTIONS = (
    click.option(
        "--probe-cmd",
        metavar="COMMAND",
        help="For the differential reproducer: a shell command that runs a built tree on the "
        "input file {}.",
    ),
    click.option("--probe-inputs", type=PATH, metavar="DIR", help="The files to start from."),
    click.option(
        "--probe-runs", type=int, metavar="N", help=f"Inputs to try.  [default: {PROBE_RUNS}]"
    ),
    click.option(
        "--probe-timeout",
        type=float,
        metavar="SECONDS",
        help=f"Time limit for one input.  [default: {PROBE_SECONDS}]",
    ),
)


def probe_options(callback: Callback) -> Callback:
    """Passes `probe: ProbePlan | None`."""

    @functools.wraps(callback)
    def gathered(
        *arguments: Any,
        probe_cmd: str | None,
        probe_inputs: Path | None,
        probe_runs: int | None,
        probe_timeout: float | None,
        **values: Any,
    ) -> Any:
        probe = None
        if probe_cmd is not None:
            probe = ProbePlan(
                command=probe_cmd,
                inputs=probe_inputs,
                runs=PROBE_RUNS if probe_runs is None else probe_runs,
                seconds=PROBE_SECONDS if probe_timeout is None else probe_timeout,
            )
        elif (probe_inputs, probe_runs, probe_timeout) != (None, None, None):
            raise InputError("the --probe-* options need --probe-cmd, as in './prog {}'")
        return callback(*arguments, **values, probe=probe)

    decorated: Callback = gathered
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
