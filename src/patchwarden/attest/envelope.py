"""A DSSE envelope around an in-toto statement, for any predicate.

Bytes go in and a verified statement comes out: the payload is not parsed until its signature holds.
"""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from patchwarden import strict_json
from patchwarden.attest.keys import PublicKey, SigningKey
from patchwarden.errors import InputError, PatchwardenError
from patchwarden.files import read_bytes
from patchwarden.limits.attest import ENVELOPE_BYTES, SIGNATURES

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


class VerificationError(PatchwardenError):
    """A signed report does not verify."""

    exit_code = 1
    code = "not_verified"


class Subject(msgspec.Struct, frozen=True):
    """What a statement is about. `digest` has keys such as `gitCommit` and `sha256`."""

    name: str
    digest: dict[str, str]


class Statement(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    type: str = msgspec.field(name="_type")
    subject: tuple[Subject, ...]
    predicate_type: str
    predicate: dict[str, Any]


class _Signature(msgspec.Struct):
    sig: str


class _Envelope(msgspec.Struct, rename="camel"):
    payload_type: str
    payload: str
    signatures: list[_Signature]


def sign_statement(
    key: SigningKey, *, subjects: Sequence[Subject], predicate_type: str, predicate: Any
) -> bytes:
    """The envelope as a JSON file. `predicate` is a dict or a record."""
    statement = Statement(
        type=STATEMENT_TYPE,
        subject=tuple(subjects),
        predicate_type=predicate_type,
        predicate=predicate,
    )
    payload = strict_json.dumps(statement, indent=None).encode()
    signature = base64.b64encode(key.sign(_signed_bytes(payload))).decode()
    envelope = {
        "payloadType": PAYLOAD_TYPE,
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": key.public_key.key_id, "sig": signature}],
    }
    return strict_json.dumps(envelope).encode()


def read_envelope(path: Path) -> bytes:
    return read_bytes(path, limit=ENVELOPE_BYTES, what="the report")


def open_envelope(data: bytes, key: PublicKey, *, predicate_type: str) -> Statement:
    """The statement that `key` signed, or a VerificationError."""
    try:
        parsed = strict_json.loads(data, what="the report")
        envelope = strict_json.convert(parsed, _Envelope, what="the report's DSSE envelope")
        payload = _verified_payload(envelope, key)
        parsed = strict_json.loads(payload, what="the report's payload")
        statement = strict_json.convert(parsed, Statement, what="the report's statement")
    except InputError as error:
        raise VerificationError(str(error), code="malformed_report") from None
    if (statement.type, statement.predicate_type) != (STATEMENT_TYPE, predicate_type):
        raise VerificationError(
            f"the report is a statement of type {statement.predicate_type[:200]!r}, not "
            f"{predicate_type!r}; if a newer release wrote it, upgrade patchwarden",
            code="wrong_statement_type",
        )
    return statement


def _verified_payload(envelope: _Envelope, key: PublicKey) -> bytes:
    if envelope.payload_type != PAYLOAD_TYPE:
        raise InputError(f"the report's payloadType is not {PAYLOAD_TYPE}")
    if len(envelope.signatures) > SIGNATURES:
        raise InputError(f"the report has more than the limit of {SIGNATURES} signatures")
    payload = _decode(envelope.payload)
    message = _signed_bytes(payload)
    if not any(key.verifies(_decode(each.sig), message) for each in envelope.signatures):
        raise VerificationError(
            "the report's signature does not match the pinned public key: "
            "another key made it, or it was altered",
            code="bad_signature",
        )
    return payload


def _signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding."""
    return b"DSSEv1 %d %s %d %s" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _decode(text: str) -> bytes:
    """DSSE allows the standard and the URL-safe alphabet."""
    try:
        return base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
    except ValueError:
        raise InputError("the report's payload or signature is not base64") from None
