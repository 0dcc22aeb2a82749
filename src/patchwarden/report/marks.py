"""Find what differs between two runs of lines or tokens. For the eye only; it decides nothing."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from patchwarden.backport.records import Excerpt, ExcerptLine
from patchwarden.limits.report import ALIGNED_ITEMS

_TOKEN = re.compile(r"\w+|[-+*/%&|^<>=!]+|\S")
_TOKEN_OR_SPACE = re.compile(r"\w+|\s+|.")

_Token = tuple[int, re.Match[str]]


def matching(left: Sequence[Hashable], right: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The pairs of indexes in a longest common subsequence."""
    from rapidfuzz.distance import LCSseq, Postfix, Prefix

    ids: dict[Hashable, int] = {}
    a, b = ([ids.setdefault(item, len(ids)) for item in side] for side in (left, right))
    head = Prefix.similarity(a, b)
    tail = Postfix.similarity(a[head:], b[head:])
    yield from ((index, index) for index in range(head))
    middles = (side[head : len(side) - tail][:ALIGNED_ITEMS] for side in (a, b))
    for block in LCSseq.editops(*middles).as_matching_blocks():
        yield from ((head + block.a + step, head + block.b + step) for step in range(block.size))
    yield from ((len(a) - back, len(b) - back) for back in range(tail, 0, -1))


def with_marks(excerpt: Excerpt) -> Excerpt:
    """Mark the differing tokens of the changed lines, unless some are marked already.

    If the tokens are the same, white space is compared too: it may be the whole fault.
    """
    sides = (excerpt.upstream, excerpt.backport)
    if any(line.marks for side in sides for line in side):
        return excerpt
    if not all(any(line.sign != " " for line in side) for side in sides):
        return excerpt
    for pattern in (_TOKEN, _TOKEN_OR_SPACE):
        left, right = (_tokens(side, pattern) for side in sides)
        pairs = list(matching(_keys(sides[0], left), _keys(sides[1], right)))
        if len(pairs) < max(len(left), len(right)):
            return replace(
                excerpt,
                upstream=_marked(sides[0], left, {pair[0] for pair in pairs}),
                backport=_marked(sides[1], right, {pair[1] for pair in pairs}),
            )
    return excerpt


def _tokens(lines: Sequence[ExcerptLine], pattern: re.Pattern[str]) -> list[_Token]:
    return [
        (row, token)
        for sign in "-+"
        for row, line in enumerate(lines)
        if line.sign == sign
        for token in pattern.finditer(line.text.removesuffix("\n"))
    ]


def _keys(lines: Sequence[ExcerptLine], tokens: list[_Token]) -> list[str]:
    return [lines[row].sign + token[0] for row, token in tokens]


def _marked(
    lines: Sequence[ExcerptLine], tokens: list[_Token], kept: set[int]
) -> tuple[ExcerptLine, ...]:
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for index, (row, token) in enumerate(tokens):
        if index not in kept:
            start = spans[row].pop()[0] if spans[row] and index - 1 not in kept else token.start()
            spans[row].append((start, token.end()))
    return tuple(replace(line, marks=tuple(spans[row])) for row, line in enumerate(lines))
