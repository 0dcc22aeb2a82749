"""Finds whatever in an adaptation is its author's own, and so could be written to suit a test.

Nothing is the author's own only if every hunk has a sure place, and the candidate has the expected
tokens, in order, but for names that the baseline uses for the same things, and the imports of the
names that it thereby does without.
"""

from collections.abc import Iterator

from patchwarden.backport.compare.differences import Difference, differences
from patchwarden.backport.compare.drift import name_the_same_thing
from patchwarden.backport.compare.expected import Expected, Versions
from patchwarden.backport.compare.placement import Fit
from patchwarden.backport.compare.renaming import with_our_names
from patchwarden.syntax.names import names_in
from patchwarden.syntax.structure import is_import
from patchwarden.syntax.tokens.code import Code


def own_logic(versions: Versions) -> Iterator[tuple[str, int | None]]:
    """Say what the author decided, with its position in the candidate where it has one."""
    expected, _ = with_our_names(versions)
    for index, place in enumerate(expected.places):
        if not place.applies and place.fit != Fit.PRESENT:
            span = expected.spans.get(index)
            at = expected.in_candidate(span[0], is_end=False) if span else None
            yield "a hunk has no sure place here, so where and whether it went was a choice", at
    found, code = differences(expected), versions.candidate
    swapped = {old for each in found for old in _swaps(expected, each)}
    for each in found:
        swaps = _swaps(expected, each)
        is_upstreams = each.lost.translate(str.maketrans(swaps)) == each.gained
        if not is_upstreams and not _is_unused_import(code, each, swapped):
            yield _what_differs(code, each, swaps), each.span.b0


def _swaps(expected: Expected, each: Difference) -> dict[str, str]:
    """The names that the candidate replaces with the baseline's for the same thing."""
    places = [expected.places[index] for index in each.hunks]
    if len(each.lost) != len(each.gained) or not places or not all(p.applies for p in places):
        return {}
    function = expected.function_of(places[0])
    return {
        old: new
        for old, new in set(zip(each.lost, each.gained, strict=True))
        if old != new
        and new not in each.lost
        and name_the_same_thing(expected.placer.aligner, function, old, new)
    }


def _is_unused_import(code: Code, each: Difference, swapped: set[str]) -> bool:
    units = code.split(each.lost)
    return not each.gained and all(is_import(code, u) and swapped & set(u) for u in units)


def _what_differs(code: Code, each: Difference, swaps: dict[str, str]) -> str:
    if not each.hunks:
        return "this change is not upstream's"
    if each.is_move:
        return "statements are in another order than upstream's"
    if not each.lost or not each.gained:
        return "it has code that upstream's lacks" if each.gained else "it lacks code of upstream's"
    if len(each.lost) == len(each.gained):
        for old, new in zip(each.lost, each.gained, strict=True):
            if swaps.get(old, old) != new and len(names_in(code, old + new)) == 2:
                ours, theirs = code.lexicon.show(new), code.lexicon.show(old)
                return f"{ours} is not shown to be the baseline's name for upstream's {theirs}"
    return "a condition, operator, literal or call differs from upstream's"
