"""The code for what became of each of upstream's hunks."""

from collections.abc import Set

from patchwarden.backport.compare.attribution import Attribution
from patchwarden.backport.compare.deliberate import (
    IF_DELIBERATE,
    UNFITTING,
    has_wrong_operator,
    reconsidered,
)
from patchwarden.backport.compare.differences import Difference
from patchwarden.backport.compare.forced import Lacks
from patchwarden.backport.compare.placement import Fit, Place
from patchwarden.syntax.names import declared_in, is_defined, names_in
from patchwarden.syntax.structure import (
    is_balanced,
    is_dead,
    is_import,
    live_occurrences,
    only_declares,
)
from patchwarden.syntax.tokens.lexicon import DIRECTIVE

_MOST_RECONSIDERED = 200


class Namer:
    """`lacking` is what upstream's tree has and the baseline's does not."""

    def __init__(self, attribution: Attribution, lacking: Set[str]) -> None:
        self.attribution, self.by_hunk, self.lacking = attribution, attribution.by_hunk, lacking
        self.expected, self.versions = attribution.expected, attribution.versions

    def codes(self) -> list[str]:
        """Each hunk's code alone, and then in the light of those that had to be adapted."""
        expected, places = self.expected, self.expected.places
        codes = [self._code(at, place, self.by_hunk[at]) for at, place in enumerate(places)]
        adapted = [place for place, code in zip(places, codes, strict=True) if code in UNFITTING]
        for index, code in enumerate(codes[:_MOST_RECONSIDERED]):
            codes[index] = reconsidered(expected, places[index], code, self.by_hunk[index], adapted)
        return codes

    def if_deliberate(self, index: int, code: str) -> str | None:
        """A near miss's code were the whole backport reworked; None for what is a slip even so."""
        place = self.expected.places[index]
        is_slip = code == "hunk_altered" and any(
            self._is_slip(each) or has_wrong_operator(self.expected, place, each)
            for each in self.by_hunk[index]
        )
        return None if is_slip or not place.applies else IF_DELIBERATE.get(code)

    def _code(self, index: int, place: Place, found: list[Difference]) -> str:
        if place.fit in (Fit.UNSURE, Fit.NOWHERE):
            return self._unplaced(place, found)
        if place.fit == Fit.PRESENT:
            return "hunk_altered" if found else "already_present"
        lacks = Lacks(self.expected, place, self.lacking)
        if not found:
            return "name_out_of_scope" if self._uses_lost_variable(index, lacks) else "same"
        if self._is_compiled_out(index, place):
            return "hunk_compiled_out"
        if any(each.is_move for each in found):
            return "declaration_differs" if self._only_declares(place) else "hunk_misplaced"
        if self.attribution.is_another_solution(index):
            return "other_solution"
        unexplained = [each for each in found if not lacks.explains(each.lost, each.gained)]
        if not unexplained:
            return "forced_adaptation"
        if all(self._is_needless(each) for each in unexplained):
            return "declaration_differs"
        if self._is_left_out(index, place):
            fits_as_it_is = place.neighbours == 2 or (
                place.fit == Fit.EXACT and place.start < place.end
            )
            return "hunk_missing" if fits_as_it_is or place.fit == Fit.FREE else "hunk_not_carried"
        if place.fit == Fit.MERGED and not all(self._is_slip(each) for each in unexplained):
            return "hunk_adapted"
        return "hunk_altered"

    def _is_slip(self, each: Difference) -> bool:
        """No name differs: only an operator, a number or a literal."""
        code = self.versions.candidate
        return not names_in(code, "".join(set(each.lost) ^ set(each.gained))) and each.own <= 3

    def _unplaced(self, place: Place, found: list[Difference]) -> str:
        if not found:
            return "hunk_not_carried"
        new, gained = self.expected.texts_of(place)[1], "".join(each.gained for each in found)
        is_verbatim = place.edit.a0 == place.edit.a1 and new in gained
        return "place_not_established" if is_verbatim else "hunk_adapted"

    def _uses_lost_variable(self, index: int, lacks: Lacks) -> bool:
        candidate, (start, end) = self.versions.candidate, self.expected.spans[index]
        if candidate.language.has_commands:
            return lacks.has_lost_shell_local(self.expected.text[start:end])
        if not (names := lacks.local_names(self.expected.text[start:end])):
            return False
        at = self.expected.in_candidate(start, is_end=False)
        scope = candidate.scope_at(at, at + 1)
        return not scope or not all(
            is_defined(candidate, name, scope.start, scope.end) for name in names
        )

    def _is_compiled_out(self, index: int, place: Place) -> bool:
        start, end = self.expected.span_in_candidate(*self.expected.spans[index])
        candidate = self.versions.candidate
        at = candidate.text.find(place.text, start, end) if place.text else -1
        return (
            at >= 0 and is_dead(candidate, at) and not is_dead(self.versions.baseline, place.start)
        )

    def _is_left_out(self, index: int, place: Place) -> bool:
        start, end = self.expected.span_in_candidate(*self.expected.spans[index])
        kept = self.versions.baseline.text[place.start : place.end]
        return self.versions.candidate.text[start:end] == kept

    def _is_needless(self, each: Difference) -> bool:
        """Declarations left in, or left out where the candidate does not use their names."""
        candidate = self.versions.candidate
        if each.gained:  # a declaration that upstream removes, left where it was
            is_kept = not each.lost and not each.own
            return is_kept and only_declares(candidate, each.span.b0, each.span.b1)
        units = candidate.split(each.lost)
        if all(unit.startswith(DIRECTIVE) and is_import(candidate, unit) for unit in units):
            return True
        fixed = self.versions.fixed
        start = next(fixed.occurrences(each.lost), -1)
        end = start + len(each.lost)
        around = fixed.scope_at(start, end) if start >= 0 else None
        is_local = bool(around and around.is_function)
        if start < 0 or not is_balanced(fixed, each.lost):
            return False
        declared = declared_in(fixed, start, end)
        if not only_declares(fixed, start, end) and (is_local or not declared):
            return False
        return all(next(live_occurrences(candidate, name), None) is None for name in declared)

    def _only_declares(self, place: Place) -> bool:
        span = self.expected.upstream_span(place)
        return span.a0 == span.a1 and only_declares(self.versions.fixed, span.b0, span.b1)
