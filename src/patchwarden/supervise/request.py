"""What an operator asks of a supervised run."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from patchwarden.backport.records import TestPolicy
from patchwarden.errors import InputError
from patchwarden.evidence import BuildPlan
from patchwarden.hidden import HiddenOptions
from patchwarden.limits.supervise import ATTEMPTS, DEFAULT_ATTEMPTS, NAMED_TESTS
from patchwarden.proofs.probe import ProbePlan
from patchwarden.sandbox.workspace.run import Confinement
from patchwarden.verdict import Gate, Status


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The options of `patchwarden improve`.

    `required_commands` are identities; feedback names a missing one if `command_texts` has it.
    """

    repo: Path
    agent: str = field(repr=False)
    archive: Path
    baseline: str = "HEAD"
    worktree_dir: Path | None = None
    task: Path | None = None
    attempts: int = DEFAULT_ATTEMPTS
    resume: bool = False
    signing_key: Path | None = None
    agent_confinement: Confinement = field(default_factory=lambda: Confinement(network=True))
    agent_refs: tuple[str, ...] = ()
    agent_history: int = 1
    event_log: str | None = None
    required_commands: tuple[str, ...] = ()
    command_texts: tuple[str, ...] = field(default=(), repr=False)
    protect: tuple[str, ...] = ()
    must_pass: tuple[str, ...] = field(default=(), repr=False)
    test_overlay: Path | None = None
    hidden: HiddenOptions | None = None
    references: tuple[str, ...] = ()
    upstream: Path | None = None
    cve_info: Path | None = None
    cve_id: str | None = None
    tests: TestPolicy = "required"
    build_plan: BuildPlan | None = None
    probe: ProbePlan | None = None
    no_build: bool = False
    security_gate: Gate = Gate.EQUIVALENT

    def __post_init__(self) -> None:
        if not self.agent.strip():
            raise InputError("--agent is empty; give the shell command that changes the checkout")
        if not 1 <= self.attempts <= ATTEMPTS:
            raise InputError(f"--attempts must be from 1 to {ATTEMPTS}")
        if self.agent_history < 1:
            raise InputError("--agent-history must be 1 or more")
        if (self.cve_info is None) != (self.cve_id is None):
            raise InputError("--cve-info and --cve-id go together; give both")
        self._check_must_pass()
        self._check_gates()
        self._check_event_log()

    @property
    def has_reference(self) -> bool:
        return bool(self.references or self.cve_info)

    @property
    def ceiling(self) -> tuple[Status, str] | None:
        """The best backport status that these options allow, and why, if it misses the gate."""
        if self.has_reference and not (self.build_plan or self.no_build):
            return Status.NOT_EVALUATED, "a reference needs --build-cmd, --test-cmd or --no-build"
        if self.has_reference and self.no_build and self.security_gate == Gate.VERIFIED:
            return Status.EQUIVALENT, "with --no-build the best status is equivalent"
        return None

    def _check_gates(self) -> None:
        if not (self.hidden or self.has_reference or self.must_pass):
            raise InputError(
                "no gate is configured; give a hidden suite (the six --hidden-* options), "
                "a reference (--reference, or --cve-info with --cve-id), or --must-pass",
                code="no_gate",
            )
        if self.upstream and not self.has_reference:
            raise InputError("--upstream needs --reference, or --cve-info with --cve-id")

    def _check_must_pass(self) -> None:
        if not self.must_pass:
            if self.test_overlay:
                raise InputError("--test-overlay needs --must-pass, to name the tests that count")
            return
        if not all(map(str.strip, self.must_pass)) or len(self.must_pass) > NAMED_TESTS:
            raise InputError(f"--must-pass takes a test's name, at most {NAMED_TESTS:,} times")
        if not (self.build_plan and self.build_plan.test_command):
            raise InputError("--must-pass needs the --test-cmd that runs those tests")
        if self.no_build:
            raise InputError("--no-build contradicts --must-pass; drop one")
        if not (self.test_overlay or self.protect):
            raise InputError(
                "--must-pass needs --test-overlay with the tests' files, or else --protect for "
                "them: the agent could rewrite them"
            )

    def _check_event_log(self) -> None:
        if self.event_log is None:
            if self.required_commands:
                raise InputError(
                    "a policy of required commands is set (--require, or a variable named "
                    "*_REQUIRED_VERIFICATION_COMMANDS_SHA256), so --event-log must name the "
                    "file that the agent logs its commands to"
                )
            return
        path = PurePosixPath(self.event_log)
        if not path.name or {"..", ".git"} & {part.lower() for part in path.parts}:
            raise InputError(
                f"--event-log {self.event_log!r} must name a file, with no '..' or '.git' in its "
                "path: relative to the checkout, or absolute within the agent's sandbox"
            )
