from pathlib import Path

import click

from patchwarden.cli import backport_options as options
from patchwarden.cli.output import json_option, print_json, say


@click.command("capture", short_help="Step 2 of check: record the finished backport.")
@options.repo_option
@options.candidate_option
@options.step_folder_option
@json_option
def command(repo: Path, candidate: str | None, out: Path, as_json: bool) -> int:
    """Record the finished backport, so that the workspace can be deleted before `decide`.

    \b
    Example:
      patchwarden capture --repo curl --candidate HEAD --out verdict
    """
    from patchwarden.gate import write_capture

    captured = write_capture(repo, out, candidate=candidate)
    if as_json:
        keys = ("manifest_sha256", "candidate_commit", "candidate_tree", "file_statuses", "diff")
        print_json({key: getattr(captured, key) for key in keys})
    else:
        say(
            f"Captured {captured.candidate_commit}, which changes "
            f"{len(captured.file_statuses)} path(s), in {out}. Next: patchwarden decide"
        )
    return 0
