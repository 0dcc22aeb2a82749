from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patchwarden import progress
from patchwarden.cli import backport_options as options
from patchwarden.cli.output import PATH, json_option, say
from patchwarden.cli.reproducer_options import reproducer_options

if TYPE_CHECKING:
    from patchwarden.supervise import Runners


@click.command("check", short_help="Judge whether a backport is the upstream fix.")
@options.repo_option
@options.candidate_option
@click.option(
    "--patch",
    "patches",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="A patch, mailbox or series to judge in place of --candidate; may be repeated.",
)
@options.reference_options
@options.osv_option
@options.decision_options
@click.option("--waivers", type=PATH, metavar="FILE", help="Patches that a reviewer has accepted.")
@click.option("--out", type=PATH, metavar="DIR", help="Write the manifest and the decision here.")
@json_option
@reproducer_options
def command(
    references: tuple[str, ...],
    patches: tuple[Path, ...],
    html: Path | None,
    as_json: bool,
    runners: "Runners | None",
    **values: Any,
) -> int:
    """Judge whether a backport is the upstream fix, hunk by hunk and place by place.

    The --hidden-* and --probe-* options and the build and test commands run the reproducer that
    the metadata names. The commands also give build evidence.

    \b
    Examples:
      patchwarden check --repo curl --baseline curl-8_7_1 --candidate HEAD \\
          --reference 3c914bc680 --no-build
      patchwarden check --repo curl --baseline curl-8_7_1 --patch CVE-2024-7264.patch --no-build
    """
    from patchwarden.gate import CheckRequest, check
    from patchwarden.verdict import Gate

    fields: dict[str, Any] = {
        key: str(value) if isinstance(value, Path) else value for key, value in values.items()
    }
    fields["security_gate"] = Gate(fields["security_gate"])
    request = CheckRequest(reference_commits=references, patches=tuple(map(str, patches)), **fields)
    with progress.shown_by(partial(say, err=True)):
        judgement = check(request, reproducers=runners)
    return options.show(judgement, as_json=as_json, html=html)
