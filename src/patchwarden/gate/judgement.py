"""What `check` and `decide` give back."""

from dataclasses import dataclass
from typing import Any

import msgspec

from patchwarden.backport import Capture, Excerpt, Validation, excerpts
from patchwarden.gate.waiving import CheckWaiver
from patchwarden.verdict import Exit
from patchwarden.waivers import exit_code_for


@dataclass(frozen=True)
class Judgement:
    validation: Validation
    capture: Capture | None = None
    waiver: CheckWaiver | None = None

    @property
    def is_waived(self) -> bool:
        return bool(self.waiver and self.waiver.waivers)

    @property
    def exit_code(self) -> Exit:
        """A waiver meets the gate, and leaves the status as it is."""
        verdict, waivers = self.validation, self.waiver.waivers if self.waiver else ()
        return exit_code_for(verdict.status, verdict.findings, waivers, verdict.security_gate)

    def excerpts(self) -> tuple[Excerpt, ...]:
        """The source of the hunks that need a person."""
        return excerpts(self.capture, self.validation) if self.capture else ()

    def as_json(self) -> dict[str, Any]:
        """`semantic-validation.json`, and under `--waivers` what they say of this patch."""
        result: dict[str, Any] = msgspec.to_builtins(self.validation)
        if self.waiver:
            result["waived"] = self.is_waived
            result["waiver"] = msgspec.to_builtins(self.waiver._asdict())
        return result
