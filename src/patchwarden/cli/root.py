"""The root command. A command's module is imported only when it is run."""

import importlib
import io
import pkgutil

import click

from patchwarden.cli import commands
from patchwarden.gc_settings import collect_seldom
from patchwarden.printable import printable
from patchwarden.verdict import Exit


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="patchwarden")
def patchwarden() -> None:
    """A release gate for patches that nobody should take on trust.

    \b
    Exit codes:
      0  the gate is met         3  a person must look
      1  refused                 4  could not evaluate
      2  bad usage or input

    \b
    Example:
      patchwarden demo
    """


def run() -> int:
    """Run the command that the arguments name, whose callback returns its exit code."""
    collect_seldom()
    try:
        return int(patchwarden.main(prog_name="patchwarden", standalone_mode=False) or 0)
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        click.echo(printable(usage.getvalue(), keep="\n"), err=True, nl=False)
        return Exit.BAD_INPUT.value
