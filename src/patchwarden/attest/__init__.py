"""Keys, signed envelopes and nonces."""

from patchwarden.attest.envelope import (
    Statement,
    Subject,
    VerificationError,
    open_envelope,
    read_envelope,
    sign_statement,
)
from patchwarden.attest.keys import (
    PublicKey,
    SigningKey,
    generate_key_pair,
    load_public_key,
    load_signing_key,
)
from patchwarden.attest.nonces import NonceStore, new_nonce
from patchwarden.attest.private_files import require_private

__all__ = [
    "NonceStore",
    "PublicKey",
    "SigningKey",
    "Statement",
    "Subject",
    "VerificationError",
    "generate_key_pair",
    "load_public_key",
    "load_signing_key",
    "new_nonce",
    "open_envelope",
    "read_envelope",
    "require_private",
    "sign_statement",
]
