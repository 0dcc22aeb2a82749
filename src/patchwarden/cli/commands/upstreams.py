"""`patchwarden upstreams`."""

from pathlib import Path

import click

from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.printable import printable


@click.command(short_help="List the repositories that an audit needs.")
@click.argument("path", type=PATH)
@json_option
def command(path: Path, as_json: bool) -> int:
    """List the repositories that an audit of PATH needs, one a project. Nothing is fetched.

    Read the list before you give it to `audit --fetch`: a URL that only a patch names is its
    author's claim.

    \b
    Example:
      patchwarden upstreams meta --json > upstreams.json
      patchwarden audit meta --upstreams clones --fetch upstreams.json
    """
    from patchwarden.audit.upstreams.listing import list_upstreams

    found = list_upstreams(path)
    for note in found.notes:
        say(f"Note: {note.message}", err=True)
    if as_json:
        print_json(found)
        return 0
    sections = {
        heading: [
            f"{each.url}  ({', '.join(each.packages)})"
            for each in found.upstreams
            if each.named_by == named_by
        ]
        for named_by, heading in (
            ("package", "Named by the package:"),
            ("patch", "Named only by a patch; check that each is the project's own:"),
        )
    }
    sections["No URL is known; add each to the list, or clone it under its name:"] = list(
        found.without_url
    )
    for heading, lines in sections.items():
        if lines:
            say("\n  ".join([heading, *map(printable, lines)]))
    if not any(sections.values()):
        say("No package has a CVE patch, so no clone is needed.")
    return 0
