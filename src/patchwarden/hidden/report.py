"""The signed report of a hidden run: what it binds, and its plain form for `--json`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec

from patchwarden.attest import SigningKey, Subject, sign_statement
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.hidden.build_step import BuildResult
from patchwarden.hidden.comparison import CaseResult, Evaluation
from patchwarden.hidden.suite import Suite, SuiteLimits
from patchwarden.limits.hidden import LABEL_CHARACTERS
from patchwarden.verdict import Exit

PREDICATE_TYPE = "urn:patchwarden:hidden-functions"
SCHEMA_VERSION = 2
"""A report with no build is still written as version 1, which every release can verify."""


class Identity(msgspec.Struct, frozen=True, kw_only=True):
    """Which run this is. It is fixed before anything runs."""

    commit: str
    session_id: str
    job_id: str
    nonce: str


class EnforcedBy(msgspec.Struct, frozen=True, kw_only=True):
    provider: str
    mechanism: str
    unsafe_rlimits_only: bool
    worker: str | None
    """The machine that ran the candidate, if it was not the signer."""


class Predicate(Identity, frozen=True, kw_only=True, omit_defaults=True):
    schema_version: int
    status: Literal["passed", "failed"]
    reason_code: str
    protocol: str
    suite_sha256: str
    image_digest: str
    source_digest: str
    signed_at: Annotated[datetime, msgspec.Meta(tz=True)]
    limits: SuiteLimits
    enforcement: EnforcedBy
    limitations: tuple[str, ...]
    cases: tuple[CaseResult, ...]
    build_command: str | None = None
    built_digest: str | None = None
    """Of the tree that the cases ran on, if there was a build and it succeeded."""


@dataclass(frozen=True)
class HiddenResult:
    evaluation: Evaluation
    predicate: Predicate
    envelope: bytes
    """The signed report, as a file's content."""

    @property
    def status(self) -> str:
        return self.predicate.status

    @property
    def exit_code(self) -> Exit:
        return Exit.MET if self.evaluation.passed else Exit.REFUSED

    def as_json(self) -> dict[str, Any]:
        """What `hidden run --json` prints: all that was signed."""
        plain: dict[str, Any] = msgspec.to_builtins(self.predicate)
        first = {"status": self.status, "reason_code": self.predicate.reason_code}
        return first | plain | {name: list(plain[name]) for name in ("cases", "limitations")}


def error_json(error: PatchwardenError) -> dict[str, Any]:
    """What `hidden run --json` prints when the machinery failed."""
    return {"status": "error", "reason_code": error.code, "message": str(error), "cases": []}


def require_label(text: str, what: str) -> str:
    if not 0 < len(text) <= LABEL_CHARACTERS or not text.isprintable():
        raise InputError(f"{what} must be 1 to {LABEL_CHARACTERS} printable characters")
    return text


def subject_of(commit: str, source_digest: str) -> Subject:
    digests = {"gitCommit": commit, "sha256": source_digest.removeprefix("sha256:")}
    return Subject("candidate", digests)


def sign_result(
    evaluation: Evaluation,
    key: SigningKey,
    *,
    suite: Suite,
    image_digest: str,
    identity: Identity,
    worker: str | None,
) -> HiddenResult:
    enforcement = EnforcedBy(
        provider=evaluation.enforcement.provider,
        mechanism=evaluation.enforcement.mechanism,
        unsafe_rlimits_only=evaluation.enforcement.unsafe,
        worker=worker,
    )
    build = evaluation.build
    predicate = Predicate(
        **msgspec.structs.asdict(identity),
        schema_version=SCHEMA_VERSION if build else 1,
        status="passed" if evaluation.passed else "failed",
        reason_code=evaluation.reason_code.value,
        protocol=suite.protocol,
        suite_sha256=suite.digest,
        image_digest=image_digest,
        source_digest=evaluation.source_digest,
        signed_at=datetime.now(UTC),
        limits=suite.limits,
        enforcement=enforcement,
        limitations=_limitations(enforcement, build),
        cases=evaluation.cases,
        build_command=build.command if build else None,
        built_digest=build.digest if build else None,
    )
    subjects = [subject_of(identity.commit, evaluation.source_digest)]
    envelope = sign_statement(
        key, subjects=subjects, predicate_type=PREDICATE_TYPE, predicate=predicate
    )
    return HiddenResult(evaluation, predicate, envelope)


def _limitations(enforcement: EnforcedBy, build: BuildResult | None) -> tuple[str, ...]:
    notes = ["A pass shows how the code behaved on these cases, and nothing about other inputs."]
    if build:
        reach = (
            "its machine's toolchain and the network"
            if build.network
            else "its machine's toolchain"
        )
        notes.append(
            f"The build had {reach}, which the image's digest does not cover, and may have run "
            "the candidate's own scripts."
        )
    if enforcement.unsafe_rlimits_only:
        notes.append("Run under --unsafe-rlimits-only: no cgroup bounded memory, processes or CPU.")
    if enforcement.worker is not None:
        notes.append(
            f"Run by the worker {enforcement.worker}: the outputs and the limits are as that "
            "worker reported them."
        )
    return tuple(notes)
