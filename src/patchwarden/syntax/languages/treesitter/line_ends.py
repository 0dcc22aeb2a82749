"""Tokens of a language whose leaves are its tokens, with the line ends that it heeds."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass

from patchwarden.syntax.languages.treesitter.leaves import Leaf, Role, Spelling
from patchwarden.syntax.tokens.lexicon import END, Unreadable


@dataclass(frozen=True, kw_only=True)
class Rules:
    line_end_counts: Callable[[str, str, bool, bool], bool] | None
    """Whether an end goes between two tokens, given whether a line and a statement end there.
    None if no line end ever counts."""
    is_misread: Callable[[str, int, str], bool] | None
    """Whether the language's own tools cut the source otherwise than at this offset and token."""
    spell_comment: Callable[[str, int, int], str] | None
    """The token for a comment that counts, if the layout around it counts too."""

    def spellings(
        self, source: str, leaves: Iterable[Leaf], statement_ends: Set[int]
    ) -> Iterator[Spelling]:
        """For a grammar's `spellings`. A line end is judged by the code on either side."""
        counts, is_misread, spell = self.line_end_counts, self.is_misread, self.spell_comment
        before, done = "", 0
        comments: list[Spelling] = []
        for start, end, role in (*leaves, Leaf(len(source), len(source))):
            text = source[start:end]
            if role == Role.COMMENT:
                comments.append((start, spell(source, start, end) if spell else text))
                continue
            if is_misread and is_misread(source, start, text):
                raise Unreadable
            if counts and before:
                has_break = not text or source.find("\n", done, start) >= 0
                if counts(before, text, has_break, done in statement_ends):
                    yield done, END
            yield from comments
            comments.clear()
            if text:
                yield start, text
            before, done = text, end
