"""JSON with one meaning: no duplicate keys, no NaN, bounded size and depth."""

import json
import math
import re
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from patchwarden.errors import InputError
from patchwarden.files import decode_text, read_bytes
from patchwarden.limits.source import JSON_DEPTH

T = TypeVar("T")

_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.S)


def loads(data: bytes | str, *, what: str) -> Any:
    """Parse JSON; `what` names the source in errors. No error quotes a value."""
    text = decode_text(data, what=what) if isinstance(data, bytes) else data.removeprefix("\ufeff")
    if _too_deep(text):
        raise InputError(f"{what} is nested deeper than the limit of {JSON_DEPTH}; flatten it")

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in pairs:
            if key in result:
                raise InputError(
                    f"{what} has the duplicate key {key[:80]!r}; keep one", code="duplicate_key"
                )
            result[key] = value
        return result

    def finite(literal: str) -> float:
        if not math.isfinite(number := float(literal)):
            raise InputError(f"{what} has a number that is not finite; JSON has none")
        return number

    try:
        return json.loads(text, object_pairs_hook=unique, parse_constant=finite, parse_float=finite)
    except json.JSONDecodeError as error:
        one_line_of_many = isinstance(data, str) and "\n" not in text
        line = "" if one_line_of_many else f"line {error.lineno}, "
        raise InputError(
            f"{what} is not valid JSON: {error.msg.removesuffix(' at')} at {line}"
            f"column {error.colno}; correct it there"
        ) from None
    except ValueError:
        raise InputError(f"{what} has a number with too many digits; shorten it") from None


def load(path: Path, *, limit: int, what: str) -> Any:
    """Read and parse a JSON file of at most `limit` bytes."""
    return loads(read_bytes(path, limit=limit, what=what), what=f"{what} {path}")


def convert(value: Any, record: type[T], *, what: str) -> T:
    """Check parsed JSON against a record type; the error names the field."""
    try:
        return msgspec.convert(value, record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{what}: {_shortened(str(error))}; correct that field") from None


def require_version(value: Any, newest: int, *, what: str, key: str = "schema_version") -> int:
    """The version of a stored format, refused if it is absent or newer than `newest`."""
    version = value.get(key) if isinstance(value, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f'{what} must be a JSON object with "{key}": {newest}')
    if version > newest:
        raise InputError(
            f"{what} has {key} {version}, newer than this release reads ({newest}); "
            "upgrade patchwarden",
            code="newer_format",
        )
    return version


def dumps(value: Any, *, indent: int | None = 2, ascii_only: bool = True) -> str:
    """Deterministic JSON of plain data, dataclasses and records, with a final newline."""
    return _written(value, indent=indent, ensure_ascii=ascii_only) + "\n"


def compact(value: Any, *, sort_keys: bool = False) -> str:
    """As `dumps`, with no white space at all, for another program to read."""
    return _written(value, separators=(",", ":"), sort_keys=sort_keys)


def _written(value: Any, **layout: Any) -> str:
    """By the standard library, as msgspec refuses names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=_encode_path), allow_nan=False, **layout)


def _shortened(message: str) -> str:
    """A message ends with the field's place, and may quote a name of any length before it."""
    return message if len(message) <= 400 else f"{message[:200]}...{message[-200:]}"


def _encode_path(value: object) -> str:
    if isinstance(value, Path):
        return str(value)
    raise NotImplementedError(type(value))


def _too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= JSON_DEPTH:
        return False
    steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    return any(depth > JSON_DEPTH for depth in accumulate(steps))
