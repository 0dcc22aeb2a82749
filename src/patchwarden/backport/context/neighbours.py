"""The statements beside a change, merged with it, or that get past its guard."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.exits import releases
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Body, Change, Mismatch, Site
from patchwarden.backport.context.variables import naming_any, touches, uses_after
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words
from patchwarden.syntax.outline.statements import JUMPS, Statement

_NEAR = 2
"""So many uses after a guard are taken to be what it was written for."""


def merged_statements_are_alike(site: Site) -> Iterator[Mismatch]:
    """Upstream's tokens went into a statement that reads otherwise here."""
    for change in site.changes:
        theirs, ours = change
        if theirs.key == ours.key or theirs is site.theirs.header or only_reports(theirs.key):
            continue
        if _is_table(theirs):
            continue  # its rows are placed as hunks are
        subjects = set(theirs.key) - site.old_words
        sides = (_computed(each) for each in change)
        if site.pairing.matters(next(sides), next(sides), subjects, strict=theirs.is_condition):
            why = "the change was merged into a statement that does something else here"
            yield site.mismatch("context_statement_merged", why, change, theirs, ours)


def _is_table(statement: Statement) -> bool:
    return ("=", "{") in pairwise(statement.key) or ("=", "[") in pairwise(statement.key)


def _computed(statement: Statement) -> Words:
    """Without the type of a variable that it declares, for which another rule answers."""
    key = statement.key
    at = key.index("=") if "=" in key and not statement.opens else 0
    return key[at - 1 :] if at > 1 and all(map(str.isidentifier, key[at - 2 : at])) else key


def guarded_uses_are_alike(site: Site) -> Iterator[Mismatch]:
    """What follows a guard uses the checked value as upstream's code does."""
    for change in site.changes if not site.is_alike else ():
        paths = _checked(site, change)
        subjects = {path[-1] for path in paths}
        fix = {each.ours for each in site.changes}
        uses = [each for each in uses_after(site.ours, change.ours, paths) if each not in fix]
        known = {each.key for each in uses_after(site.theirs, change.theirs, paths)}
        shared = 0
        for use in uses:
            twin = site.twins.get(use)
            name = next(path[-1] for path in paths if touches(use, [path]))
            is_rewritten = _rewrites(use, paths)
            if use.key in known:
                shared += 1
            elif twin and site.pairing.matters(twin.key, use.key, subjects, strict=is_rewritten):
                why = f"after the check, {name} is used in another way here"
                yield site.mismatch("context_use_differs", why, change, twin, use)
            elif twin:
                shared += 1
            elif use is not uses[-1] and (is_rewritten or (not shared and _is_bare_call(use))):
                why = f"after the check, {name} is changed by a statement that upstream lacks"
                yield site.mismatch("context_use_differs", why, change, None, use)
            elif is_rewritten and use.first == "return":
                why = f"after the check, {name} is used in another way here"
                yield site.mismatch("context_use_differs", why, change, None, use)
            if shared >= _NEAR:
                break


def nothing_gets_past_the_guard(site: Site) -> Iterator[Mismatch]:
    """No statement of our own does the guarded thing where the guard does not protect it."""
    fix = {each.ours for each in site.changes}
    for change in site.changes if not site.is_alike else ():
        paths = _checked(site, change)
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
        acts = {name for each in uses[:_NEAR] for name in expressions.callees(each.key)}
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
                is_new = is_new or not _rewrites(each, [path])
            elif is_new and not acts.isdisjoint(expressions.callees(each.key)):
                yield each


def _checked(site: Site, change: Change) -> list[Path]:
    """What a guard looks at, or what a statement cleans: `name = quote(name)`, `check(name)`."""
    statement = change.theirs
    if guarded := site.guarded(statement):
        return guarded
    subjects = site.subjects(statement)
    if _is_bare_call(statement) and not set(expressions.callees(statement.key)) & site.old_words:
        return subjects
    cleaned = expressions.written(statement.key)
    return [path for path in subjects if path in cleaned and statement.key.count(path[-1]) > 1]


def _exposed(body: Body, guard: Statement, paths: list[Path]) -> list[Statement]:
    """Uses that can run without the guard having run."""
    block = guard.parent
    return [
        each
        for each in naming_any(body, paths)
        if touches(each, paths)
        and (each.index < guard.index or (block is not None and block not in each.heads()))
        and not only_reports(each.key)
    ]


def _does_the_guarded_thing(use: Statement, protected: list[Statement], paths: list[Path]) -> bool:
    """It is like a protected statement, or it acts on the value on a path of its own."""
    if use.is_condition and not expressions.callees(use.key) and "[" not in use.key:
        return False
    if set(expressions.written(use.key)) & set(paths):
        return False  # the rule on values answers for it
    names = _names(use) - {name for path in paths for name in path}
    if any(names & _names(each) for each in protected[:_NEAR] if not each.is_condition):
        return True
    if any(len(path) > 1 for path in expressions.written(use.key)) and use.key[-1] in paths[0]:
        return True  # it keeps the value as it came
    block = use.parent
    leaves = use.first in JUMPS or bool(block and block.parent and block.body[-1].first in JUMPS)
    return leaves and len(use.key) > 2 and not releases(use.key)


def _names(statement: Statement) -> set[str]:
    return {each.path[-1] for each in expressions.mentions(statement.key)}


def _rewrites(statement: Statement, paths: list[Path]) -> bool:
    """It gives a path a value that is computed from the old one."""
    key = statement.key
    return any(
        path in paths and (key.count(path[-1]) > 1 or "=" not in key)
        for path in expressions.written(key)
    )


def _is_bare_call(statement: Statement) -> bool:
    found = expressions.mentions(statement.key)
    return bool(found) and found[0].is_call and not found[0].start
