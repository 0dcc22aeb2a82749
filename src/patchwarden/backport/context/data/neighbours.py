"""The statements that a change is merged with, and those that follow its guard."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from patchwarden.backport.context.data.rows import without_unrelated_rows
from patchwarden.backport.context.data.variables import touches, uses_after
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.lookup.owners import imports_of
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import ORDERINGS, Path, Words, closing, is_text
from patchwarden.syntax.outline.statements import JUMPS, Statement

NEAR = 2
"""So many uses after a guard are taken to be what it was written for."""
_BIND_LOOSER = expressions.ASSIGNMENTS | frozenset("? ?? , => if unless xor".split())
_JOINTS = _BIND_LOOSER | frozenset("&& || and or".split())
_EDITS = re.compile(r"(?i)replace|^g?sub|^tr$|^sed$|translate|strip|trim|remove|delete|code$")


class _Chain(NamedTuple):
    """Operands that one operator joins, after a keyword if there is one."""

    keyword: str
    joint: str
    operands: set[Words]


def merged_statements_are_alike(site: Site) -> Iterator[Mismatch]:
    """Upstream's tokens went into a statement that reads otherwise here."""
    for change in site.changes:
        theirs, ours = change
        if theirs.key == ours.key or theirs is site.theirs.header or only_reports(theirs.key):
            continue
        if site.is_table(theirs) or theirs.key[:3] == ("#", "!", "["):
            continue  # its rows are placed as hunks are
        if _only_joins_a_chain(site, change):
            continue
        subjects = set(theirs.key) - site.old_words
        wanted, strict = _computed(theirs, theirs.key), theirs.is_condition
        if all(
            site.pairing.matters(wanted, _computed(ours, key), subjects, strict=strict)
            for key in (ours.key, without_unrelated_rows(site, change))
        ):
            why = "the change was merged into a statement that does something else here"
            yield site.mismatch("context_statement_merged", why, change, theirs, ours)


def _only_joins_a_chain(site: Site, change: Change) -> bool:
    """The fix turns `a` into `a && b`, and ours is `c && a && b`: `b` binds as it does upstream.

    Not if `c` uses what `b` checks, or makes a refusal rarer.
    """
    theirs, ours = (_chain(each) for each in change)
    if not (theirs and ours and theirs.keyword == ours.keyword and _extends(ours, theirs)):
        return False
    parent, at = site.file.parent, change.theirs.start
    edits = (each for each in site.edits if each.b0 <= at < each.b1)
    olds = [s for edit in edits for s in parent.language.idioms.outline(parent, edit.a0, edit.a1)]
    kept = (_chain(each, theirs.joint) for each in olds)
    old = next((each.operands for each in kept if each and _extends(theirs, each)), None)
    if old is None:
        return False
    checked = [path for each in theirs.operands - old for path in expressions.operands(each)]
    used = [path for each in ours.operands - theirs.operands for path in expressions.operands(each)]
    last = [word.lower() for each in change.theirs.body[-1:] for word in each.key]
    refuses = (
        theirs.joint in ("&&", "and") and last[:1] and last[0] in JUMPS and last[1:] != ["true"]
    )
    return not refuses and not any(use[: len(path)] == path for use in used for path in checked)


def _extends(longer: _Chain, shorter: _Chain) -> bool:
    return longer.joint == shorter.joint and longer.operands > shorter.operands


def _chain(statement: Statement, joint: str = "") -> _Chain | None:
    keyword = statement.first if statement.first in ("if", "elif", "while", "return") else ""
    words = statement.key[bool(keyword) :]
    found = {each for each in _JOINTS if len(expressions.split(words, each)) > 1} or {joint}
    if len(found) > 1 or not found <= _JOINTS - _BIND_LOOSER:
        return None
    return _Chain(keyword, min(found), set(expressions.split(words, min(found))))


def _computed(statement: Statement, key: Words) -> Words:
    """Without the type of a variable that it declares, for which another rule answers."""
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
            elif twin and (
                site.pairing.matters(twin.key, use.key, subjects, strict=is_rewritten)
                or _is_edited(use, paths) > _is_edited(twin, paths)
                or (not shared and _acts_otherwise(site, change, twin, use))
            ):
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


def _is_edited(statement: Statement, paths: list[Path]) -> bool:
    """Whether it uses a checked text with something replaced or taken out."""
    key = statement.key
    return any(
        each.path[:-1] in paths or (key[each.end + 1 : closing(key, each.end)][-1:] in paths)
        for each in expressions.mentions(key)
        if each.is_call and _EDITS.search(each.path[-1])
    )


def _acts_otherwise(site: Site, change: Change, theirs: Statement, ours: Statement) -> bool:
    """A guarded value goes to another of the system's functions, or a cleaned one is quoted
    otherwise."""
    if not site.guarded(change.theirs):
        quotes = [
            {mark for word in each.key if is_text(word) for mark in "'\"" if mark in word[1:-1]}
            for each in (theirs, ours)
        ]
        return bool(quotes[0] - quotes[1])
    calls = [expressions.callees(each.key) for each in (theirs, ours)]
    return any(
        one != other and (one.endswith(other) or other.endswith(one)) and "_" not in one + other
        for one, other in zip(*calls, strict=False)
    )


def guarded_values_are_the_ones_used(site: Site) -> Iterator[Mismatch]:
    """What upstream does with the checked value, we do not do with another."""
    for change in site.changes if not site.is_alike else ():
        paths = checked(site, change)
        for use in uses_after(site.theirs, change.theirs, paths)[:NEAR]:
            twin = site.twins.get(use)
            names = {path[-1] for path in paths}
            if not twin or use in site.new or use.opens or not names.isdisjoint(twin.key):
                continue
            calls = expressions.callees(use.key)
            others = {each for each in twin.key if each not in use.key}
            if (
                calls
                and calls == expressions.callees(twin.key)
                and any(map(site.ours.owns, others))
            ):
                why = "what follows the check works on another variable here"
                yield site.mismatch("context_use_differs", why, change, use, twin)


def bounds_fit_our_indexes(site: Site) -> Iterator[Mismatch]:
    """A bound was chosen for upstream's indexes, so we write at no other that depends on it."""
    for change in site.changes if not site.is_alike else ():
        paths = site.guarded(change.theirs) if not ORDERINGS.isdisjoint(change.theirs.key) else []
        names = {path[-1] for path in paths}
        theirs = uses_after(site.theirs, change.theirs, paths)
        known = {index for each in (change.theirs, *theirs) for index in _indexes(each, names)}
        for use in uses_after(site.ours, change.ours, paths):
            if "=" in use.key and set(_indexes(use, names, use.key.index("="))) - known:
                why = "after the check, the checked value gives another index here"
                yield site.mismatch("context_use_differs", why, change, site.twins.get(use), use)


def _indexes(statement: Statement, names: set[str], end: int | None = None) -> Iterator[Words]:
    """The arithmetic in each pair of square brackets that has one of the names."""
    key = statement.key
    for at, word in enumerate(key[:end]):
        inside = key[at + 1 : expressions.closing(key, at)] if word == "[" else ()
        if not names.isdisjoint(inside):
            yield tuple(w for w in inside if w in names or w.isdigit() or w in ("+", "-", "*"))


def checked(site: Site, change: Change) -> list[Path]:
    """What a guard looks at, or what a statement cleans: `name = quote(name)`, `check(name)`."""
    statement = change.theirs
    if guarded := site.guarded(statement):
        return [path for path in guarded if not _is_no_input(site, path)]
    subjects = [path for path in site.subjects(statement) if not _is_no_input(site, path)]
    if _is_bare_call(statement) and not set(expressions.callees(statement.key)) & site.old_words:
        return subjects
    cleaned = expressions.written(statement.key)
    return [path for path in subjects if path in cleaned and statement.key.count(path[-1]) > 1]


def _is_no_input(site: Site, path: Path) -> bool:
    """Go's `err`, which every call sets anew, or a module whose function the guard calls."""
    body = site.theirs
    if ".".join(path) in body.code.language.idioms.error_names:
        return True
    return len(path) == 1 and not body.owns(path[0]) and bool(imports_of(body, path[0]))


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
