"""What a patch file says, and what became of it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate
from patchwarden.source.patch.file_names import Label, last_word, strip_name
from patchwarden.source.tree import Tree

_OPPOSITE = {" ": " ", "-": "+", "+": "-"}


class FileState(IntEnum):
    """What a diff says of the file on one of its sides."""

    FILLED = 0
    EMPTY = 1
    ABSENT = 2


class DiffHunk(NamedTuple):
    """Signed lines. A start counts from 1; for an empty side it is the line that follows."""

    old_start: int
    new_start: int
    lines: tuple[tuple[str, bytes], ...]

    def reversed(self) -> "DiffHunk":
        lines = tuple((_OPPOSITE[sign], text) for sign, text in self.lines)
        return DiffHunk(self.new_start, self.old_start, lines)


class BinaryHunk(NamedTuple):
    """One direction of a git binary patch: the whole file or a delta, still compressed."""

    is_delta: bool
    size: int
    deflated: bytes


@dataclass(frozen=True, kw_only=True)
class Side:
    """The file before or after a diff, with each label that the header gave it."""

    labels: tuple[Label, ...] = ()
    starts_at_zero: bool = False
    git_presence: FileState = FileState.FILLED
    mode: int = 0
    blob: str = ""
    binary: BinaryHunk | None = None

    @property
    def name(self) -> str | None:
        return next((label.name for label in reversed(self.labels) if label.name), None)

    @property
    def presence(self) -> FileState:
        if not self.starts_at_zero:
            return self.git_presence
        return FileState.ABSENT if last_word(self.labels) else FileState.EMPTY

    def stripped(self, strip: int) -> "Side":
        """A label whose name is too short for the strip level counts for nothing."""
        labels = (
            Label(name, label.says_absent)
            for label in self.labels
            if (name := label.name and strip_name(label.name, strip)) or not label.name
        )
        return replace(self, labels=tuple(labels))


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """The change to one file. `line` is a line of its header in the patch file."""

    line: int
    old: Side
    new: Side
    hunks: tuple[DiffHunk, ...] = ()
    fallback_names: tuple[str, ...] = ()
    is_git: bool = False
    is_binary: bool = False
    is_rename: bool = False
    is_copy: bool = False

    @property
    def old_name(self) -> str | None:
        """As written, or None where the diff creates the file."""
        return self._name(self.old)

    @property
    def new_name(self) -> str | None:
        """As written, or None where the diff deletes the file."""
        return self._name(self.new)

    def _name(self, side: Side) -> str | None:
        return None if side.presence == FileState.ABSENT else side.name or self.fallback_name

    @property
    def fallback_name(self) -> str | None:
        """The name on an `Index:` line, which counts only if neither side has one."""
        return self.fallback_names[-1] if self.fallback_names else None

    def stripped(self, strip: int) -> "FileDiff":
        names = tuple(filter(None, (strip_name(name, strip) for name in self.fallback_names)))
        old, new = self.old.stripped(strip), self.new.stripped(strip)
        return replace(self, old=old, new=new, fallback_names=names)

    def reversed(self) -> "FileDiff":
        hunks = tuple(hunk.reversed() for hunk in self.hunks)
        return replace(self, old=self.new, new=self.old, hunks=hunks)


@dataclass(frozen=True, kw_only=True)
class Message:
    """One mail of a mailbox, or a whole patch file. `header` is all its text outside the diffs."""

    name: str
    header: str
    commit: str | None
    subject: str
    files: tuple[FileDiff, ...]


@dataclass(frozen=True, kw_only=True)
class Patch:
    """`warnings` tells of text that looks like a change but that GNU patch would not apply."""

    name: str
    messages: tuple[Message, ...]
    warnings: tuple[str, ...] = ()
    skipped_hunks: tuple[str, ...] = ()
    """Those of the warnings that tell of a whole hunk."""

    @property
    def files(self) -> tuple[FileDiff, ...]:
        return tuple(diff for message in self.messages for diff in message.files)

    @property
    def header(self) -> str:
        return "".join(message.header for message in self.messages)


class Placement(NamedTuple):
    """Where a file's hunk (from 1) landed, in the numbers that GNU patch prints."""

    path: str
    hunk: int
    line: int
    offset: int
    fuzz: int


class PatchDoesNotApply(CannotEvaluate):
    """A well-formed patch does not fit the tree at `path`."""

    code = "patch_does_not_apply"

    def __init__(self, message: str, path: str = "", *, code: str | None = None) -> None:
        super().__init__(message, code=code)
        self.path = path


@dataclass(frozen=True)
class Applied:
    """The patched tree. `paths` are the files written or removed, from the tree's root."""

    tree: Tree
    placements: tuple[Placement, ...]
    paths: tuple[str, ...]
    failures: tuple[PatchDoesNotApply, ...] = ()
