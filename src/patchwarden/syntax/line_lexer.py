"""Runs a lexer over a file, and remembers its answers for runs of lines.

The versions of a file share most of their functions, and most paragraphs of the others. Each is
lexed once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from patchwarden.syntax.chunks import Chunk
from patchwarden.syntax.lexicon import Lexicon

S = TypeVar("S", bound=Hashable)

Lex = Callable[[Lexicon, S, list[str]], tuple[str, list[int], S]]
"""From a state and some lines to their tokens, how many each line has, and the next state."""


class _Memo(Generic[S]):
    """What text gives when it is met in one state."""

    def __init__(self, state: S) -> None:
        self.state = state
        self.paragraphs: dict[str, _Paragraph[S]] = {}
        self.runs: dict[str, _Run[S]] = {}


class _Paragraph(Generic[S]):
    def __init__(self, tokens: str, line_sizes: list[int], after: _Memo[S]) -> None:
        self.tokens, self.line_sizes, self.after = tokens, line_sizes, after


class _Run(Generic[S]):
    def __init__(self, source: str, chunk: Chunk, after: _Memo[S]) -> None:
        self.source, self.chunk, self.after = source, chunk, after
        self.following: _Run[S] | None = None
        """What came next the last time, which is quicker to confirm than to look up."""


class LineLexer(Generic[S]):
    """A run of lines ends with a line that is just `divider`, or with the file."""

    def __init__(
        self, lexicon: Lexicon, start: S, lex: Lex[S], divider: str, by_line: bool
    ) -> None:
        self._lexicon, self._start, self._lex = lexicon, start, lex
        self._divider, self._by_line = f"\n{divider}\n", by_line
        self.weight = 0
        """Roughly the bytes that the memory takes."""
        self._memos: dict[S, _Memo[S]] = {}

    def run(self, source: str) -> tuple[list[Chunk], bool]:
        """The tokens, and whether the file ends outside every comment and literal."""
        memo, chunks, at = self._memo(self._start), [], 0
        previous: _Run[S] | None = None
        while True:
            run = previous.following if previous else None
            if run is None or not source.startswith(run.source, at):
                if (end := source.find(self._divider, at)) < 0:
                    break
                text = source[at : end + len(self._divider)]
                run = memo.runs.get(text) or self._learn_run(memo, text, text[:-1])
                if previous:
                    previous.following = run
            chunks.append(run.chunk)
            previous, memo, at = run, run.after, at + len(run.source)
        text = source[at:]
        last = memo.runs.get(text) or self._learn_run(memo, text, text)
        chunks.append(last.chunk)
        return chunks, last.after.state == self._start

    def forget(self) -> None:
        for memo in self._memos.values():  # they refer to each other
            for run in memo.runs.values():
                run.following = None
            memo.runs.clear()
            memo.paragraphs.clear()
        self._memos.clear()
        self.weight = 0

    def _memo(self, state: S) -> _Memo[S]:
        if (memo := self._memos.get(state)) is None:
            memo = self._memos[state] = _Memo(state)
        return memo

    def _learn_run(self, first: _Memo[S], source: str, lines: str) -> _Run[S]:
        memo, start = first, 0
        tokens: list[str] = []
        sizes: list[int] = []
        while start <= len(lines):
            end = lines.find("\n\n", start) + 1 or len(lines)  # with its blank line
            text, start = lines[start:end], end + 1
            paragraph = memo.paragraphs.get(text) or self._learn_paragraph(memo, text)
            tokens.append(paragraph.tokens)
            sizes.extend(paragraph.line_sizes)
            memo = paragraph.after
        self.weight += 2 * len(source) + 8 * len(sizes) + 500
        run = first.runs[source] = _Run(source, Chunk("".join(tokens), sizes, self._by_line), memo)
        return run

    def _learn_paragraph(self, memo: _Memo[S], text: str) -> _Paragraph[S]:
        tokens, sizes, state = self._lex(self._lexicon, memo.state, text.split("\n"))
        self.weight += 2 * len(text) + 8 * len(sizes) + 350
        paragraph = memo.paragraphs[text] = _Paragraph(tokens, sizes, self._memo(state))
        return paragraph
