"""Tokens and scopes from a tree-sitter parse."""

import importlib
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import tree_sitter
from tree_sitter import Node, Parser

from patchwarden.limits.backport import PARSED_BYTES, PARSED_CHAIN, PARSED_NODES
from patchwarden.syntax.languages.treesitter.leaves import Leaf, Role, Spelling
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable
from patchwarden.syntax.tokens.scopes import Scope

if TYPE_CHECKING:
    from patchwarden.syntax.languages.treesitter.grammar import Grammar

_CHUNK, _REREADS = 1024, 64
_ASCII_ONLY = bytes(range(128)) + b"x" * 128
_STATEMENTS = ("statement", "declaration", "definition", "signature")
_COMPOUND = ("block", "body", "clause", "statement", "declaration")


class Parse:
    """One parse. Offsets are in bytes, which are the characters of the Latin-1 `source`."""

    def __init__(self, grammar: "Grammar", source: str) -> None:
        self.source, self.grammar = source, grammar
        self._scopes: list[Scope] = []
        self._leaves: list[Leaf] = []
        self._statement_ends: set[int] = set()
        self._code_end = 0
        self._preamble = range(0)
        self._walk(_root(grammar, source))

    def tokens(self, lexicon: Lexicon) -> tuple[list[str], list[Scope]]:
        """Each line's tokens, and the scopes at token positions."""
        lines: list[list[str]] = [[] for _ in range(self.source.count("\n") + 1)]
        offsets: list[int] = []
        line = 0
        spellings = self.grammar.spellings(self.source, self._kept_leaves(), self._statement_ends)
        for offset, spelling in _by_line(spellings):
            line += self.source.count("\n", offsets[-1] if offsets else 0, offset)
            offsets.append(offset)
            lines[line].append(lexicon[spelling])
        scopes = [
            scope._replace(
                start=bisect_left(offsets, scope.start), end=bisect_left(offsets, scope.end)
            )
            for scope in self._scopes
        ]
        return ["".join(tokens) for tokens in lines], [s for s in scopes if s.start < s.end]

    def _walk(self, root: Node) -> None:
        grammar = self.grammar
        pending = [(child, root, "") for child in reversed(root.children)]
        while pending:
            node, parent, prefix = pending.pop()
            kind = node.type
            if (
                not node.child_count
                or kind.endswith("comment")
                or (kind in grammar.literals and node.is_named)
                or (grammar.is_opaque and grammar.is_opaque(self.source, node))
            ):
                self._add_leaf(node, parent)
                continue
            children = node.children
            if kind.endswith(_STATEMENTS):
                last = next((each for each in reversed(children) if not each.is_extra), node)
                if not last.type.endswith(_COMPOUND):
                    self._statement_ends.add(last.end_byte)
            elif grammar.ends_preamble and grammar.ends_preamble(self.source, node):
                self._preamble = range(self._first_code(), node.end_byte)
            is_function = kind in grammar.functions
            if is_function or kind in grammar.containers:
                start, parts = grammar.naming(node, parent)
                if name := self._name(parts):
                    name = (prefix + name)[-200:]
                    self._scopes.append(Scope(start, node.end_byte, name, is_function))
                    prefix = name + "."
            pending += [(child, node, prefix) for child in reversed(children)]

    def _add_leaf(self, node: Node, parent: Node) -> None:
        role = self.grammar.role_of(self.source, node, parent)
        if role != Role.COMMENT:
            self._code_end = node.end_byte
        elif node.end_byte in self._statement_ends:  # the grammar may put it inside the statement
            self._statement_ends.add(self._code_end)
        if node.end_byte > node.start_byte:
            self._leaves.append(Leaf(node.start_byte, node.end_byte, role))

    def _first_code(self) -> int:
        return self._preamble.start or next(
            (leaf.end for leaf in self._leaves if leaf.role != Role.COMMENT), 0
        )

    def _name(self, parts: list[Node | None]) -> str:
        names = (self.source[part.start_byte : part.end_byte][:200] for part in parts if part)
        name = "".join(".".join(names).split()).lstrip("*")
        return name.encode("latin-1").decode("utf-8", "replace")

    def _kept_leaves(self) -> Iterator[Leaf]:
        """All but idle comments. Text that no leaf covers is kept, so nothing goes unseen."""
        source, covered = self.source, 0
        for leaf in (*self._leaves, Leaf(len(source), len(source))):
            between = source[covered : leaf.start]
            if between.replace(self.grammar.splice, "").strip(" \t\n"):
                yield Leaf(covered, leaf.start)
            covered = leaf.end
            text = source[leaf.start : leaf.end]
            if self._acts(leaf.start, text) if leaf.role == Role.COMMENT else text.strip("\n"):
                yield leaf

    def _acts(self, start: int, comment: str) -> bool:
        if start in self._preamble or (not start and comment.startswith("#!")):
            return True
        pattern = self.grammar.acting_comment
        return bool(pattern and pattern.search(comment))


def _root(grammar: "Grammar", source: str) -> Node:
    if len(source) > PARSED_BYTES or _has_long_chain(grammar, source):
        raise Unreadable
    data = source.encode("latin-1")
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        data = data.translate(_ASCII_ONLY)
    if grammar.mend:
        data = grammar.mend(data)
    budget = _REREADS * (len(data) // _CHUNK + 8)

    def read(offset: int, _: object) -> bytes:
        """A parser that goes over the text again and again is told that it has ended."""
        nonlocal budget
        budget -= offset < len(data)
        return data[offset : offset + _CHUNK] if budget > 0 else b""

    root = Parser(_load(grammar.module, grammar.loader)).parse(read).root_node
    if root.has_error or budget <= 0 or root.descendant_count > PARSED_NODES:
        raise Unreadable
    return root


@cache
def _load(module: str, loader: str) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(importlib.import_module(module), loader)())


def _has_long_chain(grammar: "Grammar", source: str) -> bool:
    link, end = grammar.chain
    return source.count(link) > PARSED_CHAIN and any(
        statement.count(link) > PARSED_CHAIN for statement in end.split(source)
    )


def _by_line(spellings: Iterator[Spelling]) -> Iterator[Spelling]:
    """Each line of a long literal is a token, so that edits to different lines can be merged.

    Each is marked with a NUL, which no text file has, so that none passes for code.
    """
    for offset, spelling in spellings:
        if spelling == END or "\n" not in spelling:
            yield offset, spelling
            continue
        first, *rest = spelling.split("\n")
        yield offset, first + "\0"
        offset += len(first)
        for line in rest:
            yield offset + bool(line), "\0" + line
            offset += len(line) + 1
