"""One version of a file, as tokens, statements and named scopes."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from patchwarden.syntax.languages import Language
from patchwarden.syntax.lexicon import DIRECTIVE, Lexicon

_LINE_UNITS = re.compile(r"[^\n]*\n|[^\n]+")
_BRACE_UNITS = re.compile(
    rf"{DIRECTIVE}[^\n]*\n?|[^;:{{}}\n{DIRECTIVE}]*[;:{{}}\n]|[^{DIRECTIVE}]+"
)


class Scope(NamedTuple):
    """A function, class or table, from the first token of its header to past its last."""

    start: int
    end: int
    name: str
    is_function: bool


class Chunk:
    """The tokens of some whole lines. Versions of a file share most of theirs."""

    __slots__ = ("is_closed", "lines", "text", "units")

    def __init__(self, lines: list[str]) -> None:
        self.lines, self.text = lines, "".join(lines)
        self.units: list[str] | None = None
        self.is_closed = False


class Code:
    """`text` has one character a token (see `lexicon`); every position is an index into it.

    With `exact`, white space and comments are tokens too, so equal text means equal bytes.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        language: Language,
        chunks: list[Chunk],
        find_scopes: Callable[["Code"], list[Scope]],
        *,
        exact: bool = False,
    ) -> None:
        self.lexicon, self.language, self.exact = lexicon, language, exact
        self.text = "".join([chunk.text for chunk in chunks])
        self.chunks, self._find_scopes = chunks, find_scopes
        self._line_starts: dict[int, list[int]] = {}

    @cached_property
    def _chunk_starts(self) -> tuple[list[int], list[int]]:
        """In tokens, and in lines."""
        tokens = accumulate([len(chunk.text) for chunk in self.chunks], initial=0)
        lines = accumulate([len(chunk.lines) for chunk in self.chunks], initial=0)
        return list(tokens), list(lines)

    def line_of(self, position: int) -> int:
        """The line, from 1, of the token at `position`."""
        if not self.text:
            return 1
        position = max(0, min(position, len(self.text) - 1))
        tokens, lines = self._chunk_starts
        index = bisect_right(tokens, position) - 1
        if index not in self._line_starts:
            lengths = map(len, self.chunks[index].lines)
            self._line_starts[index] = list(accumulate(lengths, initial=tokens[index]))
        return lines[index] + bisect_right(self._line_starts[index], position)

    def split(self, text: str) -> list[str]:
        """Cut tokens into units: statements, block heads, labels and directives."""
        by_line = self.exact or self.language in (Language.PYTHON, Language.SHELL)
        return (_LINE_UNITS if by_line else _BRACE_UNITS).findall(text)

    @cached_property
    def units(self) -> list[str]:
        """As `split` gives them, but each chunk is cut only once."""
        units: list[str] = []
        for index, chunk in enumerate(self.chunks):
            if chunk.units is None:
                chunk.units = self.split(chunk.text + " ")  # the space shows a unit left open
                chunk.is_closed = chunk.units.pop() == " "
            if not chunk.is_closed:
                return units + self.split("".join([each.text for each in self.chunks[index:]]))
            units += chunk.units
        return units

    @cached_property
    def unit_starts(self) -> list[int]:
        """Each unit's position, then the end of the text."""
        return list(accumulate(map(len, self.units), initial=0))

    @cached_property
    def scopes(self) -> list[Scope]:
        """In order of their starts, outer before inner."""
        return sorted(self._find_scopes(self), key=lambda scope: (scope.start, -scope.end))

    @cached_property
    def scopes_by_name(self) -> dict[str, list[Scope]]:
        named: dict[str, list[Scope]] = {}
        for scope in self.scopes:
            named.setdefault(scope.name, []).append(scope)
        return named

    @cached_property
    def _parents(self) -> list[int]:
        parents: list[int] = []
        for index, scope in enumerate(self.scopes):
            parent = index - 1
            while parent >= 0 and self.scopes[parent].end <= scope.start:
                parent = parents[parent]
            parents.append(parent)
        return parents

    def scopes_around(self, start: int, end: int) -> Iterator[Scope]:
        """The scopes that hold a span, innermost first. A scope's edge is outside it."""
        index = bisect_right(self.scopes, start, key=lambda scope: scope.start) - 1
        while index >= 0:
            scope = self.scopes[index]
            if scope.start < end <= scope.end and start < scope.end:
                yield scope
            index = self._parents[index]

    def scope_at(self, start: int, end: int) -> Scope | None:
        return next(self.scopes_around(start, end), None)

    def name_at(self, start: int, end: int) -> str | None:
        scope = self.scope_at(start, end)
        return scope.name if scope else None
