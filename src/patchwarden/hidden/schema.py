"""The JSON Schema of a suite, for editors and other tools.

A schema cannot state unique ids, byte totals, `maxCases`, which adapters exist or which numbers
Python would misread: `hidden digest` has the last word.
"""

from collections.abc import Mapping
from typing import Any

from patchwarden.hidden.suite import (
    ADAPTER_PATTERN,
    DOTTED_PATTERN,
    HEADLESSCODE,
    ID_PATTERN,
    LANGUAGES,
    NAME_PATTERN,
    PATCHWARDEN,
    PATCHWARDEN_V2,
    RANGES,
)
from patchwarden.hidden.typed_values import BYTES_PATTERN, FLOAT_PATTERN, INT_PATTERN
from patchwarden.limits.hidden import ADAPTERS, CASE_TIMEOUT_MS, MODULE_PATH_CHARACTERS

_Schema = dict[str, Any]

_SUFFIX = rf"\.({'|'.join(suffix[1:] for suffix in LANGUAGES)})$"


def suite_schema() -> dict[str, Any]:
    """The schema (draft 2020-12) of every protocol."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Patchwarden hidden suite",
        "oneOf": [_headlesscode(), _patchwarden(), _version_2()],
        "$defs": {
            "id": _text(ID_PATTERN),
            "name": _text(NAME_PATTERN),
            "modulePath": {
                "description": "Relative to the repository. The suffix picks the driver.",
                "type": "string",
                "maxLength": MODULE_PATH_CHARACTERS,
                "pattern": _SUFFIX,
                "not": {"pattern": r"(^|/)(\.{0,2}|\.[gG][iI][tT])/|[\\\x00-\x1f\x7f]"},
            },
            "adapter": {
                "description": "The name of one of the suite's adapters.",
                "type": "string",
                "allOf": [{"pattern": f"^{ADAPTER_PATTERN}$"}, {"pattern": _SUFFIX}],
            },
            "value": _typed_value(),
            "tolerance": {
                "description": "The greatest absolute difference between numbers that are equal.",
                "type": "number",
                "minimum": 0,
            },
            "isolation": {
                "description": '"case" gives each case a fresh process and scratch folder.',
                "enum": ["run", "case"],
            },
        },
    }


def _headlesscode() -> _Schema:
    return _suite(HEADLESSCODE, _object(_target() | {"input": {}, "expected": {}}, {}), {}, {})


def _patchwarden() -> _Schema:
    return _extended(PATCHWARDEN, _case(_target(), {}, {}), {})


def _version_2() -> _Schema:
    required = {"id": _ref("id"), "exportName": _text(DOTTED_PATTERN)}
    case = _case(required, {name: _ref(name) for name in ("modulePath", "adapter")}, _ref("value"))
    case["allOf"].append({"oneOf": [{"required": ["modulePath"]}, {"required": ["adapter"]}]})
    source = {"oneOf": [{"type": "string"}, _object({"file": {"type": "string"}}, {})]}
    adapters = {
        "type": "object",
        "maxProperties": ADAPTERS,
        "propertyNames": _ref("adapter"),
        "additionalProperties": source,
    }
    return _extended(PATCHWARDEN_V2, case, {"adapters": adapters})


def _case(required: _Schema, targets: _Schema, value: _Schema) -> _Schema:
    optional = {
        "input": value,
        "args": {"type": "array", "items": value},
        "kwargs": {"type": "object", "additionalProperties": value},
        "expected": value,
        "expectedError": _ref("name"),
        "timeoutMs": _whole(*CASE_TIMEOUT_MS),
    }
    several = {"anyOf": [{"required": ["args"]}, {"required": ["kwargs"]}]}
    return _object(required, targets | optional | _shared()) | {
        "allOf": [
            {"oneOf": [{"required": ["input"]}, several]},
            {"oneOf": [{"required": ["expected"]}, {"required": ["expectedError"]}]},
        ],
        "if": {"properties": {name: {"pattern": r"\.py$"} for name in targets or ["modulePath"]}},
        "else": {"properties": {"kwargs": {"maxProperties": 0}}},
    }


def _typed_value() -> _Schema:
    array = {"type": "array", "items": _ref("value")}
    members = {"type": "object", "additionalProperties": _ref("value")}
    forms = {
        "$bytes": _text(BYTES_PATTERN),
        "$int": _text(INT_PATTERN),
        "$float": _text(f"({FLOAT_PATTERN})"),
        "$map": {"type": "array", "items": array | {"minItems": 2, "maxItems": 2}},
        "$set": array,
        "$object": members,
        "$undefined": {"const": True},
    }
    return {
        "description": "JSON, in which an object of one $ key is a typed value.",
        "anyOf": [
            {"type": ["null", "boolean", "number", "string"]},
            array,
            members | {"propertyNames": {"not": {"pattern": r"^\$"}}},
            _object({}, forms) | {"maxProperties": 1},
        ],
    }


def _shared() -> _Schema:
    return {"tolerance": _ref("tolerance"), "isolation": _ref("isolation")}


def _extended(protocol: str, case: _Schema, extras: _Schema) -> _Schema:
    extras = {"$schema": {"type": "string"}} | _shared() | extras
    return _suite(protocol, case, extras, {"caseTimeoutMs": _whole(*CASE_TIMEOUT_MS)})


def _suite(protocol: str, case: _Schema, extras: _Schema, extra_limits: _Schema) -> _Schema:
    ranges = RANGES[protocol]
    fields = {
        "protocol": {"const": protocol},
        "limits": _object({name: _whole(*ends) for name, ends in ranges.items()}, extra_limits),
        "cases": {"type": "array", "minItems": 1, "maxItems": ranges["maxCases"][1], "items": case},
    }
    return _object(fields, extras)


def _target() -> _Schema:
    return {"id": _ref("id"), "modulePath": _ref("modulePath"), "exportName": _ref("name")}


def _object(required: Mapping[str, Any], optional: Mapping[str, Any]) -> _Schema:
    return {
        "type": "object",
        "properties": {**required, **optional},
        "required": list(required),
        "additionalProperties": False,
    }


def _text(pattern: str) -> _Schema:
    return {"type": "string", "pattern": f"^{pattern}$"}


def _whole(least: int, most: int) -> _Schema:
    return {"type": "integer", "minimum": least, "maximum": most}


def _ref(name: str) -> _Schema:
    return {"$ref": f"#/$defs/{name}"}
