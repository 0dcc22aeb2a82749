"""The candidate's differences from the expected tokens, each given to the hunks that it touches."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.placement import Fit
from patchwarden.syntax.names import names_in
from patchwarden.syntax.tokens.diff import Edit, surplus

_MOST_IN_DOUBT = 100
"""Differences that a hunk with no sure place answers for; the rest are the candidate's own."""


@dataclass(eq=False)
class Difference:
    span: Edit
    lost: str
    gained: str
    function: str | None
    hunks: list[int] = field(default_factory=list)
    is_move: bool = False
    """Its statements only changed places with another difference's."""
    own: int = 0
    """Tokens that are neither upstream's nor the baseline's."""


def differences(expected: Expected) -> list[Difference]:
    candidate = expected.versions.candidate
    found = [
        Difference(
            span,
            expected.text[span.a0 : span.a1],
            candidate.text[span.b0 : span.b1],
            candidate.name_at(span.b0, span.b1),
        )
        for span in expected.residue
    ]
    for index, (start, end) in sorted(expected.spans.items()):
        is_loose = start == end or expected.places[index].fit == Fit.UNSURE
        first = bisect_left(found, start, key=lambda each: each.span.a1)
        last = min(len(found), first + _MOST_IN_DOUBT) if is_loose else len(found)
        while first < last and (span := found[first].span).a0 <= end:
            if is_loose or span.a0 == span.a1 or (span.a0 < end and start < span.a1):
                found[first].hunks.append(index)
            first += 1
    _count_own(expected, found)
    _pair_moves(expected, found)
    return found


def _count_own(expected: Expected, found: list[Difference]) -> None:
    baseline = expected.versions.baseline.text
    for each in found:
        places = [expected.places[index] for index in each.hunks]
        kept = "".join(baseline[place.start : place.end] for place in places if place.applies)
        each.own = surplus(each.gained, each.lost + kept)


def _pair_moves(expected: Expected, found: list[Difference]) -> None:
    """A block lost in one place and gained in another is one move, if a hunk is at either end."""
    code = expected.versions.candidate
    gainers: dict[str, list[Difference]] = defaultdict(list)
    for each in found:
        for unit in set(code.split(each.gained)):
            gainers[unit].append(each)
    for loser in found:
        units = code.split(loser.lost)
        longest = max(units, key=len, default="")
        for gainer in gainers.get(longest, [])[:20]:
            moved = sum(map(len, (Counter(units) & Counter(code.split(gainer.gained))).elements()))
            is_whole = moved >= 0.8 * len(loser.lost) and moved >= 0.8 * len(gainer.gained)
            is_telling = names_in(code, loser.lost) or loser.function == gainer.function
            if gainer is not loser and is_whole and is_telling and (loser.hunks or gainer.hunks):
                loser.hunks = gainer.hunks = loser.hunks or gainer.hunks
                loser.is_move = gainer.is_move = True
                gainer.own = 0
                break
