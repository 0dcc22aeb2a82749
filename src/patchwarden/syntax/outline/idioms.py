"""How a language nests statements, declares variables and finds names."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from patchwarden.syntax.outline.statements import Statement
    from patchwarden.syntax.tokens.code import Code


class Types(Enum):
    """Where a declaration has its type."""

    BEFORE = auto()
    """`size_t n`"""
    AFTER = auto()
    """`n: usize`, `n int`"""
    UNCHECKED = auto()
    """Nowhere, or in an annotation that changes nothing at run time."""
    OPTIONAL = auto()
    """After some parameters, whose arguments are converted to it: `n: int`"""

    @cached_property
    def is_checked(self) -> bool:
        return self is Types.BEFORE or self is Types.AFTER


class Reach(Enum):
    """Where a name can come from, if its file does not define it."""

    HEADERS = auto()
    """The files that it includes."""
    IMPORTS = auto()
    """Only an import that names it."""
    FOLDER = auto()
    """An import, or any file of its folder."""
    ANYWHERE = auto()
    """Any file that has been run before."""


@dataclass(frozen=True, kw_only=True)
class Idioms:
    """What the context rules need to know of one language."""

    outline: "Callable[[Code, int, int], list[Statement]]"
    """The statements of a span of tokens."""
    types: Types
    reach: Reach
    family: tuple[str, ...]
    """The endings of the files in which a name may be defined or used."""
    interfaces: tuple[str, ...]
    """Of those, the files that declare names for others, and are searched first."""
    interpolation: re.Pattern[str] | None
    """Finds the variables inside a literal, as its last group that matches."""
    assignment_declares: bool
    """Whether `x = 1` in a function makes a variable of that function."""
    has_implicit_receiver: bool
    """Whether a method may write `x` for `this.x`."""
    has_bare_calls: bool
    """Whether its tokens may have a call with no bracket after the function's name."""
    handler: str
    """A word without which a file catches no error."""
    name_forms: tuple[str, ...]
    """Other tokens that stand for a field or constant, with `{}` for its name: `@{}`."""
    error_names: tuple[str, ...]
    """By custom, variables that each call sets anew to its error, and that are no input."""
    handle_names: tuple[str, ...]
    """By custom, variables that are passed to every call, and that are no input."""
    exports_by_case: bool
    """Whether a type whose name starts in lower case is known only in its folder."""
    starts_at_zero: bool
    """Whether a variable or field that nothing has set holds its enumeration's zero."""
    redefinition_guard: str | None
    """A word without which a second function of one name is an error, and so replaces none."""
    has_root_namespace: bool
    """Whether a leading backslash only says that a name is a global one."""
    modes: Mapping[str, tuple[re.Pattern[bytes], re.Pattern[str]]]
    """Switches that change what a whole file's statements do. For each, a pattern of the source
    that sets it, and a pattern of the statements, as words and spaces, that depend on it."""
    build_condition: re.Pattern[bytes] | None
    """Finds a line that decides whether the next item is compiled or, if its group `file` matches,
    the whole file."""
