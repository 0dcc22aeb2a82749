"""What a patch file says, and what became of it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from patchwarden.errors import CannotEvaluate
from patchwarden.source.tree import Tree

_OPPOSITE = {" ": " ", "-": "+", "+": "-"}


class Presence(IntEnum):
    """What a diff says of the file on one of its sides."""

    FILLED = 0
    EMPTY = 1
    ABSENT = 2


class Hunk(NamedTuple):
    """Signed lines. A start counts from 1; for an empty side it is the line that follows."""

    old_start: int
    new_start: int
    lines: tuple[tuple[str, bytes], ...]

    def reversed(self) -> "Hunk":
        lines = tuple((_OPPOSITE[sign], text) for sign, text in self.lines)
        return Hunk(self.new_start, self.old_start, lines)


class BinaryHunk(NamedTuple):
    """One direction of a git binary patch: the whole file or a delta, still compressed."""

    is_delta: bool
    size: int
    deflated: bytes


@dataclass(frozen=True, kw_only=True)
class Side:
    """The file before or after a diff.

    `names` holds each name that the header gave, as written. The last one that is long enough for
    the strip level counts.
    """

    names: tuple[str, ...] = ()
    presence: Presence = Presence.FILLED
    mode: int = 0
    blob: str = ""
    binary: BinaryHunk | None = None


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """The change to one file. `line` is where its header starts in the patch file."""

    line: int
    old: Side
    new: Side
    hunks: tuple[Hunk, ...] = ()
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
        names = side.names or self.fallback_names
        return names[-1] if names and side.presence != Presence.ABSENT else None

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
