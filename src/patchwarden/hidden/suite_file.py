"""Reading a suite, and its digest."""

import contextlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from patchwarden import strict_json
from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.hidden.adapters import with_files_read
from patchwarden.hidden.suite import Suite
from patchwarden.hidden.validation import freeze
from patchwarden.hidden.values import NotJSON
from patchwarden.limits.hidden import SUITE_BYTES


def load_suite(path: Path | str) -> Suite:
    """Validate and freeze a suite file, or raise InputError."""
    what = f"the suite {path}"
    document, files = with_files_read(read_document(Path(path)), Path(path), what)
    return msgspec.structs.replace(freeze(document, what=what), adapter_files=files)


def suite_digest(suite: Path | str | Mapping[str, Any]) -> str:
    """The SHA-256 of a valid suite's RFC 8785 form, in hex, from its path or its parsed JSON."""
    if isinstance(suite, str | os.PathLike):
        return load_suite(suite).digest
    return freeze(dict(suite)).digest


def read_document(path: Path) -> Any:
    data = read_bytes(path, limit=SUITE_BYTES, what="the suite")
    return parse_document(data, what=f"the suite {path}", path=path)


def parse_document(data: bytes, *, what: str, path: Path | None = None) -> Any:
    text = decode_text(data, what=what)
    try:
        return strict_json.loads(text, what=what)
    except InputError as error:
        fault = error
    if fault.code == "duplicate_key":  # that message quotes the key, which may be part of a value
        fault = InputError(f"{what} has a duplicate key; keep one", code="duplicate_key")
    # A duplicate key or a NaN is found again by the validator, which can name the case and field.
    with contextlib.suppress(ValueError, RecursionError):
        marked = json.loads(text, object_pairs_hook=_mark_duplicates)
        freeze(with_files_read(marked, path, what)[0] if path else marked, what=what, draft=True)
    raise fault


def _mark_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    marked: dict[str, Any] = {}
    for key, value in pairs:
        marked[key] = NotJSON("is or has a duplicate key") if key in marked else value
    return marked
