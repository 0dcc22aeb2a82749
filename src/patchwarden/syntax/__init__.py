"""Tokens and scopes."""

from patchwarden.syntax import native

if native.BUILD:
    __path__.insert(0, str(native.BUILD))
