"""Version 2's values: JSON, in which an object of one `$` key stands for what JSON lacks. Pure.

A plain number has no type of its own, since the digest cannot tell 3 from 3.0. No error quotes
a value or a key.
"""

import base64
import math
import re
from typing import Any

from patchwarden.hidden import values
from patchwarden.hidden.values import EXACT_INTEGERS, NotJSON

FORMS = ("$bytes", "$int", "$float", "$map", "$set", "$object", "$undefined")
INT_PATTERN = "-?[0-9]+"
FLOAT_PATTERN = r"-?([0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?|Infinity|inf)|NaN|nan"
BYTES_PATTERN = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"

_NUMBERS = ("number", "$int", "$float")
_JS_OBJECTS = ("array", "$object", "$set", "$map", "$bytes")
_DOUBLE_DIGITS = 310
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def normalised(value: Any, *, python: bool, output: bool = False) -> Any:
    """A copy with each form in its one spelling, or NotJSON if a form is malformed.

    In a driver's `output`, sets and maps are sorted, and a Python number keeps its type.
    """
    return _Reader(python, output).read(value)


def from_python(value: Any) -> Any:
    """The form in which a suite gives this Python value. A tuple becomes an array."""
    if isinstance(value, bytes | bytearray):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, list | tuple):
        return [from_python(item) for item in value]
    if isinstance(value, set | frozenset):
        return {"$set": sorted(map(from_python, value), key=values.canonical)}
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value) and list(value) == sorted(value):
            return _object({key: from_python(item) for key, item in value.items()})
        return {"$map": [from_python(pair) for pair in value.items()]}  # which keeps the order
    return _exact(value)


def equal(output: Any, expected: Any, tolerance: float = 0, *, python: bool) -> bool:
    """Compare two normalised values. The tolerance is not for a set's members or a map's keys."""

    def same(got: Any, wanted: Any, tolerance: float) -> bool:
        (kind, content), (wanted_kind, wanted_content) = _opened(got), _opened(wanted)
        if wanted_kind in _NUMBERS:
            return kind in _NUMBERS and _same_number(got, wanted, tolerance, python)
        if kind != wanted_kind:
            return False
        if kind not in ("array", "$object", "$set", "$map"):
            return bool(content == wanted_content)
        if len(content) != len(wanted_content):
            return False
        if kind == "$object":
            return all(
                key in content and same(content[key], item, tolerance)
                for key, item in wanted_content.items()
            )
        if kind == "array":
            return all(same(*pair, tolerance) for pair in zip(content, wanted_content, strict=True))
        pairs = zip(_sorted(content, python), _sorted(wanted_content, python), strict=True)
        if kind == "$set":
            return all(same(*pair, 0) for pair in pairs)
        return all(same(a[0], b[0], 0) and same(a[1], b[1], tolerance) for a, b in pairs)

    return same(output, expected, tolerance)


class _Reader:
    def __init__(self, python: bool, output: bool) -> None:
        self.python, self.output = python, output

    def read(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.read(item) for item in value]
        if not isinstance(value, dict):
            return _exact(value) if self.python and self.output else value
        if not _has_dollar_key(value):
            return self._members(value)
        (form, content), *others = value.items()
        if others or form not in FORMS:
            raise NotJSON(
                f"has a key that starts with $, but is not just one of {', '.join(FORMS)} "
                '(put a literal $ key inside {"$object": ...})'
            )
        if form == "$map":
            return self._map(content)
        if form == "$set":
            return self._set(content)
        if form == "$object":
            _require(isinstance(content, dict), "$object", "an object")
            return _object(self._members(content))
        if form == "$undefined":
            _require(content is True and not self.python, form, "true, in a JavaScript case")
            return value
        _require(isinstance(content, str), form, "a string")
        return {form: _SPELLINGS[form](content)}

    def _members(self, members: dict[str, Any]) -> dict[str, Any]:
        return {key: self.read(item) for key, item in members.items()}

    def _set(self, content: Any) -> Any:
        _require(isinstance(content, list), "$set", "an array")
        members = self.read(content)
        self._require_keys(members, "$set", "members")
        return {"$set": _sorted(members, self.python) if self.output else members}

    def _map(self, content: Any) -> Any:
        well_formed = isinstance(content, list) and all(
            isinstance(pair, list) and len(pair) == 2 for pair in content
        )
        _require(well_formed, "$map", "an array of [key, value] pairs")
        pairs = self.read(content)
        self._require_keys([key for key, _ in pairs], "$map", "keys")
        if self.python and all(isinstance(key, str) for key, _ in pairs):
            return _object(dict(pairs))
        return {"$map": _sorted(pairs, self.python) if self.output else pairs}

    def _require_keys(self, keys: list[Any], form: str, what: str) -> None:
        if self.python and not all(map(_is_hashable, keys)):
            raise NotJSON(f"has a {form} with an object or a map among its {what}")
        by_value = [key for key in keys if self.python or _opened(key)[0] not in _JS_OBJECTS]
        if len({_identity(key, self.python) for key in by_value}) < len(by_value):
            raise NotJSON(f"has a {form} with two equal {what}")


def _require(holds: object, form: str, rule: str) -> None:
    if not holds:
        raise NotJSON(f"has a {form} that is not {rule}")


def _bytes_spelling(text: str) -> str:
    try:
        spelt = base64.b64encode(base64.b64decode(text, validate=True)).decode()
    except ValueError:
        spelt = None
    _require(spelt is not None and len(spelt) == len(text), "$bytes", "padded base64")
    return spelt or ""


def _int_spelling(text: str) -> str:
    _require(re.fullmatch(INT_PATTERN, text), "$int", "decimal digits")
    digits = text.lstrip("-0")
    return f"-{digits}" if digits and text[0] == "-" else digits or "0"


def _float_spelling(text: str) -> str:
    rule = "a double's digits, NaN, Infinity or -Infinity"
    _require(re.fullmatch(FLOAT_PATTERN, text), "$float", rule)
    _require(math.isfinite(float(text)) or not text[-1].isdigit(), "$float", rule)
    spelt = repr(float(text))
    return _NOT_FINITE.get(spelt, spelt)


_SPELLINGS = {"$bytes": _bytes_spelling, "$int": _int_spelling, "$float": _float_spelling}


def _exact(value: Any) -> Any:
    """A Python number in a form, if the digest would change it or its type."""
    if isinstance(value, float) and (value.is_integer() or not math.isfinite(value)):
        return {"$float": _float_spelling(repr(value))}
    if isinstance(value, int) and abs(value) > EXACT_INTEGERS:
        return {"$int": str(value)}
    return value


def _has_dollar_key(members: dict[str, Any]) -> bool:
    return any(key.startswith("$") for key in members)


def _object(members: dict[str, Any]) -> dict[str, Any]:
    return {"$object": members} if _has_dollar_key(members) else members


def _opened(value: Any) -> tuple[str, Any]:
    """A normalised value's kind and content."""
    if isinstance(value, dict):
        first = next(iter(value), "")
        return (first, value[first]) if first in FORMS else ("$object", value)
    if isinstance(value, list):
        return "array", value
    return "number" if type(value) in (int, float) else "literal", value


def _is_hashable(value: Any) -> bool:
    """Among keys, Python gets an array as a tuple and a set as a frozenset."""
    kind, content = _opened(value)
    return all(map(_is_hashable, content)) if kind == "array" else kind not in ("$object", "$map")


def _sorted(items: list[Any], python: bool) -> list[Any]:
    return sorted(items, key=lambda item: _identity(item, python))


def _identity(value: Any, python: bool) -> str:
    """The same text for values that the language takes for one key, as Python does 1 and True."""
    kind, content = _opened(value)
    if kind == "$int":
        return str(content) if python else f"{content}n"
    if kind in _NUMBERS or (python and isinstance(content, bool)):
        number = float(content)
        return str(int(number)) if number.is_integer() else repr(number)
    if kind == "$object":
        parts = sorted(f"{key!r}:{_identity(item, python)}" for key, item in content.items())
    elif isinstance(content, list):
        parts = [_identity(item, python) for item in content]
    else:
        return f"{kind}({content!r})"
    return f"{kind}({' '.join(parts if kind == 'array' else sorted(parts))})"


def _same_number(output: Any, expected: Any, tolerance: float, python: bool) -> bool:
    """A plain expected number is met by either of Python's types, but not by a BigInt."""
    (kind, got), (wanted_kind, wanted) = _opened(output), _opened(expected)
    is_int = kind == "$int" or (python and type(got) is int)
    if not (python and wanted_kind == "number") and is_int != (wanted_kind == "$int"):
        return False
    if {got, wanted} & set(_NOT_FINITE.values()):
        return bool(got == wanted)
    if len(str(got)) > len(str(wanted)) + _DOUBLE_DIGITS:  # past any tolerance, and slow to read
        return False
    got, wanted = _magnitude(kind, got), _magnitude(wanted_kind, wanted)
    if tolerance:
        return values.within(got, wanted, tolerance)
    signed = wanted_kind == "$float"  # which tells -0.0 from 0.0
    return got == wanted and (not signed or math.copysign(1, got) == math.copysign(1, wanted))


def _magnitude(kind: str, content: Any) -> Any:
    if kind != "$int":
        return float(content) if kind == "$float" else content
    from decimal import Decimal  # `int` refuses more than 4,300 digits

    return Decimal(content)
