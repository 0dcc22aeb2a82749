"""The command line. A command's module is imported only when it is run."""

import importlib
import io
import os
import pkgutil
import signal
import sys
from typing import NoReturn

import click

from patchwarden.cli import commands
from patchwarden.errors import PatchwardenError
from patchwarden.gc_settings import collect_seldom
from patchwarden.printable import printable
from patchwarden.verdict import Exit


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit 1, which reads as a refusal
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return Exit.NOT_EVALUATED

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


def main() -> NoReturn:
    """Run a command, whose callback returns its exit code."""
    collect_seldom()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(int(patchwarden.main(prog_name="patchwarden", standalone_mode=False) or 0))
    except click.ClickException as error:
        usage = io.StringIO()
        error.show(usage)
        click.echo(printable(usage.getvalue(), keep="\n"), err=True, nl=False)
        sys.exit(Exit.BAD_INPUT.value)
    except click.Abort:
        _fail("interrupted", 130)
    except PatchwardenError as error:
        _fail(str(error), error.exit_code)
    except (OSError, MemoryError) as error:
        _fail(f"could not evaluate: {str(error) or 'out of memory'}", Exit.NOT_EVALUATED)
    except Exception as error:  # Python's own exit code, 1, would read as a refusal
        if os.environ.get("PATCHWARDEN_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _fail(
            f"internal error ({type(error).__name__}); "
            "run again with PATCHWARDEN_DEBUG=1 and report it",
            Exit.NOT_EVALUATED,
        )


def _fail(message: str, code: int) -> NoReturn:
    click.echo("patchwarden: " + printable(message, keep="\n"), err=True)
    sys.exit(int(code))
