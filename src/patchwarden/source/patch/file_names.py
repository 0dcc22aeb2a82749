"""File names as diff headers spell them."""

import codecs
import re
from collections.abc import Sequence
from typing import NamedTuple

_QUOTED = rb'"((?:[^"\\]|\\[abfnrtv\\"]|\\[0-3][0-7]{2})*+)"'
_QUOTED_NAME = re.compile(_QUOTED)
_GIT_NAMES = re.compile(rb'\s*(?:%s|([^"\s]\S*+))\s+(?:%s|([^"\s]\S*+))\s*' % (_QUOTED, _QUOTED))
_EPOCH = re.compile(rb"1970-01-01|1969-12-31|(?:Jan +0?1 .{0,24}1970|Dec 31 .{0,24}1969)\b")
ALL_FOLDERS = -1
"""The strip level of a `patch` that is given no `-p`."""

_SLASHES = re.compile("/+")


class Label(NamedTuple):
    """What follows `---`, `+++` or `***`. `/dev/null` and the date 1970 both mean no file."""

    name: str | None
    says_absent: bool | None
    """None without a date."""


def read_label(text: bytes) -> Label | None:
    """A name may hold spaces only if it is quoted or a tab ends it."""
    text = text.lstrip()
    if text.startswith(b'"'):
        if not (quoted := _QUOTED_NAME.match(text)):
            return None
        name, date = _unquote(quoted[1]), text[quoted.end() :]
    else:
        raw = text.partition(b"\t")[0].rstrip() if b"\t" in text else b"".join(text.split()[:1])
        name, date = _decode(raw), text[len(raw) :]
    if name == "/dev/null":
        return Label(None, True)
    return Label(name, None if date == b"\n" else bool(_EPOCH.search(date))) if name else None


def last_word(labels: Sequence[Label]) -> bool:
    """Whether the last label that says either way says that there is no file."""
    return next((said for _, said in reversed(labels) if said is not None), False)


def read_index_name(text: bytes) -> str | None:
    """The name on an `Index:` line, which runs to the line's end."""
    text = text.lstrip().removesuffix(b"\n")
    if quoted := _QUOTED_NAME.fullmatch(text):
        return _unquote(quoted[1])
    return _decode(text) if text and b"\t" not in text and not text[-1:].isspace() else None


def read_git_names(text: bytes) -> tuple[str, str] | None:
    """The two names on a `diff --git` line, unless spaces in them make it ambiguous."""
    if not (names := _GIT_NAMES.fullmatch(text)):
        return None
    old = _decode(names[2]) if names[1] is None else _unquote(names[1])
    return old, _decode(names[4]) if names[3] is None else _unquote(names[3])


def strip_name(name: str, strip: int) -> str | None:
    """`name` less its first `strip` parts, if it has more."""
    if strip == ALL_FOLDERS:
        return name.rpartition("/")[2] or None
    parts = _SLASHES.split(name, maxsplit=min(strip, len(name))) if strip else [name]
    return parts[-1] if len(parts) > strip and parts[-1] else None


def _unquote(text: bytes) -> str:
    return _decode(codecs.decode(text, "unicode_escape").encode("latin-1"))


def _decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")
