"""The baseline with upstream's hunks applied, and how the candidate differs from that."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import islice

from patchwarden.backport.compare.hunks import hunks_between
from patchwarden.backport.compare.placement import Fit, Place, Placer
from patchwarden.syntax.structure import live_occurrences
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit, common_after, common_before
from patchwarden.syntax.tokens.scopes import Scope

_CONTEXT = 40


@dataclass(frozen=True)
class Versions:
    """One file, upstream before and after the fix, and ours before and after the backport."""

    parent: Code
    fixed: Code
    baseline: Code
    candidate: Code


class Expected:
    """`spans[i]` is where `places[i]` lies in `text`. `residue` turns `text` into the candidate."""

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        parent, fixed, baseline = versions.parent, versions.fixed, versions.baseline
        self.placer = Placer(parent, fixed, baseline)
        hunks = hunks_between(parent, parent.units, fixed.units)
        self.places = [self._chosen(self.placer.place(readings)) for readings in hunks]
        self._applied: list[Edit] = []
        self.spans: dict[int, tuple[int, int]] = {}
        self.text = self._apply()
        self.residue = self._residue()

    @property
    def is_met(self) -> bool:
        """The invariant of a pass: every hunk has a place, and the tokens are the expected ones."""
        return not self.unplaced and self.text == self.versions.candidate.text

    @property
    def unplaced(self) -> int:
        """How many hunks have no sure place."""
        return sum(not place.applies and place.fit != Fit.PRESENT for place in self.places)

    def function_of(self, place: Place) -> Scope | None:
        """The function of upstream's parent that a hunk changes."""
        parent = self.versions.parent
        around = parent.scopes_around(*map(parent.units.start, place.edit[:2]))
        return next((scope for scope in around if scope.is_function), None)

    def texts_of(self, place: Place) -> tuple[str, str]:
        """What a hunk removes from upstream's parent, and what it adds."""
        versions, (a0, a1, b0, b1) = self.versions, place.edit
        return "".join(versions.parent.units[a0:a1]), "".join(versions.fixed.units[b0:b1])

    def in_baseline(self, position: int, *, is_end: bool) -> int:
        return _carry(self._applied, position, is_end)

    def in_candidate(self, position: int, *, is_end: bool) -> int:
        return _carry(self.residue, position, is_end)

    def span_in_candidate(self, start: int, end: int) -> tuple[int, int]:
        return self.in_candidate(start, is_end=False), self.in_candidate(end, is_end=True)

    def upstream_span(self, place: Place) -> Edit:
        """A hunk in tokens, from upstream's parent to its fixed version."""
        old, new = self.versions.parent.units, self.versions.fixed.units
        a0, a1, b0, b1 = place.edit
        return Edit(old.start(a0), old.start(a1), new.start(b0), new.start(b1))

    def _chosen(self, place: Place) -> Place:
        """Of places that cannot differ in effect, the one that the candidate took."""
        if len(place.choices) < 2:
            return place
        ours, theirs = self.versions.baseline.text, self.versions.candidate.text

        def agreement(start: int, found: int) -> int:
            end = found + len(place.text)
            most = min(_CONTEXT, len(ours) - start, len(theirs) - end)
            before = common_before(ours, start, theirs, found, min(_CONTEXT, start, found))
            return before + common_after(ours, start, theirs, end, most)

        found = list(islice(live_occurrences(self.versions.candidate, place.text), 20))
        start = max(place.choices, key=lambda at: max((agreement(at, f) for f in found), default=0))
        return replace(place, start=start, end=start)

    def _apply(self) -> str:
        baseline = self.versions.baseline.text
        order = sorted(
            (index for index, place in enumerate(self.places) if place.applies),
            key=lambda index: (self.places[index].start, self.places[index].end),
        )
        pieces: list[str] = []
        done = size = 0
        for index in order:
            place = self.places[index]
            if place.start < done:  # two hunks claim one statement
                self.places[index] = replace(place, fit=Fit.UNSURE)
                continue
            start = size + place.start - done
            size = start + len(place.text)
            pieces += [baseline[done : place.start], place.text]
            self.spans[index] = (start, size)
            self._applied.append(Edit(start, size, place.start, place.end))
            done = place.end
        forward = [Edit(b0, b1, a0, a1) for a0, a1, b0, b1 in self._applied]
        for index, place in enumerate(self.places):
            if place.fit in (Fit.PRESENT, Fit.UNSURE):
                span = _carry(forward, place.start, False), _carry(forward, place.end, True)
                self.spans[index] = span
        return "".join(pieces) + baseline[done:]

    def _residue(self) -> list[Edit]:
        candidate = self.versions.candidate
        if self.text == candidate.text:
            return []
        units = candidate.units.of_similar(self.text)
        ours, theirs = units.start, candidate.units.start
        edges = {edge for span in self.spans.values() for edge in span}
        residue: list[Edit] = []
        for readings in hunks_between(candidate, units, candidate.units):
            spans = [
                Edit(ours(a0), ours(a1), theirs(b0), theirs(b1)) for a0, a1, b0, b1 in readings
            ]
            residue.append(max(spans, key=lambda span: (span.a0 in edges) + (span.a1 in edges)))
        return residue


def _carry(edits: list[Edit], position: int, is_end: bool) -> int:
    """A position on the old side of sorted edits, on their new side, taking in what it touches."""
    if is_end:
        index = bisect_right(edits, position, key=lambda edit: edit.a0) - 1
    else:
        index = bisect_left(edits, position, key=lambda edit: edit.a1)
        if index < len(edits) and edits[index].a0 <= position:
            edit = edits[index]
            return edit.b1 if edit.a0 < edit.a1 == position else edit.b0
        index -= 1
    if index < 0:
        return position
    edit = edits[index]
    if edit.a0 == position < edit.a1:
        return edit.b0
    return edit.b1 + max(position - edit.a1, 0)
