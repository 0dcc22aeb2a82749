"""What the search asks of the trees, whichever runner runs them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

from patchwarden.proofs.search.inputs import Input
from patchwarden.proofs.search.rule import Behaviour, Row


class Seen(NamedTuple):
    behaviour: Behaviour
    marks: int = 0
    """From a gauge: a bit for each of its points that the input reached."""


class Subject(Protocol):
    """One tree, ready to run. Each call starts a fresh sandbox."""

    def run(self, inputs: Sequence[Input], *, carefully: bool = False) -> list[Seen]:
        """`carefully` skips no input after a stall, and isolates those whose case asks for it."""


class Gauge(NamedTuple):
    """A copy of a tree that reports coverage. Its behaviour is never the tree's evidence."""

    subject: Subject
    width: int
    """How many points it has."""


class Trees(NamedTuple):
    subjects: tuple[Subject, Subject, Subject, Subject]
    """In the order of a `Row`."""
    of_candidate: Gauge | None = None
    of_fix: Gauge | None = None

    def rows(self, inputs: Sequence[Input], *, carefully: bool = False) -> list[Row]:
        return _rows(_together(self.subjects, inputs, carefully))

    def rows_and_marks(self, inputs: Sequence[Input]) -> list[tuple[Row, int]]:
        """The candidate's marks, then the fix's. They count only where gauge and tree agree."""
        gauges = {"candidate": self.of_candidate, "fix": self.of_fix}
        present = {name: gauge for name, gauge in gauges.items() if gauge}
        seen = _together([*self.subjects, *(g.subject for g in present.values())], inputs, False)
        rows, marks, shift = _rows(seen[:4]), [0] * len(inputs), 0
        for (name, gauge), readings in zip(present.items(), seen[4:], strict=True):
            known = (1 << gauge.width) - 1
            for index, (behaviour, reached) in enumerate(readings):
                if behaviour == getattr(rows[index], name):
                    marks[index] |= (reached & known) << shift
            shift += gauge.width
        return list(zip(rows, marks, strict=True))


def _together(
    subjects: Sequence[Subject], inputs: Sequence[Input], carefully: bool
) -> list[list[Seen]]:
    """Two equal trees are one subject, which has one folder and so is run once."""
    with ThreadPoolExecutor(len(subjects)) as pool:
        runs = {each: pool.submit(each.run, inputs, carefully=carefully) for each in {*subjects}}
    return [runs[each].result() for each in subjects]


def _rows(seen: list[list[Seen]]) -> list[Row]:
    return [Row(*(each.behaviour for each in row)) for row in zip(*seen, strict=True)]
