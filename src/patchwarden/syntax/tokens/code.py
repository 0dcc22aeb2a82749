"""One version of a file, as tokens, statements and named scopes."""

from collections.abc import Callable, Iterator
from itertools import islice

from patchwarden.syntax.language import Language
from patchwarden.syntax.tokens.chunks import Chunk, text_of
from patchwarden.syntax.tokens.conditions import Conditions
from patchwarden.syntax.tokens.lexicon import Lexicon
from patchwarden.syntax.tokens.offsets import Offsets
from patchwarden.syntax.tokens.scopes import Scope, Scopes
from patchwarden.syntax.tokens.token_search import Phrases
from patchwarden.syntax.tokens.units import Units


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
        self.text = text_of(chunks)
        self.units = Units(chunks)
        self.chunks, self._find_scopes = chunks, find_scopes
        self._phrases = Phrases(self.text)
        self._scopes: Scopes | None = None
        self._conditions: Conditions | None = None
        self._starts, self._lines = Offsets(), Offsets()
        for chunk in chunks:
            self._starts.add(len(chunk.text))
            self._lines.add(chunk.lines)

    def line_of(self, position: int) -> int:
        """The line, from 1, of the token at `position`."""
        if not self.text:
            return 1
        position = max(0, min(position, len(self.text) - 1))
        index = self._starts.index_of(position)
        return 1 + self._lines[index] + self.chunks[index].line_of(position - self._starts[index])

    def lines_of(self, start: int, end: int) -> range:
        """The lines of a span of tokens; of an empty one, the line that it stands on."""
        return range(self.line_of(start), self.line_of(max(end - 1, start)) + 1)

    def has(self, tokens: str, start: int = 0, end: int | None = None) -> bool:
        """As `in`, at a cost that does not grow with both the file and the number of questions."""
        return self._phrases.has(tokens, start, len(self.text) if end is None else end)

    def is_once(self, tokens: str, start: int = 0, end: int | None = None) -> bool:
        return len(list(islice(self.occurrences(tokens, start, end), 2))) == 1

    def occurrences(self, tokens: str, start: int = 0, end: int | None = None) -> Iterator[int]:
        """Where the tokens lie within a span, in order."""
        return self._phrases.find(tokens, start, len(self.text) if end is None else end)

    def split(self, text: str) -> list[str]:
        """Cut tokens into units: statements, block heads, labels and directives."""
        return self.chunk(text).units()

    def chunk(self, text: str) -> Chunk:
        return Chunk(text, [], self.chunks[0].by_line)

    def conditions_at(self, position: int) -> list[str]:
        """The `#if` branches that a position is in, outermost first."""
        return self.conditions.at(position)

    @property
    def conditions(self) -> Conditions:
        if self._conditions is None:
            self._conditions = Conditions(self.lexicon, self.text)
        return self._conditions

    @property
    def scopes(self) -> list[Scope]:
        """In order of their starts, outer before inner."""
        return self._index().all

    @property
    def scopes_by_name(self) -> dict[str, list[Scope]]:
        return self._index().by_name

    def scopes_starting(self, start: int, end: int) -> list[Scope]:
        return self._index().starting(start, end)

    def scopes_around(self, start: int, end: int) -> list[Scope]:
        """The scopes that hold a span, innermost first. A scope's edge is outside it."""
        return self._index().around(start, end)

    def scope_at(self, start: int, end: int) -> Scope | None:
        return self._index().innermost(start, end)

    def name_at(self, start: int, end: int) -> str | None:
        scope = self.scope_at(start, end)
        return scope.name if scope else None

    def _index(self) -> Scopes:
        if self._scopes is None:
            self._scopes = Scopes(self._find_scopes(self))
        return self._scopes
