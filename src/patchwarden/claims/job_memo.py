"""The parts of a job's work, remembered so that a recipe with one changed patch reuses the rest.

A memo is valid for one state of the clones, one set of options and one version of the code. A key
must name everything else that its value depends on, by content: tree, blob and commit ids.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec

from patchwarden import strict_json

T = TypeVar("T")


class Memo:
    """With `known` None, nothing is kept. `used` is what the next run should be given."""

    def __init__(self, known: Mapping[str, str] | None = None) -> None:
        self._known = known
        self.used: dict[str, str] = {}

    def value(self, key: tuple[object, ...], kind: Any, compute: Callable[[], T]) -> T:
        """An error is never remembered."""
        if self._known is None:
            return compute()
        name = hashlib.sha256(_text(key).encode()).hexdigest()
        if text := self.used.get(name) or self._known.get(name):
            self.used[name] = text
            value: T = msgspec.convert(json.loads(text), kind)
        else:
            value = compute()
            self.used[name] = _text(value)
        return value


def _text(value: object) -> str:
    return strict_json.compact(value)
