"""Which hunk answers for each of the candidate's differences, and which hunks were rewritten."""

from collections import Counter, defaultdict
from functools import cached_property

from patchwarden.backport.compare.differences import Difference, differences
from patchwarden.backport.compare.expected import Expected
from patchwarden.backport.compare.placement import Fit
from patchwarden.syntax.names import last_name, names_in
from patchwarden.syntax.structure import is_balanced
from patchwarden.syntax.tokens.diff import similarity, surplus

FEW = 12
"""Up to this many tokens of its own make a candidate a near miss; more make it a rewrite."""


class Attribution:
    """`by_hunk` has the differences of each hunk, by its index; `extras` are those of none."""

    def __init__(self, expected: Expected) -> None:
        self.expected, self.versions = expected, expected.versions
        self.differences = differences(expected)
        self._adopt_strays()
        self.by_hunk: dict[int, list[Difference]] = defaultdict(list)
        self.own_elsewhere: Counter[str | None] = Counter()
        for each in self.differences:
            if each.hunks and self._stands_apart(each):
                each.hunks = []
            for index in each.hunks:
                self.by_hunk[index].append(each)
            if not each.hunks and each.function:
                self.own_elsewhere[each.function] += each.own
        self._rewritten = {
            found[0].function for index, found in self.by_hunk.items() if self._is_rewrite(index)
        } - {None}
        self.extras = [each for each in self.differences if not each.hunks]

    def is_another_solution(self, index: int) -> bool:
        """Whether the candidate rewrote a hunk, or another hunk of its function."""
        return self._is_rewrite(index) or self.by_hunk[index][0].function in self._rewritten

    def _is_rewrite(self, index: int) -> bool:
        """More than a few tokens of its own; or a new helper, or new names, in the hunk's stead."""
        place, found = self.expected.places[index], self.by_hunk[index]
        if not place.applies:
            return False
        if sum(each.own for each in found) + self.own_elsewhere[found[0].function] > FEW:
            return True
        versions = self.versions
        lost, gained = (
            "".join(side) for side in zip(*((e.lost, e.gained) for e in found), strict=True)
        )
        kept = versions.baseline.text[place.start : place.end]
        names = names_in(versions.candidate, gained) - set(lost + kept)
        if names and surplus(lost, gained) > max(FEW, surplus(place.text, kept) / 2):
            return True
        unseen = {n for n in names if not (versions.baseline.has(n) or versions.fixed.has(n))}
        return bool(unseen and unseen & self._functions)

    @cached_property
    def _functions(self) -> set[str]:
        candidate = self.versions.candidate
        return {last_name(candidate, scope) for scope in candidate.scopes}

    def _adopt_strays(self) -> None:
        """A hunk with no sure place answers for the change that is most like it."""
        taken = {index for each in self.differences for index in each.hunks}
        strays = [each for each in self.differences if not each.hunks][:200]
        for index, place in enumerate(self.expected.places):
            if place.fit in (Fit.UNSURE, Fit.NOWHERE) and index not in taken and strays:
                parent, text = self.versions.parent, "".join(self.expected.texts_of(place)[::-1])
                best = max(strays, key=lambda each: similarity(text, each.gained + each.lost))
                is_related = names_in(parent, text) & set(best.gained + best.lost)
                if is_related and similarity(text, best.gained + best.lost) >= 0.5:
                    best.hunks.append(index)

    def _stands_apart(self, each: Difference) -> bool:
        """Whole statements at the edge of an intact hunk, which have nothing to do with it."""
        code = self.versions.candidate
        if each.lost or each.is_move or not is_balanced(code, each.gained):
            return False
        for index in each.hunks:
            place = self.expected.places[index]
            if place.fit == Fit.PRESENT:
                continue
            if not place.applies or each.span.a0 not in self.expected.spans[index]:
                return False
            kept = self.versions.baseline.text[place.start : place.end]
            acts_on_it = names_in(code, each.gained) & set(place.text + kept)
            jumps = set(code.lexicon.tokens("return goto break continue")) & set(each.gained)
            if each.own < len(each.gained) / 2 or (
                each.function and each.own <= FEW and (acts_on_it or jumps)
            ):
                return False
        return True
