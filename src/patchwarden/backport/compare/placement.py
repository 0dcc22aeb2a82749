"""Where in the baseline an upstream hunk belongs: in the same scope, by the same neighbours."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from patchwarden.backport.compare.aligner import Aligner
from patchwarden.backport.compare.alignment import Alignment
from patchwarden.backport.compare.blocks import (
    ends_both_functions,
    ends_the_same_block,
    is_in_another_block,
)
from patchwarden.backport.compare.edges import (
    opens_both_bodies,
    precedes_the_same_function,
    removed_function,
)
from patchwarden.backport.compare.hunks import flipped
from patchwarden.backport.compare.merging import merged
from patchwarden.backport.compare.rivals import Site
from patchwarden.syntax.names import names_in
from patchwarden.syntax.structure import (
    depth_of,
    is_balanced,
    is_dead,
    only_declares,
    shape_of,
)
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import Edit

_FARTHEST = 1_000
"""Statements between a hunk's two nearest known neighbours."""


class Fit(Enum):
    EXACT = auto()
    """The baseline has the text that the hunk changes, or the one gap that it fills."""
    MERGED = auto()
    """The statements differ, but not at the tokens that the hunk changes."""
    FREE = auto()
    """Any of `choices` will do, as only declarations lie between them."""
    PRESENT = auto()
    """The baseline has the hunk's result already."""
    UNSURE = auto()
    """Somewhere from `start` to `end`."""
    NOWHERE = auto()


@dataclass(frozen=True)
class Place:
    """Replace the baseline's tokens from `start` to `end` with `text`."""

    edit: Edit
    fit: Fit
    start: int = 0
    end: int = 0
    text: str = ""
    choices: tuple[int, ...] = ()
    context: int = 0
    """Equal tokens around the place."""
    neighbours: int = 0
    """How many of the two statements beside the hunk are beside the place."""

    @property
    def applies(self) -> bool:
        return self.fit in (Fit.EXACT, Fit.MERGED, Fit.FREE)


class Placer:
    def __init__(self, before: Code, after: Code, target: Code) -> None:
        self.before, self.after, self.target = before, after, target
        self.aligner, self._backward = Aligner(before, target), Aligner(after, target)

    def place(self, readings: list[Edit], *, neighbours: int = 2) -> Place:
        """`neighbours` is how many must be in place for the hunk to count as present."""
        places = [_find(self.aligner, self.after, edit) for edit in readings]
        best = min(places, key=lambda place: place.fit.value)
        if self.before.text == self.target.text:
            return best
        for edit in readings:
            if (present := self._present(edit, best, neighbours)) and (
                best.fit != Fit.EXACT or present.context > best.context
            ):
                return present
        return best

    def twin_text(self, start: int, end: int) -> tuple[int, int] | None:
        """The span of the target's scope that answers to the one around upstream's span."""
        scope = self.before.scope_at(start, end)
        twin = self.aligner.twin(scope) if scope else None
        return (twin.start, twin.end) if twin else None

    def _present(self, edit: Edit, forward: Place, neighbours: int) -> Place | None:
        start, end = self.after.units.start(edit.b0), self.after.units.start(edit.b1)
        if start == end and forward.fit in (Fit.EXACT, Fit.MERGED):
            return None
        within = (
            self.twin_text(*map(self.before.units.start, edit[:2])) if forward.applies else None
        )
        if not self.target.has(self.after.text[start:end], *within or ()):
            return None
        found = _find(self._backward, self.before, flipped(edit))
        if found.fit != Fit.EXACT:
            return None
        if found.neighbours < neighbours and not (
            start < end and edit.a0 == edit.a1 and only_declares(self.after, start, end)
        ):
            return None
        alignment = self._backward.around(start, end)
        removed = self.before.units[edit.a0 : edit.a1]
        if any(alignment.strays[unit] and names_in(self.before, unit) for unit in removed):
            return None  # what upstream removes is still there, in another place
        return replace(found, edit=edit, fit=Fit.PRESENT, text="")


def _find(aligner: Aligner, result: Code, edit: Edit) -> Place:
    start, end = aligner.source.units.start(edit.a0), aligner.source.units.start(edit.a1)
    place = _Search(aligner, aligner.around(start, end), result, edit).run()
    if not place.applies and (host := aligner.moved_out(start, end)):
        moved = _Search(aligner, host, result, edit).among_its_neighbours()
        return moved or place
    return place


class _Search:
    """One reading of one hunk against one alignment."""

    def __init__(self, aligner: Aligner, alignment: Alignment, result: Code, edit: Edit) -> None:
        self.source, self.target, self.result = aligner.source, aligner.target, result
        self.aligner, self.edit = aligner, edit
        self.start, self.end = self.source.units.start(edit.a0), self.source.units.start(edit.a1)
        self.new_span = result.units.start(edit.b0), result.units.start(edit.b1)
        self.new = result.text[slice(*self.new_span)]
        self.alignment = alignment
        self.left, self.left_twin = self.alignment.nearest(edit.a0 - 1, -1)
        self.right, self.right_twin = self.alignment.nearest(edit.a1, 1)

    def run(self) -> Place:
        if self.source.text == self.target.text:
            return Place(self.edit, Fit.EXACT, self.start, self.end, self.new, neighbours=2)
        found = self._insertion() if self.start == self.end else self._replacement()
        if found and self._in_same_scope(found.start, found.end):
            return found
        if not self.new and (span := removed_function(self.aligner, self.start, self.end)):
            return Place(self.edit, Fit.MERGED, *span)
        units = self.target.units
        start, end = units.start(self.left_twin + 1), units.start(self.right_twin)
        scope = self.source.scope_at(self.start, self.end)
        is_lost = scope and scope.name not in self.target.scopes_by_name
        if scope and is_lost and not found and not self.aligner.twin(scope):
            return Place(self.edit, Fit.NOWHERE)
        return Place(self.edit, Fit.UNSURE, start, end)

    def among_its_neighbours(self) -> Place | None:
        """For code that upstream has moved into a new function."""
        found = self._insertion() if self.start == self.end else self._replacement()
        if not found or found.fit != Fit.EXACT or is_dead(self.target, found.start):
            return None
        return found if found.neighbours == 2 or self._needs_one_neighbour(found) else None

    def _needs_one_neighbour(self, found: Place) -> bool:
        """Statements that each file has once are changed where they stand, beside a named
        neighbour, in the function from which upstream now calls them."""
        a0, a1, b0, b1 = self.edit
        is_left = self.left + 1 == a0 and self.left_twin + 1 == self.target.units.at(found.start)
        neighbour = self.source.units[a0 - 1 : a0] if is_left else self.source.units[a1 : a1 + 1]
        return (
            found.neighbours == 1
            and a1 - a0 == b1 - b0
            and bool(names_in(self.source, "".join(neighbour)))
            and self.aligner.is_telling(self.source.text[self.start : self.end])
            and self.aligner.is_called_from(self.start, self.end, found.start)
        )

    def _replacement(self) -> Place | None:
        first = self.alignment.counterpart(self.edit.a0)
        last = self.alignment.counterpart(self.edit.a1 - 1)
        if first is None or last is None:
            return None
        start, end = self.target.units.start(first), self.target.units.start(last + 1)
        old, ours = self.source.text[self.start : self.end], self.target.text[start:end]
        neighbours = (self.left + 1 == self.edit.a0 and self.left_twin + 1 == first) + (
            self.right == self.edit.a1 and self.right_twin == last + 1
        )
        if not neighbours and not names_in(self.source, old):
            return None
        if old == ours:
            return self._unrivalled(Place(self.edit, Fit.EXACT, start, end, self.new), neighbours)
        if self.source.exact or (text := merged(old, ours, self.new)) is None:
            return None
        return self._unrivalled(Place(self.edit, Fit.MERGED, start, end, text), neighbours)

    def _insertion(self) -> Place | None:
        at, low, high = self.edit.a0, self.left_twin + 1, self.right_twin
        if (self.right != at or low != high) and self._ends_both_blocks():
            start = self.target.units.start(low)
            if found := self._unrivalled(Place(self.edit, Fit.EXACT, start, start, self.new), 2):
                return found
        if max(self.right - self.left, high - low) > _FARTHEST:
            return None
        before, after = self.source.units[self.left + 1 : at], self.source.units[at : self.right]
        if self._precedes_our_own_row():
            return None
        is_plain = not self._repeats(self.left, after) and not self._repeats(self.right, before)
        is_clear = is_plain and self._can_skip(before) and self._can_skip(after)
        spot = None
        if is_clear and low == high and not (before and after):
            spot = low
        elif is_plain and high - low == 1 == len(before) + len(after):  # one neighbour is the same
            is_rewritten = self._is_rewritten((before or after)[0], self.target.units[low])
            spot = (high if before else low) if is_rewritten else None
        if spot is not None:
            start = self.target.units.start(spot)
            place = Place(self.edit, Fit.EXACT, start, start, self.new)
            if found := self._unrivalled(place, (not before) + (not after)):
                return found
        return self._free(low, high, is_clear) or self._at_an_edge(low, high)

    def _at_an_edge(self, low: int, high: int) -> Place | None:
        """One neighbour is the same, and the other is the edge of a function or of its body."""
        at, start_of = self.edit.a0, self.target.units.start
        if self.right == at and opens_both_bodies(self.aligner, self.start, start_of(high)):
            start = start_of(high)
        elif ends_both_functions(self.alignment, at):
            start = start_of(self.alignment.span.b1 - 1)
            return Place(self.edit, Fit.EXACT, start, start, self.new, neighbours=2)
        elif self.left + 1 != at:
            return None
        elif precedes_the_same_function(self.aligner, self.start, start_of(low)):
            start = start_of(low)
        else:
            return None
        return self._unrivalled(Place(self.edit, Fit.EXACT, start, start, self.new), 1)

    def _ends_both_blocks(self) -> bool:
        at, low = self.edit.a0, self.left_twin + 1
        return self.left + 1 == at and ends_the_same_block(self.alignment, at, low)

    def _precedes_our_own_row(self) -> bool:
        """Every row opens with `, {`, so the next row's cells are the true neighbour."""
        at, units = self.edit.a0, self.source.units
        if self.right != at or at + 1 >= self.alignment.span.a1:
            return False
        if not units[at].startswith(",") or not self.new.startswith(units[at]):
            return False
        return self.alignment.counterpart(at + 1) not in (None, self.right_twin + 1)

    def _repeats(self, neighbour: int, skipped: list[str]) -> bool:
        """If a neighbour recurs on the hunk's other side, the baseline's may be either one."""
        span, code = self.alignment.span, self.source
        if not span.a0 <= neighbour < span.a1:
            return False
        unit = code.units[neighbour]
        return unit in skipped and is_balanced(code, unit) and bool(names_in(code, unit))

    def _is_rewritten(self, theirs: str, ours: str) -> bool:
        """Whether one statement stands for the other: same shape, a name shared, and no move.

        Beside a hunk that runs nothing, the name is not needed.
        """
        code, span = self.source, self.alignment.span
        is_alike = shape_of(code, theirs) == shape_of(code, ours)
        has_moved = self.alignment.strays[theirs] or ours in code.units[span.a0 : span.a1]
        names = names_in(code, ours)
        is_related = not names or not names.isdisjoint(theirs)
        is_inert = only_declares(self.result, *self.new_span)
        return is_alike and not has_moved and (is_related or is_inert)

    def _can_skip(self, units: list[str]) -> bool:
        """Statements that one side lacks must not hold the hunk, nor just have moved."""
        code = self.source
        depth = depth_of(code, self.new[:1])
        return (
            is_balanced(code, "".join(units))
            and all(depth_of(code, unit) >= depth for unit in units)
            and not any(self.alignment.strays[unit] and names_in(code, unit) for unit in units)
        )

    def _free(self, low: int, high: int, is_clear: bool) -> Place | None:
        target, start_of = self.target, self.target.units.start
        is_anchored = self.left + 1 == self.edit.a0 or self.right == self.edit.a0
        hunk_is_inert = only_declares(self.result, *self.new_span)
        if not hunk_is_inert and not (
            low < high
            and is_clear
            and is_anchored
            and only_declares(target, start_of(low), start_of(high))
        ):
            return None
        conditions = self.source.conditions_at(self.start)
        is_outside = not self.source.scope_at(self.start, self.end)
        any_depth = is_outside and target.language.ignores_outer_braces
        choices, depth = [], 0
        for unit in range(low, high + 1):
            if (depth == 0 or any_depth) and self._is_statement_edge(unit):
                at = start_of(unit)
                if target.conditions_at(at) == conditions and self._in_same_scope(at, at):
                    choices.append(at)
            text = "".join(target.units[unit : unit + 1])
            depth += text.count("{") - text.count("}")
        if not choices or (self.source.scope_at(self.start, self.end) and not is_clear):
            return None
        return Place(self.edit, Fit.FREE, choices[0], choices[0], self.new, tuple(choices))

    def _is_statement_edge(self, unit: int) -> bool:
        following = "".join(self.target.units[unit : unit + 1])
        return depth_of(self.target, following) <= depth_of(self.target, self.new[:1])

    def _in_same_scope(self, start: int, end: int) -> bool:
        if is_dead(self.target, start) and not is_dead(self.source, self.start):
            return False
        theirs = self.source.scope_at(self.start, self.end)
        if start == end and depth_of(self.source, self.new[:1]):
            # Python has no token that ends a scope, so what is appended to one lies on its edge
            appended = self.result.scope_at(self.new_span[0] - 1, self.new_span[0] + 1)
            for ours in self.target.scopes_around(start - 1, start):
                if appended and appended.name == ours.name:
                    return True
        return self.aligner.is_same_scope(theirs, self.target.scope_at(start, end))

    def _unrivalled(self, place: Place, neighbours: int) -> Place | None:
        """The place, unless another in the scope, on either side, has as good a claim."""
        span, source, target = self.alignment.span, self.source, self.target
        if place.start < len(target.text):
            depth = depth_of(source, source.text[self.start : self.end][:1] or self.new[:1])
            unit = target.units.at(place.start)
            if is_in_another_block(self.alignment, self.edit.a0, unit, depth):
                return None
        theirs = Site(source, span.a0, span.a1, self.start, self.end)
        ours = Site(target, span.b0, span.b1, place.start, place.end)
        if (forks := ours.forks()) and forks > theirs.forks():
            return None  # the baseline's other branch may have the flaw in words of its own
        lead = ours.start - ours.floor
        is_same_from_header = 0 < lead == theirs.start - theirs.floor <= self.alignment.equal_head
        if not is_same_from_header and (ours.has_rival(theirs) or theirs.has_rival(ours)):
            return None
        context = sum(ours.shared_context(ours.start, theirs)) + place.end - place.start
        return replace(place, context=context, neighbours=neighbours)
