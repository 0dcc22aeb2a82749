"""The operator's options, for every command that can run a hidden suite."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patchwarden.cli.output import PATH
from patchwarden.errors import InputError

if TYPE_CHECKING:
    from patchwarden.hidden import HiddenOptions, OperatorOptions

_Command = Callable[..., Any]

_SIX = {
    "hidden-suite": ("FILE", "The private suite of cases."),
    "hidden-suite-sha256": ("HEX", "Its approved digest, from `hidden digest`."),
    "hidden-public-key": ("FILE", "The pinned Ed25519 public key, in PEM."),
    "hidden-private-key": ("FILE", "The key that signs the result, in PEM."),
    "hidden-nonce-store": ("FILE", "The record of nonces: SQLite, or a JSON array."),
    "hidden-image-digest": ("sha256:HEX", "The evaluator image, from `image build`."),
}


def _refuse_eval(_context: click.Context, _option: click.Parameter, value: str | None) -> None:
    if value is not None:
        from patchwarden.hidden.options import NO_HIDDEN_EVAL

        raise InputError(NO_HIDDEN_EVAL)


def pinned_options(*, unused: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """Adds the six and their file, passed on as `pinned` and `hidden_config`.

    Those in `unused` are accepted and not shown, so that one set of flags serves every command.
    """

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def with_pinned(*args: Any, **kwargs: Any) -> Any:
            pinned = {name: kwargs.pop(name.replace("-", "_")) for name in _SIX}
            if kwargs["hidden_config"]:
                from patchwarden.hidden.options import config_file

                kwargs["hidden_config"] = config_file(kwargs["hidden_config"])
            return command(*args, pinned=pinned, **kwargs)

        options = [
            click.option(f"--{name}", metavar=metavar, help=text, hidden=name in unused)
            for name, (metavar, text) in _SIX.items()
        ]
        options += [
            click.option(
                "--hidden-config",
                type=PATH,
                metavar="FILE",
                help="A JSON file that supplies the --hidden-* options, or `hidden init`'s folder.",
            ),
            click.option(
                "--hidden-eval",
                hidden=True,
                is_flag=False,
                flag_value="",
                is_eager=True,
                expose_value=False,
                callback=_refuse_eval,
            ),
        ]
        decorated: _Command = with_pinned
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def provider_options(command: _Command) -> _Command:
    """Adds `provider` and `unsafe_rlimits_only`."""
    provider = click.option(
        "--provider",
        type=click.Choice(["bwrap", "podman", "docker", "openshell"]),
        default="bwrap",
        show_default=True,
        help="The sandbox for the hidden suite.",
    )
    unsafe = click.option(
        "--unsafe-rlimits-only",
        is_flag=True,
        help="Do without a cgroup. The limits are weaker, and the report says so.",
    )
    return provider(unsafe(command))


def hidden_options(command: _Command) -> _Command:
    """Adds all of the above, passed on as `hidden`: HiddenOptions, or None if none was given."""
    return _as_hidden(command, complete)


def operator_options(command: _Command) -> _Command:
    """As `hidden_options`, but with no approved suite `hidden` is OperatorOptions."""
    return _as_hidden(command, _with_any_suite)


def _as_hidden(command: _Command, make: Callable[..., "OperatorOptions"]) -> _Command:

    @functools.wraps(command)
    def with_hidden(
        *args: Any,
        pinned: Mapping[str, str | None],
        hidden_config: Path | None,
        provider: str,
        unsafe_rlimits_only: bool,
        **kwargs: Any,
    ) -> Any:
        hidden = None
        if hidden_config or any(value is not None for value in pinned.values()):
            hidden = make(pinned, hidden_config, provider, unsafe_rlimits_only)
        return command(*args, hidden=hidden, **kwargs)

    return pinned_options()(provider_options(with_hidden))


def complete(
    pinned: Mapping[str, str | None], config: Path | None, provider: str, unsafe: bool
) -> "HiddenOptions":
    from patchwarden.hidden.options import gather

    given = gather(pinned, config)
    shared = _with_any_suite(pinned, config, provider, unsafe)
    return shared.with_suite(Path(given["hidden-suite"]), given["hidden-suite-sha256"])


def _with_any_suite(
    pinned: Mapping[str, str | None], config: Path | None, provider: str, unsafe: bool
) -> "OperatorOptions":
    from patchwarden.hidden.options import load_options

    return replace(load_options(config, pinned), provider=provider, unsafe_rlimits_only=unsafe)
