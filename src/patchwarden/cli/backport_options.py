"""The options and the output that `check`, `manifest`, `capture` and `decide` share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from patchwarden.cli.output import PATH, print_json, say

if TYPE_CHECKING:
    from patchwarden.gate import Judgement

_Callback = Callable[..., Any]


def _together(*options: Callable[[_Callback], _Callback]) -> Callable[[_Callback], _Callback]:
    def apply(callback: _Callback) -> _Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return apply


repo_option = click.option(
    "--repo",
    type=PATH,
    default=".",
    metavar="DIR",
    help="The clone with the backport. [default: .]",
)
candidate_option = click.option(
    "--candidate",
    metavar="REV",
    help="The result of the backport. [in a devtool workspace: devtool]",
)
osv_option = click.option(
    "--osv",
    type=PATH,
    metavar="PATH",
    help="OSV records with each CVE's known fixes: one, a folder or a zip.",
)
step_folder_option = click.option(
    "--out", type=PATH, required=True, metavar="DIR", help="The folder that the three steps share."
)
reference_options = _together(
    click.option(
        "--baseline",
        metavar="REV",
        help="What the backport starts from. [in a devtool workspace: devtool-patched]",
    ),
    click.option(
        "--reference",
        "references",
        multiple=True,
        metavar="REV",
        help="The upstream fix; repeat it for a series, in order.",
    ),
    click.option("--upstream", type=PATH, metavar="DIR", help="A second clone with the reference."),
    click.option("--cve-info", type=PATH, metavar="FILE", help="A cve-metadata.json."),
    click.option("--cve-id", metavar="ID", help="The entry of --cve-info to use."),
    click.option(
        "--tests",
        type=click.Choice(["required", "optional"]),
        default="required",
        show_default=True,
        help="Whether the backport must carry upstream's tests.",
    ),
)
decision_options = _together(
    click.option(
        "--build-evidence",
        type=PATH,
        metavar="FILE",
        help="The build and test result, from `patchwarden evidence`.",
    ),
    click.option("--no-build", is_flag=True, help="Review the source alone; at best `equivalent`."),
    click.option(
        "--security-gate",
        type=click.Choice(["equivalent", "verified"]),
        default="equivalent",
        show_default=True,
        help="The worst status that exits 0.",
    ),
    click.option("--html", type=PATH, metavar="FILE", help="Write a review page."),
)


def show(judgement: "Judgement", *, as_json: bool, html: Path | None) -> int:
    """Print a verdict, and give its exit code."""
    if html:
        from patchwarden.report import write_verdict_html

        waivers = judgement.waiver.waivers if judgement.waiver else ()
        write_verdict_html(judgement.validation, judgement.excerpts(), html, waivers=waivers)
    if as_json:
        print_json(judgement.as_json())
        return judgement.exit_code
    from patchwarden.report import print_verdict

    print_verdict(judgement.validation, judgement.excerpts())
    for note in judgement.validation.notes:
        say(f"Note: {note}")
    if waiver := judgement.waiver:
        for each in waiver.waivers:
            say(f"Waived by {each.reviewer}: {each.reason}")
        for lapsed in waiver.notes:
            say(f"Note: {lapsed.message}")
        if judgement.exit_code:
            say(f"A waiver for this must name the sha256 {', '.join(waiver.digests)}")
    return judgement.exit_code
