"""Wherever the baseline behaves as upstream's parent does, the candidate must behave as upstream's
fix does. Elsewhere it must behave as the baseline or as the fix.
"""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Ending(StrEnum):
    FINISHED = "finished"
    CRASHED = "crashed"
    HUNG = "hung"
    FLOODED = "flooded its output"
    EXHAUSTED = "ran out of memory"
    NOT_LOADED = "did not load"
    NOT_RUN = "was not run"


STALLED = frozenset({Ending.HUNG, Ending.FLOODED, Ending.EXHAUSTED})


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one tree did with one input. All crashes are alike, whatever was printed before."""

    ending: Ending
    result: str = ""
    """The exit status and the output's digest, or the value or the error's class."""
    shown: str = field(default="", compare=False)
    """For a person. It may quote the input."""


NOT_RUN = Behaviour(Ending.NOT_RUN)


class Outcome(Enum):
    WITNESS = auto()
    """Upstream's fix changes the behaviour, and the candidate changes it in the same way."""
    AGREES = auto()
    RELEASES_DIFFER = auto()
    LIKE_THE_FIX = auto()
    """The candidate is right whatever the older trees do, and one of those was not run."""
    LEFT_OUT = auto()
    DISAGREES = auto()
    CRASHES = auto()
    """A disagreement in which the candidate crashes and upstream's fix does not."""


COMPARED = frozenset({Outcome.WITNESS, Outcome.AGREES})
WRONG = frozenset({Outcome.DISAGREES, Outcome.CRASHES})


class Row(NamedTuple):
    """The four behaviours on one input."""

    parent: Behaviour
    fix: Behaviour
    baseline: Behaviour
    candidate: Behaviour

    @property
    def trusted(self) -> tuple[Behaviour, ...]:
        """Those that the patch's author has no hand in."""
        return self[:3]

    @property
    def stalls(self) -> bool:
        return any(each.ending in STALLED for each in self)


def outcome_of(row: Row) -> Outcome:
    parent, fix, baseline, candidate = row
    is_unloaded = Ending.NOT_LOADED in (parent.ending, fix.ending)
    if is_unloaded or fix.ending in STALLED or NOT_RUN in (fix, candidate):
        return Outcome.LEFT_OUT
    if NOT_RUN in (parent, baseline):
        if candidate == fix:
            return Outcome.LIKE_THE_FIX
    elif baseline != parent:
        if candidate in (baseline, fix):
            return Outcome.RELEASES_DIFFER
    elif candidate == fix:
        return Outcome.AGREES if fix == parent else Outcome.WITNESS
    crashes = candidate.ending == Ending.CRASHED != fix.ending
    return Outcome.CRASHES if crashes else Outcome.DISAGREES
