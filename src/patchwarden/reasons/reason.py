"""What the table says of one code, and a way to write a row for each status."""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

from patchwarden.verdict import Status


class Trait(Flag):
    NONE = 0
    LIFTED = auto()
    """A passing proof answers for it, in runtime code."""
    LIFTED_BY_WITNESS = auto()
    """A context finding about what the fix reaches: its code must run on an input of the flaw."""
    NEVER_WAIVED = auto()
    WAIVED_BY_NAME = auto()
    """It can arise while the patch's digest stays the same, so a waiver's `codes` must name it."""
    NOT_CACHED = auto()
    """The trouble may pass by itself."""
    PREREQUISITE = auto()
    """The decision lists it under `prerequisite_issues`."""
    WANTS_CLONE = auto()
    """An audit lists the clone that would settle it."""
    LEAVES_SOURCE = auto()
    """The patch cannot have changed the source that the audit reads."""
    FIX_ABSENT = auto()
    """Where it rejects, the fix is not in the build: a VEX statement says `affected`."""
    UPSTREAMS_CODE_ABSENT = auto()
    """As `FIX_ABSENT`, unless the patch has runtime code of its own."""
    NO_FIX_SHOWN = auto()
    """No patch is seen to reach the source, so no waiver makes a VEX statement say `fixed`."""


class Reason(NamedTuple):
    """`status` is None for a note. A code with `in_doubt` needs only review in that case."""

    status: Status | None
    meaning: str
    traits: Trait = Trait.NONE
    in_doubt: str | None = None


def _with(status: Status | None) -> Callable[..., Reason]:
    return lambda *fields, **named: Reason(status, *fields, **named)


rejected, divergent = _with(Status.REJECTED), _with(Status.DIVERGENT)
unjudged, review = _with(Status.NOT_EVALUATED), _with(Status.NEEDS_REVIEW)
equivalent, verified, note = _with(Status.EQUIVALENT), _with(Status.VERIFIED), _with(None)
