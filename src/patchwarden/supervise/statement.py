"""One statement of every gate's verdict on a run's final tree, and its verification."""

import contextlib
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from patchwarden import strict_json
from patchwarden.attest import (
    NonceStore,
    SigningKey,
    Statement,
    Subject,
    VerificationError,
    load_public_key,
    open_envelope,
    read_envelope,
    sign_statement,
)
from patchwarden.attest.envelope import STATEMENT_TYPE
from patchwarden.errors import InputError, LimitExceeded
from patchwarden.evidence import CommandsReport, command_identity
from patchwarden.source.repository import Repository
from patchwarden.source.snapshot import source_digest
from patchwarden.source.tree import Tree
from patchwarden.supervise.records import SCHEMA_VERSION, MustPassVerdict, Pins, RunResult, Verdicts
from patchwarden.supervise.scoring import final_attempt

PREDICATE_TYPE = "urn:patchwarden:supervised-run:v1"


class RunStatement(Struct, frozen=True, kw_only=True):
    """The predicate. `gates` is what the host found.

    `agent_reported` is the agent's own word, and `candidate_reported` that of a process which ran
    the candidate's code.
    """

    schema_version: int
    run: str
    nonce: str
    issued_at: int
    signed: bool
    workflow_status: str
    gate_met: bool
    reason_code: str
    branch: str | None
    attempts: int
    final_attempt: int | None
    pins: Pins
    gates: Verdicts
    agent_reported: CommandsReport | None
    limitations: tuple[str, ...]
    candidate_reported: MustPassVerdict | None = None


def make_statement(
    result: RunResult, pins: Pins, tree: Tree, *, nonce: str, key: SigningKey | None
) -> bytes:
    """A DSSE envelope, or with no key the bare in-toto statement."""
    assert result.run
    verdicts = final_attempt(result.attempts).verdicts
    named = verdicts.must_pass
    predicate = RunStatement(
        schema_version=SCHEMA_VERSION,
        run=result.run,
        nonce=nonce,
        issued_at=int(time.time()),
        signed=key is not None,
        workflow_status=result.workflow_status,
        gate_met=result.gate_met,
        reason_code=result.reason_code,
        branch=result.branch,
        attempts=len(result.attempts),
        final_attempt=result.final_attempt,
        pins=pins,
        gates=replace(verdicts, commands=None, must_pass=None),
        agent_reported=verdicts.commands,
        candidate_reported=named and replace(named, not_passed=(), problems=()),
        limitations=result.limitations,
    )
    digest = {"gitCommit": result.commit or pins.baseline_commit, **_tree_digests(tree)}
    subject = Subject(f"patchwarden/{result.run}", digest)
    if key:
        return sign_statement(
            key, subjects=[subject], predicate_type=PREDICATE_TYPE, predicate=predicate
        )
    statement = Statement(
        type=STATEMENT_TYPE,
        subject=(subject,),
        predicate_type=PREDICATE_TYPE,
        predicate={name: getattr(predicate, name) for name in predicate.__struct_fields__},
    )
    return strict_json.dumps(statement).encode()


def verify_statement(
    path: Path,
    *,
    public_key: Path,
    repo: Path,
    commit: str | None = None,
    suite_sha256: str | None = None,
    image_digest: str | None = None,
    manifest_sha256: str | None = None,
    build_command: str | None = None,
    nonce_store: Path | None = None,
    accept_unsafe_rlimits: bool = False,
) -> RunStatement:
    """The statement, only if every check holds; else a VerificationError.

    `commit` is what is about to ship, by default the run's branch. Its tree must be the signed
    one, so a new commit message is fine and a new file is not. Each digest that is given must
    be the one that the run pinned. With `nonce_store` a statement is accepted once.
    """
    key = load_public_key(public_key)
    store = NonceStore(nonce_store) if nonce_store else None
    # 1. The operator's key signed it.
    envelope = read_envelope(path)
    _refuse_unsigned(envelope)
    statement = open_envelope(envelope, key, predicate_type=PREDICATE_TYPE)
    strict_json.require_version(statement.predicate, SCHEMA_VERSION, what=f"the statement {path}")
    claim = strict_json.convert(statement.predicate, RunStatement, what=f"the statement {path}")
    # 2. It says that the gates were met, under limits that were enforced.
    if not (claim.gate_met and claim.branch):
        raise VerificationError(
            f"the statement is genuine and says that the gates were not met ({claim.reason_code})",
            code="gate_not_met",
        )
    if claim.pins.unsafe_rlimits_only and not accept_unsafe_rlimits:
        raise VerificationError(
            "the hidden suite ran under --unsafe-rlimits-only; give that option to accept it",
            code="unsafe_limits",
        )
    # 3. They were the gates that the receiver expects.
    _require_pin("hidden suite", suite_sha256, claim.pins.suite_sha256)
    _require_pin("image", image_digest, claim.pins.image_digest)
    _require_pin("reference manifest", manifest_sha256, claim.pins.manifest_sha256)
    if build_command is not None:
        built_by = claim.gates.hidden and claim.gates.hidden.build_command_sha256
        if built_by != command_identity(build_command):
            raise VerificationError(
                "the run's hidden cases did not run on the output of that --build-cmd",
                code="pin_mismatch",
            )
    # 4. It is about this tree.
    _require_tree(repo, commit or f"refs/heads/{claim.branch}", statement)
    # 5. It was not presented before.
    if store and not store.spend(claim.nonce):
        raise VerificationError("the statement was presented before", code="nonce_replayed")
    return claim


def _tree_digests(tree: Tree) -> dict[str, str]:
    """Git's id may be SHA-1, so SHA-256 is added wherever the tree is small enough to read."""
    digests = {"gitTree": tree.id}
    with contextlib.suppress(LimitExceeded):
        digests["sha256"] = source_digest(tree).removeprefix("sha256:")
    return digests


def _refuse_unsigned(envelope: bytes) -> None:
    with contextlib.suppress(InputError):
        value = strict_json.loads(envelope, what="the statement")
        if isinstance(value, dict) and "predicate" in value:
            raise VerificationError(
                "the statement is unsigned; run improve with --signing-key", code="unsigned"
            )


def _require_pin(what: str, expected: str | None, signed: str | None) -> None:
    if expected is not None and _bare(expected) != (signed and _bare(signed)):
        raise VerificationError(
            f"the run's {what} was {signed or 'none'}, not {expected}", code="pin_mismatch"
        )


def _bare(digest: str) -> str:
    return digest.strip().lower().removeprefix("sha256:")


def _require_tree(repo: Path, revision: str, statement: Statement) -> None:
    signed = dict(statement.subject[0].digest)
    del signed["gitCommit"]
    with Repository(repo) as repository:
        tree = Tree(repository, repository.resolve(revision).tree)
        if tree.id != signed["gitTree"] or _tree_digests(tree) != signed:
            raise VerificationError(
                f"{revision} has the tree {tree.id}; the statement is about {signed['gitTree']}",
                code="tree_mismatch",
            )
