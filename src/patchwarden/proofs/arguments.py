"""A hidden case's arguments as a value that the search can vary, and back."""

import base64
import json
import math
from typing import Any

from patchwarden import strict_json
from patchwarden.hidden.suite import Call
from patchwarden.hidden.values import EXACT_INTEGERS
from patchwarden.proofs.search.inputs import Group, Value


def value_of(call: Call) -> Value:
    """How many arguments there are, and their names, are not varied."""
    given = json.loads(call.arguments)
    named = (Group(name, (_read(each, call.typed),)) for name, each in given["kwargs"].items())
    args = Group("args", tuple(_read(each, call.typed) for each in given["args"]))
    return Group("call", (args, Group("kwargs", tuple(named))))


def arguments_of(value: Value, call: Call) -> str:
    """As `Call.arguments`, for a call like `call`."""
    args, kwargs = map(_items, _items(value))
    named = {e.kind: _written(e.items[0], call) for e in kwargs if isinstance(e, Group)}
    return json.dumps({"args": [_written(e, call) for e in args], "kwargs": named})


def _read(value: Any, typed: bool) -> Value:
    if isinstance(value, list):
        return Group("array", tuple(_read(each, typed) for each in value), resizable=True)
    if not isinstance(value, dict):
        plain: Value = value
        return plain
    is_form = typed and any(key.startswith("$") for key in value)
    form: str = next(iter(value)) if is_form else "$object"
    content: Any = value[form] if is_form else value
    if form == "$bytes":
        return base64.b64decode(content)
    if form in ("$object", "$map", "$set"):
        members = content.items() if form == "$object" else content
        read = (
            _read(each, typed)
            if form == "$set"
            else Group("array", tuple(_read(e, typed) for e in each))
            for each in members
        )
        return Group(form, tuple(read), resizable=True)
    if form == "$int" and len(content) < 100:
        return Group(form, (int(content),))
    if form == "$float" and math.isfinite(float(content)):
        return Group(form, (float(content),))
    return Group(strict_json.compact(value), ())


def _written(value: Value, call: Call) -> Any:
    if isinstance(value, bytes):
        return {"$bytes": base64.b64encode(value).decode()}
    if not isinstance(value, Group):
        is_inexact = type(value) is int and abs(value) > EXACT_INTEGERS and not call.is_python
        return float(value) if isinstance(value, int) and is_inexact else value
    kind, items = value.kind, value.items
    if kind in ("$int", "$float"):
        number = items[0] if isinstance(items[0], int | float) else 0
        return {kind: str(int(number) if kind == "$int" else float(number))}
    written = [_written(each, call) for each in items]
    if kind == "$object":
        members = {str(key): each for key, each in written}
        is_ambiguous = call.typed and any(key.startswith("$") for key in members)
        return {kind: members} if is_ambiguous else members
    if kind in ("$map", "$set"):
        return {kind: written}
    return written if kind == "array" else json.loads(kind)


def _items(value: Value) -> tuple[Value, ...]:
    assert isinstance(value, Group)
    return value.items
