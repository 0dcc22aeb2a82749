"""Ways past a new guard that only the candidate has."""

from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.data.neighbours import NEAR, checked, rewrites
from patchwarden.backport.context.data.variables import naming_any, touches, uses_after
from patchwarden.backport.context.flow.cleanup import releases
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path
from patchwarden.syntax.outline.statements import JUMPS, Statement, are_apart, dominates


def nothing_gets_past_the_guard(site: Site) -> Iterator[Mismatch]:
    """No statement of our own does the guarded thing where the guard does not protect it."""
    fix = {each.ours for each in site.changes}
    for change in site.changes if not site.is_alike else ():
        paths = checked(site, change)
        protected = uses_after(site.theirs, change.theirs, paths)
        theirs = _exposed(site.theirs, change.theirs, paths)
        exposed = [each.key for each in theirs]
        is_used_later = any(each.index > change.theirs.index for each in theirs)
        for use in _exposed(site.ours, change.ours, paths):
            twin = site.twins.get(use)
            if use.key in exposed or use is site.ours.header or (twin and twin not in protected):
                continue
            is_moved_out = any(
                each.key == use.key and not each.is_condition and len(use.key) > 2
                for each in protected
            )
            is_own = use.index < change.ours.index or not is_used_later
            is_own = is_own and use not in fix
            if is_moved_out or (is_own and _does_the_guarded_thing(use, protected, paths)):
                name = next(path[-1] for path in paths if touches(use, [path]))
                why = f"{name} is also used here where the check does not protect it"
                yield site.mismatch("context_unguarded_use", why, change, None, use)


def new_values_are_checked_too(site: Site) -> Iterator[Mismatch]:
    """The checked variable gets no new value of our own for which the guarded call is repeated."""
    for change in site.changes if not site.is_alike else ():
        paths = site.guarded(change.theirs)
        uses = [each for each in uses_after(site.theirs, change.theirs, paths) if not each.opens]
        acts = {name for each in uses[:NEAR] for name in expressions.callees(each.key)}
        known = list(_unchecked(site.theirs, change.theirs, paths, acts))
        found = list(_unchecked(site.ours, change.ours, paths, acts))
        if len(found) > len(known):
            use = next((each for each in found if each not in site.twins), found[-1])
            name = next(path[-1] for path in paths if touches(use, [path]))
            why = f"{name} gets a new value after the check here, and is used again unchecked"
            yield site.mismatch("context_unguarded_use", why, change, None, use)


def _unchecked(
    body: Body, guard: Statement, paths: list[Path], acts: set[str]
) -> Iterator[Statement]:
    """Calls of `acts` on a value that was assigned since the last condition that looked at it."""
    for path in paths if acts else ():
        is_new = False
        for each in uses_after(body, guard, [path]):
            if each.is_condition:
                is_new = False
            elif path in expressions.written(each.key):
                is_new = is_new or not rewrites(each, [path])
            elif is_new and not acts.isdisjoint(expressions.callees(each.key)):
                yield each


def _exposed(body: Body, guard: Statement, paths: list[Path]) -> list[Statement]:
    """Uses that can run without the guard having run."""
    block = guard.parent
    return [
        each
        for each in naming_any(body, paths)
        if touches(each, paths)
        and (each.index < guard.index or (block is not None and block not in each.heads()))
        and not only_reports(each.key)
        and not are_apart(each, guard)
    ]


def _does_the_guarded_thing(use: Statement, protected: list[Statement], paths: list[Path]) -> bool:
    """It is like a protected statement, or it acts on the value on a path of its own."""
    if use.is_condition and not expressions.callees(use.key) and "[" not in use.key:
        return False
    if set(expressions.written(use.key)) & set(paths):
        return False  # the rule on values answers for it
    names = _names(use) - {name for path in paths for name in path}
    if any(names & _names(each) for each in protected[:NEAR] if not each.is_condition):
        return True
    if any(len(path) > 1 for path in expressions.written(use.key)) and use.key[-1] in paths[0]:
        return True  # it keeps the value as it came
    calls = [(name, "(") for name in expressions.callees(use.key)]
    return _leaves(use) and len(use.key) > 2 and not (calls and all(map(releases, calls)))


def _names(statement: Statement) -> set[str]:
    return {each.path[-1] for each in expressions.mentions(statement.key)}


def no_way_leads_round_the_guard(site: Site) -> Iterator[Mismatch]:
    """No `goto` of our own jumps over a guard, and no `return` gives out what it protects."""
    for change in site.changes if not site.is_alike and site.ours.scope else ():
        guard = change.theirs
        if not (site.guarded(guard) and guard.body and guard.body[-1].first in JUMPS):
            continue
        answers = [
            each
            for each in results.returns(site.theirs.statements)
            if dominates(guard, each) and each not in site.new and expressions.callees(each.key)
        ]
        asked = {path for each in answers for path in expressions.operands(each.key)}
        if served := _serves_the_object(site, change):
            why = "a path of our own uses what is checked, and leaves before the check"
            yield site.mismatch("context_unguarded_use", why, change, None, served)
        for each in site.ours.statements:
            if each.index > change.ours.index or each in site.twins or each.first not in JUMPS:
                continue
            is_answer = each.first == "return" and "[" in each.key and touches(each, list(asked))
            if is_answer or _lands_on_a_use(site, change, each) or _says_yes(site, change, each):
                why = "a path of our own goes round the check"
                yield site.mismatch("context_unguarded_use", why, change, None, each)


def _serves_the_object(site: Site, change: Change) -> Statement | None:
    """A guard on `item.owner` protects `item`: we hand that to the same function, and leave."""
    for whole in dict.fromkeys(path[:1] for path in checked(site, change) if len(path) == 2):
        uses = [s for s in uses_after(site.theirs, change.theirs, [whole]) if s not in site.new]
        acts = {name for each in uses[:NEAR] for name in _takers(each, whole[0])}
        earlier = (s for s in site.theirs.naming(whole[0]) if s.index < change.theirs.index)
        acts.difference_update(name for each in earlier for name in _takers(each, whole[0]))
        for each in site.ours.naming(whole[0]) if acts else ():
            is_own = each.index < change.ours.index and each not in site.twins
            if is_own and _leaves(each) and not acts.isdisjoint(_takers(each, whole[0])):
                return each
    return None


def _takers(statement: Statement, name: str) -> Iterator[str]:
    """The functions that it gives a variable to, or a field of that."""
    key = statement.key
    for each in expressions.mentions(key) if not (releases(key) or only_reports(key)) else ():
        if each.is_call and name in key[each.end : expressions.closing(key, each.end)]:
            yield each.path[-1]


def _leaves(statement: Statement) -> bool:
    block = statement.parent
    return statement.first in JUMPS or bool(
        block and block.parent and block.body[-1].first in JUMPS
    )


def _says_yes(site: Site, change: Change, way_out: Statement) -> bool:
    """The guard gives back one truth, and an `if` of our own gives the other for the same value."""
    refusal, condition = change.theirs.body[-1], way_out.parent
    answers = {"".join(each.key[1:]).lower() for each in (refusal, way_out)}
    is_own = condition and condition.is_condition and condition not in site.twins
    is_opposite = answers == {"true", "false"}
    subjects = [path for each in site.added for path in site.subjects(each)] if is_opposite else []
    return bool(condition and is_own and touches(condition, subjects))


def no_path_skips_the_new_step(site: Site) -> Iterator[Mismatch]:
    """The fix puts a step before a call, and no earlier path of our own makes that call."""
    for change in site.changes if not site.is_alike else ():
        step, following = change.theirs, change.theirs.next
        is_step = set(expressions.callees(step.key)) - site.old_words and not only_reports(step.key)
        if not is_step or not following or following in site.new or only_reports(following.key):
            continue
        calls = (each.path for each in expressions.mentions(following.key) if each.is_call)
        call = None if releases(following.key) else next(calls, None)
        theirs, ours = (
            [s for s in _calling(body, call) if s.index < at.index] if call else []
            for body, at in zip((site.theirs, site.ours), change, strict=True)
        )
        for each in ours[:1] if not theirs and ours and _leaves(ours[0]) else ():
            why = "a path of our own makes the call that follows the change, and leaves before it"
            yield site.mismatch("context_unguarded_use", why, change, None, each)


def _calling(body: Body, call: Path) -> Iterator[Statement]:
    for each in body.naming(call[-1]):
        if each is not body.header and any(e.path == call for e in expressions.mentions(each.key)):
            yield each


def _lands_on_a_use(site: Site, change: Change, jump: Statement) -> bool:
    labels = (s for s in site.ours.statements if s.is_label and s.words == jump.words[1:])
    label = next(labels, None) if jump.first == "goto" else None
    uses = uses_after(site.ours, change.ours, site.guarded(change.theirs))[:NEAR]
    return bool(
        label
        and label not in site.twins
        and label.index > change.ours.index
        and any(each.index > label.index and not releases(each.key) for each in uses)
    )
