"""Finds a name on a line of source, without lexing the file. It picks the files worth reading."""

import re
from collections.abc import Iterator

_COMMENT = re.compile(rb"[ \t]*(?://|/\*|\* |# (?! *(?:define|include))|dnl )")
_IN_A_WORD = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_LONGEST_MARGIN = 300


class Sought:
    """A whole word. `before` must fit all of its line up to it, and `after` what follows it."""

    def __init__(
        self,
        name: str,
        before: re.Pattern[bytes] | None = None,
        after: re.Pattern[bytes] | None = None,
    ) -> None:
        self.name, self.before, self.after = name, before, after

    def places(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Where its line starts and the word ends, on each line that does not open as a comment."""
        word, end = self.name.encode("latin-1", "replace"), 0
        while word and (at := data.find(word, end)) >= 0:
            end = at + len(word)
            if (at and data[at - 1] in _IN_A_WORD) or (end < len(data) and data[end] in _IN_A_WORD):
                continue
            if self.after and not self.after.match(data, end):
                continue
            floor = max(at - _LONGEST_MARGIN, 0)
            start = data.rfind(b"\n", floor, at) + 1 or floor
            is_in_place = not self.before or self.before.fullmatch(data, start, at)
            if is_in_place and not _COMMENT.match(data, start):
                yield start, end
