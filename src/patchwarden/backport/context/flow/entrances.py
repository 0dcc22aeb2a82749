"""The way to a change: the blocks and conditions that it is under."""

from collections.abc import Iterator
from itertools import groupby

from patchwarden.backport.context.data.variables import touches, uses_after
from patchwarden.backport.context.flow.cleanup import releases
from patchwarden.backport.context.flow.narrowing import condition_of, is_narrower
from patchwarden.backport.context.flow.switches import is_switched_on, spelt
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sides import Spot
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words, is_name
from patchwarden.syntax.outline.statements import (
    ALTERNATIVES,
    CONDITIONS,
    DIRECTIVE,
    JUMPS,
    LEAVES,
    LOOPS,
    Statement,
    dominates,
)
from patchwarden.syntax.tokens.code import Code

_PLAIN_BLOCKS = frozenset(
    "try finally with synchronized unsafe class impl mod namespace case default".split()
)
_CALLBACKS = frozenset("function => -> func | lambda (".split())


def blocks_are_alike(site: Site) -> Iterator[Mismatch]:
    """The change is under no condition, loop, callback or subshell that upstream's is not."""
    for change in _outermost(site):
        theirs, ours = _chain(site.theirs, change.theirs), _chain(site.ours, change.ours)
        fix = [each for each in site.added if change.theirs.parent in (each.parent, *each.heads())]
        paths = [path for each in fix for path in site.subjects(each)]
        subjects, jumps = {path[-1] for path in paths}, {each.first for each in fix} & JUMPS
        for head in ours:
            if any(_is_same_head(site, other, head, subjects) for other in theirs):
                continue
            twin = site.twins.get(head) if site.twins.get(head) in theirs else None
            is_outside = bool(site.ours.scope and head.end <= site.ours.scope.start)
            if (
                is_outside
                or (jumps and is_callback(head))
                or (twin and _bounds_differ(condition_of(twin), condition_of(head), subjects))
                or _leaves_out(site, change, head, paths)
                or is_narrower(site, change, head, theirs, paths)
            ):
                why = "the change is inside a block that is entered under other conditions here"
                shown = twin.opener() if twin else None
                yield site.mismatch("context_block_differs", why, change, shown, head.opener())
        for body, heads, other in ((site.theirs, theirs, ours), (site.ours, ours, theirs)):
            stops = [head for head in heads if _stops(head, jumps)]
            if (
                len(stops) > sum(_stops(head, jumps) for head in other)
                and stops[0] not in site.twins
            ):
                why = "a loop or callback around the change differs, so its exit goes elsewhere"
                sides = (stops[0], None) if body is site.theirs else (None, stops[0])
                yield site.mismatch("context_block_differs", why, change, *sides)


def is_callback(head: Statement) -> bool:
    """Or a subshell, as the end of a pipeline is."""
    is_piped = "|" in head.words and head.first not in CONDITIONS
    return is_piped or not (head.is_condition or head.first in LOOPS | ALTERNATIVES)


def _stops(head: Statement, jumps: set[str]) -> bool:
    """Whether one of the jumps goes no further than this block."""
    if is_callback(head):
        return bool(jumps)
    return (
        bool(jumps & {"break", "continue"})
        if head.first in LOOPS
        else head.first == "switch" and "break" in jumps
    )


def _bounds_differ(theirs: Words, ours: Words, subjects: set[str]) -> bool:
    """A clause about one of the change's subjects has other numbers or operators here."""

    def clauses(words: Words) -> set[Words]:
        runs = groupby(words[1:], key=("&&", "||", "and", "or", ";").__contains__)
        parts = [tuple(run) for _, run in runs]
        return {
            tuple(w for w in part if w in subjects or not (is_name(w) or w in "(),.->"))
            for part in parts
            if not subjects.isdisjoint(part) and not expressions.callees(part)
        }

    return bool(clauses(ours) - clauses(theirs)) and bool(clauses(theirs) - clauses(ours))


def _leaves_out(site: Site, change: Change, head: Statement, paths: list[Path]) -> bool:
    """Something that upstream runs only after the change can run without our block."""
    stops_all = any(each.first in LEAVES for each in change.theirs.body[-1:])
    for each in site.theirs.statements:
        twin = site.twins.get(each)
        if twin and dominates(change.theirs, each) and head not in (twin, *twin.heads()):
            is_work = each.first not in JUMPS and not each.opens and not only_reports(each.key)
            is_call = is_work and bool(expressions.callees(each.key))
            is_stopped = stops_all and (is_call or _gives_something_away(each))
            is_protected = (is_stopped or touches(each, paths)) and not releases(each.key)
            if is_protected if paths else is_work or is_stopped:
                return twin.index > head.index and each not in site.new
    return False


def _outermost(site: Site) -> list[Change]:
    """One change for each block that the fix does not itself open."""
    by_block = {
        c.theirs.parent: c
        for c in reversed(site.changes)
        if c.theirs.first != DIRECTIVE and not only_reports(c.theirs.key)
    }
    return [change for block, change in by_block.items() if block not in site.new]


def _chain(body: Body, statement: Statement) -> list[Statement]:
    """The heads that decide whether and where a statement runs."""
    return [
        head
        for head in statement.heads()
        if head is not body.header
        and head.words
        and (
            head.is_condition
            or head.first in LOOPS | ALTERNATIVES - _PLAIN_BLOCKS
            or (not _CALLBACKS.isdisjoint(head.words) and not _is_named(body.code, head))
        )
        and head.first not in _PLAIN_BLOCKS
    ]


def _is_named(code: Code, head: Statement) -> bool:
    """The header of a function or class with a name."""
    return any(
        scope.start >= head.start - 1 for scope in code.scopes_around(head.end - 1, head.end)
    )


def _is_same_head(site: Site, theirs: Statement, ours: Statement, subjects: set[str]) -> bool:
    if is_callback(ours) and is_callback(theirs) and site.twins.get(ours) is theirs:
        return True
    return not site.pairing.matters(
        condition_of(theirs), condition_of(ours), subjects, strict=False
    )


def conditions_are_alike(site: Site) -> Iterator[Mismatch]:
    """The change is compiled whenever the code that it protects is."""
    for change in _outermost(site):
        theirs = site.theirs.code.conditions_at(change.theirs.start)
        for branch in site.ours.code.conditions_at(change.ours.start):
            if spelt(site.ours.code, branch) in [spelt(site.theirs.code, b) for b in theirs]:
                continue
            if why := _why_it_counts(site, change, branch):
                at = site.ours.code.text.rfind(
                    branch.rpartition("\n")[2] + "\n", 0, change.ours.start
                )
                line = site.ours.code.line_of(at)
                spot = Spot(site.ours.path, range(line, line + 1))
                yield site.mismatch("context_condition_differs", why, change, None, spot)


def _why_it_counts(site: Site, change: Change, branch: str) -> str | None:
    code, scope = site.ours.code, site.ours.scope
    if scope and branch not in code.conditions_at(scope.start):
        uses = uses_after(site.ours, change.ours, site.guarded(change.theirs))
        if any(branch not in code.conditions_at(each.start) for each in uses[:2]):
            return "the check is under an #if here, and the code that it protects is not"
    elif scope and len(code.scopes_by_name[scope.name]) > len(
        site.theirs.code.scopes_by_name.get(scope.name, [scope])
    ):
        return f"{site.ours.name} has another version here, under another #if"
    opening = code.text.rfind(branch.partition("\n")[0] + "\n", 0, change.ours.start)
    is_whole = scope and branch in code.conditions_at(scope.start)
    has_stand_in = not is_whole or any(
        branch not in code.conditions_at(at)
        for at in code.occurrences(code.lexicon[site.ours.name])
    )
    if has_stand_in and code.conditions.forks(opening, change.ours.start):
        return "the change is in one branch of an #if that upstream lacks"
    words = spelt(code, branch)
    if len(words) == 3 and not is_switched_on(site.ours, words[2]):
        return f"the change is under {words[2]}, which nothing here defines"
    return None


def _gives_something_away(statement: Statement) -> bool:
    """A `return` of a call's result or of a field."""
    return statement.first == "return" and any(
        (each.is_call or len(each.path) > 1) and not expressions.is_constant(each.path[-1])
        for each in expressions.mentions(statement.key)
    )
