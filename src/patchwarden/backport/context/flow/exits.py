"""What the result that a change gives back means."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context import results
from patchwarden.backport.context.data.variables import reaching, same_value
from patchwarden.backport.context.flow.handlers import leaving_finals
from patchwarden.backport.context.lookup.owners import Use
from patchwarden.backport.context.lookup.resolution import meanings
from patchwarden.backport.context.names.values import values_among
from patchwarden.backport.context.sides import counterparts
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words
from patchwarden.syntax.outline.statements import (
    LOOPS,
    RAISES,
    Statement,
    dominates,
)


def results_mean_the_same(site: Site) -> Iterator[Mismatch]:
    """A new `return` speaks the convention of the function that it is in."""
    theirs, ours = site.theirs, site.ours
    fix = {statement for change in site.changes for statement in change}
    for change in site.changes if not site.is_alike else ():
        if "return" not in change.theirs.key:
            continue
        types = [body.signature.result if body.signature else None for body in (theirs, ours)]
        if None not in types and _is_another_type(*map(str, types)):
            why = (
                f"{ours.name} has another return type here, so the new return means something else"
            )
            yield site.mismatch("context_result_differs", why, change, theirs.header, ours.header)
            continue
        others = [[each for each in body.statements if each not in fix] for body in (theirs, ours)]
        if witnesses := _conventions_differ(change.theirs, *others):
            why = f"{ours.name or 'the code'} reports success and failure in another way here"
            yield site.mismatch("context_result_differs", why, change, *witnesses)


def _is_another_type(theirs: str, ours: str) -> bool:
    def is_pointer(name: str) -> bool:
        return "*" in name or name.endswith("Ptr")

    theirs, ours = (each.partition(" where ")[0] for each in (theirs, ours))
    return theirs != ours and not (is_pointer(theirs) and is_pointer(ours))


def _conventions_differ(
    new: Statement, theirs: list[Statement], ours: list[Statement]
) -> tuple[Statement | None, Statement | None] | None:
    """The returns that show it: the last ones differ, or we never answer as the new one does."""
    their_returns, our_returns = results.returns(theirs), results.returns(ours)
    kinds = results.kinds_of(results.given_back(new))
    lasts = [
        results.kinds_of(each[-1].key[1:]) if each else set()
        for each in (their_returns, our_returns)
    ]
    are_known = all(each and results.UNKNOWN not in each for each in lasts)
    are_known = are_known and not all(map(expressions.is_constant, lasts[0] | lasts[1]))
    if are_known and lasts[0] != lasts[1] and (kinds & lasts[1] or not lasts[0] & lasts[1]):
        return their_returns[-1], our_returns[-1]
    answers = [[each for each in side if each.key[1:]] for side in (their_returns, our_returns)]
    if (
        results.given_back(new)
        and answers[0]
        and not answers[1]
        and not any(each.is_value for each in ours)
    ):
        return answers[0][-1], None  # our callers have no result to look at
    their_kinds, our_kinds = results.results_of(theirs), results.results_of(ours)
    if results.UNKNOWN in kinds or kinds & our_kinds or not kinds & their_kinds:
        return None
    own = our_kinds - their_kinds - {results.UNKNOWN}
    witness = next((each for each in our_returns if results.kinds_of(each.key[1:]) & own), None)
    witness = witness or next((each for each in ours if each.first in RAISES), None)
    alike = (each for each in their_returns if results.kinds_of(each.key[1:]) & kinds)
    is_named = any(map(expressions.is_constant, kinds))  # one more of many error codes
    return (next(alike, None), witness) if witness and not is_named else None


def results_start_alike(site: Site) -> Iterator[Mismatch]:
    """A variable that a new exit gives back, at once or after its loop, holds the same by then.
    So does one whose assignment a changed condition can skip."""
    for change in site.changes if not site.is_alike else ():
        way_out = change.theirs
        skipped = [s for s in way_out.body if s not in site.new] if way_out.is_condition else []
        unset = {path for each in skipped for path in expressions.written(each.key)}
        if unset or way_out.first in ("break", "continue"):
            outermost = site.theirs.header.body if site.theirs.header else []
            way_out = next((s for s in outermost if s.first == "return" or s.is_value), way_out)
        is_result = way_out.first == "return" or (way_out.is_value and way_out is not change.theirs)
        if is_result and not expressions.callees(way_out.key):
            for path in expressions.operands(way_out.key):
                if len(path) == 1 and site.theirs.owns(path[0]) and (path in unset or not unset):
                    yield from same_value(site, change, change, path)
        if way_out.key == ("return",):
            for path in _named_results(site.theirs):
                yield from same_value(site, change, change, path)


def _named_results(body: Body) -> list[Path]:
    """The `ok` of Go's `func Check() (ok bool)`, which a bare `return` gives back."""
    words = body.header.words if body.header else ()
    openings = [at + 1 for at, pair in enumerate(pairwise(words)) if pair == (")", "(")]
    parts = expressions.split(words[openings[-1] + 1 : -1]) if openings else []
    return [part[:1] for part in parts]


def results_are_not_replaced(site: Site) -> Iterator[Mismatch]:
    """No `defer` or `finally` of our own puts another result in the place of a new one."""
    exits = [change for change in site.changes if change.theirs.first == "return"]
    for change in exits[-1:] if not site.is_alike else ():
        ours = _replacers(site.ours, change.ours)
        if ours and len(ours) > len(_replacers(site.theirs, change.theirs)):
            why = "code that runs after the new return replaces its result here"
            yield site.mismatch("context_result_differs", why, change, None, ours[-1])


def _replacers(body: Body, way_out: Statement) -> list[Statement]:
    """A deferred write counts if nothing has looked at the result before it."""
    found = leaving_finals(way_out)
    deferred = [each for each in body.naming("defer") if dominates(each, way_out)]
    for (name,) in filter(None, _named_results(body)) if deferred else ():
        for block in deferred:
            first = next((each for each in block.inside() if name in each.words), None)
            if first and first.parent is block and first.words.count(name) == 1:
                is_set = "=" in first.words and (name,) in expressions.written(first.words)
                found += [first] if is_set and not first.opens else []
    return found


def callbacks_are_called_alike(site: Site) -> Iterator[Mismatch]:
    """A parameter that the fix calls gets its arguments in the same places from our other calls."""
    changes = site.changes if not site.is_alike and site.theirs.signature else ()
    called = {name: each for each in changes for name in expressions.callees(each.theirs.key)}
    for parameter in site.theirs.signature.parameters if site.theirs.signature else ():
        name = parameter.name
        for theirs in site.theirs.naming(name) if name in called else ():
            ours = site.twins.get(theirs) if theirs not in site.new else None
            if ours and _are_moved(_arguments(theirs, name), _arguments(ours, name)):
                why = f"{name} is given its arguments in other places here"
                yield site.mismatch("context_result_differs", why, called[name], theirs, ours)


def _arguments(statement: Statement, name: str) -> list[Words]:
    key = statement.key
    calls = (
        each.end for each in expressions.mentions(key) if each.is_call and each.path == (name,)
    )
    at = next(calls, None)
    return expressions.split(key[at + 1 : expressions.closing(key, at)]) if at else []


def _are_moved(theirs: list[Words], ours: list[Words]) -> bool:
    places = {argument: at for at, argument in enumerate(ours)}
    return any(
        argument in places and ours[at : at + 1] != [argument] and expressions.mentions(argument)
        for at, argument in enumerate(theirs)
    )


def codes_fail_alike(site: Site) -> Iterator[Mismatch]:
    """A named code that a new exit gives back may be any number, but zero only on both sides."""
    codes = {
        change.theirs.key[1]: change
        for change in site.changes
        if change.theirs.first == "return" and len(change.theirs.key) == 2
    }
    for name, change in codes.items():
        if expressions.is_name(name) and expressions.is_constant(name):
            theirs, ours = (values_among(side) for side in meanings(site, Use(name)))
            for one, others in counterparts(theirs, ours):
                sign = _sign(one.definition.value)
                if sign and all(_sign(each.definition.value) not in (sign, "") for each in others):
                    why = f"{name} has another sign here, or is zero on one side only"
                    spots = one.spot, others[0].spot
                    yield site.mismatch("context_definition_differs", why, change, *spots)


def _sign(value: Words) -> str:
    return next(iter(results.kinds_of(value) & {"zero", "positive", "negative"}), "")


def what_is_set_is_read(site: Site) -> Iterator[Mismatch]:
    """A variable that the fix sets, and that upstream then reads, reaches a reader here too."""
    for change in site.changes if not site.is_alike else ():
        is_assignment = "=" in change.theirs.key and not change.theirs.opens
        is_assignment = is_assignment and not site.is_table(change.theirs)
        for path in expressions.written(change.theirs.key) if is_assignment else ():
            theirs = _reader(site.theirs, change.theirs, path) if len(path) == 1 else None
            if theirs and theirs not in site.new and not _reader(site.ours, change.ours, path):
                later = (s for s in site.ours.naming(path[0]) if s.index > change.ours.index)
                why = f"nothing here reads the value that the change gives {path[0]}"
                shown = next(later, None)
                yield site.mismatch("context_result_differs", why, change, theirs, shown)


def _reader(body: Body, write: Statement, path: Path) -> Statement | None:
    """A statement that can see a write, as any of its loop can."""
    loops = [head for head in write.heads() if head.first in LOOPS]
    for each in body.naming(path[0]):
        reads = each.key.count(path[0]) - (
            "=" in each.key and path in expressions.written(each.key)
        )
        if reads > 0 and each is not write:
            is_in_loop = any(loop in (each, *each.heads()) for loop in loops)
            if is_in_loop or write in reaching(body, each, path):
                return each
    return None
