"""All that the rest of Patchwarden may know of a language. `languages/` has one record for each.

No field has a default: a rule that was forgotten for a new language would let a wrong patch pass.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from patchwarden.syntax.outline.idioms import Idioms
from patchwarden.syntax.tokens.lexicon import Lexicon

if TYPE_CHECKING:
    from patchwarden.syntax.tokens.code import Code


class Lexer(Protocol):
    """Decides which line ends and comments count. Source is its bytes, read as Latin-1."""

    def read(self, source: str, language: "Language") -> "Code":
        """A file's tokens and scopes. Raises `Unreadable` at any doubt about what is code."""

    def read_fragment(self, source: str, like: "Code") -> str:
        """The tokens of one line with part of a statement, as they would be in `like`."""

    def weight(self) -> int:
        """Roughly the bytes that it keeps of earlier files."""

    def forget(self) -> None:
        """Drop what it keeps of earlier files."""


class Blocks(Enum):
    """What shows that a statement lies inside another."""

    BRACES = auto()
    INDENTATION = auto()
    """Each statement starts with an indentation token."""
    NOT_FOLLOWED = auto()


@dataclass(frozen=True, kw_only=True)
class Names:
    """How names are declared, and how they reach other files."""

    keywords: frozenset[str]
    built_in: re.Pattern[str] | None
    """Other names that a project need not define."""
    declares: Callable[["Code", int], bool]
    """Whether the name at a position is declared or defined there."""
    exports: Callable[["Code", int], bool]
    """Whether the declaration at a position is one that other files can use."""
    headers: tuple[str, ...]
    """Endings of the files that declare names for others; if none, those with the same suffix."""
    sources: tuple[str, ...]
    """Endings of the files that do so in a project with hardly any headers."""
    comments_and_strings: re.Pattern[bytes] | None
    """What is no mention of a name, in a search of files that are not lexed."""


@dataclass(frozen=True, kw_only=True)
class Disabling:
    """The ways to switch a test off."""

    skips: re.Pattern[str]
    """Words that mark a test as not to be run, or as expected to fail."""
    found_functions: re.Pattern[str] | None
    """Fits the names of functions that run though nothing calls them. None: annotations decide."""
    found_files: re.Pattern[str] | None
    """Fits the paths that runners find. None: a test file must be listed somewhere."""
    by_rebinding: bool
    """Definitions are statements, so a test can be replaced, deleted or nested out of sight."""
    ignored_failure: re.Pattern[str] | None
    """Fits a statement, spelt with a space between tokens, that passes over a failure."""


@dataclass(frozen=True, kw_only=True)
class Cases:
    """How test frameworks declare a case, and how their runners say where it is."""

    declarations: tuple[re.Pattern[str], ...]
    """Each fits spelt tokens and ends with the group `name`, an identifier, or `title`, a string.
    It may have `suite` before that. A match with neither is no case."""
    home: Callable[[str], str]
    """From a test file's path to what stands for it in a reported name; empty if nothing does."""
    other_home: re.Pattern[str] | None
    """Fits the start of a reported name that has a home, which is then another file's."""


class Refusal(NamedTuple):
    """Why a compiler does not accept a file."""

    reason: str
    line: int | None


class Macro(NamedTuple):
    """With `takes_rest`, its last parameter takes all further arguments."""

    name: str
    parameters: tuple[str, ...]
    takes_rest: bool
    quoted: frozenset[str]
    """The parameters that its own body turns into text."""
    body: str


@dataclass(frozen=True, kw_only=True)
class Quoting:
    """How macros turn an argument into text, spacing included."""

    built_in: tuple[str, ...]
    macros_in: Callable[[str], Iterator[Macro]]
    headers: tuple[str, ...]
    """Endings of the files that define macros for others."""


@dataclass(frozen=True, kw_only=True)
class Text:
    """What the lexer passes over, and a compiler or another tool does not."""

    encoding_fault: Callable[[bytes], str | None]
    """Why a file would be refused as it is saved."""
    read_comments: tuple[tuple[bytes, re.Pattern[bytes]], ...]
    """Comments that a tool reads and the lexer drops: a mark that each has, and its pattern."""
    quoting: Quoting | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Language:
    name: str
    """Stable, and in lower case."""
    suffixes: tuple[str, ...]
    interpreters: tuple[str, ...]
    """Patterns for the program on the `#!` line of a file with no suffix."""
    lexer: Callable[[Lexicon], Lexer] | None
    """None if the syntax is not known, so that every byte counts."""
    edits_parse: Callable[[bytes, bytes, "Code"], bool] | None
    """From an old file, a new one and the new one's code: whether its grammar accepts what differs.
    None if there is no grammar, or if the lexer asks it about every file."""
    refusal_of: Callable[[bytes], Refusal | None] | None
    """Asks the language's own compiler about a file. None if there is none that we can ask."""
    coverage: Literal["compiler", "python", "javascript", "typescript", "tsx"] | None
    """How a proof learns which lines ran: from a C compiler, or by rewriting with this grammar."""
    ignores_crlf_and_bom: bool
    text: Text
    has_commands: bool
    """A statement is a command, whose bare words are text and whose status may be passed over."""
    blocks: Blocks
    ignores_outer_braces: bool
    """Braces outside every named scope, such as a namespace's, change no declaration's effect."""
    is_import: Callable[["Code", str], bool]
    """Whether a unit only imports, so that its order among declarations has no effect."""
    import_list_keyword: str | None
    """Opens an import with a list in braces, which is several units: `use a::{b, c};`."""
    has_inert_declarations: bool
    """`Type name = CONSTANT;` runs nothing, so that its order has no effect either."""
    names: Names
    dangerous_names: Mapping[str, str]
    """From a token's spelling to what code can do with it, as in "ends the process"."""
    harmless_methods: tuple[str, ...]
    """Those of the dangerous names that are harmless in `value.name(`."""
    disabling: Disabling
    cases: Cases
    idioms: Idioms

    @property
    def is_known(self) -> bool:
        """Whether its files are read as more than bytes."""
        return self.lexer is not None

    def __repr__(self) -> str:
        return self.name
