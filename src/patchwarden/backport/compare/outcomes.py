"""Names what became of each hunk, and of each change of the candidate's own."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from patchwarden import reasons
from patchwarden.backport.compare.deliberate import (
    IF_DELIBERATE,
    UNFITTING,
    has_wrong_operator,
    reconsidered,
)
from patchwarden.backport.compare.differences import Difference, differences
from patchwarden.backport.compare.expected import Expected, Versions
from patchwarden.backport.compare.forced import Lacks
from patchwarden.backport.compare.placement import Fit, Place
from patchwarden.backport.compare.renaming import Rename, with_our_names
from patchwarden.backport.records import HunkKind
from patchwarden.syntax.names import declared_in, is_defined, last_name, names_in
from patchwarden.syntax.structure import (
    is_balanced,
    is_dead,
    is_import,
    live_occurrences,
    only_declares,
)
from patchwarden.syntax.tokens.diff import Edit, similarity, surplus
from patchwarden.syntax.tokens.lexicon import DIRECTIVE
from patchwarden.verdict import Status

FEW = 12
"""Up to this many tokens of its own make a candidate a near miss; more make it a rewrite."""

CODES = {
    "same": (HunkKind.SAME, "the same change in the same place"),
    "already_present": (HunkKind.SAME, "the baseline has this change already"),
    "hunk_missing": (HunkKind.MISSING, "an upstream hunk fits the baseline, yet was left out"),
    "hunk_misplaced": (HunkKind.MISPLACED, "upstream's hunk fits elsewhere than where it was put"),
    "hunk_compiled_out": (HunkKind.ALTERED, "upstream's hunk is in the text, but compiled out"),
    "hunk_altered": (HunkKind.ALTERED, "upstream's hunk fits, yet a few of its tokens differ"),
    "forced_adaptation": (HunkKind.ADAPTED, "upstream's hunk names something the baseline lacks"),
    "other_solution": (HunkKind.ADAPTED, "the candidate has code of its own for upstream's hunk"),
    "declaration_differs": (HunkKind.ADAPTED, "an import or declaration was left out or moved"),
    "hunk_adapted": (HunkKind.ADAPTED, "the baseline differs here, and the hunk was adapted to it"),
    "place_not_established": (
        HunkKind.ADAPTED,
        "upstream's text is there, but the code around it differs, so its place is not shown",
    ),
    "hunk_not_carried": (HunkKind.MISSING, "an upstream hunk does not fit, and was left out"),
    "hunk_set_aside": (HunkKind.MISSING, "a hunk fits, but was left out, seemingly on purpose"),
    "hunk_reworked": (HunkKind.ADAPTED, "a hunk fits, but was changed, seemingly on purpose"),
    "name_out_of_scope": (HunkKind.ADAPTED, "the hunk uses a variable that this function lacks"),
    "part_of_adaptation": (HunkKind.EXTRA, "a change that goes with an adapted hunk"),
    "extra_change": (HunkKind.EXTRA, "a change that upstream does not make"),
}
_MOST_RECONSIDERED = 200


@dataclass(frozen=True)
class HunkOutcome:
    """Spans are in tokens: parent to fixed for `upstream`, baseline to candidate for `ours`."""

    code: str
    upstream: Edit | None
    ours: Edit | None
    place: Place | None = None
    renaming: Mapping[str, str] = field(default_factory=dict)
    """From upstream's token for a local variable or label of the hunk's function to ours."""
    if_deliberate: str | None = None
    """The code for a near miss that is more than a slip, were the whole backport reworked."""


class FileComparison(NamedTuple):
    """`is_upstreams_change` is worked out apart from the outcomes, and a pass requires it."""

    outcomes: tuple[HunkOutcome, ...]
    is_upstreams_change: bool


def compare(versions: Versions, lacking: Set[str] = frozenset()) -> FileComparison:
    """Say what became of each hunk, and whether the candidate is upstream's change and no more.

    `lacking` are names, and forms of names, that upstream's tree has and the baseline's does not.
    """
    expected, renames = with_our_names(versions)
    outcomes = (_with_renaming(each, renames) for each in _Judge(expected, lacking).outcomes())
    return FileComparison(tuple(outcomes), expected.is_met)


def _with_renaming(outcome: HunkOutcome, renames: list[Rename]) -> HunkOutcome:
    if not renames or not (span := outcome.upstream):
        return outcome
    near = (each for each in renames if each.start <= span.b1 and span.b0 <= each.end)
    return replace(outcome, renaming={each.theirs: each.ours for each in near})


class _Judge:
    def __init__(self, expected: Expected, lacking: Set[str]) -> None:
        self.expected, self.versions, self.lacking = expected, expected.versions, lacking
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
        self.rewritten = {
            found[0].function for index, found in self.by_hunk.items() if self._is_rewrite(index)
        } - {None}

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

    def outcomes(self) -> Iterator[HunkOutcome]:
        adapted: list[Edit] = []
        codes = self._codes()
        for index, place in enumerate(self.expected.places):
            found = self.by_hunk[index]
            spans = [(each.span.a0, each.span.a1) for each in found]
            if index in self.expected.spans and (place.fit != Fit.UNSURE or not found):
                spans.append(self.expected.spans[index])
            code, ours = codes[index], self._ours(spans, found)
            if ours and reasons.status_of(code) == Status.NEEDS_REVIEW:
                adapted.append(ours)
            is_slip = code == "hunk_altered" and any(
                self._is_slip(each) or has_wrong_operator(self.expected, place, each)
                for each in found
            )
            milder = None if is_slip or not place.applies else IF_DELIBERATE.get(code)
            yield HunkOutcome(code, self._upstream(place), ours, place, if_deliberate=milder)
        yield from self._extras(adapted)

    def _codes(self) -> list[str]:
        """Each hunk's code alone, and then in the light of those that had to be adapted."""
        expected, places = self.expected, self.expected.places
        codes = [self._code(at, place, self.by_hunk[at]) for at, place in enumerate(places)]
        adapted = [place for place, code in zip(places, codes, strict=True) if code in UNFITTING]
        for index, code in enumerate(codes[:_MOST_RECONSIDERED]):
            codes[index] = reconsidered(expected, places[index], code, self.by_hunk[index], adapted)
        return codes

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
        if self._is_rewrite(index) or found[0].function in self.rewritten:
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

    def _uses_lost_variable(self, index: int, lacks: Lacks) -> bool:
        candidate, (start, end) = self.versions.candidate, self.expected.spans[index]
        if not (names := lacks.local_names(self.expected.text[start:end])):
            return False
        at = self.expected.in_candidate(start, is_end=False)
        scope = candidate.scope_at(at, at + 1)
        return not scope or not all(
            is_defined(candidate, name, scope.start, scope.end) for name in names
        )

    def _is_compiled_out(self, index: int, place: Place) -> bool:
        start, end = self._in_candidate(*self.expected.spans[index])
        candidate = self.versions.candidate
        at = candidate.text.find(place.text, start, end) if place.text else -1
        return (
            at >= 0 and is_dead(candidate, at) and not is_dead(self.versions.baseline, place.start)
        )

    def _is_left_out(self, index: int, place: Place) -> bool:
        start, end = self._in_candidate(*self.expected.spans[index])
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
        span = self._upstream(place)
        return span.a0 == span.a1 and only_declares(self.versions.fixed, span.b0, span.b1)

    def _extras(self, adapted: list[Edit]) -> Iterator[HunkOutcome]:
        candidate = self.versions.candidate
        if not (extras := [each for each in self.differences if not each.hunks]):
            return
        functions = {candidate.name_at(span.b0, span.b1) for span in adapted} - {None}
        texts = [candidate.text[span.b0 : span.b1] for span in adapted]
        texts += [each.gained for each in extras if each.function in functions]
        new_names = names_in(candidate, "".join(texts)) - set(self.versions.baseline.text)
        for each in extras:
            serves = each.function in functions or (adapted and self._supports(each, new_names))
            ours = self._ours([(each.span.a0, each.span.a1)], [])
            yield HunkOutcome("part_of_adaptation" if serves else "extra_change", None, ours)

    def _supports(self, each: Difference, new_names: set[str]) -> bool:
        """Imports, and new declarations of names that the adapted code uses."""
        candidate, span = self.versions.candidate, each.span
        if each.lost or not only_declares(candidate, span.b0, span.b1):
            return False
        define = DIRECTIVE + candidate.lexicon["define"]
        units = candidate.split(each.gained)
        macros = [unit[2] for unit in units if unit.startswith(define) and unit[2:]]
        if any(self.versions.baseline.has(m) or self.versions.parent.has(m) for m in macros):
            return False
        return all(is_import(candidate, unit) for unit in units) or any(
            is_defined(candidate, name, span.b0, span.b1) for name in new_names & set(each.gained)
        )

    def _upstream(self, place: Place) -> Edit:
        old, new = self.versions.parent.units, self.versions.fixed.units
        a0, a1, b0, b1 = place.edit
        return Edit(old.start(a0), old.start(a1), new.start(b0), new.start(b1))

    def _in_candidate(self, start: int, end: int) -> tuple[int, int]:
        carry = self.expected.in_candidate
        return carry(start, is_end=False), carry(end, is_end=True)

    def _ours(self, spans: list[tuple[int, int]], found: list[Difference]) -> Edit | None:
        if not spans:
            return None
        start, end = min(span[0] for span in spans), max(span[1] for span in spans)
        landed = [each.span for each in found if each.is_move and each.gained]
        if landed and len({each.function for each in found}) > 1:
            start, end = landed[0].a0, landed[0].a1  # show where it went
        carry = self.expected.in_baseline
        before = carry(start, is_end=False), carry(end, is_end=True)
        return Edit(*before, *self._in_candidate(start, end))
