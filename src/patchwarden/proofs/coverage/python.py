"""Rewrites Python so that it marks each statement that runs and each way that a condition goes."""

import ast
import warnings
from copy import deepcopy
from itertools import pairwise

from patchwarden.proofs.coverage.points import MARKS_FILE, Points

_PRELUDE = f"""
def _patchwarden_start():
    import atexit, builtins, os
    def save():
        with open(os.environ[{MARKS_FILE!r}], "a") as file:
            file.write("%x\\n" % sum(1 << each for each in marks))
    marks = vars(builtins).get("_patchwarden_marks")
    if marks is None:
        marks = builtins._patchwarden_marks = set()
        if {MARKS_FILE!r} in os.environ:
            atexit.register(save)
    def test(number, value):
        truth = not not value
        marks.add(number + truth)
        return truth
    def operand(number, value):
        test(number, value)
        return value
    def maybe(number, value):
        return operand(number, value) if value is True or value is False else value
    def edit(number, method):
        def call(*args, **named):
            result = method(*args, **named)
            text = result[0] if type(result) in (list, tuple) and result else result
            given = (getattr(method, "__self__", None), *args[-1:])
            if not any(type(text) is type(e) in (str, bytes) and text == e for e in given):
                marks.add(number)
            return result
        return call
    return marks.add, test, operand, maybe, edit
(_patchwarden_ran, _patchwarden_test, _patchwarden_operand, _patchwarden_maybe,
    _patchwarden_edit) = _patchwarden_start()
"""

TAKE_MARKS = b"""\
import builtins
def take():
    marks = vars(builtins).get("_patchwarden_marks", set())
    found = sum(1 << each for each in marks)
    marks.clear()
    return "%x" % found
"""
"""A module whose function gives the marks since its last call."""

_NOT_CODE = ("annotation", "returns", "type_params", "pattern")
_EDITS = frozenset("replace split rsplit partition removeprefix removesuffix sub translate".split())
_ORDERS = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_NO_USE_OF_TRUTH = ast.Expr | ast.Return | ast.Raise | ast.Attribute


def instrumented(path: str, source: bytes, points: Points) -> bytes | None:
    """None if this Python cannot read the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        start = len(_opening(module.body))
        _Rewriter(path, points).within(module)
        module.body[start:start] = ast.parse(_PRELUDE).body
        return ast.unparse(ast.fix_missing_locations(module)).encode()
    except (SyntaxError, RecursionError, ValueError):
        return None


def _opening(body: list[ast.stmt]) -> list[ast.stmt]:
    """A docstring and imports from the future, which must stay first."""
    for index, each in enumerate(body):
        is_text = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
        if not is_text and not (isinstance(each, ast.ImportFrom) and each.module == "__future__"):
            return body[:index]
    return body


class _Rewriter:
    def __init__(self, path: str, points: Points) -> None:
        self._path, self._points = path, points

    def within(self, node: ast.AST) -> None:
        for name, child in ast.iter_fields(node):
            if name in _NOT_CODE:
                continue
            if isinstance(child, ast.AST):
                setattr(node, name, self._child(node, name, child))
            elif isinstance(child, list) and child and isinstance(child[0], ast.stmt):
                setattr(node, name, self._block(child))
            elif isinstance(child, list):
                child[:] = [
                    self._child(node, name, each) if isinstance(each, ast.AST) else each
                    for each in child
                ]

    def _block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        block = list(_opening(body))
        for statement in body[len(block) :]:
            inner = getattr(statement, "body", None)
            last = inner[0].lineno - 1 if inner else statement.end_lineno or 0
            if isinstance(statement, ast.Match):
                last = statement.cases[0].pattern.lineno - 1
            first = statement.lineno
            number = self._points.line(self._path, first, max(first, last))
            self.within(statement)
            block += [ast.Expr(_call("ran", number)), statement]
        return block

    def _child(self, parent: ast.AST, name: str, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.match_case):
            number = self._points.line(self._path, *_lines(node.pattern))
            self.within(node)
            node.body.insert(0, ast.Expr(_call("ran", number)))
            return node
        if not isinstance(node, ast.expr):
            self.within(node)
            return node
        if name in ("test", "ifs", "guard"):
            return self._condition(node, "test")
        if name == "func" and isinstance(node, ast.Attribute) and node.attr in _EDITS:
            self.within(node)
            return _call("edit", self._points.effect(self._path, *_lines(node)), node)
        may_be_truth = isinstance(node, ast.Call) and not isinstance(parent, _NO_USE_OF_TRUTH)
        value = self._condition(node, "maybe") if may_be_truth else self._value(node)
        is_deferred = isinstance(parent, ast.IfExp | ast.Lambda) or name == "elt"
        if not is_deferred or isinstance(node, ast.Starred):
            return value
        number = self._points.line(self._path, *_lines(node))
        return ast.BoolOp(ast.Or(), [_call("ran", number), value])

    def _value(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            *tested, last = node.values
            node.values = [self._condition(each, "operand") for each in tested]
            node.values.append(self._condition(last, "maybe"))
            return node
        if isinstance(node, ast.Compare):
            return self._condition(node, "maybe")
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return self._condition(node, "test")
        self.within(node)
        return node

    def _condition(self, node: ast.expr, how: str) -> ast.expr:
        node = _unchained(node)
        if isinstance(node, ast.BoolOp):
            inner = "test" if how == "test" else "operand"
            *tested, last = node.values
            node.values = [*(self._condition(e, inner) for e in tested), self._condition(last, how)]
            return node
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._condition(node.operand, "test")
            return node
        if isinstance(node, ast.Constant):
            return node
        number = self._points.condition(self._path, *_lines(node), if_boolean=how == "maybe")
        self.within(node)
        return _call(how, number, node)


def _unchained(node: ast.expr) -> ast.expr:
    """`a < b != c` is two conditions. A range, `a < b < c`, is one."""
    if not isinstance(node, ast.Compare) or len(node.ops) == 1:
        return node
    if all(isinstance(each, _ORDERS) for each in node.ops):
        return node
    pairs = zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
    links = (ast.Compare(deepcopy(left), [op], [right]) for op, (left, right) in pairs)
    return ast.BoolOp(ast.And(), [ast.copy_location(each, node) for each in links])


def _lines(node: ast.expr | ast.pattern) -> tuple[int, int]:
    return node.lineno, node.end_lineno or node.lineno


def _call(name: str, number: int, *values: ast.expr) -> ast.expr:
    function = ast.Name(f"_patchwarden_{name}", ast.Load())
    return ast.Call(function, [ast.Constant(number), *values], [])
