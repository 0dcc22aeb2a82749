"""The six security statuses, the two gates, and the exit codes that they earn."""

from collections.abc import Iterable
from enum import IntEnum, StrEnum


class Exit(IntEnum):
    MET = 0
    REFUSED = 1
    BAD_INPUT = 2
    NEEDS_REVIEW = 3
    NOT_EVALUATED = 4


class Status(StrEnum):
    """Worst first."""

    REJECTED = "rejected"
    DIVERGENT = "divergent"
    NOT_EVALUATED = "not_evaluated"
    NEEDS_REVIEW = "plausible_needs_review"
    EQUIVALENT = "equivalent"
    VERIFIED = "verified"

    @property
    def rank(self) -> int:
        """Sorts the worst status first."""
        return _RANKS[self]

    @property
    def accepted(self) -> bool:
        return self in (Status.EQUIVALENT, Status.VERIFIED)


class Gate(StrEnum):
    """The worst status that still meets the gate."""

    EQUIVALENT = "equivalent"
    VERIFIED = "verified"


_RANKS = {status: rank for rank, status in enumerate(Status)}


def exit_code(status: Status, gate: Gate = Gate.EQUIVALENT) -> Exit:
    if status in (Status.REJECTED, Status.DIVERGENT):
        return Exit.REFUSED
    if status == Status.NOT_EVALUATED:
        return Exit.NOT_EVALUATED
    return Exit.MET if status.rank >= Status(gate).rank else Exit.NEEDS_REVIEW


def combined_exit(codes: Iterable[int]) -> Exit:
    """The exit code of many jobs: the first of 1, 2, 4, 3 that any earned, else 0."""
    earned = set(codes)
    order = (Exit.REFUSED, Exit.BAD_INPUT, Exit.NOT_EVALUATED, Exit.NEEDS_REVIEW)
    return next((code for code in order if code in earned), Exit.MET)
