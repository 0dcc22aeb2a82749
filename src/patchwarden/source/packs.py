"""Reads small packed objects in this process, since asking git costs more than inflating them.

Nothing here is trusted: the caller hashes what it gets, and asks git for whatever it does not get.
It is our own because each size, that of a delta's base too, must be capped before inflating.
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from patchwarden.limits.source import MIB
from patchwarden.memo import SizedCache
from patchwarden.source.delta import applied
from patchwarden.source.gitdir import read_small
from patchwarden.source.pack import Declined, Pack

_LARGEST = 2 * MIB
"""An object, each object that it is built on, and all of its deltas together."""
_LONGEST_CHAIN = 256
_MOST_PACKS = 16
_MOST_FOLDERS = 4
_CACHED_BYTES = 24 * MIB

Unpacked = tuple[str, bytes]
"""An object's type and content."""


class _Bases(threading.local):
    """Versions of a file are built on each other, so the latest are kept."""

    def __init__(self) -> None:
        self.by_place: SizedCache[tuple[Pack, int], Unpacked] = SizedCache(_CACHED_BYTES)

    def keep(self, pack: Pack, offset: int, made: Unpacked) -> Unpacked:
        return self.by_place.put((pack, offset), made, len(made[1]) + 300)


_bases = _Bases()


class Packs:
    """Up to 16 of the packs that an object folder and its alternates have now."""

    def __init__(self, objects: Path, id_size: int) -> None:
        self._packs: list[Pack] = []
        self._files = contextlib.ExitStack()
        weakref.finalize(self, self._files.close)
        for index in islice(_indexes(objects), _MOST_PACKS):
            with contextlib.suppress(OSError, Declined):
                files = self._open(index), self._open(index.with_suffix(".pack"))
                self._packs.append(Pack(*files, id_size))

    def get(self, name: bytes) -> Unpacked | None:
        """None too if two packs disagree, as git may take either."""
        try:
            copies = [_unpacked(pack, at) for pack in self._packs if (at := pack.offset_of(name))]
        except (OSError, Declined):
            return None
        return copies[0] if copies and copies.count(copies[0]) == len(copies) else None

    def place_of(self, name: bytes) -> tuple[int, int]:
        """Which pack has an object and where, for sorting. What none has comes last."""
        for number, pack in enumerate(self._packs):
            with contextlib.suppress(OSError):
                if offset := pack.offset_of(name):
                    return number, offset
        return len(self._packs), 0

    def close(self) -> None:
        self._packs.clear()
        self._files.close()

    def _open(self, path: Path) -> int:
        if not path.is_file():
            raise Declined
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        self._files.callback(os.close, file)
        return file


def _unpacked(pack: Pack, offset: int) -> Unpacked:
    known, room = _bases.by_place, _LARGEST
    deltas: list[tuple[int, bytes]] = []
    while (found := known.get((pack, offset))) is None:
        kind, data, base = pack.stored_at(offset, room)
        if kind:
            found = _bases.keep(pack, offset, (kind, data))
            break
        if len(deltas) == _LONGEST_CHAIN:
            raise Declined
        deltas.append((offset, data))
        offset, room = base, room - len(data)
    for offset, delta in reversed(deltas):
        if (made := applied(delta, found[1], _LARGEST)) is None:
            raise Declined
        found = _bases.keep(pack, offset, (found[0], made))
    return found


def _indexes(objects: Path) -> Iterator[Path]:
    """Of each folder, the largest first."""
    folders = [objects]
    for folder in islice(folders, _MOST_FOLDERS):
        with contextlib.suppress(OSError, ValueError):
            lines = read_small(folder / "info/alternates").splitlines()[:_MOST_FOLDERS]
            folders += [folder / os.fsdecode(line) for line in lines if line[:1] not in b'#"']
            yield from sorted(folder.glob("pack/*.idx"), key=lambda path: -path.lstat().st_size)
