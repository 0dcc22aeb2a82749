"""`patchwarden waive`."""

from pathlib import Path

import click

from patchwarden.cli.output import PATH, json_option, print_json, say


@click.command("waive", short_help="Record a reviewer's decision on rows of an audit.")
@click.argument("report", type=PATH, metavar="REPORT.json")
@click.argument("rows", nargs=-1, required=True, metavar="ROW...")
@click.option("--reviewer", metavar="NAME", help="Who read the patch.")
@click.option("--reason", metavar="TEXT", help="Why it is right as it is.")
@click.option(
    "--waivers",
    type=PATH,
    required=True,
    metavar="FILE",
    help="The file to add to; it is made if there is none.",
)
@click.option("--expires", metavar="DATE", help="The last day that it holds, as 2030-12-31.")
@json_option
def command(
    report: Path,
    rows: tuple[str, ...],
    reviewer: str | None,
    reason: str | None,
    waivers: Path,
    expires: str | None,
    as_json: bool,
) -> int:
    """Record a reviewer's decision on rows of an audit.

    REPORT.json is the output of `patchwarden audit --json`, and a ROW is a row's path or commit.
    The waiver is bound to the patch, its reference, its findings and the code that they are about,
    and lapses when one of them changes. Without --reviewer and --reason, the row's old waiver is
    bound.

    \b
    Example:
      patchwarden waive report.json CVE-2024-7264.patch --waivers waivers.json \\
          --reviewer ann@example.org --reason "This release has no dynbuf."
    """
    from patchwarden.audit.waiving import load_audit, waive

    audit = load_audit(report)
    recorded = waive(audit, rows, waivers, reviewer=reviewer, reason=reason, expires=expires)
    if as_json:
        print_json({"schema_version": 1, "waivers": [waiver for _, waiver in recorded]})
        return 0
    for row, waiver in recorded:
        until = f" until {waiver.expires}" if waiver.expires else ""
        say(f"Waived {row.path} ({', '.join(waiver.codes)}){until}")
    say(f"Audit with --waivers {waivers} to apply {'them' if len(recorded) > 1 else 'it'}.")
    return 0
