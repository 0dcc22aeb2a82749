"""The number that some words stand for, where it takes no name to tell."""

import re
from typing import Final

from patchwarden.syntax.outline.expressions import Words, closing, split

_NUMBER: Final = re.compile(r"(?i)(0x[\da-f_']+|0b[01_']+|\d[\d_']*)(?:[ul]*|[iu](?:\d+|size))")
_LONGEST: Final = 40
_MOST_DIGITS: Final = 100
_WIDEST_SHIFT: Final = 64


def in_decimal(word: str) -> str:
    """Any other word is given back as it is, and so is `010`, which some languages read as 10."""
    match = _NUMBER.fullmatch(word)
    digits = re.sub("[_']", "", match[1]) if match else "00"
    is_octal = digits[0] == "0" and digits[1:].isdigit()
    is_bare = digits.lower() in ("0x", "0b")
    return word if is_octal or is_bare or len(digits) > _MOST_DIGITS else str(int(digits, 0))


def worked_out(words: Words) -> Words:
    """`8` for `1 << 3`. Words that give no number are given back."""
    value = number(words)
    if value is None:
        return words
    return ("-", str(-value)) if value < 0 else (str(value),)


def number(words: Words) -> int | None:
    """Operators are mixed only with brackets, since languages rank them differently."""
    if not words or len(words) > _LONGEST:
        return None
    if len(words) == 1:
        digits = in_decimal(words[0])
        is_plain = digits.isdecimal() and (digits == "0" or digits[0] != "0")
        return int(digits) if is_plain and len(digits) <= _MOST_DIGITS else None
    if words[0] == "(" and closing(words, 0) == len(words) - 1:
        return number(words[1:-1])
    signs = [sign for sign in ("+", "-", "*", "<<", "|") if len(split(words, sign)) > 1]
    if len(signs) != 1 or words[-1] == signs[0]:
        return None
    first, *others = split(words, signs[0])
    total = 0 if signs == ["-"] and not first else number(first)
    for part in others:
        operand = number(part)
        if total is None or operand is None:
            return None
        total = _applied(signs[0], total, operand)
    return total


def _applied(sign: str, left: int, right: int) -> int | None:
    if sign == "<<":
        return left << right if 0 <= right < _WIDEST_SHIFT else None
    if sign == "*":
        return left * right
    return left | right if sign == "|" else left + right if sign == "+" else left - right
