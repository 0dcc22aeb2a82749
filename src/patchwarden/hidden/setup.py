"""`hidden init`: a key pair, a nonce store and an example suite."""

import os
from dataclasses import dataclass
from pathlib import Path

from patchwarden.attest import NonceStore, generate_key_pair
from patchwarden.errors import InputError
from patchwarden.files import write_atomic

_EXAMPLE_SUITE = b"""\
{
  "protocol": "patchwarden.hidden-functions.v1",
  "limits": {
    "timeoutMs": 5000,
    "maxMemoryMb": 256,
    "maxInputBytes": 65536,
    "maxOutputBytes": 65536,
    "maxCases": 16
  },
  "cases": [
    {
      "id": "hex-loopback",
      "modulePath": "lib/ip.js",
      "exportName": "isPublic",
      "input": "0x7f.1",
      "expected": false
    }
  ]
}
"""


@dataclass(frozen=True)
class OperatorFiles:
    private_key: Path
    public_key: Path
    nonce_store: Path
    suite: Path


def init_operator(folder: Path) -> OperatorFiles:
    """Make the operator's four files, each of mode 0600. Nothing is ever overwritten."""
    files = OperatorFiles(
        folder / "hidden-verifier-private.pem",
        folder / "hidden-verifier-public.pem",
        folder / "hidden-nonces.db",
        folder / "hidden-suite.json",
    )
    if taken := [path.name for path in vars(files).values() if os.path.lexists(path)]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, and keys and nonces are never "
            "overwritten; name another folder"
        )
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the folder {folder}: {error.strerror}; name another"
        ) from None
    private, public = generate_key_pair()
    write_atomic(files.private_key, private, mode=0o600)
    write_atomic(files.public_key, public, mode=0o600)
    NonceStore.create(files.nonce_store)
    write_atomic(files.suite, _EXAMPLE_SUITE, mode=0o600)
    return files
