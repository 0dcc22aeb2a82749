"""Find what differs between two runs of lines or tokens. For the eye only; it decides nothing."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from patchwarden.backport.records import Excerpt, ExcerptLine, HunkKind
from patchwarden.limits.report import ALIGNED_ITEMS

_TOKEN = re.compile(r"\w+|[-+*/%&|^<>=!]+|\S")
_TOKEN_OR_SPACE = re.compile(r"\w+|\s+|.")

_Lines = tuple[ExcerptLine, ...]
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
    """Mark the tokens of the changed lines that differ between the sides, unless some are marked.

    In a change that upstream does not make, the added lines are compared with the removed.
    """
    upstream, backport = excerpt.upstream, excerpt.backport
    if any(line.marks for line in upstream + backport):
        return excerpt
    lines = upstream + backport
    if excerpt.hunk.kind == HunkKind.CONTEXT:
        lines = _passages_compared(excerpt)
        return replace(excerpt, upstream=lines[: len(upstream)], backport=lines[len(upstream) :])
    left, right = _changed(upstream, 0), _changed(backport, len(upstream))
    if is_one_sided := not left:
        left, right = [[row for row in right if lines[row].sign == sign] for sign in "-+"]
    if excerpt.hunk.kind == HunkKind.MISPLACED:
        lines = _crossed(upstream, backport) + _crossed(backport, upstream)
    if left and right:
        lines = _compared(lines, left, right, signs_count=not is_one_sided)
    if excerpt.hunk.kind == HunkKind.ADAPTED and not any(line.marks for line in lines):
        lines = _adaptation_marked(excerpt)
    return replace(excerpt, upstream=lines[: len(upstream)], backport=lines[len(upstream) :])


def are_alike(excerpt: Excerpt) -> bool:
    """Whether both sides show the same change among the same tokens."""
    theirs, ours = (
        [(line.sign, token) for line in side for token in _TOKEN.findall(line.text)]
        for side in (excerpt.upstream, excerpt.backport)
    )
    return theirs == ours


def _adaptation_marked(excerpt: Excerpt) -> _Lines:
    """If both sides make one change, its surroundings differ. Else the change is what to read."""
    lines, middle = excerpt.upstream + excerpt.backport, len(excerpt.upstream)
    is_on_both = _changed(excerpt.upstream, 0) and _changed(excerpt.backport, 0)
    changed = set(_changed(lines, 0))
    if (is_on_both or not changed) and not are_alike(excerpt):
        rows = list(range(len(lines)))
        return _compared(lines, rows[:middle], rows[middle:], signs_count=True)
    return tuple(
        _whole(line) if row in changed or not changed else line for row, line in enumerate(lines)
    )


def _passages_compared(excerpt: Excerpt) -> _Lines:
    """Mark where two definitions differ; all of one, if the other side has none or has it too."""
    hunk, lines = excerpt.hunk, excerpt.upstream + excerpt.backport
    left, right = (
        [
            row
            for row, line in enumerate(side, start)
            if span and 0 <= line.number - span.new_start < span.new_count
        ]
        for span, side, start in (
            (hunk.upstream, excerpt.upstream, 0),
            (hunk.backport, excerpt.backport, len(excerpt.upstream)),
        )
    )
    compared = _compared(lines, left, right, signs_count=False) if left and right else lines
    if compared != lines:
        return compared
    return tuple(_whole(line) if row in left + right else line for row, line in enumerate(lines))


def _whole(line: ExcerptLine) -> ExcerptLine:
    return replace(
        line, marks=((len(line.text) - len(line.text.lstrip()), len(line.text.rstrip())),)
    )


def _changed(lines: _Lines, start: int) -> list[int]:
    return [row for sign in "-+" for row, line in enumerate(lines, start) if line.sign == sign]


def _crossed(lines: _Lines, others: _Lines) -> _Lines:
    """Mark the lines that stand above the change on one side, and below it on the other."""
    (above, below), (other_above, other_below) = _neighbours(lines), _neighbours(others)
    crossed = ((above - below) & (other_below - other_above)) | (
        (below - above) & (other_above - other_below)
    )
    return tuple(
        _whole(line) if line.sign == " " and line.text.strip() in crossed - {""} else line
        for line in lines
    )


def _neighbours(lines: _Lines) -> tuple[set[str], set[str]]:
    changed = sorted(_changed(lines, 0)) or [0]
    above, below = lines[: changed[0]], lines[changed[-1] + 1 :]
    return {line.text.strip() for line in above}, {line.text.strip() for line in below}


def _compared(lines: _Lines, left: list[int], right: list[int], *, signs_count: bool) -> _Lines:
    """If the tokens are the same, white space is compared too: it may be the whole fault."""
    for pattern in (_TOKEN, _TOKEN_OR_SPACE):
        sides = [
            [
                (row, token)
                for row in rows
                for token in pattern.finditer(lines[row].text.rstrip("\n"))
            ]
            for rows in (left, right)
        ]
        keys = ([lines[row].sign * signs_count + token[0] for row, token in side] for side in sides)
        pairs = list(matching(*keys))
        if len(pairs) < max(map(len, sides)):
            kept = {a for a, _ in pairs} | {len(sides[0]) + b for _, b in pairs}
            return _marked(lines, sides[0] + sides[1], kept)
    return lines


def _marked(lines: _Lines, tokens: list[_Token], kept: set[int]) -> _Lines:
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for index, (row, token) in enumerate(tokens):
        if index not in kept:
            start = spans[row].pop()[0] if spans[row] and index - 1 not in kept else token.start()
            spans[row].append((start, token.end()))
    return tuple(
        replace(line, marks=line.marks + tuple(spans[row])) for row, line in enumerate(lines)
    )
