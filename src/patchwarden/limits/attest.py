"""Limits on keys, signed envelopes and nonce stores."""

from patchwarden.limits.source import KIB, MIB

KEY_BYTES = 64 * KIB
"""A PEM file."""

ENVELOPE_BYTES = 64 * MIB
"""A signed envelope; one for 100,000 cases with the longest ids takes about 25 MiB."""

SIGNATURES = 16
"""Signatures on one envelope."""

JSON_STORE_BYTES = 64 * MIB
"""A nonce store in JSON, which is rewritten for each nonce. SQLite has no limit."""

LOCK_SECONDS = 5
"""How long to wait for another process's lock on a nonce store."""
