"""The leaves of a parse tree, from which tokens are made."""

from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node


class Role(Enum):
    CODE = auto()
    COMMENT = auto()
    OPERATOR = auto()
    """In shell, a token that needs no space around it. In Ruby, the `if` of `a if b`."""
    JOINER = auto()
    """An operator after which the statement goes on past a line end."""
    KEYWORD = auto()
    """In Ruby, a word that opens, divides or closes a block."""
    ENDS_HEAD = auto()
    """In Ruby, what the body of a block may follow on the same line."""
    CALLED = auto()
    """In Ruby, the name of a method that is called."""
    HEREDOC = auto()
    """In Ruby, the text of a here-document, which may lie anywhere in a statement."""


class Leaf(NamedTuple):
    start: int
    end: int
    role: Role = Role.CODE


Spelling = tuple[int, str]
"""A token's offset and text."""

Naming = tuple[int, list[Node | None]]
"""Where a scope starts, and the parts of its name."""
