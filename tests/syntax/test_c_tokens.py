"""The C scanner against the same grammar written as a pattern."""

import random
import re

from patchwarden.syntax.languages.c.tokens import raw_string_closer, token_end, token_start

TOKEN = re.compile(
    r"""/\*|//|(?:u8|[uUL])?R"(?P<raw>[^ ()\\\t"]{0,16})\("""
    r"""|(?:u8|[uUL])?(?:"(?:[^"\\]++|\\.?)*+"?|'(?:[^'\\]++|\\.?)*+'?)(?:_\w*)?"""
    r"|[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+|\.?\d(?:[eEpP][+-]|'\w|[\w.])*+"
    r"|%:%:|<%|%>|%:|:>|<:(?!:(?![:>]))"
    r"|\.\.\.|<=>|->\*?|\.\*|<<=?|>>=?|\+\+|--|&&|\|\||##|::|[-+*/%&|^!=<>]=|[^ \t\f\v]",
    re.A,
)
PIECES = [
    *map(chr, range(256)),
    *"\"'\\.<>=-+*/#:%&|( _018eEpuULR" * 12,
    *["u8", 'R"', "abcdefg"] * 30,
]
PIECES.remove("\n")


def scanned(line):
    end = 0
    while (start := token_start(line, end)) < len(line):
        end = token_end(line, start)
        yield start, end, raw_string_closer(line[start:end])


def test_every_token_ends_where_the_pattern_says():
    dice, raw_strings = random.Random(0), 0
    for _ in range(60_000):
        line = "".join(dice.choices(PIECES, k=dice.randint(1, 12)))
        expected = [
            (*match.span(), "" if match["raw"] is None else f'){match["raw"]}"')
            for match in TOKEN.finditer(line)
        ]
        assert list(scanned(line)) == expected, line
        raw_strings += any(closer for *_, closer in expected)
    assert raw_strings > 100
