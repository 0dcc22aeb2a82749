from pathlib import Path
from typing import TYPE_CHECKING

import click

from patchwarden.cli.output import PATH, json_option, print_json, say
from patchwarden.errors import CannotEvaluate
from patchwarden.verdict import Exit

if TYPE_CHECKING:
    from patchwarden.demo.hidden import DemoStep


@click.command("demo", short_help="Run the checks on small bundled examples.")
@click.option("--html", type=PATH, metavar="FILE", help="Write the backports' review page.")
@json_option
def command(html: Path | None, as_json: bool) -> int:
    """Run the checks on small bundled examples, each with a good and a bad patch.

    Exits 0 when the good patches pass and the bad ones are caught.

    \b
    Example:
      patchwarden demo --html review.html
    """
    from patchwarden import report
    from patchwarden.demo.backport import run_backport_demo
    from patchwarden.demo.behaviour import run_behaviour_demo
    from patchwarden.demo.hidden import run_hidden_demo

    scenes = run_backport_demo()
    verdicts = {s.title: (s.judgement.validation, s.judgement.excerpts()) for s in scenes}
    if html:
        report.write_verdicts_html(verdicts, html, title="Two backports of one fix")
    if not as_json:
        say("1. Is this backport really the upstream security fix?\n")
        say("Upstream checks a label's length before it copies the label.")
        for title, verdict in verdicts.items():
            say(f"\n== {title} ==")
            report.print_verdict(*verdict)
        say("\n2. Does this code behave correctly on tests that it never saw?\n")
    try:
        steps = run_hidden_demo()
        if not as_json:
            _show(steps)
            say("\n3. Does an adapted backport behave as upstream's fix does?\n")
        compared = run_behaviour_demo()
    except CannotEvaluate as error:
        raise CannotEvaluate(f"the rest of the demo needs a sandbox: {error}") from error
    as_expected = all(s.as_expected for s in scenes) and all(
        s.as_expected for s in steps + compared
    )
    if as_json:
        backports = [{"title": s.title, **s.judgement.as_json()} for s in scenes]
        print_json(
            {
                "as_expected": as_expected,
                "backports": backports,
                "hidden": steps,
                "behaviour": compared,
            }
        )
    else:
        _show(compared)
    return Exit.MET if as_expected else Exit.REFUSED


def _show(steps: "list[DemoStep]") -> None:
    for step in steps:
        say(f"{step.title}\n  {step.outcome}: {step.detail}")
