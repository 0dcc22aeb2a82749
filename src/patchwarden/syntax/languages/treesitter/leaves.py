"""The leaves of a parse tree, from which tokens are made."""

from enum import Enum, auto
from typing import NamedTuple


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
