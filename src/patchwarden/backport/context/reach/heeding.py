"""Calls that take a function's result, and still cannot notice the failure that the fix adds."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from patchwarden.backport.context import results
from patchwarden.backport.context.flow.handlers import swallowed
from patchwarden.backport.context.lookup.resolution import meanings, use_of
from patchwarden.backport.context.names.helpers import spot_in
from patchwarden.backport.context.reach.calls import (
    MAY_CALL,
    calling_form,
    calls_in,
    drops_result,
    files_to_ask,
    is_distinct,
    is_on_itself,
    is_private,
)
from patchwarden.backport.context.reach.error_codes import (
    new_codes,
    span_of,
    successes_of,
    takes_for_success,
)
from patchwarden.backport.context.sides import Found, counterparts
from patchwarden.backport.context.sites import Change, Mismatch, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.source_lines import Sought
from patchwarden.syntax.outline.statements import LEAVES, Statement

_DEFAULTS = "unwrap_or unwrap_or_default unwrap_or_else orElse orElseGet value_or catch ok".split()
_THEN_DEFAULTS = re.compile(rb"\([^;{]{0,300}\.(?:%s)\(" % "|".join(_DEFAULTS).encode())
_WRAPS = re.compile(r"Result|[oO]ption|expected")
_WAITS = frozenset("await return yield then".split())
_OPENS_A_CALLBACK = frozenset("func function => -> | ||".split())


class _Blindness(NamedTuple):
    """A way in which a call may miss one change's failure."""

    change: Change
    hint: Sought
    fits: Callable[[Statement], bool]
    why: str


def callers_notice_the_failure(site: Site) -> Iterator[Mismatch]:
    """No call of ours is blind to a new failure, unless one in upstream's file is too."""
    header, name = site.ours.header, site.ours.name
    if not header:
        return
    is_told_apart = is_distinct(site)
    is_local = is_private(site.ours, header.words) or not is_told_apart
    for change, hint, fits, why in (*_of_results(site), *_of_codes(site), *_of_scripts(site)):
        for their_path, path in files_to_ask(site, name, is_local, hint):
            calls = calls_in(site.ours, path, name) if site.ours.side.has(path, hint) else []
            blind = [
                each.spot
                for each in calls
                if (is_told_apart or is_on_itself(each.statement, name)) and fits(each.statement)
            ]
            known = calls_in(site.theirs, their_path, name) if blind else []
            if blind and not any(fits(each.statement) for each in known):
                shown = known[0].spot if known else None
                message = f"{name} can now fail, and a caller here {why}"
                yield site.mismatch("context_caller_differs", message, change, shown, blind[0])


def _can_fail(site: Site, statement: Statement) -> bool:
    is_guarded = statement.parent in site.new and statement.first in LEAVES
    is_guarded = is_guarded and statement.key != ("return",)
    return is_guarded or bool(results.raised(statement)) or statement.key[-1:] == ("?",)


def _of_results(site: Site) -> Iterator[_Blindness]:
    name, signature = site.ours.name, site.ours.signature
    for change in [each for each in site.changes if _can_fail(site, each.theirs)][:1]:
        if signature and signature.is_async:
            hint = calling_form(site, name, MAY_CALL)
            yield _Blindness(change, hint, lambda s: _is_unawaited(s, name), "does not await it")
        if signature and (signature.is_async or _WRAPS.search(signature.result)):
            hint, why = Sought(name, after=_THEN_DEFAULTS), "goes on with a default"
            yield _Blindness(change, hint, lambda s: _takes_a_default(s, name), why)


def _is_unawaited(call: Statement, name: str) -> bool:
    """Its promise is thrown away, or taken for its result."""
    start, _ = span_of(call.key, name)
    is_tested = call.is_condition and call.key[start - 1] in ("if", "!", "not", "&&", "||")
    is_dropped = call.key[:start] in ((), ("void",)) and not call.is_value
    return (is_tested or is_dropped) and _WAITS.isdisjoint(call.key)


def _takes_a_default(call: Statement, name: str) -> bool:
    """`f().unwrap_or(x)`, `f().catch(() => x)`, and an `f().ok()` that nothing tests."""
    rest = call.key[span_of(call.key, name)[1] :]
    rest = rest[2:] if rest[:2] == (".", "await") else rest
    if rest[:4] == (".", "ok", "(", ")") and (rest[4:] or call.is_condition or call.is_value):
        rest = rest[4:]
    words = {*rest, *(word for each in call.inside() for word in each.key)}
    is_passed_on = not words.isdisjoint((*LEAVES, "next", "reject"))
    return rest[:1] == (".",) and "".join(rest[1:2]) in _DEFAULTS and not is_passed_on


def _of_codes(site: Site) -> Iterator[_Blindness]:
    name = site.ours.name
    for code, change in new_codes(site).items():
        hint = calling_form(site, name, MAY_CALL)
        fits = partial(takes_for_success, name=name, failure=code, successes=successes_of(site))
        yield _Blindness(change, hint, fits, "takes the new result for success")


def _of_scripts(site: Site) -> Iterator[_Blindness]:
    """A new command that only `set -e` keeps from being passed over."""
    name, mode = site.ours.name, site.ours.code.language.idioms.modes.get("set -e")
    if not mode or not mode[0].search(site.theirs.side.files.read(site.theirs.path) or b""):
        return
    relying = [
        each
        for each in site.changes
        if mode[1].search(" ".join(each.theirs.words))
        and any(later.next for later in (each.ours, *each.ours.heads()[:-1]))
    ]
    for change in relying[:1]:
        why = "tests it, which switches set -e off inside"
        yield _Blindness(change, Sought(name), lambda call: _is_tested(call, name), why)


def _is_tested(call: Statement, name: str) -> bool:
    is_chained = not {"||", "&&"}.isdisjoint(call.key[span_of(call.key, name)[1] :])
    return is_chained or call.first in ("if", "elif", "while", "until", "!")


def callbacks_are_heeded(site: Site) -> Iterator[Mismatch]:
    """Where the fix makes a callback fail, the function that runs it heeds that as upstream's."""
    for change in site.changes:
        heads = change.theirs.heads() if _can_fail(site, change.theirs) else []
        head = next(filter(_opens_a_callback, heads), None)
        if not head or head is site.theirs.header:
            continue
        calls = [each for each in expressions.mentions(head.key) if each.is_call]
        calls = [each for each in calls if expressions.closing(head.key, each.end) == len(head.key)]
        use = use_of(site, head, calls[-1].path, is_call=True) if calls else None
        error = results.raised(change.theirs)
        for theirs, ours in counterparts(*meanings(site, use)) if use else ():
            deaf = [_ignored_callback(each, error) for each in ours]
            if deaf[0] and all(deaf) and not _ignored_callback(theirs, error):
                why = f"the callback can now fail, and {theirs.definition.name} ignores that here"
                spots = theirs.spot, spot_in(ours[0], deaf[0])
                yield site.mismatch("context_caller_differs", why, change, *spots)


def _opens_a_callback(head: Statement) -> bool:
    is_in_brackets = head.key.count("(") > head.key.count(")")
    return is_in_brackets and not _OPENS_A_CALLBACK.isdisjoint(head.key)


def _ignored_callback(function: Found, error: str | None) -> Statement | None:
    """A call of one of its parameters whose result, or else whose error, goes nowhere."""
    header = function.definition.words
    parameters = {word for word in header if expressions.is_name(word) or word == "fn"}
    parameters.discard(function.definition.name)
    for each in function.definition.body:
        words = ("callback" if word in parameters else word for word in each.words)
        call = Statement(tuple(words), each.start, each.end, each.parent)
        call.is_value = each.is_value
        if any(
            e.is_call and e.path == ("callback",) for e in expressions.mentions(call.words)
        ) and (swallowed(None, call, error) if error else drops_result(call, "callback")):
            return each
    return None
