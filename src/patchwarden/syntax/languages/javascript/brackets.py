"""What is known of the code between one pair of brackets, as far as it has been read."""

from collections.abc import Hashable
from typing import Any, Final

from mypy_extensions import i64

BLOCK: Final = 0
"""Statements, or the whole file."""
MEMBERS: Final = 1
"""The body of a class."""
TYPE: Final = 2
"""The body of an interface, or an object's type."""
OBJECT: Final = 3
"""Also a pattern, an enum or a list of imports."""
LIST: Final = 4
"""Round or square brackets."""
HEAD: Final = 5
"""The brackets after `if` and the like, which a statement follows."""
TEMPLATE: Final = 6
"""`${ }` in a template."""
IN_JSX: Final = 7
"""Braces in JSX."""
TAG: Final = 8
CLOSING_TAG: Final = 9
CHILDREN: Final = 10

_LONG: Final = 3


class Bracket:
    def __init__(self, outer: "Bracket | None", kind: i64, is_value: bool) -> None:
        self.outer, self.kind, self.is_value = outer, kind, is_value
        """With `is_value`, an operator may follow its end."""
        self.in_type = self.follows_do = False
        self.in_template: bool = kind == TEMPLATE or (outer is not None and outer.in_template)
        self.start = self.count = i64(0)
        """Where a template starts, in the source and in the tokens."""
        self.first = ""
        """The first word of the statement at hand, past `export` and the like."""
        self.length = i64(0)
        """How many tokens it has from there."""
        self.awaits, self.awaits_value = "", False
        """The keyword whose body is still to come, and whether it is part of an expression."""
        self.angles = self.questions = i64(0)
        """How many `<` may be open, and how many `?` wait for their `:`."""

    def end_statement(self) -> None:
        self.first = self.awaits = ""
        self.length = self.angles = self.questions = 0
        self.awaits_value = False


def saved(innermost: Bracket) -> Hashable:
    """It and those around it, outside any template. Long statements are all alike."""
    found: list[Hashable] = []
    each: Bracket | None = innermost
    while each:
        nature = each.kind, each.is_value, each.in_type, each.follows_do
        statement = each.first, min(each.length, _LONG), each.awaits, each.awaits_value
        found.append((nature, statement, each.angles, each.questions))
        each = each.outer
    return tuple(found)


def restored(state: Any) -> Bracket:
    """The inverse of `saved`."""
    each = None
    for nature, statement, angles, questions in reversed(state):
        each = Bracket(each, BLOCK, False)
        each.kind, each.is_value, each.in_type, each.follows_do = nature
        each.first, each.length, each.awaits, each.awaits_value = statement
        each.angles, each.questions = angles, questions
    assert each
    return each
