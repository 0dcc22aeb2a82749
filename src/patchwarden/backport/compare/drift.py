"""How upstream's parent and the baseline each write the same thing, elsewhere in the file."""

from collections.abc import Iterator
from itertools import islice

from patchwarden.backport.compare.aligner import Aligner
from patchwarden.syntax.local_names import uses_of
from patchwarden.syntax.names import is_defined, names_in
from patchwarden.syntax.tokens.scopes import Scope

_MOST_USES = 40


def statements_with(
    aligner: Aligner, name: str, within: Scope | None = None
) -> Iterator[tuple[str, str]]:
    """Upstream's statements that have a name, each with the one that stands for it in ours."""
    source = aligner.source
    found = source.occurrences(name, *(within[:2] if within else ()))
    for at in islice(found, _MOST_USES):
        unit = source.units.at(at)
        twin = aligner.around(at, at + 1).counterpart(unit)
        if twin is not None and 0 <= twin < len(aligner.target.units):
            yield source.units[unit], aligner.target.units[twin]


def name_the_same_thing(aligner: Aligner, function: Scope | None, theirs: str, ours: str) -> bool:
    """Whether upstream has one name wherever the baseline has the other, and neither has both.

    `function` is the parent's function that uses it. Its locals are looked for nowhere else.
    """
    source, target = aligner.source, aligner.target
    if len(names_in(source, theirs + ours)) != 2:
        return False
    twin = aligner.twin(function) if function else None
    is_local = bool(function and twin and is_defined(source, theirs, *function[:2]))
    if function and twin and is_local:
        if uses_of(source, function, ours) or uses_of(target, twin, theirs):
            return False
    elif source.has(ours) or target.has(theirs):
        return False
    swaps = {
        new
        for one, other in statements_with(aligner, theirs, function if is_local else None)
        if len(one) == len(other)
        and all(
            a == b or len(names_in(source, a + b)) == 2 for a, b in zip(one, other, strict=True)
        )
        for old, new in zip(one, other, strict=True)
        if old == theirs
    }
    return swaps == {ours}
