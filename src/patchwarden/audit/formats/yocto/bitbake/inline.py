"""The few `${@...}` expressions whose value follows from the recipe's text.

The expression is parsed and its tree is read; it is never compiled or run.
"""

import ast
import warnings
from collections.abc import Callable
from typing import Any

from patchwarden.limits.audit import INLINE_CHARACTERS

Lookup = Callable[[str], str | None]

_METHODS = frozenset(
    "join lower lstrip partition replace rpartition rsplit rstrip split strip upper".split()
)
_CHOICES = {
    "bb.utils.contains": slice(2, 4),
    "bb.utils.contains_any": slice(2, 4),
    "oe.utils.conditional": slice(2, 4),
    "oe.utils.vartrue": slice(1, 3),
    "oe.utils.ifelse": slice(1, 3),
}
_UNKNOWN = (ValueError, TypeError, LookupError, SyntaxError, RecursionError, OverflowError)


def outcomes(expression: str, lookup: Lookup, *, as_set: bool = False) -> list[str] | None:
    """Each value that the expression can have, whatever the configuration; None if unknown.

    With `as_set`, a choice on a variable that the recipe sets is made by that setting.
    """
    if len(expression) > INLINE_CHARACTERS:
        return None
    try:
        tree = _chosen(_tree(expression), lookup) if as_set else _tree(expression)
        values = [_value(branch, lookup) for branch in _branches(tree)]
    except _UNKNOWN:
        return None
    return values if all(isinstance(value, str) for value in values) else None


def _tree(expression: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(expression.strip(), mode="eval").body
        except MemoryError:  # how the parser reports deep nesting
            raise ValueError(expression) from None


def _chosen(node: ast.expr, lookup: Lookup) -> ast.expr:
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "bb.utils.contains":
        name, wanted = (str(_value(each, lookup)) for each in node.args[:2])
        if (value := lookup(name)) is not None and "${" not in value:
            return node.args[2 if set(wanted.split()) <= set(value.split()) else 3]
    return node


def _branches(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.IfExp):
        return _branches(node.body) + _branches(node.orelse)
    if isinstance(node, ast.Subscript) and isinstance(node.value, ast.List | ast.Tuple):
        return [branch for each in node.value.elts for branch in _branches(each)]
    if isinstance(node, ast.Call) and (place := _CHOICES.get(ast.unparse(node.func))):
        yes, no = node.args[place]
        return _branches(yes) + _branches(no)
    return [node]


def _value(node: ast.expr | None, lookup: Lookup) -> Any:
    value: Any
    match node:
        case None:
            return None
        case ast.Constant(value=str() | int() as constant):
            return constant
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
            return -number
        case ast.Slice():
            return slice(*(_value(part, lookup) for part in (node.lower, node.upper, node.step)))
        case ast.List():
            value = [_value(item, lookup) for item in node.elts]
        case ast.BinOp(op=ast.Add()):
            value = _value(node.left, lookup) + _value(node.right, lookup)
        case ast.Subscript():
            value = _value(node.value, lookup)[_value(node.slice, lookup)]
        case ast.Call(keywords=[]):
            value = _call(node, lookup)
        case _:
            raise ValueError(node)
    if len(str(value)) > INLINE_CHARACTERS:
        raise ValueError(node)
    return value


def _call(node: ast.Call, lookup: Lookup) -> Any:
    arguments = [_value(each, lookup) for each in node.args if not isinstance(each, ast.Name)]
    match ast.unparse(node.func), arguments:
        case "d.getVar", [str() as name, *_]:
            if (value := lookup(name)) is not None and "${" not in value:
                return value
        case "oe.utils.trim_version", [str() as version, int() as parts]:
            return ".".join(version.split(".")[:parts])
        case "base_set_filespath", [list() as folders]:
            return ":".join([lookup("FILESEXTRAPATHS") or "", *folders])
        case _ if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS:
            if isinstance(text := _value(node.func.value, lookup), str):
                return getattr(text, node.func.attr)(*arguments)
    raise ValueError(node)
