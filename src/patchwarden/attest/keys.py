"""Ed25519 keys in PEM, as OpenSSL writes them. No error or repr shows key material."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.limits.attest import KEY_BYTES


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
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        key = load_pem_private_key(_read_pem(path, "the private key"), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"the private key {path} is not an unencrypted Ed25519 private key in PEM; "
            "make one with: openssl genpkey -algorithm ed25519",
            code="bad_key",
        )
    return SigningKey(key.private_bytes_raw(), PublicKey(key.public_key().public_bytes_raw()))


def load_public_key(path: Path) -> PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    try:
        key = load_pem_public_key(_read_pem(path, "the public key"))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(
            f"the public key {path} is not an Ed25519 public key in PEM; "
            "derive it with: openssl pkey -in PRIVATE_KEY -pubout",
            code="bad_key",
        )
    return PublicKey(key.public_bytes_raw())


def _read_pem(path: Path, what: str) -> bytes:
    data = read_bytes(path, limit=KEY_BYTES, what=what)
    return decode_text(data, what=f"{what} {path}").encode()
