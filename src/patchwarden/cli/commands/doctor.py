"""`patchwarden doctor`: what this machine can enforce."""

import click

from patchwarden.cli.output import json_option, print_json, say
from patchwarden.sandbox import Diagnosis, diagnose
from patchwarden.verdict import Exit


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Say what this machine can enforce, and how to get the rest.

    Exits 0 if the default provider, bubblewrap with a cgroup, can enforce every limit; else 4.

    \b
    Example:
      patchwarden doctor
    """
    diagnosis = diagnose()
    if as_json:
        print_json(diagnosis)
    else:
        say("\n".join(_lines(diagnosis)))
    return 0 if diagnosis.ready else Exit.NOT_EVALUATED


def _lines(diagnosis: Diagnosis) -> list[str]:
    lines = []
    for title, group in (("Providers", diagnosis.providers), ("Tools", diagnosis.tools)):
        lines.append(title)
        lines += [_row(item.available, item.name, item.detail) for item in group]
    lines.append("Images")
    for image in diagnosis.images:
        detail = image.problem or ", ".join(image.languages)
        lines.append(_row(image.problem is None, image.digest, detail))
    if not diagnosis.images:
        detail = diagnosis.store_problem or "make one with `patchwarden image build`"
        lines.append(_row(False, "none", detail))
    if diagnosis.ready:
        verdict = "can enforce every limit: memory, CPU, processes, time, scratch space and output"
    else:
        verdict = "cannot enforce every limit here; the line for bwrap has the cure"
    return [*lines, "", f"The default provider {verdict}."]


def _row(good: bool, name: str, detail: str) -> str:
    return f"  {'yes' if good else 'no ':3}  {name}: {detail}"
