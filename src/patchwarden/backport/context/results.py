"""What a function gives back: the kinds of its constant results, and the errors that it raises."""

from collections.abc import Iterable

from patchwarden.syntax.outline import expressions
from patchwarden.syntax.outline.expressions import Words, is_constant, is_text, plain
from patchwarden.syntax.outline.statements import RAISES, Statement

UNKNOWN = "a computed value"

_LITERALS = {
    **dict.fromkeys(("true", "True"), "true"),
    **dict.fromkeys(("false", "False"), "false"),
    **dict.fromkeys(("NULL", "null", "nil", "None", "undefined"), "nothing"),
    "0": "zero",
}
_TESTS = frozenset("< > <= >= == != === !== instanceof is in not".split())


def kinds_of(value: Words) -> set[str]:
    """The kinds of result that an expression can give."""
    value = plain(("return", *value))[1:]
    if "?" in value[:-1] and len(choice := expressions.split(value, "?")) > 1:
        return {k for part in choice[1:] for v in expressions.split(part, ":") for k in kinds_of(v)}
    if len(parts := expressions.split(value)) > 1:
        return kinds_of(parts[-1])  # a result and an error
    if not value:
        return {"nothing"}
    if value[0] == "-" and len(value) == 2:
        return {"negative"}
    if len(value) == 1:
        word = value[0]
        literal = "positive" if word[0].isdigit() else "text" if is_text(word) else UNKNOWN
        return {_LITERALS.get(word) or (word if is_constant(word) else literal)}
    is_test = value[0] == "!" or any(
        len(expressions.split(value, t)) > 1 for t in _TESTS & {*value}
    )
    return {"true", "false"} if is_test else {UNKNOWN}


def given_back(statement: Statement) -> Words:
    """What follows its `return`, which a shell may put after `||`."""
    key = statement.key
    return key[key.index("return") + 1 :] if "return" in key else ()


def returns(statements: Iterable[Statement]) -> list[Statement]:
    return [each for each in statements if each.first == "return"]


def results_of(statements: Iterable[Statement]) -> set[str]:
    """With the constants that are assigned to a variable which is returned."""
    statements = list(statements)
    kinds: set[str] = set()
    for each in returns(statements):
        value = plain(each.words)[1:]
        assigned = [
            other.words[other.words.index("=") + 1 :]
            for other in (statements if len(value) == 1 and not is_constant(value[0]) else ())
            if "=" in other.words[1:] and other.words[other.words.index("=") - 1] == value[0]
        ]
        kinds.update(*map(kinds_of, assigned or [value]))
    return kinds


def raised(statement: Statement) -> str | None:
    """The error that a statement raises, if it names one."""
    if statement.first not in RAISES:
        return None
    found = expressions.mentions(statement.words[1:])
    return found[0].path[-1] if found else None
