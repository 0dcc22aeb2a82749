"""Runs a lexer over a file, and remembers its answers for runs of lines.

The versions of a file share most of their functions, and most paragraphs of the others. Each is
lexed once for each state that it is met in.
"""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from patchwarden.syntax.tokens.chunks import Chunk, composed
from patchwarden.syntax.tokens.lexicon import Lexicon

S = TypeVar("S", bound=Hashable)

Lex = Callable[[Lexicon, S, str], tuple[str, list[int], S]]
"""From a state and some lines to their tokens, how many each line has, and the next state."""


class _Memo(Generic[S]):
    """What text gives when it is met in one state."""

    def __init__(self, state: S) -> None:
        self.state = state
        self.paragraphs: dict[str, _Lexed[S]] = {}
        self.runs: dict[str, _Lexed[S]] = {}


class _Lexed(Generic[S]):
    def __init__(self, chunk: Chunk, after: _Memo[S]) -> None:
        self.chunk, self.after = chunk, after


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

    def run(self, source: str, ending: str = "") -> tuple[list[Chunk], bool]:
        """The tokens of `source + ending`, and whether it ends outside comments and literals."""
        memo, chunks, at = self._memo(self._start), [], 0
        while (end := self._run_end(source, at)) >= 0 or ending:
            if end < 0:
                source, at, ending = source[at:] + ending, 0, ""
                continue
            text = source[at:end]
            run = memo.runs.get(text) or self._learn_run(memo, text, len(text) - 1)
            chunks.append(run.chunk)
            memo, at = run.after, end
        text = source[at:]
        last = memo.runs.get(text) or self._learn_run(memo, text, len(text))
        chunks.append(last.chunk)
        return chunks, last.after.state == self._start

    def forget(self) -> None:
        for memo in self._memos.values():  # they refer to each other
            memo.runs.clear()
            memo.paragraphs.clear()
        self._memos.clear()
        self.weight = 0

    def _memo(self, state: S) -> _Memo[S]:
        if (memo := self._memos.get(state)) is None:
            memo = self._memos[state] = _Memo(state)
        return memo

    def _run_end(self, source: str, at: int) -> int:
        """Past the next divider; -1 if there is none."""
        divider = self._divider
        if len(divider) == 2:
            found = source.find(divider, at)
            return found if found < 0 else found + 2
        while 0 <= (at := source.find(divider[1], at + 1)) < len(source) - 1:  # rarer than "\n"
            if ord(source[at - 1]) == ord("\n") and ord(source[at + 1]) == ord("\n"):
                return at + 2
        return -1

    def _learn_run(self, first: _Memo[S], source: str, stop: int) -> _Lexed[S]:
        """Its lines end at `stop`."""
        memo, start = first, 0
        chunks: list[Chunk] = []
        while start <= stop:
            end = source.find("\n\n", start, stop) + 1 or stop  # with its blank line
            text, start = source[start:end], end + 1
            paragraph = memo.paragraphs.get(text) or self._learn_paragraph(memo, text)
            chunks.append(paragraph.chunk)
            memo = paragraph.after
        self.weight += 2 * len(source) + 8 * len(chunks) + 500
        run = first.runs[source] = _Lexed(composed(chunks), memo)
        return run

    def _learn_paragraph(self, memo: _Memo[S], text: str) -> _Lexed[S]:
        tokens, sizes, state = self._lex(self._lexicon, memo.state, text)
        self.weight += 2 * len(text) + 8 * len(sizes) + 450
        after = memo if state == memo.state else self._memo(state)
        paragraph = memo.paragraphs[text] = _Lexed(Chunk(tokens, sizes, self._by_line), after)
        return paragraph
