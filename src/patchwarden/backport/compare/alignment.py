"""Which statement of one version is which statement of another, within one scope."""

from bisect import bisect_right
from collections import Counter
from functools import cached_property

from patchwarden.syntax.names import names_in
from patchwarden.syntax.structure import depth_of
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit, common_after, diff, similarity

_SIMILAR = 0.6
_SIMILAR_IF_LONE = 0.45
_LARGEST_GAP = 2_500


class Alignment:
    """Units `span.a0` to `span.a1` of `source` against units `span.b0` to `span.b1` of `target`."""

    def __init__(self, source: Code, target: Code, span: Edit) -> None:
        self.source, self.target, self.span = source, target, span
        if span == (0, len(source.units), 0, len(target.units)):
            found = source.units.edits_to(target.units)
        else:
            found = diff(source.units[span.a0 : span.a1], target.units[span.b0 : span.b1])
        self.gaps = [
            Edit(a0 + span.a0, a1 + span.a0, b0 + span.b0, b1 + span.b0) for a0, a1, b0, b1 in found
        ]
        self._similar: dict[Edit, dict[int, int]] = {}

    def counterpart(self, unit: int) -> int | None:
        """The equal, or else the similar, unit of the target. The scope's edges match too."""
        index = bisect_right(self.gaps, unit, key=lambda gap: gap.a0) - 1
        if index < 0:
            return unit - self.span.a0 + self.span.b0
        gap = self.gaps[index]
        if unit >= gap.a1:
            return unit - gap.a1 + gap.b1
        if gap not in self._similar:
            self._similar[gap] = self._pair_similar(gap)
        return self._similar[gap].get(unit)

    def nearest(self, unit: int, step: int) -> tuple[int, int]:
        """The first unit from `unit` in the direction `step` that has a counterpart, and that."""
        while (found := self.counterpart(unit)) is None:
            gap = self.gaps[bisect_right(self.gaps, unit, key=lambda gap: gap.a0) - 1]
            unit = unit + step if self._similar[gap] else gap.a1 if step > 0 else gap.a0 - 1
        return unit, found

    @cached_property
    def equal_head(self) -> int:
        """How many tokens are equal from the scope's start on."""
        a0, a1 = map(self.source.units.start, self.span[:2])
        b0, b1 = map(self.target.units.start, self.span[2:])
        return common_after(self.source.text, a0, self.target.text, b0, min(a1 - a0, b1 - b0))

    @cached_property
    def strays(self) -> Counter[str]:
        """The target's units that are equal to none in their order."""
        return Counter(unit for gap in self.gaps for unit in self.target.units[gap.b0 : gap.b1])

    def _pair_similar(self, gap: Edit) -> dict[int, int]:
        """Best pairs first, never crossing. A pair with a close rival is no pair."""
        if (gap.a1 - gap.a0) * (gap.b1 - gap.b0) > _LARGEST_GAP:
            return {}
        is_lone = gap.a1 - gap.a0 <= 3 >= gap.b1 - gap.b0
        scored = sorted(
            (-score, a, b)
            for a in range(gap.a0, gap.a1)
            for b in range(gap.b0, gap.b1)
            if (score := self._score(self.source.units[a], self.target.units[b], is_lone))
        )
        pairs: dict[int, int] = {}
        is_even = gap.a1 - gap.a0 == gap.b1 - gap.b0
        while scored:
            score, a, b = scored[0]
            rivals = [s for s, x, y in scored[1:] if (x == a or y == b) and s - score < 0.05]
            if rivals and not (is_even and a - gap.a0 == b - gap.b0):
                scored = [row for row in scored if row[1] != a and row[2] != b]
                continue
            pairs[a] = b
            scored = [row for row in scored if (row[1] - a) * (row[2] - b) > 0]
        return pairs

    def _score(self, one: str, other: str, is_lone: bool) -> float:
        """0 unless similar. Two `if`s with little else to be need less in common."""
        code = self.source
        opens_alike = one[:2] == other[:2] and one[0] in code.lexicon.tokens("if for while")
        if (one[-1] != other[-1] and not opens_alike) or depth_of(code, one) != depth_of(
            code, other
        ):
            return 0
        score = similarity(one, other)
        least = _SIMILAR_IF_LONE if is_lone and opens_alike else _SIMILAR
        return score if score >= least and _share_words(code, one, other) else 0


def _share_words(code: Code, one: str, other: str) -> bool:
    """A name; or in a table that has none, several literals."""
    if names := names_in(code, one):
        return not names.isdisjoint(other)
    spell = code.lexicon.spell
    return sum(spell(token)[0] in "\"'`0123456789" for token in set(one) & set(other)) >= 3
