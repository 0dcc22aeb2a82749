"""Tokens and scopes."""

from patchwarden.syntax import native

if (_built := native.folder()).is_dir() and not native.is_declined():
    __path__.insert(0, str(_built))
