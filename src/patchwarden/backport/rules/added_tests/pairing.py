"""Tells which of one side's statements the other side has too, or has in another form."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Set

from patchwarden.backport.rules.added_tests.statements import Statement, added_statements
from patchwarden.syntax.tokens.code import Code
from patchwarden.syntax.tokens.diff import similarity

MOST_PAIRS = 200


def net(old: Code, new: Code, own: Set[str]) -> tuple[list[Statement], list[Statement]]:
    """What a change adds and removes, without what it only moves."""
    added, removed = added_statements(old, new, own), added_statements(new, old, own)
    return without(added, removed), without(removed, added)


def without(statements: list[Statement], others: list[Statement]) -> list[Statement]:
    """Those with the very same words cancel first, and then those that say the same."""
    rest = _cancel(statements, others, _by_words)
    return _cancel(rest, _cancel(others, statements, _by_words), _by_meaning)


def _by_words(statement: Statement) -> Hashable:
    return statement, *statement.words


def _by_meaning(statement: Statement) -> Hashable:
    return statement, len(statement.names) > 1


def _cancel(
    statements: list[Statement], others: list[Statement], key: Callable[[Statement], Hashable]
) -> list[Statement]:
    left, kept = Counter(map(key, others)), []
    for each in statements:
        left[key(each)] -= 1
        if left[key(each)] < 0:
            kept.append(each)
    return kept


def minus(values: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """The values that the others do not account for, sorted."""
    return tuple(sorted((Counter(values) - Counter(others)).elements()))


def nearest(statement: Statement, others: list[Statement]) -> Statement | None:
    """The one that shares most of its words, if any shares half."""

    def closeness(other: Statement) -> float:
        numbers: dict[str, str] = {}
        a, b = (
            "".join(numbers.setdefault(word, chr(len(numbers))) for word in each.words)
            for each in (statement, other)
        )
        return similarity(a, b)

    best = max(others[:MOST_PAIRS], key=closeness, default=None)
    return best if best and closeness(best) >= 0.5 else None
