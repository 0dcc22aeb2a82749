"""Tokens and scopes."""

from patchwarden import native

native.prefer_build("syntax")
