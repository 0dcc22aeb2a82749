"""What differs around a fix when the whole series has been applied, which is what ships."""

import bisect
from functools import cached_property
from itertools import compress

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.audit.judge.order import SeriesOrder
from patchwarden.backport.records import ContextDifference, HunkKind
from patchwarden.claims.lines import is_product_path
from patchwarden.findings import Finding
from patchwarden.source.tree import Tree


class FinalContext:
    def __init__(self, order: SeriesOrder, comparer: Comparer) -> None:
        self._order, self._comparer = order, comparer

    def of(self, comparison: Comparison) -> tuple[ContextDifference, ...] | None:
        """A later patch may mend a difference or make one. One that upstream made costs nothing.

        None if the later patches make no difference.
        """
        final = self._order.final
        if self._is_left_to_upstream(comparison):
            return None
        if comparison.changes[-1].after.id == final.id or comparison.has_the_same_context_in(final):
            return None
        at_first = set(map(_kind, comparison.context))
        kept = [
            _kind(each) in at_first or not self._is_excused(each, comparison)
            for each in comparison.context_in(final)
        ]
        shown = comparison.context_in(final, with_origins=True) if any(kept) else ()
        return tuple(compress(shown, kept))

    def _is_left_to_upstream(self, comparison: Comparison) -> bool:
        """There is no difference to mend, and every later commit with code is upstream's."""
        last = comparison.changes[-1]
        has_none = all(each.kind != HunkKind.CONTEXT for each in comparison.validation.hunks)
        return last.is_commit and has_none and self._order.position[last] >= self._last_local

    @cached_property
    def _last_local(self) -> int:
        """The position of the last commit that changes code and comes from nowhere."""
        return max(
            (
                at
                for at, each in enumerate(self._order.changes)
                if isinstance(each.citation, Finding)
                and not each.citation.status.accepted
                and any(map(is_product_path, each.paths))
            ),
            default=-1,
        )

    def _is_excused(self, difference: ContextDifference, comparison: Comparison) -> bool:
        def is_in(tree: Tree) -> bool:
            return _kind(difference) in map(_kind, comparison.context_in(tree))

        def maker_among(changes: list[SeriesChange]) -> SeriesChange | None:
            at = bisect.bisect_left(changes, True, key=lambda each: is_in(each.after))
            return changes[at] if at < len(changes) and not is_in(changes[at].before) else None

        paths = {difference.path, difference.backport.path}
        later = self._order.after(comparison.changes[-1], paths)
        local = [each for each in later if not self._is_upstreams(each)]
        if len(local) == len(later):
            return False
        if later[0].is_commit:  # upstream's are most, and a commit elsewhere has a row of its own
            return not maker_among(local)
        maker = maker_among(later)
        return bool(maker) and maker not in local

    def _is_upstreams(self, change: SeriesChange) -> bool:
        """An adapted fix counts too, since its own row sends it to a person."""
        compared = self._comparer.alone(change)
        return isinstance(compared, Comparison) and (compared.is_the_same_code or change.has_row)


def _kind(difference: ContextDifference) -> object:
    """What stays the same when lines move."""
    return difference.code, difference.why, difference.path, difference.function
