"""The literals and boundary numbers of two patches. They only steer, so any language will do."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3})|u([0-9a-fA-F]{4})|(.))", re.S)
_QUOTED = rb'"(?:[^"\\\n]|\\.){0,4096}+"'
_STRING = re.compile(
    rb"%s(?:\s*+%s)*+|'(?:[^'\\\n]|\\.){0,4096}+'|`[^`]{0,4096}+`" % (_QUOTED, _QUOTED)
)
_JOINED = re.compile(rb"""(?:["'][^"'\n]{1,80}+["'] *+\+ *+){1,20}+["'][^"'\n]{1,80}+["']""")
_PATTERN = re.compile(rb"[(=,!&|] ?/((?:[^/\\\n]|\\.){1,200}+)/")
_PATTERN_SYNTAX = re.compile(rb"\\[dDwWsSbBAZ]|\(\?[:=!]|(?<!\\)(?:\{[\d,]*\}|[][()|^$*+?])")
_NUMBER = rb"(?:0[xX][0-9a-fA-F]{1,16}|\d[\d_]{0,24})"
_NUMBERS = re.compile(rb"(?<!\w)(%s)[uUlLn]*" % _NUMBER)
_TERM = rb"[( ]*+%s[uUlLn]*+[) ]*+" % _NUMBER
_SUM = re.compile(rb"(?<!\w)%s(?:(?:\*\*|<<|>>|[-+*/|^&])%s){1,12}" % (_TERM, _TERM))
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.RShift: operator.rshift,
    ast.LShift: lambda left, right: left << min(right, 64),
    ast.Pow: lambda left, right: left ** min(abs(right), 64),
}
_CLASS = re.compile(rb"(?:\\([dws])|\[(\w)[^]]*\]|(\w))(?:\{(\d{1,2})[,\d]*\}|[+*])?")
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_DEFINITION = re.compile(
    rb"(?m)^[ \t]*+(?:#[ \t]*+define[ \t]++(\w++)|(?:\w++[ \t*]++(?=\w)){0,4}(\w++)[ \t]*+[=\[]).*"
)
_ASKS_FOR_TYPES = re.compile(
    rb"(?:\bis|\bis not|[=!]=) *(?:None|null|undefined)\b|\?\?"
    rb"|\b(?:typeof|isinstance|instanceof|isArray)\b"
)
_MOST = 400


class Hints(NamedTuple):
    words: tuple[bytes, ...] = ()
    """Those that only one of the patches has come first, as do such numbers."""
    numbers: tuple[int, ...] = ()
    """Each with its two neighbours."""
    other_words: tuple[bytes, ...] = ()
    """From the code around the patches."""
    other_numbers: tuple[int, ...] = ()
    samples: tuple[bytes, ...] = ()
    """The test data that the reference adds."""
    other_types: bool = False
    """The patches ask what type a value has, so types are varied too."""


def hints_of(
    ours: bytes, theirs: bytes, around: bytes, files: Iterable[bytes], samples: list[bytes]
) -> Hints:
    """From the changed lines of both patches. `files` may define the names that those use."""
    changed = ours + b"\n" + theirs
    shared_words = set(_words(ours)) & set(_words(theirs))
    shared_numbers = set(_numbers(ours)) & set(_numbers(theirs))
    names = set(_NAME.findall(changed))
    found = (each for text in files for each in _DEFINITION.finditer(text))
    defined = b"\n".join(each[0] for each in found if (each[1] or each[2]) in names)
    constants = b"\n".join(line for line in defined.splitlines() if re.search(rb"[A-Z_]{3}", line))
    near, far = changed + b"\n" + constants, around + b"\n" + defined
    numbers = sorted(dict.fromkeys(_numbers(near)), key=shared_numbers.__contains__)
    return Hints(
        words=tuple(sorted(dict.fromkeys(_words(near)), key=shared_words.__contains__))[:_MOST],
        numbers=tuple(numbers[:_MOST]),
        other_words=tuple(dict.fromkeys(_words(far)))[:_MOST],
        other_numbers=tuple(dict.fromkeys(_numbers(far)))[:_MOST],
        samples=tuple(dict.fromkeys(samples))[:_MOST],
        other_types=bool(_ASKS_FOR_TYPES.search(changed)),
    )


def strings_in(source: bytes) -> Iterator[bytes]:
    """Each string literal's value. Those that stand side by side are one, as in C."""
    for found in _STRING.findall(source):
        pieces = re.findall(_QUOTED, found) if found.startswith(b'"') else [found]
        if text := b"".join(_ESCAPE.sub(_unescaped, piece[1:-1]) for piece in pieces):
            yield text


def _words(source: bytes) -> Iterator[bytes]:
    strings = list(strings_in(source))
    yield from strings
    for line in source.splitlines():  # a word that is compared letter by letter
        if len(letters := [each for each in strings_in(line) if len(each) == 1]) > 1:
            yield b"".join(letters)
    yield from (b"".join(strings_in(each)) for each in _JOINED.findall(source))
    quoted = (each[1:-1] for each in _STRING.findall(source))
    for pattern in (*_PATTERN.findall(source), *filter(_PATTERN_SYNTAX.search, quoted)):
        for form in (pattern, _CLASS.sub(_example, pattern)):
            pieces = (_ESCAPE.sub(_unescaped, each) for each in _PATTERN_SYNTAX.split(form))
            yield from filter(None, pieces)
    for letter in (each[0] for each in strings if len(each) == 1):
        yield from (bytes([(letter + step) % 256]) for step in (-1, 1))


def _example(found: re.Match[bytes]) -> bytes:
    """What a class in a regular expression fits, as often as it must."""
    kind, first, letter, times = found.groups()
    return (first or letter or {b"d": b"1", b"w": b"a", b"s": b" "}[kind]) * int(times or 1)


def _unescaped(found: re.Match[bytes]) -> bytes:
    hexadecimal, octal, point, other = found.groups()
    if point:
        return chr(int(point, 16)).encode(errors="ignore")
    if other:
        return bytes([_ESCAPES.get(other[0], other[0])])
    return bytes([(int(hexadecimal, 16) if hexadecimal else int(octal, 8)) % 256])


def _numbers(source: bytes) -> Iterator[int]:
    values: list[int] = []
    for found in _SUM.findall(source):
        text = _NUMBERS.sub(lambda each: b"%d" % _number(each[1]), found)
        unclosed = text.count(b"(") - text.count(b")")
        with suppress(SyntaxError, KeyError, ArithmeticError, ValueError):
            closed = b"(" * -unclosed + text.strip() + b")" * unclosed
            _fold(ast.parse(closed, mode="eval").body, values)
    values = [*reversed(values), *map(_number, _NUMBERS.findall(source))]
    return (each + step for each in values if abs(each) <= 1 << 64 for step in (0, -1, 1))


def _fold(node: ast.expr, steps: list[int]) -> int:
    """The value of arithmetic on literals. `steps` gains that of each operation."""
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    if not isinstance(node, ast.BinOp):
        raise ValueError
    value = _OPERATORS[type(node.op)](_fold(node.left, steps), _fold(node.right, steps))
    if abs(value) > 1 << 65:
        raise OverflowError
    steps.append(value)
    return value


def _number(text: bytes) -> int:
    return int(text.replace(b"_", b""), 16 if text[1:2] in (b"x", b"X") else 10)
