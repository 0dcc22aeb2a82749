"""What is released on the way out that a change takes."""

import re
from collections.abc import Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.data.variables import naming_any, reaching, same_value, touches
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Body, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Path, Words
from patchwarden.syntax.outline.idioms import Reach
from patchwarden.syntax.outline.statements import (
    DIRECTIVE,
    HANDLERS,
    JUMPS,
    Statement,
    dominates,
    flows_to,
)

_RELEASES = re.compile(
    r"(?i)unlock|release|free|close|unref|destroy|leave|dispose|cleanup|rollback|restore|decref"
    r"|^put_|_put$|^pop|^end|_end$|^done$|^drop$|^rm$|^rmdir$|^umount$"
)
_TAKES = re.compile(r"(?i)lock|acquire|begin|enter|push|ref$|^get_|mount|^mkdir$")
_SETS_STATE = re.compile(r"^set\w*[ug]id$|mask$|chdir$|^setlocale$")
"""A call that changes the process, and that is made again to change it back."""


def labels_do_the_same(site: Site) -> Iterator[Mismatch]:
    """After a new `goto`, the same is cleaned up and the same is returned."""
    for change in site.changes if not site.is_alike else ():
        if change.theirs.first != "goto":
            continue
        theirs, ours = _tail(site.theirs, change.theirs), _tail(site.ours, change.ours)
        label, our_keys = change.ours.words[-1], {each.key for each in ours}
        for each in theirs:
            twin = site.twins.get(each)
            if each.key in our_keys or only_reports(each.key) or each in site.new:
                continue
            if twin in ours and twin:
                if site.pairing.matters(each.key, twin.key, set(), strict=False):
                    why = f"the code at the label {label} does something else here"
                    yield site.mismatch("context_cleanup_differs", why, change, each, twin)
            elif not each.opens and _applies_here(site, each):
                moved = next((s for s in site.ours.statements if s.key == each.key), None)
                why = f"the label {label} does not clean up here what it does upstream"
                yield site.mismatch("context_cleanup_differs", why, change, each, moved)
        for each in ours:
            if each not in site.twins and (name := _wrongly_released(site, change.ours, each)):
                why = f"the label {label} releases {name} here, which is not held at the new goto"
                yield site.mismatch("context_cleanup_differs", why, change, None, each)
        for last in results.returns(theirs)[-1:]:
            for path in expressions.operands(last.key):
                yield from same_value(site, change, change, path)
                for each in ours:
                    if path in expressions.written(each.key) and each not in site.twins:
                        why = f"the label {label} changes the result here"
                        yield site.mismatch("context_cleanup_differs", why, change, None, each)


def _wrongly_released(site: Site, jump: Statement, statement: Statement) -> str | None:
    """A variable that was released just before a jump, or that has no value yet."""
    before = [each for each in (jump.parent.body if jump.parent else []) if each.index < jump.index]
    for path in expressions.operands(statement.key)[-1:] if releases(statement.key) else ():
        last = next((each for each in reversed(before) if touches(each, [path])), None)
        local = site.ours.local(path[0], jump) if len(path) == 1 else None
        is_c = site.ours.code.language.idioms.reach == Reach.HEADERS
        is_unset = (
            is_c
            and local
            and local[0] is not site.ours.header
            and "*" in local[1].type
            and not reaching(site.ours, jump, path)
        )
        if is_unset or (last and releases(last.key)):
            return path[-1]
    return None


def what_is_released_is_held(site: Site) -> Iterator[Mismatch]:
    """What the fix unlocks was locked here, if upstream's function locks it."""
    for change in site.changes if not site.is_alike else ():
        paths = expressions.operands(change.theirs.key)[-1:]
        theirs = _taker(site.theirs, change.theirs, paths) if releases(change.theirs.key) else None
        if theirs and theirs not in site.twins and not _taker(site.ours, change.ours, paths):
            why = f"the change releases {paths[0][-1]}, which is not taken before it here"
            yield site.mismatch("context_cleanup_differs", why, change, theirs, None)


def guards_are_kept(site: Site) -> Iterator[Mismatch]:
    """Rust's `let _guard = lock()` holds to the end of its block, and `let _ = lock()` does not."""
    for ours in site.ours.naming("_") if not site.is_alike else ():
        theirs = site.twins.get(ours) if ours.words[:3] == ("let", "_", "=") else None
        if not theirs or theirs.first != "let" or theirs.key[0] == "_":
            continue
        held = (change for change in site.changes if dominates(theirs, change.theirs))
        calls = expressions.callees(ours.key)
        is_guard = theirs.key[0].startswith("_") or any(map(_TAKES.search, calls))
        if calls and is_guard and (change := next(held, None)):
            why = f"what upstream holds in {theirs.key[0]} is dropped before the change here"
            yield site.mismatch("context_cleanup_differs", why, change, theirs, ours)


def _taker(body: Body, release: Statement, paths: list[Path]) -> Statement | None:
    takers = (
        each
        for each in naming_any(body, paths)
        if each is not body.header
        and each.index < release.index
        and any(map(_TAKES.search, expressions.callees(each.key)))
        and not releases(each.key)
    )
    return next(takers, None)


def _tail(body: Body, jump: Statement) -> list[Statement]:
    """What runs from a `goto`'s label to the way out."""
    label = next((s for s in body.statements if s.is_label and s.words == jump.words[1:]), None)
    tail: list[Statement] = []
    for each in body.statements if label else ():
        if label and each.index > label.index and not each.is_label and each.first != DIRECTIVE:
            tail.append(each)
            if each.first in JUMPS and (
                each.parent is label.parent or each.parent in label.heads()
            ):
                break
    return tail


def _applies_here(site: Site, statement: Statement) -> bool:
    """Cleaning up a variable that our function lacks is no loss."""
    paths = expressions.operands(statement.key)
    return all(name in site.pairing.our_words for path in paths for name in path if name)


def nothing_is_left_held(site: Site) -> Iterator[Mismatch]:
    """We release nothing by hand, after a new exit, that upstream has no need to."""
    for change in site.changes if not site.is_alike else ():
        way_out = change.ours
        if JUMPS.isdisjoint(way_out.key) and way_out.key[-1:] != ("?",):
            continue
        block = way_out.parent.body if way_out.parent else []
        on_the_way = [*(s for s in block if s.index < way_out.index), *_tail(site.ours, way_out)]
        done = {each.key for each in on_the_way}
        done |= {s.key for s in _skipped(site.theirs, change.theirs)}
        for each in _skipped(site.ours, way_out):
            twin = site.twins.get(each)
            is_shared = twin and twin.index > change.theirs.index and releases(twin.key)
            is_shared = is_shared and twin and not _always_runs(twin)
            if each.key not in done and not is_shared and (held := _undoes(site, each, way_out)):
                why = f"the new exit skips the release of {held}, which is done by hand here"
                yield site.mismatch("context_cleanup_differs", why, change, None, each)


def _skipped(body: Body, way_out: Statement) -> list[Statement]:
    """What would have run later, but for an exit. A `finally` runs all the same."""
    guard = way_out.parent if way_out.parent and way_out.parent.is_condition else way_out
    loop = next((each for each in way_out.heads() if each.first in ("for", "while", "do")), None)
    return [
        each
        for each in body.statements
        if each.index > way_out.index
        and flows_to(guard, each)
        and (way_out.first not in ("break", "continue") or loop in each.heads())
        and not _always_runs(each)
        and not any(head.first in HANDLERS and head.index > guard.index for head in each.heads())
    ]


def _always_runs(statement: Statement) -> bool:
    return any(head.first == "finally" for head in statement.heads())


def releases(words: Words) -> bool:
    return any(map(_RELEASES.search, expressions.callees(words)))


def _undoes(site: Site, statement: Statement, way_out: Statement) -> str | None:
    """The name of what a statement gives up, if that was taken before the exit."""
    key = statement.key
    is_reset = key[-1:] == ("--",) or key[-2:] in (
        ("-=", "1"),
        ("=", "0"),
        ("=", "false"),
        ("=", "False"),
    )
    called, is_release = expressions.callees(key), releases(key)
    setter = list(filter(_SETS_STATE.search, called))
    setter += (name[2:] for name in called if name.startswith("un"))
    if statement.opens or not (is_release or is_reset or setter):
        return None
    paths = expressions.operands(key) if is_release or is_reset else []
    for earlier in site.ours.statements:
        if earlier is site.ours.header or not dominates(earlier, way_out) or earlier.opens:
            continue
        calls = expressions.callees(earlier.key)
        takes = any(map(_TAKES.search, calls))
        if setter and setter[0] in calls:
            return "the state that was set"
        for path in paths[-1:]:
            is_written = path in expressions.written(earlier.key)
            is_raised = bool(earlier.key) and earlier.key[-1] in ("++", "1", "true", "True")
            if is_written and (is_raised if is_reset else bool(calls)):
                return path[-1]
            if takes and not is_reset and path in expressions.operands(earlier.key):
                return path[-1]
        if takes and not paths and is_release:
            return calls[0]
    return None
