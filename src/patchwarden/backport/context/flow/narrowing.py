"""An `if` around a check that lets fewer cases in than upstream's do."""

from collections.abc import Iterator
from itertools import chain

from patchwarden.backport.context.data.variables import touches
from patchwarden.backport.context.flow.cleanup import releases
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Change, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words, is_name, is_text, plain
from patchwarden.syntax.outline.statements import Statement

_DEEPEST = 10
_IS_THERE = frozenset("!= !== is not null nil None undefined".split())
_WAYS_TO_A_FIELD = frozenset("( ) . -> ::".split())


def is_narrower(
    site: Site, change: Change, head: Statement, theirs: list[Statement], paths: list[Path]
) -> bool:
    """Our `if` asks something that none around upstream's check does. That is harmless only if
    what the check protects is inside it too."""
    fix = [each for each in site.added if each.parent is change.theirs.parent]
    if condition_of(head)[:1] != ("if",) or not any(map(site.guarded, fix)):
        return False
    wanted = [each for other in theirs for each in _conjuncts(condition_of(other))]
    asked = _conjuncts(condition_of(head))
    own = [each for each in asked if not any(_asks_alike(site, one, each) for one in wanted)]
    if all(_is_needed_inside(each, head) for each in own):
        return False
    fixed = {each for one in site.changes for each in (one.ours, *one.ours.inside())}
    inside = [s for s in head.inside() if s.index > change.ours.index and s not in fixed]
    kept = (expressions.operands(each.key)[:1] for each in inside if "=" in each.key)
    reached = [*(path[:1] for path in paths), *chain.from_iterable(kept)]
    after = (head.opener().alternatives() or [head])[-1].next
    if after and after in site.twins:
        sorts_values = any(_looks_into(each, paths) for each in own) and after.first == "return"
        if sorts_values or (touches(after, reached) and not releases(after.key)):
            return True
    return not any(touches(each, reached) and not only_reports(each.key) for each in inside)


def _is_needed_inside(condition: Words, head: Statement) -> bool:
    """`if (file)`, around what reads the file."""
    paths = expressions.operands(condition) if _IS_THERE.issuperset(condition[2:]) else []
    users = (each for each in head.inside() if touches(each, paths))
    return any(expressions.callees(each.key) or not each.is_condition for each in users)


def _looks_into(condition: Words, paths: list[Path]) -> bool:
    """It looks for a text in the checked value, and so chooses which values are checked."""
    is_about_it = not set(paths).isdisjoint(expressions.operands(condition))
    return is_about_it and any(map(is_text, condition))


def _asks_alike(site: Site, theirs: Words, ours: Words) -> bool:
    """Also `config->verify` and `CONFIG(verify)`."""
    is_one_flag = bool(flag := _flag_in(theirs)) and flag == _flag_in(ours)
    return is_one_flag or not site.pairing.matters(theirs, ours, set(), strict=False)


def _flag_in(condition: Words) -> Words:
    """The last name of one that only fetches a flag, by a field or a macro, after any `!`."""
    words = tuple(word for word in condition[1:] if word not in _WAYS_TO_A_FIELD)
    sign = words[:1] if words[:1] == ("!",) else ()
    is_fetched = all(map(is_name, words[len(sign) :]))
    is_fetched = is_fetched and all(map(expressions.is_constant, expressions.callees(condition)))
    return (*sign, *words[-1:]) if is_fetched else ()


def _conjuncts(condition: Words, depth: int = 0) -> Iterator[Words]:
    """Each as a condition of its own."""
    words = plain(("if", *condition[1:]))[1:] if condition[:1] == ("if",) else condition
    parts = expressions.split(words, "&&" if "&&" in words else "and")
    if len(parts) == 1 or depth == _DEEPEST:
        yield ("if", *words)
    else:
        for part in parts:
            yield from _conjuncts(("if", *part), depth + 1)


def condition_of(head: Statement) -> Words:
    """An `else` is known by its `if`, and an `else if` is an `if`."""
    if head.words == ("else",) and head.previous:
        return ("!", *condition_of(head.previous))
    key = plain(head.key)
    key = key[:-2] if key[-2:] == ("!=", "0") and len(expressions.mentions(key)) == 1 else key
    return plain(("if", *key[1 + (key[0] == "else") :])) if head.first in ("else", "elif") else key
