"""Read a patch file, a run of diffs or a mailbox."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from patchwarden.errors import InputError
from patchwarden.files import decode_text, encoding_of, read_bytes
from patchwarden.limits.patch import PATCH_BYTES, PATCH_LINES
from patchwarden.source.patch.cursor import Cursor, split_margin
from patchwarden.source.patch.mail import decode_mails
from patchwarden.source.patch.mailbox import prose, split_messages
from patchwarden.source.patch.records import Patch
from patchwarden.source.patch.scan import Scan

_FIRST_DIFF = re.compile(rb"(?m)^(?:diff -|@@ -|\+\+\+ )")
_PLAIN_MODE = 0o100644


def read_patch(path: Path) -> Patch:
    return parse_patch(read_bytes(path, limit=PATCH_BYTES, what="the patch"), name=str(path))


def parse_patch(data: bytes, *, name: str, decodes_mail: bool = False) -> Patch:
    """Parse `data`, which messages call `name`. Raises InputError unless it holds a whole diff.

    With `decodes_mail`, an encoded mail is read as `git am` reads it, and not as GNU patch does.
    """
    plain = decode_mails(data, name) if decodes_mail and len(data) <= PATCH_BYTES else data
    scan = _scan(plain, name)
    if plain != data:
        _check_as_mail(scan)
    if not scan.diffs and encoding_of(data) == "utf-16":
        # Only now: bytes that GNU patch would apply must not hide behind a UTF-16 mark.
        scan = _scan(decode_text(data, what=name).encode(), name)
    if data.startswith(codecs.BOM_UTF8):
        _look_behind_mark(scan, _scan(data.removeprefix(codecs.BOM_UTF8), name))
    if not scan.diffs:
        raise InputError(
            f"{name} holds no diff; give the plain output of git format-patch or diff -u: "
            "with LF or CRLF line ends, and not coloured, compressed or encoded for mail",
            code="empty_patch",
        )
    messages = split_messages(name, scan.cursor.lines, scan.in_diff, scan.diffs)
    return Patch(
        name=name,
        messages=messages,
        warnings=tuple(scan.cursor.warnings),
        skipped_hunks=tuple(scan.cursor.skipped_hunks),
    )


def header_text(data: bytes) -> str:
    """A patch's prose; if the patch does not parse, the text before its first diff."""
    with suppress(InputError):
        return parse_patch(data, name="").header
    data = data[:PATCH_BYTES]
    if encoding_of(data) == "utf-16":
        with suppress(InputError):
            data = decode_text(data, what="").encode()
    first = _FIRST_DIFF.search(data)
    return prose([data[: first.start()] if first else data])


def _scan(data: bytes, name: str) -> Scan:
    if len(data) > PATCH_BYTES or data.count(b"\n") > PATCH_LINES:
        raise InputError(
            f"{name} is past the limit of {PATCH_BYTES:,} bytes or {PATCH_LINES:,} lines; split it",
            code="limit_exceeded",
        )
    scan = Scan(Cursor(data, name))
    scan.run()
    return scan


def _check_as_mail(scan: Scan) -> None:
    cursor = scan.cursor
    if any(split_margin(cursor.lines[diff.line - 1])[0] for diff in scan.diffs):
        raise InputError(
            f"{cursor.name} is a mail with an indented diff, which git am does not apply; "
            "make it again with git format-patch",
            code="unsupported_patch",
        )
    cursor.warnings.append(f"{cursor.name} was decoded as git am does; GNU patch would not do so")


def _look_behind_mark(seen: Scan, meant: Scan) -> None:
    """A byte order mark hides the first line from GNU patch. Refuse if more than a name is lost."""
    if not meant.diffs or not meant.in_diff[0]:
        return
    diff = meant.diffs[0]
    changes_mode = diff.new.mode not in (0, diff.old.mode or _PLAIN_MODE)
    is_plain = diff.hunks and not (diff.is_rename or diff.is_copy or changes_mode)
    if not is_plain or len(seen.diffs) != len(meant.diffs):
        raise InputError(
            f"{seen.cursor.name} starts with a byte order mark, which hides its first line from "
            "GNU patch; save it without one",
            code="malformed_patch",
        )
    if diff.old.name:
        names = (diff.old.name, *seen.diffs[0].fallback_names)
        seen.diffs[0] = replace(seen.diffs[0], fallback_names=names)
