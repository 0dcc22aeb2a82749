"""Keys, signed envelopes and nonces."""
