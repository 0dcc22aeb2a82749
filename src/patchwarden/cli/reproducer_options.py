"""The options that let `check` build a candidate and run its reproducer."""

import functools
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

from patchwarden.cli.build_options import Callback, build_options
from patchwarden.cli.hidden_options import hidden_options
from patchwarden.cli.output import say
from patchwarden.cli.probe_options import probe_options

if TYPE_CHECKING:
    from patchwarden.evidence import BuildPlan
    from patchwarden.hidden import HiddenOptions
    from patchwarden.proofs.probe import ProbePlan


def reproducer_options(callback: Callback) -> Callback:
    """Passes `runners: Runners | None`, which is None when there is nothing to run with."""

    @functools.wraps(callback)
    def gathered(
        *arguments: Any,
        hidden: "HiddenOptions | None",
        build_plan: "BuildPlan | None",
        probe: "ProbePlan | None",
        **values: Any,
    ) -> Any:
        runners = None
        if hidden or build_plan or probe:
            from patchwarden.supervise import Runners

            progress = functools.partial(say, err=True)
            runners = Runners(hidden=hidden, build_plan=build_plan, probe=probe, progress=progress)
        with closing(runners) if runners else nullcontext():
            return callback(*arguments, **values, runners=runners)

    decorated: Callback = hidden_options(build_options(probe_options(gathered)))
    return decorated
