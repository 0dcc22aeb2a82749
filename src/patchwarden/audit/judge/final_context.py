"""What differs around a fix when the whole series has been applied, which is what ships."""

from collections.abc import Sequence

from patchwarden.audit.judge.changes import SeriesChange
from patchwarden.audit.judge.comparison import Comparer, Comparison
from patchwarden.backport.records import ContextDifference
from patchwarden.source.tree import Tree


def final_context(
    comparison: Comparison, series: Sequence[SeriesChange], comparer: Comparer
) -> tuple[ContextDifference, ...] | None:
    """A later patch may mend a difference or make one. One that upstream made too costs nothing.

    None if the later patches make no difference.
    """
    later = [each for each in series[series.index(comparison.changes[-1]) + 1 :] if each.paths]
    if not later or comparison.has_the_same_context_in(later[-1].after):
        return None

    def kinds_in(tree: Tree) -> set[object]:
        return set(map(_kind, comparison.context_in(tree)))

    def is_excused(difference: ContextDifference) -> bool:
        return _kind(difference) not in at_first and any(
            _kind(difference) in kinds_in(each.after) - kinds_in(each.before)
            for each in later
            if not each.paths.isdisjoint((difference.path, difference.backport.path))
            and _is_upstreams(each, comparer)
        )

    at_first = set(map(_kind, comparison.context))
    return tuple(each for each in comparison.context_in(later[-1].after) if not is_excused(each))


def _kind(difference: ContextDifference) -> object:
    """What stays the same when lines move."""
    return difference.code, difference.why, difference.path, difference.function


def _is_upstreams(change: SeriesChange, comparer: Comparer) -> bool:
    """An adapted fix counts too, since its own row sends it to a person."""
    compared = comparer.alone(change)
    return isinstance(compared, Comparison) and (compared.is_the_same_code or change.claims_a_fix)
