"""Ed25519 keys in PEM, as OpenSSL writes them. No error or repr shows key material."""

import base64
import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.limits.attest import KEY_BYTES

# RFC 8410's fixed DER prefix in base64, then the key's 32 bytes.
_PEM = "-----BEGIN {0} KEY-----\n({1})\n-----END {0} KEY-----\n"
_PLAIN_PRIVATE = _PEM.format("PRIVATE", "MC4CAQAwBQYDK2VwBCIEI[A-P][A-Za-z0-9+/]{42}")
_PLAIN_PUBLIC = _PEM.format("PUBLIC", "MCowBQYDK2VwAyEA[A-Za-z0-9+/]{43}=")


@dataclass(frozen=True)
class PublicKey:
    raw: bytes

    @property
    def digest(self) -> str:
        """`sha256:HEX` of the key's 32 bytes."""
        return "sha256:" + hashlib.sha256(self.raw).hexdigest()

    @property
    def key_id(self) -> str:
        """The id that securesystemslib, and so in-toto and TUF, give this key."""
        keyval = f'{{"public":"{self.raw.hex()}"}}'
        described = f'{{"keytype":"ed25519","keyval":{keyval},"scheme":"ed25519"}}'
        return hashlib.sha256(described.encode()).hexdigest()

    def verifies(self, signature: bytes, message: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            Ed25519PublicKey.from_public_bytes(self.raw).verify(signature, message)
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class SigningKey:
    raw: bytes = field(repr=False)
    public_key: PublicKey

    def sign(self, message: bytes) -> bytes:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self.raw).sign(message)


def generate_key_pair() -> tuple[bytes, bytes]:
    """A new private key and its public key, in PEM."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, pem = Ed25519PrivateKey.generate(), forms.Encoding.PEM
    return (
        key.private_bytes(pem, forms.PrivateFormat.PKCS8, forms.NoEncryption()),
        key.public_key().public_bytes(pem, forms.PublicFormat.SubjectPublicKeyInfo),
    )


def load_signing_key(path: Path) -> SigningKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    pem = _read_pem(path, "the private key")
    raw = _plain_key(_PLAIN_PRIVATE, pem)
    key = Ed25519PrivateKey.from_private_bytes(raw) if raw else _any_key(pem)
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"the private key {path} is not an unencrypted Ed25519 private key in PEM; "
            "make one with: openssl genpkey -algorithm ed25519",
            code="bad_key",
        )
    return SigningKey(key.private_bytes_raw(), PublicKey(key.public_key().public_bytes_raw()))


def load_public_key(path: Path) -> PublicKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    pem = _read_pem(path, "the public key")
    if raw := _plain_key(_PLAIN_PUBLIC, pem):
        return PublicKey(raw)
    if not isinstance(key := _any_key(pem), Ed25519PublicKey):
        raise InputError(
            f"the public key {path} is not an Ed25519 public key in PEM; "
            "derive it with: openssl pkey -in PRIVATE_KEY -pubout",
            code="bad_key",
        )
    return PublicKey(key.public_bytes_raw())


def _plain_key(form: str, pem: bytes) -> bytes | None:
    """OpenSSL's exact form, read here because the library's parser is slow to import."""
    found = re.fullmatch(form.encode(), pem)
    return base64.b64decode(found[1])[-32:] if found else None


def _any_key(pem: bytes) -> object:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    try:
        if b"PRIVATE KEY-----" in pem:
            return serialization.load_pem_private_key(pem, password=None)
        return serialization.load_pem_public_key(pem)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None


def _read_pem(path: Path, what: str) -> bytes:
    data = read_bytes(path, limit=KEY_BYTES, what=what)
    return decode_text(data, what=f"{what} {path}").encode()
