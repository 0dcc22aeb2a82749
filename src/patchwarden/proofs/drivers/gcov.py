"""Reads the coverage files of GCC 9 or later, inside the sandbox.

`gcov` would take longer than the probe for each input. A notes file (.gcno) has each function's
graph; a counts file (.gcda) counts only the arcs off a spanning tree, and the rest follow.
"""

import os
import struct
from collections import defaultdict
from collections.abc import Iterator

FUNCTION, ARCS, LINES, COUNTS = 0x01000000, 0x01430000, 0x01450000, 0x01A10000
ON_TREE, FAKE, FALLS_THROUGH = 1, 2, 4
ENTRY, EXIT = 0, 1

Key = tuple[str, int, int]
"""A path and a line; then 0 for the line itself, or the number of a way out of it."""


class Records:
    """From GCC 12, lengths are in bytes and the header has a checksum."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.data = file.read()
        tens, units = self.data[7] - ord("A"), self.data[6] - ord("0")
        if (release := tens * 10 + units) < 9:
            raise ValueError("an older format")
        self.unit = 1 if release >= 12 else 4
        self.at = 16 if release >= 12 else 12

    def number(self) -> int:
        self.at += 4
        return int(struct.unpack_from("=i", self.data, self.at - 4)[0])

    def text(self) -> str:
        size = self.number() * self.unit
        self.at += size
        return os.fsdecode(self.data[self.at - size : self.at].rstrip(b"\0"))

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Each record's tag and end. A negative length stands for counts that are all zero."""
        while self.at + 8 <= len(self.data):
            tag, length = self.number(), self.number()
            end = self.at + max(length, 0) * self.unit
            yield tag, end
            self.at = end


class Function:
    def __init__(self) -> None:
        self.arcs: list[tuple[int, int, int]] = []
        self.lines: dict[int, list[tuple[str, int]]] = defaultdict(list)
        self.bits: list[int] = []
        self.steps: list[tuple[int, list[int], list[int]]] | None = None
        self.known: dict[bytes, int] = {}

    def keys(self) -> list[list[Key]]:
        """What each arc shows. A call's way out by an exception is no condition's way."""
        out: dict[int, list[int]] = defaultdict(list)
        for index, (source, _, _) in enumerate(self.arcs):
            out[source].append(index)
        for arcs in out.values():
            if any(self.arcs[each][2] & FAKE for each in arcs) and self.arcs[arcs[0]][0] != ENTRY:
                arcs[:] = [each for each in arcs if self.arcs[each][2] & FALLS_THROUGH]
        usual, pending = {ENTRY}, [ENTRY]
        while pending:
            fresh = {self.arcs[each][1] for each in out[pending.pop()]} - usual
            usual |= fresh
            pending += fresh
        keys = [[(*line, 0) for line in self.lines[target]] for _, target, _ in self.arcs]
        ways: dict[tuple[str, int], int] = defaultdict(int)
        lines: list[tuple[str, int]] = []
        for block in sorted(usual - {ENTRY}):
            lines = self.lines[block] or lines  # one with no line goes with the block before it
            for arc in out[block] if len(out[block]) > 1 and lines else ():
                ways[lines[-1]] += 1
                keys[arc].append((*lines[-1], ways[lines[-1]]))
        return keys

    def marks(self, counted: bytes) -> int:
        if counted not in self.known:
            given = iter(struct.unpack(f"={len(counted) // 8}q", counted))
            counts = [0 if flags & ON_TREE else next(given, 0) for _, _, flags in self.arcs]
            self.steps = self.steps or self.solution()
            for arc, plus, minus in self.steps:
                counts[arc] = sum([counts[e] for e in plus]) - sum([counts[e] for e in minus])
            marks = 0
            for count, bits in zip(counts, self.bits, strict=True):
                if count > 0:
                    marks |= bits
            self.known[counted] = marks
        return self.known[counted]

    def solution(self) -> list[tuple[int, list[int], list[int]]]:
        """What goes into a block comes out of it, so each leaf of the tree gives one more arc."""
        into: dict[int, list[int]] = defaultdict(list)
        out: dict[int, list[int]] = defaultdict(list)
        unknown: dict[int, set[int]] = defaultdict(set)
        for index, (source, target, flags) in enumerate(self.arcs):
            out[source].append(index)
            into[target].append(index)
            for block in (source, target) if flags & ON_TREE else ():
                unknown[block].add(index)
        steps, pending = [], list(unknown)
        while pending:
            block = pending.pop()
            if block not in (ENTRY, EXIT) and len(unknown[block]) == 1:
                (arc,) = unknown[block]
                same, other = (into, out) if arc in into[block] else (out, into)
                steps.append((arc, other[block], [each for each in same[block] if each != arc]))
                for end in self.arcs[arc][:2]:
                    unknown[end].discard(arc)
                    pending.append(end)
        return steps


class Coverage:
    """The points of some files, in all the objects that were built under `root`."""

    def __init__(self, root: str, paths: list[str]) -> None:
        self.root, self.paths = root, paths
        self.objects: dict[str, dict[int, Function]] = {}
        notes = (
            os.path.join(folder, name)
            for folder, _, names in (os.walk(root) if paths else ())
            for name in names
            if name.endswith(".gcno")
        )
        for path in sorted(notes):
            try:
                if functions := self.read_notes(path):
                    self.objects[path.removesuffix("no") + "da"] = functions
            except (OSError, ValueError, IndexError, struct.error):
                continue
        found = [(f, f.keys()) for each in self.objects.values() for f in each.values()]
        self.points = sorted({key for _, keys in found for each in keys for key in each})
        numbers = {key: number for number, key in enumerate(self.points)}
        for function, keys in found:
            function.bits = [sum(1 << numbers[key] for key in set(each)) for each in keys]
        self.take()

    def read_notes(self, path: str) -> dict[int, Function]:
        records, functions, function = Records(path), {}, Function()
        if not os.path.isabs(folder := records.text()):
            raise ValueError("another compiler's notes")
        records.number()
        for tag, end in records:
            if tag == FUNCTION:
                function = functions[records.number()] = Function()
            elif tag == ARCS:
                source = records.number()
                while records.at < end:
                    function.arcs.append((source, records.number(), records.number()))
            elif tag == LINES:
                block, name = records.number(), None
                while records.at < end:
                    if not (line := records.number()):
                        name = self.own_path(folder, records.text())
                    elif name:
                        function.lines[block].append((name, line))
        return {number: each for number, each in functions.items() if each.lines}

    def own_path(self, folder: str, name: str) -> str | None:
        path = os.path.normpath(os.path.join(folder, name)).removeprefix(self.root + "/")
        return path if path in self.paths else None

    def take(self) -> int:
        """The marks of the processes that have ended since the last call."""
        marks = 0
        for path, functions in self.objects.items():
            try:
                records, function = Records(path), None
                os.unlink(path)
                for tag, end in records:
                    if tag == FUNCTION:
                        function = functions.get(records.number()) if end > records.at else None
                    elif tag == COUNTS and function and end > records.at:
                        marks |= function.marks(records.data[records.at : end])
            except (OSError, ValueError, IndexError, struct.error):
                continue
        return marks
