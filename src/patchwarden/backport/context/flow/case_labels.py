"""The labels of a `switch` from which a change is reached."""

from collections.abc import Iterator

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words
from patchwarden.syntax.outline.idioms import Types
from patchwarden.syntax.outline.statements import CASES, JUMPS, Statement


def the_same_cases_reach_it(site: Site) -> Iterator[Mismatch]:
    """A label that leads to the change upstream, and that our `switch` has, leads to it here."""
    seen: set[Statement] = set()
    for change in site.changes if not site.is_alike else ():
        theirs, ours = (next(filter(_is_case, each.heads()), None) for each in change)
        if not theirs or not ours or theirs in seen or only_reports(change.theirs.key):
            continue
        seen.add(theirs)
        wanted = {label: case for case in _leading_to(site.theirs, theirs) for label in _of(case)}
        reached = set(_leading_to(site.ours, ours))
        if wanted.keys() <= {label for case in reached for label in _of(case)}:
            continue
        has_it = False
        for case in filter(_is_case, reversed(ours.parent.body if ours.parent else [])):
            has_it = (has_it and _falls(site.ours, case)) or case in reached
            has_it = has_it or any(each.key == change.ours.key for each in case.inside())
            lost = [wanted[label] for label in _of(case) if label in wanted]
            if lost and not has_it:
                why = "a case that reaches the change upstream does not reach it here"
                yield site.mismatch("context_block_differs", why, change, lost[0], case)
                break


def _is_case(statement: Statement) -> bool:
    return statement.is_label and statement.first in CASES


def _of(case: Statement) -> list[Words]:
    """Its labels, of which `default` is the empty one."""
    return expressions.split(case.key[1:]) or [()]


def _leading_to(body: Body, case: Statement) -> Iterator[Statement]:
    yield case
    while case.previous and _is_case(case.previous) and _falls(body, case.previous):
        case = case.previous
        yield case


def _falls(body: Body, case: Statement) -> bool:
    """Go, whose types come after their names, falls through only where it says so."""
    if body.code.language.idioms.types == Types.AFTER:
        return any(each.first == "fallthrough" for each in case.body[-1:])
    return not _jumps(case)


def _jumps(block: Statement) -> bool:
    """Whether every way through a block ends in a jump."""
    for each in block.body:
        if each.first in JUMPS or (each.opens and each.first in ("", "try") and _jumps(each)):
            return True
        if each.words == ("else",):
            first = each.opener()
            if all(map(_jumps, (first, *first.alternatives()))):
                return True
    return False
