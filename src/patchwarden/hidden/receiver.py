"""Verifying a report that somebody presents. Its nonce is spent last, once all else holds."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from patchwarden import strict_json
from patchwarden.attest import (
    NonceStore,
    Statement,
    VerificationError,
    load_public_key,
    open_envelope,
    read_envelope,
)
from patchwarden.errors import InputError
from patchwarden.hidden import options as rules
from patchwarden.hidden.candidate_files import Candidate, resolved
from patchwarden.hidden.report import PREDICATE_TYPE, SCHEMA_VERSION, Predicate, subject_of
from patchwarden.hidden.suite import RANGES
from patchwarden.limits.hidden import CLOCK_SKEW_SECONDS
from patchwarden.source.repository import Repository
from patchwarden.source.snapshot import source_digest


class Expectation(msgspec.Struct, frozen=True, kw_only=True):
    """What the receiver requires of a report."""

    suite_sha256: str
    image_digest: str
    commit: str
    source_digest: str
    session_id: str
    job_id: str
    nonce: str | None
    max_age: float | None
    unsafe_rlimits_only: bool
    build_command: str | None = None


def verify_report(
    report: Path | bytes,
    *,
    repo: Path | Repository | Candidate,
    session_id: str,
    job_id: str,
    suite_sha256: str,
    image_digest: str,
    public_key: Path,
    nonce_store: Path,
    commit: str = "HEAD",
    nonce: str | None = None,
    max_age: float | None = None,
    unsafe_rlimits_only: bool = False,
    build_command: str | None = None,
) -> Predicate:
    """What a report of a passed suite says, the first time that it is presented.

    Otherwise a VerificationError. `max_age` is in seconds. `build_command` must be the run's own,
    or None if it had no build.
    """
    suite_sha256, image_digest = rules.suite_sha256(suite_sha256), rules.image_digest(image_digest)
    if max_age is not None and not max_age >= 0:
        raise InputError("--max-age must be a number of seconds, 0 or more")
    with resolved(repo, commit) as candidate:
        files = {"--hidden-public-key": public_key, "--hidden-nonce-store": nonce_store}
        files = rules.require_private_files(files, candidate.folders)
        key = load_public_key(files["--hidden-public-key"])
        nonces = NonceStore(files["--hidden-nonce-store"])
        nonces.check()
        data = report if isinstance(report, bytes) else read_envelope(report)
        statement = open_envelope(data, key, predicate_type=PREDICATE_TYPE)
        expectation = Expectation(
            suite_sha256=suite_sha256,
            image_digest=image_digest,
            commit=candidate.commit,
            source_digest=source_digest(candidate.tree),
            session_id=session_id,
            job_id=job_id,
            nonce=nonce,
            max_age=max_age,
            unsafe_rlimits_only=unsafe_rlimits_only,
            build_command=build_command,
        )
    predicate = check_statement(statement, expectation, datetime.now(UTC))
    if not nonces.spend(predicate.nonce):
        raise VerificationError(
            "the report's nonce is already spent, so this is a replay; ask for a new run",
            code="replayed",
        )
    return predicate


def check_statement(statement: Statement, expected: Expectation, now: datetime) -> Predicate:
    """The predicate of a signed statement, if it meets every expectation. Pure."""
    predicate = _predicate(statement)
    _check_bindings(predicate, expected)
    _check_build(predicate.build_command, expected.build_command)
    if statement.subject != (subject_of(expected.commit, expected.source_digest),):
        raise VerificationError("the report's subject is not this commit", code="subject_mismatch")
    _check_passed(predicate)
    if predicate.enforcement.unsafe_rlimits_only and not expected.unsafe_rlimits_only:
        raise VerificationError(
            "the report was made under --unsafe-rlimits-only, with no cgroup; "
            "ask for a new run, or accept it by giving that option here too",
            code="unsafe_limits",
        )
    age = (now - predicate.signed_at).total_seconds()
    if expected.max_age is not None and not -CLOCK_SKEW_SECONDS <= age <= expected.max_age:
        raise VerificationError(
            f"the report is {age:,.1f} s old, outside --max-age {expected.max_age:g}; "
            "ask for a new run, and check both clocks",
            code="expired",
        )
    return predicate


def _predicate(statement: Statement) -> Predicate:
    try:
        strict_json.require_version(statement.predicate, SCHEMA_VERSION, what="the report")
        predicate = strict_json.convert(statement.predicate, Predicate, what="the report")
    except InputError as error:
        code = "newer_format" if error.code == "newer_format" else "malformed_report"
        raise VerificationError(str(error), code=code) from None
    if predicate.protocol not in RANGES:
        raise VerificationError(
            f"the report's protocol {predicate.protocol[:80]!r} is unknown; upgrade patchwarden",
            code="protocol_mismatch",
        )
    return predicate


def _check_bindings(predicate: Predicate, expected: Expectation) -> None:
    names = ["suite_sha256", "image_digest", "commit", "source_digest", "session_id", "job_id"]
    for name in names + (["nonce"] if expected.nonce is not None else []):
        signed, wanted = getattr(predicate, name), getattr(expected, name)
        if signed != wanted:
            raise VerificationError(
                f"the report's {name} is {signed}, not {wanted}; it is for another run",
                code=f"{name}_mismatch",
            )


def _check_build(signed: str | None, wanted: str | None) -> None:
    if signed != wanted:
        made, asked = (
            "no --build-cmd" if each is None else f"--build-cmd {shlex.quote(each)}"
            for each in (signed, wanted)
        )
        raise VerificationError(
            f"the report was made with {made}, and you gave {asked}; ask for a new run, "
            "or give the same here if you approve of it",
            code="build_command_mismatch",
        )


def _check_passed(predicate: Predicate) -> None:
    passed = sum(case.passed for case in predicate.cases)
    if predicate.status != "passed" or not 0 < passed == len(predicate.cases):
        raise VerificationError(
            f"the report is genuine, and says that the suite failed ({predicate.reason_code}): "
            f"{passed} of {len(predicate.cases)} cases passed",
            code="suite_failed",
        )
