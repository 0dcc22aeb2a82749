"""The JSON Schema of a suite, for editors and other tools.

A schema cannot state unique ids, byte totals or `maxCases`: `hidden digest` has the last word.
"""

from collections.abc import Mapping
from typing import Any

from patchwarden.hidden.suite import (
    HEADLESSCODE,
    ID_PATTERN,
    LANGUAGES,
    NAME_PATTERN,
    PATCHWARDEN,
    RANGES,
)
from patchwarden.limits.hidden import CASE_TIMEOUT_MS, MODULE_PATH_CHARACTERS

_Schema = dict[str, Any]


def suite_schema() -> dict[str, Any]:
    """The schema (draft 2020-12) of both protocols."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Patchwarden hidden suite",
        "oneOf": [_headlesscode(), _patchwarden()],
        "$defs": {
            "id": {"type": "string", "pattern": f"^{ID_PATTERN}$"},
            "name": {"type": "string", "pattern": f"^{NAME_PATTERN}$"},
            "modulePath": {
                "description": "Relative to the repository. The suffix picks the driver.",
                "type": "string",
                "maxLength": MODULE_PATH_CHARACTERS,
                "pattern": rf"\.({'|'.join(suffix[1:] for suffix in LANGUAGES)})$",
                "not": {"pattern": r"(^|/)(\.{0,2}|\.[gG][iI][tT])/|[\\\x00-\x1f\x7f]"},
            },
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
    shared = {"tolerance": _ref("tolerance"), "isolation": _ref("isolation")}
    optional = {
        "input": {},
        "args": {"type": "array"},
        "kwargs": {"type": "object"},
        "expected": {},
        "expectedError": _ref("name"),
        "timeoutMs": _whole(*CASE_TIMEOUT_MS),
    }
    several = {"anyOf": [{"required": ["args"]}, {"required": ["kwargs"]}]}
    case = _object(_target(), optional | shared) | {
        "allOf": [
            {"oneOf": [{"required": ["input"]}, several]},
            {"oneOf": [{"required": ["expected"]}, {"required": ["expectedError"]}]},
        ],
        "if": {"properties": {"modulePath": {"pattern": r"\.py$"}}},
        "else": {"properties": {"kwargs": {"maxProperties": 0}}},
    }
    extras = {"$schema": {"type": "string"}} | shared
    return _suite(PATCHWARDEN, case, extras, {"caseTimeoutMs": _whole(*CASE_TIMEOUT_MS)})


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


def _whole(least: int, most: int) -> _Schema:
    return {"type": "integer", "minimum": least, "maximum": most}


def _ref(name: str) -> _Schema:
    return {"$ref": f"#/$defs/{name}"}
