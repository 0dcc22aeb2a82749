"""Tokens and scopes from a tree-sitter parse: JavaScript, TypeScript, Go, Rust, Java and shell."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node, Parser

from patchwarden.syntax.code import Scope
from patchwarden.syntax.grammars import GRAMMARS, load
from patchwarden.syntax.languages import Language
from patchwarden.syntax.lexicon import END, Lexicon, Unreadable

_ASCII_ONLY = bytes(range(128)) + b"x" * 128
_STATEMENTS = ("statement", "declaration", "definition", "signature")
_SCRIPT_BREAKS_AFTER = frozenset(
    """return throw break continue yield async let using type declare abstract get set
    static namespace module interface""".split()
)
_SCRIPT_BREAKS_BEFORE = frozenset(("++", "--", "=>", "as", "satisfies"))
_GO_BREAKS_AFTER = re.compile(r"[\w)\]}\"'`\x80-\xff]\Z|\+\+\Z|--\Z|\d\.\Z")
_SHELL_OPERATORS = frozenset((";", ";;", "|", "||", "&&"))
_NAMING_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


class _Leaf(NamedTuple):
    start: int
    end: int
    is_comment: bool = False


class Parse:
    """One parse. Offsets are in bytes, which are the characters of the Latin-1 `source`."""

    def __init__(self, language: Language, source: str) -> None:
        self.language, self.source, self.grammar = language, source, GRAMMARS[language]
        data = source.encode("latin-1")
        try:
            data.decode("utf-8")
        except UnicodeDecodeError:
            data = data.translate(_ASCII_ONLY)
        tree = Parser(load(language)).parse(data)
        self.has_error = tree.root_node.has_error
        self.byte_scopes: list[Scope] = []
        self._leaves: list[_Leaf] = []
        self._statement_ends: set[int] = set()
        self._walk(tree.root_node)

    def tokens(self, lexicon: Lexicon) -> tuple[list[str], list[Scope]]:
        """Each line's tokens, and the scopes at token positions."""
        if self.has_error:
            raise Unreadable
        lines: list[list[str]] = [[] for _ in range(self.source.count("\n") + 1)]
        offsets: list[int] = []
        line = 0
        for offset, spelling in self._spellings():
            line += self.source.count("\n", offsets[-1] if offsets else 0, offset)
            offsets.append(offset)
            lines[line].append(lexicon[spelling])
        scopes = [
            scope._replace(
                start=bisect_left(offsets, scope.start), end=bisect_left(offsets, scope.end)
            )
            for scope in self.byte_scopes
        ]
        return ["".join(tokens) for tokens in lines], scopes

    def _walk(self, root: Node) -> None:
        grammar = self.grammar
        pending = [(root, root, "")]
        while pending:
            node, parent, prefix = pending.pop()
            kind = node.type
            is_comment = kind.endswith("comment")
            if is_comment or not node.child_count or (kind in grammar.literals and node.is_named):
                if node.end_byte > node.start_byte and node is not root:
                    self._leaves.append(_Leaf(node.start_byte, node.end_byte, is_comment))
                continue
            children = node.children
            if kind.endswith(_STATEMENTS):
                last = next((each for each in reversed(children) if not each.is_extra), node)
                if not last.type.endswith(("block", "body", "clause", "statement", "declaration")):
                    self._statement_ends.add(last.end_byte)
            is_function = kind in grammar.functions
            if (is_function or kind in grammar.containers) and (name := self._name(node, parent)):
                name = (prefix + name)[-200:]
                start = parent.start_byte if parent.type in _NAMING_FIELDS else node.start_byte
                self.byte_scopes.append(Scope(start, node.end_byte, name, is_function))
                prefix = name + "."
            pending += [(child, node, prefix) for child in reversed(children)]

    def _name(self, node: Node, parent: Node) -> str:
        parts = [node.child_by_field_name("name")]
        if node.type == "impl_item":
            parts = [node.child_by_field_name("type"), node.child_by_field_name("trait")]
        elif (receiver := node.child_by_field_name("receiver")) and receiver.named_children:
            parts.insert(0, receiver.named_children[0].child_by_field_name("type"))
        elif parent.type in _NAMING_FIELDS:
            parts = [parent.child_by_field_name(_NAMING_FIELDS[parent.type])]
        names = (self.source[part.start_byte : part.end_byte][:200] for part in parts if part)
        name = "".join(".".join(names).split()).lstrip("*")
        return name.encode("latin-1").decode("utf-8", "replace")

    def _spellings(self) -> Iterator[tuple[int, str]]:
        leaves = list(self._kept_leaves())
        if self.language == Language.SHELL:
            leaves = self._shell_words(leaves)
        previous, previous_end = "", 0
        for leaf in leaves:
            spelling = self.source[leaf.start : leaf.end]
            between = self.source[previous_end : leaf.start]
            if previous and self._line_end_counts(previous, previous_end, between, spelling):
                yield previous_end, END
            yield leaf.start, spelling
            previous, previous_end = spelling, leaf.end
        if previous and self._line_end_counts(previous, previous_end, "\n", ""):
            yield previous_end, END

    def _kept_leaves(self) -> Iterator[_Leaf]:
        """All but idle comments. Text that no leaf covers is kept, so nothing goes unseen."""
        source, covered = self.source, 0
        is_shell = self.language == Language.SHELL
        uses_cgo = self.language == Language.GO and '"C"' in source
        for leaf in (*self._leaves, _Leaf(len(source), len(source))):
            between = source[covered : leaf.start]
            if (between.replace("\\\n", "") if is_shell else between).strip(" \t\n"):
                yield _Leaf(covered, leaf.start)
            covered = leaf.end
            text = source[leaf.start : leaf.end]
            if leaf.is_comment:
                mid_word = is_shell and source[leaf.start - 1 : leaf.start].strip(" \t\n;")
                if uses_cgo or mid_word or self.grammar.acting_comment.search(text):
                    yield leaf
            elif text.strip("\n"):
                yield leaf

    def _shell_words(self, leaves: list[_Leaf]) -> list[_Leaf]:
        """Leaves with no space between them are one word."""
        words: list[_Leaf] = []
        after_operator = True
        for leaf in leaves:
            is_operator = self.source[leaf.start : leaf.end] in _SHELL_OPERATORS
            between = self.source[words[-1].end : leaf.start] if words else ""
            if is_operator or after_operator or between.replace("\\\n", ""):
                words.append(leaf)
            else:
                words[-1] = _Leaf(words[-1].start, leaf.end)
            after_operator = is_operator
        return words

    def _line_end_counts(self, before: str, offset: int, between: str, after: str) -> bool:
        if self.language == Language.SHELL:
            return "#" in between or "\n" in between.replace("\\\n", "")
        if self.language in (Language.RUST, Language.JAVA):
            return False
        if self.language == Language.GO:
            ends_block = after == "}" and before != "{"  # Go lets `;` go before a closing brace
            breaks = "\n" in between and _GO_BREAKS_AFTER.search(before[-2:])
            return bool(breaks and not (ends_block and offset in self._statement_ends))
        if offset in self._statement_ends and before != ";":
            return True  # an inserted semicolon
        restricted = before in _SCRIPT_BREAKS_AFTER or after in _SCRIPT_BREAKS_BEFORE
        return restricted and "\n" in between and before not in (";", "{", "}")
