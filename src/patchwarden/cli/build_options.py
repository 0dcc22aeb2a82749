"""Options that several commands share. Each group reaches the callback as one argument.

The sandbox is imported only when a command is to run: it takes longer than most checks do.
"""

import functools
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patchwarden.build_evidence import LOG_FORMATS
from patchwarden.errors import InputError
from patchwarden.limits.evidence import COMMAND_SECONDS

if TYPE_CHECKING:
    from patchwarden.evidence import BuildPlan
    from patchwarden.hidden import BuildStep
    from patchwarden.sandbox.workspace.layout import Confinement, Mount

Callback = Callable[..., Any]
Decorator = Callable[[Callback], Callback]

allow_missing_option = click.option(
    "--allow-missing-tests",
    is_flag=True,
    help="Count a test that the baseline passed and the candidate lacks as skipped, not failed.",
)


def _sandbox_options(prefix: str, whom: str) -> list[Decorator]:
    return [
        click.option(
            f"--{prefix}-timeout",
            type=click.FloatRange(min=0, min_open=True),
            default=COMMAND_SECONDS,
            show_default=True,
            metavar="SECONDS",
            help=f"Time limit for {whom}.",
        ),
        click.option(
            f"--{prefix}-memory",
            type=click.IntRange(min=16),
            metavar="MB",
            help=f"Memory limit for {whom}, which needs a cgroup; by default there is none.",
        ),
        click.option(
            f"--{prefix}-mount",
            multiple=True,
            metavar="PATH[:INSIDE][:rw]",
            help=f"Show a file or folder to {whom}, read-only unless :rw. Repeatable.",
        ),
        click.option(
            f"--{prefix}-env",
            multiple=True,
            metavar="NAME[=VALUE]",
            help=f"Set a variable for {whom}, or pass on yours. Repeatable.",
        ),
    ]


_BUILD: list[Decorator] = [
    click.option("--build-cmd", metavar="COMMAND", help="Shell command that builds the tree."),
    click.option("--test-cmd", metavar="COMMAND", help="Shell command that runs its tests."),
    click.option(
        "--test-report",
        multiple=True,
        metavar="PATTERN",
        help="Read results from files that the tests write, not from their output. Repeatable.",
    ),
    click.option(
        "--test-format",
        type=click.Choice(LOG_FORMATS),
        default="auto",
        help="Format of the results; by default it is recognised.",
    ),
    allow_missing_option,
    *_sandbox_options("build", "each build or test command"),
    click.option("--build-network", is_flag=True, help="Give the build and tests the network."),
]

_BUILD_STEP: list[Decorator] = [
    click.option(
        "--build-cmd",
        metavar="COMMAND",
        help="Shell command that builds the tree; the hidden cases run on its output.",
    ),
    *_sandbox_options("build", "the build"),
    click.option("--build-network", is_flag=True, help="Give the build the network."),
]

_AGENT: list[Decorator] = [
    *_sandbox_options("agent", "the agent"),
    click.option(
        "--agent-network/--no-agent-network",
        default=True,
        help="Give the agent the network, without this machine's loopback (the default).",
    ),
    click.option(
        "--agent-port",
        type=click.IntRange(1024, 65535),
        multiple=True,
        metavar="PORT",
        help="Open this TCP port of 127.0.0.1 to the agent, for a local model. Repeatable.",
    ),
]

require_option = click.option(
    "--require",
    multiple=True,
    metavar="COMMAND",
    help="A command, exactly as typed, that the event log must show succeeding. Repeatable.",
)


def build_options(callback: Callback) -> Callback:
    """Passes `build_plan: BuildPlan | None`."""
    return _group(callback, "build_plan", _BUILD, _build_plan)


def build_step_options(callback: Callback) -> Callback:
    """Passes `build_step: BuildStep | None`, for a command that runs only hidden cases."""
    return _group(callback, "build_step", _BUILD_STEP, _build_step)


def agent_options(callback: Callback) -> Callback:
    """Passes `agent_confinement: Confinement`."""
    return _group(callback, "agent_confinement", _AGENT, _agent_confinement)


def _group(
    callback: Callback, name: str, options: list[Decorator], make: Callable[[Callback], object]
) -> Callback:
    @functools.wraps(callback)
    def gathered(*arguments: Any, **values: Any) -> Any:
        value = make(values.pop)
        return callback(*arguments, **values, **{name: value})

    decorated: Callback = gathered
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


def _build_plan(take: Callback) -> "BuildPlan | None":
    build, test, reports = take("build_cmd"), take("test_cmd"), take("test_report")
    log_format, allow_missing = take("test_format"), take("allow_missing_tests")
    granted = _granted("build", take)
    if build is None and test is None and not reports:
        return None
    from patchwarden.evidence import BuildPlan

    return BuildPlan(
        build_command=build,
        test_command=test,
        reports=reports,
        log_format=log_format,
        allow_missing_tests=allow_missing,
        confinement=_confinement("build", granted.pop),
    )


def _build_step(take: Callback) -> "BuildStep | None":
    command, granted = take("build_cmd"), _granted("build", take)
    if command is None:
        if granted.pop("build_timeout") != COMMAND_SECONDS or any(granted.values()):
            raise InputError("the other --build-* options need --build-cmd; give it, or drop them")
        return None
    from patchwarden.hidden import BuildStep

    return BuildStep(command, _confinement("build", granted.pop))


def _agent_confinement(take: Callback) -> "Confinement":
    return _confinement("agent", take, ports=take("agent_port"))


def _granted(prefix: str, take: Callback) -> dict[str, Any]:
    names = (f"{prefix}_{each}" for each in ("timeout", "memory", "mount", "env", "network"))
    return {name: take(name) for name in names}


def _confinement(prefix: str, take: Callback, ports: Sequence[int] = ()) -> "Confinement":
    from patchwarden.sandbox.workspace.layout import Confinement

    seconds = take(f"{prefix}_timeout")
    if not math.isfinite(seconds):
        raise InputError(f"--{prefix}-timeout must be a number of seconds")
    return Confinement(
        seconds=seconds,
        memory_mb=take(f"{prefix}_memory"),
        mounts=tuple(_mount(prefix, each) for each in take(f"{prefix}_mount")),
        environment=dict(_variable(prefix, each) for each in take(f"{prefix}_env")),
        network=take(f"{prefix}_network"),
        host_ports=tuple(dict.fromkeys(ports)),
    )


def _mount(prefix: str, text: str) -> "Mount":
    from patchwarden.sandbox.workspace.layout import Mount

    parts = text.split(":")
    mode = parts.pop() if len(parts) > 1 and parts[-1] in ("ro", "rw") else "ro"
    if len(parts) > 2 or not all(parts):
        raise InputError(f"--{prefix}-mount {text!r} must have the form PATH[:INSIDE][:rw]")
    source = os.path.abspath(os.path.expanduser(parts[0]))
    return Mount(Path(source), parts[1] if parts[1:] else source, writable=mode == "rw")


def _variable(prefix: str, text: str) -> tuple[str, str]:
    name, given, value = text.partition("=")
    if not given and name not in os.environ:
        raise InputError(f"--{prefix}-env names {name!r}, which is not set; set it or add =VALUE")
    return name, value if given else os.environ[name]
