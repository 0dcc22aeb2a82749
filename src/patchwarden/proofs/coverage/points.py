"""A place in the source that a gauge reports on. Its number is its bit in an input's marks."""

from typing import Literal, NamedTuple

MARKS_FILE = "PATCHWARDEN_MARKS"
"""The variable that names a file to which a process appends its marks, in hex, as it exits."""


class Point(NamedTuple):
    path: str
    first: int
    last: int
    kind: Literal["line", "way"]
    to_other_way: int = 0
    """Set for a value that is a condition only if it turns out true or false: 1 or -1."""


class Points(list[Point]):
    def line(self, path: str, first: int, last: int) -> int:
        self.append(Point(path, first, last, "line"))
        return len(self) - 1

    def effect(self, path: str, first: int, last: int) -> int:
        """For a call such as `replace`, which hides a condition: it must find something."""
        self.append(Point(path, first, last, "way"))
        return len(self) - 1

    def condition(self, path: str, first: int, last: int, *, if_boolean: bool) -> int:
        """The number for false. The next is for true."""
        self.extend(Point(path, first, last, "way", step * if_boolean) for step in (1, -1))
        return len(self) - 2
