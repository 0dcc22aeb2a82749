"""Whether another spot in a scope has as good a claim to a hunk as the one that was found."""

from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import common_after, common_before, similarity

_CORE = 10
"""Tokens of context, each side, by which rival places are found."""
_MARGIN = 8
"""A rival with this many more tokens of context on one side makes a place doubtful."""
_CONTEXT = 2_000
"""More equal tokens than this beside a place make it no surer."""
_AFIELD = 60
_RIVALS = 200


class Site:
    """A span of tokens, within the units `first` to `last`."""

    def __init__(self, code: Code, first: int, last: int, start: int, end: int) -> None:
        self.code, self.text, self.start, self.end = code, code.text, start, end
        self.floor, self.ceiling = code.units.start(first), code.units.start(last)

    def forks(self) -> int:
        """The `#if`s in the scope that have another branch than this span's."""
        return self.code.conditions.forks(self.floor, self.start)

    def shared_context(self, start: int, other: "Site") -> tuple[int, int]:
        """Equal tokens before and after `other`, were this span to begin at `start`."""
        end = start + self.end - self.start
        most_before = min(start - self.floor, other.start - other.floor, _CONTEXT)
        most_after = min(self.ceiling - end, other.ceiling - other.end, _CONTEXT)
        return (
            common_before(self.text, start, other.text, other.start, max(most_before, 0)),
            common_after(self.text, end, other.text, other.end, max(most_after, 0)),
        )

    def _likeness(self, start: int, other: "Site") -> float:
        end = start + self.end - self.start
        ours = self.text[max(start - _AFIELD, self.floor) : min(end + _AFIELD, self.ceiling)]
        first, last = (
            max(other.start - _AFIELD, other.floor),
            min(other.end + _AFIELD, other.ceiling),
        )
        return similarity(ours, other.text[first:last])

    def has_rival(self, other: "Site") -> bool:
        before, after = self.shared_context(self.start, other)
        lead = min(before, _CORE)
        core = self.text[self.start - lead : self.end + min(after, _CORE)]
        found = self.code.occurrences(core, self.floor, self.ceiling)
        for _ in range(_RIVALS):
            if (at := next(found, None)) is None:
                return False
            if at + lead != self.start:
                left, right = self.shared_context(at + lead, other)
                is_as_good = left >= before and right >= after
                if is_as_good and max(left - before, right - after) <= 2:  # look further afield
                    is_as_good = (
                        self._likeness(at + lead, other) > self._likeness(self.start, other) - 0.1
                    )
                if is_as_good or left > before + _MARGIN or right > after + _MARGIN:
                    return True
        return min(before, after) < 20 * _CORE
