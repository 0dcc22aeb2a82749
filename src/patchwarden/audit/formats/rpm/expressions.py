"""The expressions of `%if` and `%[...]`."""

import operator
import re
from collections.abc import Callable
from typing import Any

from patchwarden.audit.formats.scripts.words import GUESS, is_known, plain

Value = tuple[int | str, bool]
"""The value in a build that defines nothing more, and whether every build has that truth."""

_TOKEN = re.compile(r'v?"[^"]*+"|&&|\|\||[=!<>]=|[-+*/!<>()?:]|[^-+*/!<>()?:\s&|="]++|\S')
_LEVELS: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {"||": lambda a, b: a or b, "&&": lambda a, b: a and b},
    {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
    | {"<=": operator.le, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": lambda a, b: int(a) * int(b) % 2**63, "/": operator.floordiv},
)


def evaluate(text: str) -> Value | None:
    """Evaluate expanded text; None if it is no expression that can be told."""
    tokens = _TOKEN.findall(text)
    is_guess = GUESS in tokens  # a macro that gave nothing may give an operator in some builds
    tokens = [each for each in reversed(tokens) if plain(each)]
    try:
        result, is_sure = _choice(tokens)
    except (IndexError, TypeError, ValueError, ZeroDivisionError):
        return None
    return None if tokens else (result, is_sure and not is_guess)


def _choice(tokens: list[str]) -> Value:
    result, is_sure = _binary(tokens, 0)
    if tokens[-1:] != ["?"]:
        return result, is_sure
    tokens.pop()
    first = _choice(tokens)
    tokens.pop()
    second = _choice(tokens)
    chosen = first if result else second
    return chosen[0], is_sure and chosen[1]


def _binary(tokens: list[str], level: int) -> Value:
    if level == len(_LEVELS):
        return _operand(tokens)
    left = _binary(tokens, level + 1)
    while tokens and tokens[-1] in _LEVELS[level]:
        sign = tokens.pop()
        right = _binary(tokens, level + 1)
        decides = not level and any(
            is_sure and bool(each) == (sign == "||") for each, is_sure in (left, right)
        )
        result = _LEVELS[level][sign](left[0], right[0])
        left = result if isinstance(result, str) else int(result), decides or (left[1] and right[1])
    return left


def _operand(tokens: list[str]) -> Value:
    token = tokens.pop()
    if token == "(":
        inner = _choice(tokens)
        tokens.pop()
        return inner
    if token in ("!", "-"):
        result, is_sure = _operand(tokens)
        return int(not result) if token == "!" else -int(result), is_sure
    is_sure = is_known(token) and GUESS not in token
    if token[0] == '"':
        return plain(token)[1:-1], is_sure
    return int(plain(token)) if is_known(token) else 0, is_sure
