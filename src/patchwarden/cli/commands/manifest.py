from pathlib import Path
from typing import Any

import click

from patchwarden.cli import backport_options as options
from patchwarden.cli.output import json_option, print_json, say


@click.command("manifest", short_help="Step 1 of check: fix the baseline and the reference.")
@options.repo_option
@options.reference_options
@options.step_folder_option
@json_option
def command(repo: Path, out: Path, as_json: bool, **values: Any) -> int:
    """Fix the baseline and the upstream fix, before the patch's author starts.

    Keep the --out folder where the author cannot write.

    \b
    Example:
      patchwarden manifest --repo curl --baseline curl-8_7_1 --reference 3c914bc680 --out verdict
    """
    from patchwarden.gate import write_manifest

    manifest = write_manifest(repo, out, **values)
    if as_json:
        print_json(manifest)
    else:
        say(
            f"Pinned baseline {manifest.baseline_commit} and a reference that changes "
            f"{len(manifest.changed_paths)} path(s) in {out}. Next: patchwarden capture"
        )
    return 0
