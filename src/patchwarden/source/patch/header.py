"""What the lines before a diff's first hunk say about its file."""

import re
from dataclasses import dataclass

from patchwarden.limits.patch import NAME_LINE_BYTES
from patchwarden.source.patch.cursor import Cursor
from patchwarden.source.patch.file_names import (
    Label,
    last_word,
    read_git_names,
    read_index_name,
    read_label,
)
from patchwarden.source.patch.records import BinaryHunk, DiffHunk, FileDiff, FileState, Side

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_NAME_LINE = re.compile(rb"\*\*\* |\+\+\+ |(?:- )*+--- |Index:|diff --git ")
_GIT_LINE = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(?:rename|copy) (?:from|to)) "
)
_BLOBS = re.compile(rb"index ([0-9a-f]++)\.\.([0-9a-f]++)(\s.*)", re.S)
_MODE = re.compile(rb"\s*+([0-7]{6})\r?\n")


@dataclass
class _Facts:
    presence: FileState = FileState.FILLED
    mode: int = 0
    blob: str = ""


class Header:
    """Gathers lines until a hunk starts. Prose between them does not end it, as in GNU patch."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        # A context diff names the old file after `***`; a unified one the new file after `+++`.
        self._marked: list[Label] = []
        self._dashed: list[Label] = []
        self._old, self._new = _Facts(), _Facts()
        self._index_names: list[str] = []
        self._moves: set[bytes] = set()
        self.rows: dict[bytes, int] = {}
        """For each kind of header line, the index of the last one."""
        self.is_git = False
        self.stands_alone = False
        """Git's own lines describe a change even if no hunk follows."""
        self.is_forwarded = False

    def read(self, line: bytes, *, after_stars: bool) -> None:
        """Note what the cursor's last line, given less its indentation, says."""
        if (named := _NAME_LINE.match(line)) and not (after_stars and named[0] == b"*** "):
            if len(line) > NAME_LINE_BYTES or b"\0" in line:
                raise self._cursor.malformed("a file name is too long or holds a NUL")
            self._read_names(named[0], line[named.end() :])
            self.rows[named[0]] = self._cursor.at - 1
        elif self.is_git and (kind := self._read_git_line(line)):
            self.stands_alone = True
            self.rows[kind] = self._cursor.at - 1

    def _read_names(self, kind: bytes, text: bytes) -> None:
        if kind == b"diff --git ":
            names = read_git_names(text) or (None, None)
            for labels, name in zip((self._marked, self._dashed), names, strict=True):
                labels[:] = [Label(name, last_word(labels))]
            self.is_git = True
            return
        if kind != b"*** ":
            self._cursor.strips_cr = text.endswith(b"\r\n")
        if kind == b"Index:":
            self._index_names += filter(None, [read_index_name(text)])
        elif label := read_label(text):
            if kind.endswith(b"--- "):  # Only here does an earlier date outlast a line without.
                self._dashed.append(label)
            else:
                self._marked.append(Label(label.name, bool(label.says_absent)))
            self.is_forwarded |= kind.startswith(b"- ")

    def _read_git_line(self, line: bytes) -> bytes | None:
        if blobs := _BLOBS.match(line):
            for facts, blob in ((self._old, blobs[1]), (self._new, blobs[2])):
                facts.blob = blob.decode()
                facts.presence = _presence(facts.blob)
                if blobs[3].strip():
                    facts.mode = _mode(blobs[3])
            return b"index"
        if not (found := _GIT_LINE.match(line)):
            return None
        kind = found[1]
        if not kind.endswith(b"mode"):
            self._moves.add(kind)
            return kind
        side, other = (self._new, self._old) if kind.startswith(b"new") else (self._old, self._new)
        side.mode = _mode(line[found.end() :])
        if b"file" in kind:
            other.presence = FileState.ABSENT
        return kind

    def diff(
        self,
        hunks: tuple[DiffHunk, ...] = (),
        *,
        unified: bool = False,
        from_nothing: bool = False,
        to_nothing: bool = False,
        binary: tuple[BinaryHunk | None, BinaryHunk] | None = None,
    ) -> FileDiff:
        """The diff that this header starts. `from_nothing`: its first hunk starts at line 0."""
        old, new = (self._dashed, self._marked) if unified else (self._marked, self._dashed)
        backward, forward = binary or (None, None)
        return FileDiff(
            line=self.rows.get(b"diff --git ", max(self.rows.values())) + 1,
            old=_side(old, self._old, from_nothing, backward),
            new=_side(new, self._new, to_nothing, forward),
            hunks=hunks,
            fallback_names=tuple(self._index_names),
            is_git=self.is_git,
            is_binary=binary is not None,
            is_rename=self._moves >= {b"rename from", b"rename to"},
            is_copy=self._moves >= {b"copy from", b"copy to"},
        )


def _side(labels: list[Label], facts: _Facts, at_zero: bool, binary: BinaryHunk | None) -> Side:
    return Side(
        labels=tuple(labels),
        starts_at_zero=at_zero,
        git_presence=facts.presence,
        mode=facts.mode,
        blob=facts.blob,
        binary=binary,
    )


def _presence(blob: str) -> FileState:
    if not blob.strip("0"):
        return FileState.ABSENT
    return FileState.EMPTY if _EMPTY_BLOB.startswith(blob) else FileState.FILLED


def _mode(text: bytes) -> int:
    return int(mode[1], 8) if (mode := _MODE.match(text)) else 0
