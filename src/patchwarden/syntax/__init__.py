"""Tokens and scopes."""

from patchwarden import native

__path__[:0] = native.builds("syntax")
