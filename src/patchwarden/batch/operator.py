"""The operator's keys, suites and commands, which only processes on this machine are told of."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec import Struct

from patchwarden import strict_json
from patchwarden.batch.work import Json
from patchwarden.errors import InputError
from patchwarden.limits.batch import KEPT_SUITES

if TYPE_CHECKING:
    from patchwarden.evidence import BuildPlan
    from patchwarden.hidden import BuildStep, HiddenOptions, OperatorOptions, Verifier
    from patchwarden.proofs.kept import Kept
    from patchwarden.proofs.probe import ProbePlan
    from patchwarden.proofs.runners import Runners


class OwnPins(Struct, frozen=True, kw_only=True):
    """What a job pins for itself, in place of the batch's options of these names."""

    hidden_suite: str | None = None
    hidden_suite_sha256: str | None = None
    hidden_image_digest: str | None = None

    @classmethod
    def split(cls, job: Json, what: str = "the job") -> tuple[Self, Json]:
        """A job's pins, and the rest of its fields."""
        pins = strict_json.convert(job, cls, what=what)
        if (pins.hidden_suite is None) != (pins.hidden_suite_sha256 is None):
            raise InputError(
                f'{what}: "hidden_suite" and "hidden_suite_sha256" go together; give the suite, '
                "and the digest that `patchwarden hidden digest` prints for it",
                code="partial_options",
            )
        return pins, {name: job[name] for name in job if name not in cls.__struct_fields__}


@dataclass(frozen=True, kw_only=True)
class Operator:
    hidden: "OperatorOptions | None" = None
    build_plan: "BuildPlan | None" = None
    probe: "ProbePlan | None" = None

    def __getstate__(self) -> dict[str, Any]:
        """A pool's process reads the suites and keys for itself."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def check(self) -> None:
        """Raise now for a breach of the operator's rules that would spoil every job."""
        if self.options(OwnPins()):
            self.verifier(OwnPins())
        elif self.hidden:
            from patchwarden.hidden.options import image_digest, require_private_files

            image_digest(self.hidden.image_digest)
            require_private_files(self.hidden.private_files(), ())
            if self._build_step:
                self._build_step.check()

    def options(self, own: OwnPins) -> "HiddenOptions | None":
        """What a job with these pins is judged by; None if it has no suite."""
        if not (shared := self.hidden):
            return None
        from patchwarden.hidden import HiddenOptions

        if step := self._build_step:
            shared = replace(shared, build=step)
        if own.hidden_image_digest is not None:
            shared = replace(shared, image_digest=own.hidden_image_digest)
        if own.hidden_suite is not None and own.hidden_suite_sha256 is not None:
            _require_unmounted(Path(own.hidden_suite), step)
            return shared.with_suite(Path(own.hidden_suite), own.hidden_suite_sha256)
        return shared if isinstance(shared, HiddenOptions) else None

    @functools.cached_property
    def _build_step(self) -> "BuildStep | None":
        """What a hidden job's cases run on. The batch's suite is kept from every job's build."""
        from patchwarden.hidden import BuildStep

        assert self.hidden
        step, plan = self.hidden.build, self.build_plan
        if plan and plan.build_command:
            step = BuildStep(plan.build_command, plan.confinement)
        return step and step.concealing(self.hidden.private_files().values(), ())

    @functools.cached_property
    def verifier(self) -> Callable[[OwnPins], "Verifier"]:
        """The verifier for a job that has a suite. The last few suites stay frozen in memory."""
        from patchwarden.hidden import Verifier

        @functools.lru_cache(KEPT_SUITES)
        def verifier(own: OwnPins) -> Verifier:
            options = self.options(own)
            assert options
            return Verifier(options)

        return verifier

    @functools.cached_property
    def kept(self) -> "Kept":
        """Built trees, which one process's jobs share."""
        from patchwarden.proofs.kept import Kept

        return Kept()

    def runs_code_for(self, job: Json) -> bool:
        """Whether a backport job needs a suite or a command, and so stays on this machine."""
        may_reproduce = job.get("cve_info") and (self.probe or self.options(OwnPins.split(job)[0]))
        return bool(self.build_plan or may_reproduce)

    def runners(self, job: Json) -> "Runners | None":
        """How a backport job is built, and its reproducer is run."""
        if not self.runs_code_for(job):
            return None
        from patchwarden.proofs.runners import Runners

        hidden = self.options(OwnPins.split(job)[0]) if job.get("cve_info") else None
        runners = Runners(hidden=hidden, build_plan=self.build_plan, probe=self.probe)
        runners.kept = self.kept
        runners.conceal(*(self.hidden.private_files().values() if self.hidden else ()))
        return runners


def _require_unmounted(suite: Path, step: "BuildStep | None") -> None:
    """Its own build would not see it, but that of every other job would."""
    for mount in step.confinement.mounts if step else ():
        if Path(os.path.realpath(suite)).is_relative_to(os.path.realpath(mount.source)):
            raise InputError(
                f"the suite {suite} lies in the mounted folder {mount.source}, where other jobs' "
                "builds can read it; move it out",
                code="not_private",
            )
