"""Find the diffs in a patch file, in just the places where GNU patch finds them."""

import re

from patchwarden.errors import InputError
from patchwarden.limits.patch import PATCH_FILES
from patchwarden.source.patch.binary import read_binary_hunks
from patchwarden.source.patch.context import STARS, read_context_hunks
from patchwarden.source.patch.cursor import Cursor, split_margin
from patchwarden.source.patch.header import Header
from patchwarden.source.patch.records import FileDiff
from patchwarden.source.patch.unified import read_unified_hunks

_FROM_NOTHING = re.compile(rb"(?:@@ -|\*\*\* )0(?!\d)")
_TO_NOTHING = re.compile(rb"@@ -[^ ]*+ ++\+0(?!\d)")
_NORMAL_COMMAND = re.compile(rb"\d[\d,]*+[acd][\d,]*+[ \t]*+(\r?\n)?")
_ED_COMMAND = re.compile(rb"(?:\d*+[ai]|(?:\d++(?:,\d++)?)?(?:[cd]|s/\.//))[ \t]*+\n")


class Scan:
    """One pass over a patch file. `in_diff` marks the lines that are not prose."""

    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.diffs: list[FileDiff] = []
        self.in_diff = bytearray(len(cursor.lines))

    def run(self) -> None:
        while True:
            header = Header(self.cursor)
            if not (diff := self._next_diff(header)):
                return
            if header.is_forwarded:
                raise self.cursor.unsupported("a diff quoted in a forwarded mail ('- ---')")
            for row in header.rows.values():
                self.in_diff[row] = True
            self.diffs.append(diff)
            if len(self.diffs) > PATCH_FILES:
                raise InputError(
                    f"{self.cursor.name} is past the limit of {PATCH_FILES:,} files; split it",
                    code="limit_exceeded",
                )

    def _next_diff(self, header: Header) -> FileDiff | None:
        cursor, others = self.cursor, _OtherFormats(self.cursor)
        cursor.strips_cr = False
        stars: tuple[int, int] | None = None  # The row and indentation of a line of stars.
        while cursor.at < cursor.end:
            row = cursor.at
            cursor.at += 1
            if cursor.lines[row].startswith(b"#"):
                continue
            indent, line = split_margin(cursor.lines[row])
            if header.stands_alone and line.startswith(b"diff --git "):
                cursor.at = row
                return header.diff()
            others.read(line, has_header=bool(header.rows))
            header.read(line, after_stars=stars is not None)
            self._warn(line, header)
            if not header.rows:
                continue
            if line.startswith(b"@@ -"):
                return self._unified(header, line, row, indent)
            if stars and stars[1] == indent and line.startswith(b"*** "):
                return self._context(header, line, *stars)
            if header.is_git and line.startswith(b"GIT binary patch"):
                cursor.indent = indent
                return self._close(header.diff(binary=read_binary_hunks(cursor)), row)
            stars = (row, indent) if line.startswith(STARS) else None
        others.finish()
        return header.diff() if header.stands_alone else None

    def _unified(self, header: Header, line: bytes, row: int, indent: int) -> FileDiff:
        self.cursor.at, self.cursor.indent = row, indent
        diff = header.diff(
            read_unified_hunks(self.cursor),
            unified=True,
            from_nothing=bool(_FROM_NOTHING.match(line)),
            to_nothing=bool(_TO_NOTHING.match(line)),
        )
        return self._close(diff, row)

    def _context(self, header: Header, line: bytes, row: int, indent: int) -> FileDiff:
        self.cursor.at, self.cursor.indent = row, indent
        self.cursor.strips_cr = line.endswith(b"\r\n")
        hunks = read_context_hunks(self.cursor)
        diff = header.diff(
            hunks,
            from_nothing=bool(_FROM_NOTHING.match(line)),
            to_nothing=hunks[0].new_start == 1 and all(sign == "-" for sign, _ in hunks[0].lines),
        )
        return self._close(diff, row)

    def _close(self, diff: FileDiff, row: int) -> FileDiff:
        self.in_diff[row : self.cursor.at] = b"\1" * (self.cursor.at - row)
        following = self.cursor.peek()
        if following.startswith(b"+") and not following.startswith(b"+++ "):
            self.cursor.warn(
                self.cursor.at + 1, "drops added lines past the count in the '@@' line"
            )
        return diff

    def _warn(self, line: bytes, header: Header) -> None:
        if line.startswith(b"@@ -") and not header.rows:
            self.cursor.warn(
                self.cursor.at, "skips this hunk, which follows no file header", is_hunk=True
            )
        elif line.startswith(b"Binary files ") and line.rstrip().endswith(b" differ"):
            self.cursor.warn(self.cursor.at, "has no content for this binary file")


class _OtherFormats:
    """Refuses ed scripts and normal diffs. They have no context, and GNU patch applies them."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._after_normal_command = False
        self._any_command = False
        self._is_script = False

    def read(self, line: bytes, *, has_header: bool) -> None:
        if has_header and self._after_normal_command and line.startswith((b"< ", b"> ")):
            raise self._cursor.unsupported("a diff without context")
        if self._any_command and line == b".\n":
            raise self._cursor.unsupported("an ed script")
        if command := _NORMAL_COMMAND.match(line):
            self._after_normal_command = bool(command[1])
        if has_header and not self._any_command:
            self._is_script = bool(_ED_COMMAND.match(line))
            self._any_command = self._is_script or self._after_normal_command

    def finish(self) -> None:
        if self._is_script:
            raise self._cursor.unsupported("an ed script")
