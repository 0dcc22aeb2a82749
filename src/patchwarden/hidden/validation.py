"""From parsed JSON to a frozen suite. Pure.

An error names the case and the field, and never quotes an input or an expected value.
"""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from patchwarden.errors import InputError
from patchwarden.hidden import typed_values, values
from patchwarden.hidden.adapters import checked_adapters
from patchwarden.hidden.suite import (
    DOTTED_PATTERN,
    HEADLESSCODE,
    ID_PATTERN,
    LANGUAGES,
    NAME_PATTERN,
    PATCHWARDEN,
    PATCHWARDEN_V2,
    RANGES,
    Call,
    Case,
    Suite,
    SuiteLimits,
    language_of,
)
from patchwarden.limits.hidden import CASE_TIMEOUT_MS, MODULE_PATH_CHARACTERS
from patchwarden.source.objects import is_safe_path

# Each field, and the first protocol that has it.
_SUITE_FIELDS = {
    **dict.fromkeys(("protocol", "limits", "cases"), HEADLESSCODE),
    **dict.fromkeys(("$schema", "isolation", "tolerance"), PATCHWARDEN),
    "adapters": PATCHWARDEN_V2,
}
_LIMIT_FIELDS = {**dict.fromkeys(RANGES[HEADLESSCODE], HEADLESSCODE), "caseTimeoutMs": PATCHWARDEN}
_CASE_FIELDS = {
    **dict.fromkeys(("id", "modulePath", "exportName", "input", "expected"), HEADLESSCODE),
    **dict.fromkeys(("args", "kwargs", "expectedError", "tolerance"), PATCHWARDEN),
    **dict.fromkeys(("timeoutMs", "isolation"), PATCHWARDEN),
    "adapter": PATCHWARDEN_V2,
}
_RANK = {protocol: rank for rank, protocol in enumerate(RANGES)}
_ID, _NAME, _DOTTED = map(re.compile, (ID_PATTERN, NAME_PATTERN, DOTTED_PATTERN))
_ascii_json = json.JSONEncoder(separators=(",", ":")).encode


class _Fields:
    """One JSON object of the suite, and where it is."""

    def __init__(self, value: Any, where: str) -> None:
        self.where = where
        if not isinstance(value, dict):
            raise InputError(f"{where} must be a JSON object", code="bad_suite")
        self.raw: dict[str, Any] = value

    def __contains__(self, name: str) -> bool:
        return name in self.raw

    def fault(self, name: str, problem: str) -> InputError:
        return InputError(f'{self.where}: "{name}" {problem}', code="bad_suite")

    def allow(self, fields: Mapping[str, str], protocol: str) -> None:
        for name, value in self.raw.items():
            if name not in fields:
                known = ", ".join(each for each in fields if _RANK[fields[each]] <= _RANK[protocol])
                raise self.fault(str(name)[:40], f"is not a field here; the fields are {known}")
            if _RANK[fields[name]] > _RANK[protocol]:
                raise self.fault(name, f'needs "protocol": "{fields[name]}"')
            if isinstance(value, values.NotJSON):
                raise self.fault(name, f"{value}; correct it")

    def get(self, name: str) -> Any:
        if name not in self.raw:
            raise self.fault(name, "is missing; add it")
        return self.raw[name]

    def value(self, name: str) -> Any:
        try:
            return values.normalised(self.get(name))
        except values.NotJSON as error:
            raise self.fault(name, f"{error}; correct it") from None

    def text(self, name: str, pattern: re.Pattern[str], rule: str) -> str:
        text = self.value(name)
        if not isinstance(text, str) or not pattern.fullmatch(text):
            raise self.fault(name, f"must be {rule}")
        return text

    def whole(self, name: str, least: int, most: int) -> int:
        number = self.value(name)
        if type(number) is not int or not least <= number <= most:
            raise self.fault(name, f"must be a whole number from {least:,} to {most:,}")
        return number

    def tolerance(self, default: float) -> float:
        number = self.value("tolerance") if "tolerance" in self else default
        if type(number) not in (int, float) or number < 0:
            raise self.fault("tolerance", "must be a number, 0 or more")
        return float(number)

    def isolated(self, default: bool) -> bool:
        if "isolation" not in self:
            return default
        if self.raw["isolation"] not in ("case", "run"):
            raise self.fault("isolation", 'must be "case" or "run"')
        return bool(self.raw["isolation"] == "case")


class _Defaults(msgspec.Struct, frozen=True):
    protocol: str
    tolerance: float
    isolated: bool
    timeout_ms: int | None
    draft: bool
    adapters: Collection[str]

    @property
    def typed(self) -> bool:
        return self.protocol == PATCHWARDEN_V2


def freeze(document: Any, *, what: str = "the suite", draft: bool = False) -> Suite:
    """Validate a parsed suite. In a `draft`, a case need not say what it expects."""
    suite = _Fields(document, what)
    protocol = _protocol(suite)
    suite.allow(_SUITE_FIELDS, protocol)
    if not isinstance(document.get("$schema", ""), str):
        raise suite.fault("$schema", "must be a string")
    limits = _limits(_Fields(suite.get("limits"), f'{what}, "limits"'), protocol)
    listed = suite.get("cases")
    if not isinstance(listed, list) or not listed:
        raise suite.fault("cases", "must be an array of at least one case")
    if len(listed) > limits.max_cases:
        raise suite.fault(
            "cases", f'has {len(listed):,} cases, more than "maxCases" ({limits.max_cases:,})'
        )
    adapters = checked_adapters(document.get("adapters", {}), what)
    defaults = _Defaults(
        protocol, suite.tolerance(0), suite.isolated(False), limits.case_timeout_ms, draft, adapters
    )
    cases = _cases(listed, what, limits, defaults)
    digest = hashlib.sha256(values.canonical(document)).hexdigest()
    return Suite(protocol, digest, limits, cases, adapters)


def _protocol(suite: _Fields) -> str:
    protocol = suite.value("protocol")
    if isinstance(protocol, str) and protocol in RANGES:
        return protocol
    rule = f'must be "{PATCHWARDEN_V2}", "{PATCHWARDEN}" or "{HEADLESSCODE}"'
    if isinstance(protocol, str) and re.fullmatch(r"\w+\.hidden-functions\.v[2-9]\d*", protocol):
        rule += "; for a newer version, upgrade patchwarden"
    raise suite.fault("protocol", rule)


def _limits(limits: _Fields, protocol: str) -> SuiteLimits:
    limits.allow(_LIMIT_FIELDS, protocol)
    numbers = {name: limits.whole(name, *bounds) for name, bounds in RANGES[protocol].items()}
    if "caseTimeoutMs" in limits:
        numbers["caseTimeoutMs"] = limits.whole("caseTimeoutMs", *CASE_TIMEOUT_MS)
    return msgspec.convert(numbers, SuiteLimits)


def _cases(
    listed: list[Any], what: str, limits: SuiteLimits, defaults: _Defaults
) -> tuple[Case, ...]:
    cases: dict[str, Case] = {}
    input_bytes = output_bytes = 0
    for number, raw in enumerate(listed, 1):
        fields = _Fields(raw, f"{what}, case {number}")
        case_id = fields.text("id", _ID, "1 to 128 characters from A-Za-z0-9._:-")
        fields.where += f' ("{case_id}")'
        if case_id in cases:
            raise fields.fault("id", "is a duplicate; give each case its own")
        fields.allow(_CASE_FIELDS, defaults.protocol)
        call, size = _call(fields, defaults)
        expected, error = _expectation(fields, call, defaults.draft)
        input_bytes += size
        output_bytes += len(expected or b"")
        if input_bytes > limits.max_input_bytes:
            raise fields.fault("input", 'takes the inputs past "maxInputBytes"; raise that limit')
        if output_bytes > limits.max_output_bytes:
            raise fields.fault(
                "expected", 'takes the outputs past "maxOutputBytes"; raise that limit'
            )
        cases[case_id] = Case(case_id, call, expected, error, fields.tolerance(defaults.tolerance))
    return tuple(cases.values())


def _call(case: _Fields, defaults: _Defaults) -> tuple[Call, int]:
    """The call, and the bytes that its inputs count for."""
    path = _adapter(case, defaults.adapters) if "adapter" in case else _module_path(case)
    export, python = _export_name(case, defaults.typed), language_of(path) == "python"
    given = {
        name: _data(case, name, python=python, typed=defaults.typed)
        for name in ("input", "args", "kwargs")
        if name in case
    }
    if not given:
        raise case.fault("input", "is missing; add it (null will do)")
    if "input" in given and len(given) > 1:
        raise case.fault("input", 'cannot go with "args" or "kwargs"; keep one form')
    args = [given["input"]] if "input" in given else given.get("args", [])
    kwargs = given.get("kwargs", {})
    if not isinstance(args, list):
        raise case.fault("args", "must be an array")
    if not isinstance(kwargs, dict):
        raise case.fault("kwargs", "must be an object")
    if kwargs and not python:
        raise case.fault("kwargs", 'is for Python only; put an options object in "args"')
    timeout = defaults.timeout_ms
    if "timeoutMs" in case:
        timeout = case.whole("timeoutMs", *CASE_TIMEOUT_MS)
    isolated = case.isolated(defaults.isolated)
    arguments = _ascii_json({"args": args, "kwargs": kwargs})
    call = Call(path, export, arguments, timeout, isolated, "adapter" in case, defaults.typed)
    return call, sum(len(values.canonical(value)) for value in given.values())


def _export_name(case: _Fields, typed: bool) -> str:
    if typed:
        return case.text("exportName", _DOTTED, "a name such as isPublic or Retry.from_int")
    rule = f'the name of a function, such as isPublic; a dotted one needs "{PATCHWARDEN_V2}"'
    return case.text("exportName", _NAME, rule)


def _adapter(case: _Fields, adapters: Collection[str]) -> str:
    if "modulePath" in case:
        raise case.fault("adapter", 'cannot go with "modulePath"; keep one')
    name = case.get("adapter")
    if not isinstance(name, str) or name not in adapters:
        known = ", ".join(adapters) or "none"
        raise case.fault("adapter", f'is not among the suite\'s "adapters" ({known}); add it there')
    return name


def _module_path(case: _Fields) -> str:
    path = case.get("modulePath")
    if not (
        isinstance(path, str)
        and len(path) <= MODULE_PATH_CHARACTERS
        and path.isprintable()
        and is_safe_path(path)
        and ".git" not in path.lower().split("/")
    ):
        raise case.fault(
            "modulePath",
            "must be a path inside the repository such as lib/ip.js, "
            "with no leading slash, backslash, '.', '..' or '.git'",
        )
    if not language_of(path):
        raise case.fault("modulePath", f"must end in one of {', '.join(LANGUAGES)}")
    return path


def _expectation(case: _Fields, call: Call, draft: bool) -> tuple[bytes | None, str | None]:
    if "expectedError" in case:
        if "expected" in case:
            raise case.fault("expectedError", 'cannot go with "expected"; keep one')
        return None, case.text("expectedError", _NAME, "the name of an error's class")
    if "expected" in case:
        expected = _data(case, "expected", python=call.is_python, typed=call.typed)
        return values.canonical(expected), None
    if draft:
        return None, None
    raise case.fault("expected", "is missing; add it, or fill it with `patchwarden hidden record`")


def _data(case: _Fields, name: str, *, python: bool, typed: bool) -> Any:
    """An input or expected value."""
    value = case.value(name)
    if typed:
        try:
            if name == "kwargs" and isinstance(value, dict):  # its keys are names, never forms
                value = {key: typed_values.normalised(value[key], python=python) for key in value}
            else:
                value = typed_values.normalised(value, python=python)
        except values.NotJSON as error:
            raise case.fault(name, f"{error}; correct it") from None
    if python:
        _require_exact(case, name, typed)
    return value


def _require_exact(case: _Fields, name: str, typed: bool) -> None:
    """Python tells apart numbers that the digest cannot."""
    cure = "write it as" if typed else f'use "protocol": "{PATCHWARDEN_V2}" and write it as'
    is_input = name != "expected"
    if values.loses_integer(case.raw[name], keep_type=is_input):
        problem = "has a whole number past 2^53 that the digest cannot hold exactly"
        raise case.fault(name, f'{problem}; {cure} {{"$int": "DIGITS"}}')
    if is_input and values.loses_float(case.raw[name]):
        problem = "has a float with no fraction, which would reach Python as an int"
        raise case.fault(name, f'{problem}; {cure} {{"$float": "DIGITS"}}, or write an int')
