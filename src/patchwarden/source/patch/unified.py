"""The hunks of a unified diff. The counts in a hunk's `@@` line say where it ends."""

import re

from patchwarden.source.patch.cursor import Cursor
from patchwarden.source.patch.records import DiffHunk

_RANGES = re.compile(rb"@@ -(\d{1,18})(?:,(\d{1,18}))? ?\+(\d{1,18})(?:,(\d{1,18}))? ?@")
_SIGNS = {b" ": " ", b"=": " ", b"-": "-", b"+": "+"}
_CHOPPED_LINES = 3
"""Editors and mailers drop blank lines at the end of a file; GNU patch puts this many back."""


def read_unified_hunks(cursor: Cursor) -> tuple[DiffHunk, ...]:
    hunks = []
    while cursor.peek().startswith(b"@@ -"):
        hunks.append(_read_hunk(cursor))
    return tuple(hunks)


def _read_hunk(cursor: Cursor) -> DiffHunk:
    if not (ranges := _RANGES.match(cursor.take())):
        raise cursor.malformed("a hunk does not start with '@@ -LINE,COUNT +LINE,COUNT @@'")
    old_start, old_left, new_start, new_left = map(int, ranges.groups(b"1"))
    old_start += not old_left
    new_start += not new_left
    lines = []
    while old_left or new_left:
        sign, text = _split(cursor, cursor.take() or _past_the_end(cursor, old_left, new_left))
        old_left -= sign != "+"
        new_left -= sign != "-"
        if old_left < 0 or new_left < 0:
            raise cursor.malformed("a hunk's lines do not match the counts in its '@@' line")
        if not (new_left if sign == "+" else old_left):
            text = cursor.end_side(text)
        lines.append((sign, text))
    if all(sign == " " for sign, _ in lines):
        raise cursor.malformed("a hunk changes nothing")
    return DiffHunk(old_start, new_start, tuple(lines))


def _split(cursor: Cursor, line: bytes) -> tuple[str, bytes]:
    if sign := _SIGNS.get(line[:1]):
        return sign, line[1:]
    if line[:1] in (b"\t", b"\n"):  # A context line that lost its leading space.
        return " ", line
    raise cursor.malformed("a line inside a hunk starts with none of ' ', '-' and '+'")


def _past_the_end(cursor: Cursor, old_left: int, new_left: int) -> bytes:
    if old_left == new_left <= _CHOPPED_LINES:
        if cursor.end < len(cursor.lines):
            cursor.warn(len(cursor.lines), "drops this line, which has no line end")
        return b" \n"
    if line := cursor.take_unfinished():
        return line
    raise cursor.malformed("the file ends inside a hunk")
