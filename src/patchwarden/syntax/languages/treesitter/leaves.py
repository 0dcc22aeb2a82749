"""The leaves of a parse tree, from which tokens are made."""

from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node


class Role(Enum):
    CODE = auto()
    COMMENT = auto()
    OPERATOR = auto()
    """In shell, a token that needs no space around it."""
    JOINER = auto()
    """In shell, an operator after which the command goes on past a line end."""


class Leaf(NamedTuple):
    start: int
    end: int
    role: Role = Role.CODE


Spelling = tuple[int, str]
"""A token's offset and text."""

Naming = tuple[int, list[Node | None]]
"""Where a scope starts, and the parts of its name."""
