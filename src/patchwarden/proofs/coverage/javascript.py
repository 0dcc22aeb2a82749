"""Rewrites JavaScript and TypeScript so that they mark each statement and each condition's way."""

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from patchwarden.proofs.coverage.points import MARKS_FILE, Points

_GRAMMARS = {
    "javascript": tree_sitter_javascript.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}

# Declarations are hoisted, so at the end they disturb no `#!` and no 'use strict'.
_HELPERS = b"""
;function __patchwardenRan(n) { (globalThis.__patchwardenMarks ??= new Set()).add(n); }
function __patchwardenTest(n, value) { __patchwardenRan(value ? n + 1 : n); return value; }
function __patchwardenMaybe(n, value) {
  return typeof value === 'boolean' ? __patchwardenTest(n, value) : value;
}
function __patchwardenEdit(n, text) {
  if (typeof text !== 'string') return __patchwardenRan(n), text;
  return new Proxy({}, { get: (_, method) => (...args) => {
    const result = text[method](...args);
    if ((Array.isArray(result) ? result[0] : result) !== text) __patchwardenRan(n);
    return result;
  } });
}
"""

TAKE_MARKS = b"""\
exports.take = () => {
  let found = 0n;
  for (const each of globalThis.__patchwardenMarks ?? []) found |= 1n << BigInt(each);
  globalThis.__patchwardenMarks?.clear();
  return found.toString(16);
};
"""
"""A module whose function gives the marks since its last call."""

SAVE_MARKS = TAKE_MARKS + (
    b"process.on('exit', () =>\n"
    b"  require('fs').appendFileSync(process.env.%s, exports.take() + '\\n'));"
    % MARKS_FILE.encode()
)
"""A module for Node's `--require`."""

_LISTS = ("program", "statement_block", "switch_case", "switch_default")
_STATEMENTS = ("_statement", "lexical_declaration", "variable_declaration")
_NEVER_MARKED = ("empty_statement", "import_statement")
_COMPARISONS = frozenset("== != === !== < <= > >= in instanceof".split())
_EDITS = (b"replace", b"replaceAll", b"split")
_USES_OF_TRUTH = frozenset(
    "binary_expression unary_expression arguments array pair variable_declarator "
    "assignment_expression augmented_assignment_expression parenthesized_expression".split()
)
_WHOLE = ("Ran", "Edit")
_CONSTANTS = ("true", "false", "number", "empty_statement")


def instrumented(path: str, source: bytes, points: Points, grammar: str) -> bytes | None:
    """None if the grammar cannot read the file."""
    root = Parser(Language(_GRAMMARS[grammar]())).parse(source).root_node
    if root.has_error:
        return None
    rewriter = _Rewriter(path, source, points)
    try:
        rewriter.visit(root, None)
    except RecursionError:
        return None
    text = rewriter.finish()
    is_typed = grammar != "javascript" and not text.startswith(b"#!")
    return (b"// @ts-nocheck\n" if is_typed else b"") + text + _HELPERS


class _Rewriter:
    """Copies the source from left to right, and puts text around some nodes."""

    def __init__(self, path: str, source: bytes, points: Points) -> None:
        self._path, self._source, self._points = path, source, points
        self._pieces: list[bytes] = []
        self._copied = 0

    def finish(self) -> bytes:
        self._put(len(self._source), b"")
        return b"".join(self._pieces)

    def visit(self, node: Node, role: str | None) -> None:
        """`role` says how the parent uses an expression: Test, Maybe, Ran or Edit."""
        operator = _operator(node)
        passes_on = node.type == "parenthesized_expression" or operator in ("&&", "||", "!")
        before, after = (b"", b"") if passes_on and role not in _WHOLE else self._around(node, role)
        self._put(node.start_byte, before)
        if node.type == "switch_case" and not node.child_by_field_name("body"):
            after = b"\n;__patchwardenRan(%d);" % self._points.line(self._path, *_lines(node))
        for index, child in enumerate(node.children):
            if child.is_named and not child.is_extra:
                field = node.field_name_for_child(index)
                self.visit(child, _role(node, operator, role, field, child))
        self._put(node.end_byte, after)

    def _around(self, node: Node, role: str | None) -> tuple[bytes, bytes]:
        first, last = _lines(node)
        if node.type.endswith(_STATEMENTS):
            return self._around_statement(node, first, last)
        if role == "Ran":
            return b" (__patchwardenRan(%d), " % self._points.line(self._path, first, last), b")"
        if role == "Edit":
            return b" __patchwardenEdit(%d, " % self._points.effect(self._path, first, last), b")"
        role = role or ("Maybe" if _may_be_truth(node) else None)
        if role is None or node.type in _CONSTANTS:
            return b"", b""
        number = self._points.condition(self._path, first, last, if_boolean=role == "Maybe")
        return b" __patchwarden%s(%d, (" % (role.encode(), number), b"))"

    def _around_statement(self, node: Node, first: int, last: int) -> tuple[bytes, bytes]:
        parent = node.parent
        assert parent
        is_directive = node.type == "expression_statement" and node.children[0].type == "string"
        is_in_head = parent.type == "for_statement" and node != parent.child_by_field_name("body")
        is_bound = parent.type in ("labeled_statement", "export_statement", "ambient_declaration")
        if node.type in _NEVER_MARKED or is_directive or is_in_head or is_bound:
            return b"", b""
        body = node.child_by_field_name("body") or node.child_by_field_name("consequence")
        if parent.type == "switch_case" and node == parent.child_by_field_name("body"):
            first = _lines(parent)[0]
        number = self._points.line(self._path, first, _lines(body)[0] if body else last)
        mark = b";__patchwardenRan(%d);" % number
        return (mark, b"") if parent.type in _LISTS else (b"{" + mark, b"\n}")  # after a comment

    def _put(self, at: int, text: bytes) -> None:
        if text or at == len(self._source):
            self._pieces += [self._source[self._copied : at], text]
            self._copied = at


def _role(
    parent: Node, operator: str | None, role: str | None, field: str | None, child: Node
) -> str | None:
    inherited = None if role in _WHOLE else role
    if field == "object" and _is_edit(parent) and child.type != "super":
        return "Edit"
    if field == "condition" or operator == "!" or (operator in ("&&", "||") and field == "left"):
        return "Test"
    if operator in ("&&", "||"):
        return inherited or "Maybe"
    if parent.type == "parenthesized_expression":
        return None if child.type == "type_annotation" else inherited
    is_deferred = (
        parent.type == "ternary_expression"
        or (operator in ("??", "??=", "||=", "&&=") and field == "right")
        or (parent.type == "arrow_function" and field == "body" and child.type != "statement_block")
    )
    return "Ran" if is_deferred else None


def _may_be_truth(node: Node) -> bool:
    if node.type == "call_expression":
        return bool(node.parent and node.parent.type in _USES_OF_TRUTH)
    return _operator(node) in _COMPARISONS


def _is_edit(member: Node) -> bool:
    """`text.replace` in a call. A wrapper would cut an optional chain short."""
    name, call = member.child_by_field_name("property"), member.parent
    is_called = call is not None and call.child_by_field_name("function") == member
    return bool(name and name.text in _EDITS and is_called and b"?." not in (member.text or b""))


def _operator(node: Node) -> str | None:
    kinds = ("binary_expression", "unary_expression", "augmented_assignment_expression")
    found = node.child_by_field_name("operator") if node.type in kinds else None
    return found.type if found else None


def _lines(node: Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1
