"""Foreign text made safe to print."""

import re
import unicodedata
from collections.abc import Sequence

_LISTED = 5

# Letters and marks that Python calls printable and a screen shows as nothing.
_INVISIBLE = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]"
)


def printable(text: str | bytes, *, keep: str = "") -> str:
    """Spell out control, invisible and undecodable characters, but for those in `keep`."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "surrogateescape")
    if text.isprintable() and (text.isascii() or not _INVISIBLE.search(text)):
        return text
    return "".join(char if char in keep else _spell(char) for char in text)


def _spell(char: str) -> str:
    if (char.isprintable() and not _INVISIBLE.match(char)) or unicodedata.category(char) == "Zs":
        return char
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode("ascii")


def some_of(names: Sequence[str], *, more: int = 0) -> str:
    """The first few names, and how many are left out, counting `more` that were not given."""
    left_out = max(len(names) - _LISTED, 0) + more
    shown = ", ".join(name[:200] for name in names[:_LISTED])
    return f"{shown} and {left_out:,} more" if left_out else shown
