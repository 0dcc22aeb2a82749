"""The error codes that a fix adds, and what a caller's tests make of them."""

import operator
import re
from collections.abc import Callable, Iterator

from patchwarden.backport.context import results
from patchwarden.backport.context.likeness import only_reports
from patchwarden.backport.context.sites import Change, Site
from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words
from patchwarden.syntax.outline.statements import LEAVES, Statement

_FAILS = re.compile(r"(?i)^-|err|fail|invalid|bad")
_COMPARISONS = {
    **dict.fromkeys(("==", "==="), operator.eq),
    **dict.fromkeys(("!=", "!=="), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ENDS_A_TEST = frozenset(("", ")", "&&", "||", "and", "or"))
_SOME_ERROR = -4096
Result = int | str
"""A result that is a number, or a constant with its sign."""


def new_codes(site: Site) -> dict[Result, Change]:
    """What a new guard returns, and the function did not before."""
    codes = {
        code: change
        for change in site.changes
        if change.theirs.first == "return"
        and change.theirs.parent in site.new
        and (code := _code(change.theirs.key[1:])) is not None
    }
    old = _old_returns(site) if codes else []
    known = {*successes_of(site), *(_code(each.key[1:]) for each in old)} if old else codes.keys()
    return {code: change for code, change in codes.items() if code not in known}


def _old_returns(site: Site) -> list[Statement]:
    return [each for each in results.returns(site.theirs.statements) if each not in site.new]


def successes_of(site: Site) -> tuple[Result, ...]:
    """What the function returns if no branch is taken; where that tells nothing, 0 and 1."""
    plain = (each for each in _old_returns(site) if each.parent is site.theirs.header)
    code = next((_code(each.key[1:]) for each in plain), None)
    return (0, 1) if code is None or _FAILS.search(str(code)) else (code,)


def span_of(words: Words, name: str) -> tuple[int, int]:
    """Where the first call of a name starts and ends."""
    calls = (e for e in expressions.mentions(words) if e.is_call and e.path[-1] == name)
    return next(((e.start, expressions.closing(words, e.end) + 1) for e in calls), (0, 0))


def _code(words: Words) -> Result | None:
    if not words or words[:-1] not in ((), ("-",)):
        return None
    if words[-1].isdecimal() and len(words[-1]) < 20:
        return int("".join(words))
    return "".join(words) if expressions.is_constant(words[-1]) else None


def takes_for_success(
    call: Statement, name: str, failure: Result, successes: tuple[Result, ...]
) -> bool:
    """The result is tested, and each test answers for the new code as for success."""
    start, end = span_of(call.key, name)
    places = [(call, start, end)]
    if call.key[start - 1 : start] in (("=",), (":=",)):
        variable = call.key[start - 2]
        is_tested_at_once = call.is_condition and call.key[end : end + 1] == (")",)
        places = [(call, start - 2, end + 1)] if is_tested_at_once else []
        places += _reads(call, variable)
    alike = [
        _answers_alike(*place, failure, success)
        for place in places
        if place[0].is_condition
        for success in successes
    ]
    return bool(alike) and all(alike) and not any(each.first in LEAVES for each, *_ in places)


def _reads(call: Statement, variable: str) -> Iterator[tuple[Statement, int, int]]:
    """Each later mention of a variable, until it is set anew."""
    for each in (later for head in call.heads()[-1:] for later in head.inside()):
        if each.index <= call.index or variable not in each.key or only_reports(each.key):
            continue
        if each.parent is call.parent and (variable,) in expressions.written(each.key):
            return
        yield from ((each, at, at + 1) for at, word in enumerate(each.key) if word == variable)


def _answers_alike(test: Statement, start: int, end: int, one: Result, other: Result) -> bool:
    before, rest = test.key[start - 1], (*test.key[end:], "", "", "")
    size = 3 if rest[1] == "-" else 2
    compare, limit = _COMPARISONS.get(rest[0]), _code(rest[1:size]) if rest[size - 1] else None
    if rest[0] in _ENDS_A_TEST and before in ("if", "!", "not", "&&", "||"):
        compare, limit, size = operator.ne, 0, 0
    if not compare or limit is None or rest[size] not in _ENDS_A_TEST:
        return False
    answer = _answer(compare, one, limit)
    if answer and compare in (operator.lt, operator.le) and str(one)[0] == "-":
        return False  # whatever success is, this tests for failure
    return answer is not None and answer == _answer(compare, other, limit)


def _answer(compare: Callable[[int, int], bool], code: Result, limit: Result) -> bool | None:
    """None if it depends on a constant's value. `-NAME` is taken to be below -1."""
    is_equality = compare in (operator.eq, operator.ne)
    if is_equality and isinstance(code, str) and isinstance(limit, str):
        return compare(0, code != limit)
    one, other = (_SOME_ERROR if isinstance(e, str) and e[0] == "-" else e for e in (code, limit))
    return compare(one, other) if isinstance(one, int) and isinstance(other, int) else None
