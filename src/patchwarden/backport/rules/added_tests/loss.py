"""Something of upstream's test that the candidate's lacks."""

import re
from typing import NamedTuple

_LONGEST = 90


class Loss(NamedTuple):
    code: str
    message: str
    position: int | None
    """In the candidate's tokens."""


def shown(words: list[str]) -> str:
    """A statement, short enough for a message."""
    text = re.sub(r" (?=[.,;()\[\]])|(?<=[.(\[@]) |\0", "", " ".join(words))
    text = text.encode("latin-1", "replace").decode("utf-8", "replace").strip()
    return f"`{text}`" if len(text) <= _LONGEST else f"`{text[:_LONGEST]}...`"
