"""Which statement of one version is which statement of another, within one scope."""

from bisect import bisect_right
from collections import Counter
from functools import cached_property

from patchwarden.syntax.code import Code
from patchwarden.syntax.diff import Edit, common_after, diff, similarity
from patchwarden.syntax.names import names_in
from patchwarden.syntax.scopes import Scope
from patchwarden.syntax.structure import depth_of

_SIMILAR = 0.6
_SIMILAR_IF_LONE = 0.45
_RENAMED = 0.7
_PROBE = 24
_STATEMENT, _NAMES = 8, 3
_MOST_STRANGERS = 300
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


class Aligner:
    """Aligns the innermost scope around a hunk that both versions have under one name."""

    def __init__(self, source: Code, target: Code) -> None:
        self.source, self.target = source, target
        self._made: dict[Edit, Alignment] = {}
        self._renamed: dict[Scope, Scope | None] = {}

    def around(self, start: int, end: int) -> Alignment:
        span = Edit(0, len(self.source.units), 0, len(self.target.units))
        if self.source.text != self.target.text:
            for scope in self.source.scopes_around(start, end):
                if twin := self.twin(scope):
                    span = Edit(*_units_of(self.source, scope), *_units_of(self.target, twin))
                    break
        return self.over(span)

    def over(self, span: Edit) -> Alignment:
        if span not in self._made:
            self._made[span] = Alignment(self.source, self.target, span)
        return self._made[span]

    def twin(self, scope: Scope) -> Scope | None:
        """The target's scope of that name; overloads are told apart by their headers."""
        if scope.name not in self.target.scopes_by_name:
            if scope not in self._renamed:
                self._renamed[scope] = self._under_another_name(scope)
            return self._renamed[scope]
        ours = self.source.scopes_by_name[scope.name]
        theirs = self.target.scopes_by_name.get(scope.name, [])
        if len(ours) > 1 or len(theirs) > 1:
            header = _header(self.source, scope)
            ours = [each for each in ours if _header(self.source, each) == header]
            theirs = [each for each in theirs if _header(self.target, each) == header]
        return theirs[0] if len(ours) == len(theirs) == 1 else None

    def moved_out(self, start: int, end: int) -> Alignment | None:
        """Where upstream has since moved code into a new function: the function that it was in.

        The tokens at the hunk must be many, and occur once in each file.
        """
        source, target = self.source, self.target
        scope = source.scope_at(start, end)
        if not scope or not scope.is_function or scope.name in target.scopes_by_name:
            return None
        for before, after in ((_PROBE // 2, _PROBE // 2), (_PROBE, 0), (0, _PROBE), (0, 0)):
            probe = source.text[max(start - before, scope.start) : min(end + after, scope.end)]
            if (len(probe) >= _PROBE or not before + after) and self.is_telling(probe):
                at = next(target.occurrences(probe))
                if (host := target.scope_at(at, at + len(probe))) and host.is_function:
                    return self.over(Edit(*_units_of(source, scope), *_units_of(target, host)))
        return None

    def is_telling(self, tokens: str) -> bool:
        """Whether a run of tokens is long enough to name a place, and is once in each file."""
        is_long = len(tokens) >= _PROBE or (
            len(tokens) >= _STATEMENT and len(names_in(self.source, tokens)) >= _NAMES
        )
        return is_long and self.source.is_once(tokens) and self.target.is_once(tokens)

    def is_same_scope(self, theirs: Scope | None, ours: Scope | None) -> bool:
        if not theirs or not ours:
            return theirs is ours
        return theirs.name == ours.name or self.twin(theirs) == ours

    def _under_another_name(self, scope: Scope) -> Scope | None:
        """A scope that only the target has, if the two are clearly each other's nearest."""
        only_theirs, only_ours = self._strangers
        found = _nearest(self.source, scope, self.target, only_ours)
        is_mutual = found and _nearest(self.target, found, self.source, only_theirs) == scope
        return found if is_mutual else None

    @cached_property
    def _strangers(self) -> list[list[Scope]]:
        """The scopes whose names only the source has, and those that only the target has."""
        return [
            [scope for scope in one.scopes if scope.name not in other.scopes_by_name]
            for one, other in ((self.source, self.target), (self.target, self.source))
        ]


def _nearest(code: Code, scope: Scope, other: Code, strangers: list[Scope]) -> Scope | None:
    if len(strangers) > _MOST_STRANGERS:
        return None
    text = code.text[scope.start : scope.end]
    scored = sorted(
        ((similarity(text, other.text[each.start : each.end]), each) for each in strangers),
        reverse=True,
    )
    if not scored or scored[0][0] < _RENAMED or (scored[1:] and scored[1][0] > scored[0][0] - 0.1):
        return None
    return scored[0][1]


def _header(code: Code, scope: Scope) -> str:
    return code.text[scope.start : min(scope.end, scope.start + 300)].partition("{")[0]


def _units_of(code: Code, scope: Scope) -> tuple[int, int]:
    return code.units.at(scope.start), code.units.at(scope.end - 1) + 1
