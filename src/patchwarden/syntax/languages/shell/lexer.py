"""Shell tokens and functions from a tree-sitter parse."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from tree_sitter import Node

from patchwarden.syntax.language import Language
from patchwarden.syntax.languages.common import fragments
from patchwarden.syntax.languages.common.grammar import Chain, Grammar
from patchwarden.syntax.languages.scanning.tape import Tape
from patchwarden.syntax.languages.shell import tokens
from patchwarden.syntax.languages.shell.tokens import Leaf, Role
from patchwarden.syntax.tokens.chunks import Chunk
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import END, Lexicon, Unreadable
from patchwarden.syntax.tokens.scopes import Scope

_GRAMMAR = Grammar(
    "tree_sitter_bash", "language", Chain(b"|", re.compile(rb"(?<![|\\ \t\n])[ \t]*+\n"))
)
_BARE_FOR = re.compile(rb"(\bfor \w+) do\b")
"""The grammar lacks it."""
_LITERALS = frozenset(
    "comment string raw_string ansi_c_string translated_string expansion heredoc_redirect".split()
)
_ACTING_COMMENT = re.compile(
    r"#(?:SBATCH |PBS |compdef |\s*(?:chkconfig|(?:Required|Default|Should)-St(?:art|op)"
    r"|Provides|PROVIDE|REQUIRE|BEFORE|KEYWORD):|## (?:BEGIN|END) INIT INFO)"
)
_NAME_LENGTH = 200


class ShellLexer:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def read(self, source: str, language: Language) -> Code:
        root = _GRAMMAR.tree(_BARE_FOR.sub(rb"\1;do", source.encode("latin-1")))
        if root is None:
            raise Unreadable
        leaves, functions = _walk(source, root)
        tape = Tape(self._lexicon, source)
        for offset, spelling in tokens.spellings(source, _kept(source, leaves)):
            (tape.add if spelling == END else tape.add_lines)(offset, spelling)
        offsets = tape.offsets()
        scopes = [
            each._replace(
                start=bisect_left(offsets, each.start), end=bisect_left(offsets, each.end)
            )
            for each in functions
        ]
        chunk = Chunk(tape.text(), tape.line_sizes(), by_line=True)
        return Code(self._lexicon, language, [chunk], lambda _: scopes)

    def read_fragment(self, source: str, like: Code) -> str:
        return fragments.tokens_like(source, like)

    def weight(self) -> int:
        return 0

    def forget(self) -> None:
        """It keeps nothing."""


def _walk(source: str, root: Node) -> tuple[list[Leaf], list[Scope]]:
    """With the functions at their offsets in the source."""
    leaves: list[Leaf] = []
    functions: list[Scope] = []
    pending = [(child, root, "") for child in reversed(root.children)]
    while pending:
        node, parent, prefix = pending.pop()
        is_literal = node.type in _LITERALS and node.is_named
        if not node.child_count or is_literal or tokens.is_opaque(source, node):
            role = tokens.role_of(source, node, parent)
            if node.end_byte > node.start_byte:
                leaves.append(Leaf(node.start_byte, node.end_byte, role))
            continue
        if node.type == "function_definition" and (part := node.child_by_field_name("name")):
            word = source[part.start_byte : part.end_byte][:_NAME_LENGTH].encode("latin-1")
            name = (prefix + word.decode("utf-8", "replace"))[-_NAME_LENGTH:]
            functions.append(Scope(node.start_byte, node.end_byte, name, True))
            prefix = name + "."
        pending += [(child, node, prefix) for child in reversed(node.children)]
    return leaves, functions


def _kept(source: str, leaves: list[Leaf]) -> Iterator[Leaf]:
    """All but idle comments. Text that no leaf covers is kept, so nothing goes unseen."""
    covered = 0
    for leaf in (*leaves, Leaf(len(source), len(source))):
        if source[covered : leaf.start].replace(tokens.SPLICE, "").strip(" \t\n"):
            yield Leaf(covered, leaf.start)
        covered, text = leaf.end, source[leaf.start : leaf.end]
        if leaf.role != Role.COMMENT:
            if text.strip("\n"):
                yield leaf
        elif _ACTING_COMMENT.match(text) or (not leaf.start and text.startswith("#!")):
            yield leaf
