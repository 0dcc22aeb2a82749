"""What differs between the languages that tree-sitter parses, and the lexer that this gives."""

import re
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from patchwarden.syntax.language import Language, Lexer
from patchwarden.syntax.languages.common import fragments
from patchwarden.syntax.languages.treesitter.leaves import Leaf, Naming, Role, Spelling
from patchwarden.syntax.languages.treesitter.parse import Parse
from patchwarden.syntax.tokens.chunks import of_lines
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.lexicon import Lexicon


class Chain(NamedTuple):
    """An ambiguous operator, and what ends a run of them. An error after a long run costs the
    parser quadratic time and memory."""

    link: str
    end: re.Pattern[str]


GENERICS = Chain("<", re.compile(r"[;{}]"))


@dataclass(frozen=True, kw_only=True)
class Grammar:
    """Functions get the source as Latin-1, and raise `Unreadable` if the grammar may be wrong."""

    module: str
    loader: str
    """The function of `module` that gives the grammar."""
    mend: Callable[[bytes], bytes] | None
    """Rewrites, at the same length, valid source that the grammar lacks."""
    chain: Chain
    literals: frozenset[str]
    """Nodes that are one token, with all the layout inside them."""
    is_opaque: Callable[[str, Node], bool] | None
    """Whether any other node is one token."""
    role_of: Callable[[str, Node, Node], Role]
    """From a leaf and its parent."""
    functions: frozenset[str]
    containers: frozenset[str]
    naming: Callable[[Node, Node], Naming]
    """From a function or container, and its parent."""
    acting_comment: re.Pattern[str] | None
    """Fits the comments that count, beside `#!` at the start of the file."""
    ends_preamble: Callable[[str, Node], bool] | None
    """Whether all comments count from the file's first token to the end of a node."""
    splice: str
    """What joins two lines without being a token; empty if nothing does."""
    spellings: Callable[[str, Iterable[Leaf], Set[int]], Iterator[Spelling]]
    """The tokens, with the line ends that count, from the leaves and where statements end."""
    units_are_lines: bool
    """Otherwise `;`, `:` and braces end a unit too."""

    def lexer(self, lexicon: Lexicon) -> Lexer:
        """For the `lexer` of a language's record."""
        return _Lexer(self, lexicon)


def nodes(types: str) -> frozenset[str]:
    """Types of node, from their names with spaces between."""
    return frozenset(types.split())


def by_node_type(source: str, node: Node, parent: Node) -> Role:
    """The role of a leaf where the grammar is right about what is a comment."""
    return Role.COMMENT if node.type.endswith("comment") else Role.CODE


def by_name_field(node: Node, parent: Node) -> Naming:
    """The naming of a scope that has its name in the field `name`."""
    return node.start_byte, [node.child_by_field_name("name")]


class _Lexer:
    def __init__(self, grammar: Grammar, lexicon: Lexicon) -> None:
        self._grammar, self._lexicon = grammar, lexicon

    def read(self, source: str, language: Language) -> Code:
        lines, scopes = Parse(self._grammar, source).tokens(self._lexicon)
        chunk = of_lines(lines, self._grammar.units_are_lines)
        return Code(self._lexicon, language, [chunk], lambda _: scopes)

    def read_fragment(self, source: str, like: Code) -> str:
        return fragments.tokens_like(source, like)

    def weight(self) -> int:
        return 0

    def forget(self) -> None:
        """It keeps nothing."""
