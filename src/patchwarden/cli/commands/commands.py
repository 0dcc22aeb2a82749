"""`patchwarden commands`: the required-command gate."""

from pathlib import Path

import click
import msgspec

from patchwarden.cli.build_options import require_option
from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.evidence import check_event_log, command_identity, required_identities
from patchwarden.evidence.commands import missing_in_words


@click.group("commands")
def command() -> None:
    """Check that an agent's event log shows the required commands.

    \b
    Example:
      patchwarden commands check events.jsonl --require 'npm test'
    """


@command.command()
@click.argument("log", type=PATH)
@require_option
@json_option
def check(log: Path, require: tuple[str, ...], as_json: bool) -> int:
    """Judge the event log LOG (JSON Lines).

    Each required command needs a call and, after it, one successful result. The agent can write
    this log, so a pass is no independent verification.

    \b
    The policy is every --require, and the comma-separated identities in
      PATCHWARDEN_REQUIRED_VERIFICATION_COMMANDS_SHA256
      HEADLESSCODE_REQUIRED_VERIFICATION_COMMANDS_SHA256

    \b
    Exit codes:
      0  required-commands-passed
      1  unverified
      3  legacy-command-activity-only: no policy, and some command succeeded

    \b
    Example:
      patchwarden commands check events.jsonl --require 'npm test'
    """
    report = check_event_log(log, required=required_identities(require))
    words = missing_in_words(report, require)
    if as_json:
        print_json(msgspec.structs.asdict(report) | {"missing_commands": words})
    else:
        missing = [f"  missing: {each}" for each in words]
        say("\n".join([f"{report.status}: {report.reason}", *missing, report.limitation]))
    return report.exit_code


@command.command()
@click.argument("text", metavar="COMMAND")
@json_option
def identity(text: str, as_json: bool) -> None:
    """Print a command's identity: the SHA-256 of its exact UTF-8 bytes.

    \b
    Example:
      patchwarden commands identity 'npm test'
    """
    if as_json:
        print_json({"identity": command_identity(text)})
    else:
        say(command_identity(text))
