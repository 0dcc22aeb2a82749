"""What a run stores and prints. No record holds a hidden case, a key, or the path of either."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from patchwarden.backport.records import Validation
from patchwarden.evidence import CommandsReport
from patchwarden.verdict import Exit, Gate

SCHEMA_VERSION = 1


class Pins(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a run is judged by. None of it may change when the run is resumed."""

    baseline_commit: str
    suite_protocol: str | None = None
    suite_sha256: str | None = None
    image_digest: str | None = None
    public_key_digest: str | None = None
    signing_key_digest: str | None = None
    manifest_sha256: str | None = None
    build_sha256: str | None = None
    no_build: bool = False
    security_gate: Gate = Gate.EQUIVALENT
    required_commands: tuple[str, ...] = ()
    unsafe_rlimits_only: bool = False
    protected: tuple[str, ...] | UnsetType = UNSET
    must_pass_sha256: str | UnsetType = UNSET
    """Of the tests' names and the overlay's files."""


class AgentRun(Struct, frozen=True, kw_only=True):
    """The command is kept as a digest, since its text may hold a secret."""

    command_sha256: str
    exit_code: int
    timed_out: bool
    trajectory_files: int = 0
    trajectory_left_out: int = 0


class HiddenVerdict(Struct, frozen=True, kw_only=True):
    """Counts only: which cases failed is not kept."""

    status: Literal["passed", "failed"]
    reason_code: str
    cases_passed: int
    cases_total: int
    provider: str
    enforced_by: str
    build_command_sha256: str | UnsetType = UNSET
    """Of the command whose output the cases ran on."""
    built_digest: str | UnsetType = UNSET


class BuildVerdict(Struct, frozen=True, kw_only=True):
    """Of the build and the tests together. `reason_code` says which failed."""

    status: Literal["passed", "failed"]
    reason_code: str
    tests_passed: int = 0
    regressions: tuple[str, ...] = ()
    regressions_left_out: int = 0
    failed_on_baseline: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class MustPassVerdict(Struct, frozen=True, kw_only=True):
    """`not_passed` and `problems` are for the operator: the agent learns only the counts."""

    status: Literal["passed", "failed"]
    reason_code: str
    tests_passed: int
    tests_total: int
    not_run_on_baseline: int
    tests_lost: int
    """Others that passed on the baseline and do not now."""
    not_passed: tuple[str, ...]
    problems: tuple[str, ...]
    independent_verification: bool = False
    limitation: str = (
        "The results of the --must-pass tests come from a process that runs the candidate's "
        "code and could forge them, so they are no independent verification."
    )


class Verdicts(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One verdict for each gate that is configured."""

    hidden: HiddenVerdict | None = None
    build: BuildVerdict | None = None
    backport: Validation | None = None
    commands: CommandsReport | None = None
    must_pass: MustPassVerdict | None = None

    @property
    def built(self) -> bool:
        """No build failed. The hidden suite has one of its own."""
        return all(each.reason_code != "build_failed" for each in (self.hidden, self.build) if each)


class Obstacle(Struct, frozen=True):
    """One gate that an attempt does not meet, or the reason that it could not be judged."""

    gate: Literal[
        "agent", "capture", "protect", "hidden", "build", "backport", "must_pass", "commands"
    ]
    exit_code: Exit
    reason_code: str
    reason: str

    @property
    def left_unjudged(self) -> bool:
        return self.gate in ("agent", "capture", "protect")


class Candidate(Struct, frozen=True, kw_only=True):
    """What one attempt left. With `obstacle` there is nothing to judge."""

    number: int
    started_from: int | None = None
    agent: AgentRun | None = None
    commit: str | None = None
    commands: CommandsReport | None = None
    obstacle: Obstacle | None = None


class Attempt(Struct, frozen=True, kw_only=True):
    """A finished attempt. Number 0 is the baseline."""

    number: int
    started_from: int | None
    agent: AgentRun | None
    commit: str | None
    tree: str | None
    gate_met: bool
    obstacles: tuple[Obstacle, ...]
    verdicts: Verdicts


class RunResult(Struct, frozen=True, kw_only=True):
    """A run that ended. `completed` says that the loop finished, not that the gates were met."""

    schema_version: int
    run: str | None
    workflow_status: Literal["completed", "failed"]
    gate_met: bool
    exit_code: Exit
    reason_code: str
    reason: str
    branch: str | None = None
    commit: str | None = None
    final_attempt: int | None = None
    statement: str | None = None
    signed: bool = False
    baseline: Attempt | None = None
    attempts: tuple[Attempt, ...] = ()
    limitations: tuple[str, ...] = ()
