"""Keeps clones open between jobs."""

import os
from pathlib import Path
from typing import Self

from patchwarden.errors import InputError
from patchwarden.memo import SizedCache
from patchwarden.source.repository import Repository

_KEPT_OPEN = 4


class Repositories:
    """The most recently used clones. For one thread."""

    def __init__(self) -> None:
        self._open: SizedCache[str, Repository] = SizedCache(_KEPT_OPEN, Repository.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.clear()

    def open(self, path: Path | str) -> Repository:
        if "\0" in str(path):
            raise InputError(f"no folder can have the name {str(path)!r}; check the clone's path")
        key = os.path.abspath(path)
        return self._open.get(key) or self._open.put(key, Repository(path), 1)
