"""Divide a patch file's prose and diffs into messages."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from patchwarden.source.patch.mail import readable_header
from patchwarden.source.patch.records import FileDiff, Message

_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"
_FIRST_LINE = re.compile(
    rf"From {_ID}\s|commit {_ID}(?: \(|\n)|From \S++ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) ".encode()
)
_COMMIT = re.compile(rf"(?m)^From ({_ID})\s|\Acommit ({_ID})\s")
_SUBJECT = re.compile(r"(?mi)^Subject:(.*(?:\n[ \t].*)*+)")
_TAGS = re.compile(r"\A(?:\[[^\]]*\] ?)+")
_COVER_LETTER = re.compile(rb"Subject: \[[^\]]{0,80}\b0+/\d")
_SUBJECT_CHARACTERS = 2000


def prose(lines: Sequence[bytes]) -> str:
    return b"".join(lines).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def split_messages(
    name: str, lines: Sequence[bytes], in_diff: bytearray, diffs: Sequence[FileDiff]
) -> tuple[Message, ...]:
    """A `From` line starts a message only after a diff or a cover letter.

    Backporters often paste upstream's whole mail header below their own, and that is one message.
    """
    starts, complete = [0], False
    texts: list[list[bytes]] = [[]]
    first_rows = {diff.line - 1 for diff in diffs}
    for row, line in enumerate(lines):
        if in_diff[row]:
            complete |= row in first_rows
            continue
        if complete and _FIRST_LINE.match(line.replace(b"\r\n", b"\n")):
            starts.append(row)
            texts.append([])
            complete = False
        complete |= bool(_COVER_LETTER.match(line))
        texts[-1].append(line)
    files: list[list[FileDiff]] = [[] for _ in starts]
    for diff in diffs:
        files[bisect_right(starts, diff.line - 1) - 1].append(diff)
    return tuple(_message(name, prose(text), own) for text, own in zip(texts, files, strict=True))


def _message(name: str, header: str, files: Sequence[FileDiff]) -> Message:
    commit = _COMMIT.search(header)
    return Message(
        name=name,
        header=header,
        commit=(commit[1] or commit[2]) if commit else None,
        subject=_subject(header),
        files=tuple(files),
    )


def _subject(header: str) -> str:
    if not (found := _SUBJECT.search(header)):
        return ""
    return _TAGS.sub("", readable_header(found[1][:_SUBJECT_CHARACTERS]))
