"""Keeps clones open between jobs."""

import os
from collections import OrderedDict
from pathlib import Path
from typing import Self

from patchwarden.errors import InputError
from patchwarden.source.repository import Repository

_KEPT_OPEN = 4


class Repositories:
    """The most recently used clones. For one thread."""

    def __init__(self) -> None:
        self._open: OrderedDict[str, Repository] = OrderedDict()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def open(self, path: Path | str) -> Repository:
        if "\0" in str(path):
            raise InputError(f"no folder can have the name {str(path)!r}; check the clone's path")
        key = os.path.abspath(path)
        if key not in self._open:
            self._open[key] = Repository(path)
            if len(self._open) > _KEPT_OPEN:
                self._open.popitem(last=False)[1].close()
        self._open.move_to_end(key)
        return self._open[key]
