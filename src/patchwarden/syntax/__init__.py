"""Tokens and scopes."""
