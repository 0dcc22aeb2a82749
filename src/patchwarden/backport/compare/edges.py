"""Places that the edges of functions settle, however their headers and statements are cut."""

from patchwarden.backport.compare.aligner import Aligner
from patchwarden.syntax.language import Blocks
from patchwarden.syntax.local_names import closer_of
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity
from patchwarden.syntax.tokens.scopes import Scope

_OLDER_FORM = 0.8
"""How like upstream's a removed function must be."""


def opens_both_bodies(aligner: Aligner, theirs: int, ours: int) -> bool:
    """Whether two positions are where the bodies of one function start."""
    scope = aligner.source.scope_at(theirs, theirs)
    twin = aligner.twin(scope) if scope and scope.is_function else None
    return bool(
        scope
        and twin
        and aligner.source.language.blocks is Blocks.BRACES
        and _opens_body(aligner.source, scope, theirs)
        and _opens_body(aligner.target, twin, ours)
    )


def _opens_body(code: Code, function: Scope, at: int) -> bool:
    is_inside = function.start < at < function.end and code.text[at - 1] == "{"
    return is_inside and closer_of(code.text, at - 1, function.end) == function.end - 1


def precedes_the_same_function(aligner: Aligner, theirs: int, ours: int) -> bool:
    """Whether one function starts at both positions."""
    following = aligner.source.scopes_starting(theirs, theirs + 1)
    twin = aligner.twin(following[0]) if following and following[0].is_function else None
    return bool(twin and twin.start == ours)


def removed_function(aligner: Aligner, start: int, end: int) -> tuple[int, int] | None:
    """For a span that is one whole function, the target's older form of it."""
    source, target = aligner.source, aligner.target
    scope = next(iter(source.scopes_starting(start, start + 1)), None)
    if not scope or not scope.is_function or scope.name not in target.scopes_by_name:
        return None
    twin, tail = aligner.twin(scope), source.text[scope.end : end]
    if not twin or scope.end > end or tail.strip("\n;"):
        return None
    texts = source.text[start : scope.end], target.text[twin.start : twin.end]
    is_alike = similarity(*texts) >= _OLDER_FORM and target.text.startswith(tail, twin.end)
    is_whole = target.units.start(target.units.at(twin.start)) == twin.start
    is_live = source.conditions_at(start) == target.conditions_at(twin.start)
    return (twin.start, twin.end + len(tail)) if is_alike and is_whole and is_live else None
