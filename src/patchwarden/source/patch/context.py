"""The hunks of a context diff (`diff -c`), which lists the old lines and then the new."""

import re

from patchwarden.source.patch.cursor import Cursor
from patchwarden.source.patch.records import DiffHunk

STARS = b"********"

_OLD_RANGE = re.compile(rb"\*\*\* (\d{1,18})(?:,(\d{1,18}))?(?: \*+)?\s*")
_NEW_RANGE = re.compile(rb"--- (\d{1,18})(?:,(\d{1,18}))?(?: -+)?\s*")
_HUNK_LINE = re.compile(rb"[ -][ \t]|[+!]")

_Lines = list[tuple[str, bytes]]


def read_context_hunks(cursor: Cursor) -> tuple[DiffHunk, ...]:
    hunks = []
    while cursor.peek().startswith(STARS):
        cursor.take()
        hunks.append(_read_hunk(cursor))
    return tuple(hunks)


def _read_hunk(cursor: Cursor) -> DiffHunk:
    """A side that would hold context alone is left out, and is taken from the other."""
    old_start, old_count = _read_range(cursor, _OLD_RANGE)
    old_is_listed = not cursor.peek().startswith(b"--")
    old = _read_side(cursor, old_count, " -!") if old_is_listed else []
    new_start, new_count = _read_range(cursor, _NEW_RANGE)
    kept = _context(old)
    if old and len(kept) == new_count and all(sign != "!" for sign, _ in old):
        if cursor.peek().startswith(b"--"):
            raise cursor.unsupported("a context hunk with no context at its end, as '--' follows")
        if _HUNK_LINE.match(cursor.peek()) and _read_side(cursor, new_count, " ") != kept:
            raise cursor.malformed("the two sides of a hunk differ in their context")
        new = kept
    else:
        new = _read_side(cursor, new_count, " +!")
    if not old_is_listed:
        old = _context(new)
        if not old and old_count == 1:  # `diff -C0` names the line before an insertion.
            old_start, old_count = old_start + 1, 0
    if len(old) != old_count or _context(old) != _context(new):
        raise cursor.malformed("the two sides of a hunk differ in their context")
    if len(old) == len(new) == len(_context(old)):
        raise cursor.malformed("a hunk changes nothing")
    return DiffHunk(old_start, new_start, _interleave(cursor, old, new))


def _read_range(cursor: Cursor, pattern: re.Pattern[bytes]) -> tuple[int, int]:
    if not (found := pattern.fullmatch(cursor.take())):
        raise cursor.malformed("a context hunk lacks its line numbers, or they are wrong")
    first, last = int(found[1]), int(found[2] or found[1])
    if first == last == 0:
        return 1, 0
    if not 0 < first <= last:
        raise cursor.malformed("a context hunk's line numbers are out of order")
    return first, last - first + 1


def _read_side(cursor: Cursor, count: int, signs: str) -> _Lines:
    lines = []
    for left in range(count, 0, -1):
        line = cursor.take()
        if line[:1] in (b"\t", b"\n"):  # A context line that lost its leading spaces.
            line = b"  " + line
        sign = line[:1].decode("latin-1")
        if not sign or sign not in signs or line[1:2] not in b" \t\n":
            raise cursor.malformed("a hunk's lines do not match its line numbers")
        text = line[2:] or b"\n"
        lines.append((sign, cursor.end_side(text) if left == 1 else text))
    return lines


def _context(lines: _Lines) -> _Lines:
    return [line for line in lines if line[0] == " "]


def _interleave(cursor: Cursor, old: _Lines, new: _Lines) -> tuple[tuple[str, bytes], ...]:
    merged: _Lines = []
    for removed, added, kept in zip(_runs(old), _runs(new), [*_context(old), None], strict=True):
        signs = {sign for sign, _ in removed + added}
        if "!" in signs and not (removed and added and signs == {"!"}):
            raise cursor.malformed("a hunk's '!' lines do not pair up")
        merged += [("-", text) for _, text in removed] + [("+", text) for _, text in added]
        merged += [kept] if kept else []
    return tuple(merged)


def _runs(lines: _Lines) -> list[_Lines]:
    """The changed lines before each line of context, and after the last."""
    runs: list[_Lines] = [[]]
    for line in lines:
        if line[0] == " ":
            runs.append([])
        else:
            runs[-1].append(line)
    return runs
