"""JSON values: their RFC 8785 form, and when two are equal. Pure."""

import math
from json.encoder import encode_basestring as _quote
from typing import Any

from patchwarden.limits.hidden import VALUE_DEPTH

EXACT_INTEGERS = 2**53
"""Every whole number up to here is a double."""

EXPONENT_FORM = 10**21
"""From here RFC 8785 writes a number with an exponent."""


class NotJSON(Exception):
    """A value has no JSON form. The message never quotes it."""


def canonical(value: Any) -> bytes:
    """RFC 8785. Where it is silent, as JavaScript does it: a long whole number becomes the
    nearest double, and a lone surrogate is escaped."""
    return _text(value).encode("utf-8", "backslashreplace")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, dict):
        members = [f"{_quote(key)}:{_text(value[key])}" for key in _in_order(value)]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join([_text(item) for item in value]) + "]"
    if value is None or isinstance(value, bool):
        return "null" if value is None else "true" if value else "false"
    if isinstance(value, int) and abs(value) <= EXACT_INTEGERS:
        return str(value)
    import rfc8785

    return rfc8785.dumps(_double(value)).decode()


def normalised(value: Any, depth: int = 0) -> Any:
    """A copy that holds only what the canonical form holds: sorted keys, and doubles.

    So values with one digest are one value: 2.0 is 2, and -0.0 is 0.
    """
    if value is None or isinstance(value, (str, bool)):
        return value
    if type(value) is int and abs(value) <= EXACT_INTEGERS:
        return value
    if isinstance(value, (int, float)):
        number = _double(value)
        return int(number) if number.is_integer() and abs(number) < EXPONENT_FORM else number
    if depth >= VALUE_DEPTH:
        raise NotJSON(f"is nested deeper than the limit of {VALUE_DEPTH}")
    if isinstance(value, list):
        return [normalised(item, depth + 1) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: normalised(value[key], depth + 1) for key in _in_order(value)}
    raise value if isinstance(value, NotJSON) else NotJSON("is not a JSON value")


def loses_integer(value: Any, *, keep_type: bool) -> bool:
    """Whether normalising would round a whole number or, with `keep_type`, make it a float."""
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return any(loses_integer(item, keep_type=keep_type) for item in items)
    if not isinstance(value, int):
        return False
    return _double(value) != value or (keep_type and abs(value) >= EXPONENT_FORM)


def loses_float(value: Any) -> bool:
    """Whether normalising would make a float, such as 3.0, a whole number."""
    if isinstance(value, list | dict):
        return any(map(loses_float, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and value.is_integer() and abs(value) < EXPONENT_FORM


def equal(output: Any, expected: Any, tolerance: float = 0) -> bool:
    """1 equals 1.0 and not true. Numbers may differ by `tolerance`, at any depth."""
    if isinstance(expected, dict):
        return (
            isinstance(output, dict)
            and output.keys() == expected.keys()
            and all(equal(output[key], item, tolerance) for key, item in expected.items())
        )
    if isinstance(expected, list):
        return (
            isinstance(output, list)
            and len(output) == len(expected)
            and all(equal(a, b, tolerance) for a, b in zip(output, expected, strict=True))
        )
    if type(expected) in (int, float) and type(output) in (int, float):
        return bool(output == expected or (tolerance and within(output, expected, tolerance)))
    return type(output) is type(expected) and bool(output == expected)


def within(output: float, expected: float, tolerance: float) -> bool:
    """Whether two finite numbers differ by no more than `tolerance`."""
    from fractions import Fraction  # exact, also for whole numbers that are no double

    return abs(Fraction(output) - Fraction(expected)) <= tolerance


def _double(number: float) -> float:
    try:
        if math.isfinite(double := float(number)):
            return double
    except OverflowError:
        pass
    raise NotJSON("has a number that is not finite as a double")


def _in_order(members: dict[str, Any]) -> list[str]:
    """The keys by their UTF-16 code units."""
    if "".join(members).isascii():
        return sorted(members)
    return sorted(members, key=lambda key: key.encode("utf-16-be", "surrogatepass"))
