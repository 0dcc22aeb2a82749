from pathlib import Path
from typing import Any

import click

from patchwarden.cli import backport_options as options
from patchwarden.cli.output import json_option


@click.command("decide", short_help="Step 3 of check: give the verdict.")
@options.step_folder_option
@options.decision_options
@json_option
def command(out: Path, html: Path | None, as_json: bool, **values: Any) -> int:
    """Give the verdict from the manifest, the capture and the build's result.

    \b
    Example:
      patchwarden decide --out verdict --build-evidence build.json --security-gate verified
    """
    from patchwarden.gate import write_decision

    return options.show(write_decision(out, **values), as_json=as_json, html=html)
