"""The statements that a change is merged with, and those that follow its guard."""

from collections.abc import Iterator
from itertools import pairwise

from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.backport.context.variables import touches, uses_after
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words
from patchwarden.syntax.outline.statements import Statement

NEAR = 2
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
        paths = checked(site, change)
        subjects = {path[-1] for path in paths}
        fix = {each.ours for each in site.changes}
        uses = [each for each in uses_after(site.ours, change.ours, paths) if each not in fix]
        known = {each.key for each in uses_after(site.theirs, change.theirs, paths)}
        shared = 0
        for use in uses:
            twin = site.twins.get(use)
            name = next(path[-1] for path in paths if touches(use, [path]))
            is_rewritten = rewrites(use, paths)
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
            if shared >= NEAR:
                break


def checked(site: Site, change: Change) -> list[Path]:
    """What a guard looks at, or what a statement cleans: `name = quote(name)`, `check(name)`."""
    statement = change.theirs
    if guarded := site.guarded(statement):
        return guarded
    subjects = site.subjects(statement)
    if _is_bare_call(statement) and not set(expressions.callees(statement.key)) & site.old_words:
        return subjects
    cleaned = expressions.written(statement.key)
    return [path for path in subjects if path in cleaned and statement.key.count(path[-1]) > 1]


def rewrites(statement: Statement, paths: list[Path]) -> bool:
    """It gives a path a value that is computed from the old one."""
    key = statement.key
    return any(
        path in paths and (key.count(path[-1]) > 1 or "=" not in key)
        for path in expressions.written(key)
    )


def _is_bare_call(statement: Statement) -> bool:
    found = expressions.mentions(statement.key)
    return bool(found) and found[0].is_call and not found[0].start
