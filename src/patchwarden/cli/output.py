"""What every command shares: `--json`, path options, and safe printing."""

from pathlib import Path

import click

from patchwarden import strict_json
from patchwarden.printable import printable

PATH = click.Path(path_type=Path, readable=False)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as JSON; progress goes to stderr."
)


def print_json(value: object) -> None:
    click.echo(strict_json.dumps(value), nl=False)


def say(text: str, *, err: bool = False) -> None:
    """Print text that may hold a user's words."""
    click.echo(printable(text, keep="\n"), err=err)
