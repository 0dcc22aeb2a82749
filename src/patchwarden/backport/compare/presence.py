"""Whether a version of a file has an upstream change."""

from enum import Enum, auto

from patchwarden.backport.compare.hunks import hunks_between
from patchwarden.backport.compare.placement import Fit, Place, Placer
from patchwarden.syntax.tokens.code import Code


class Presence(Enum):
    PRESENT = auto()
    ABSENT = auto()
    """A hunk fits as it is, and none is there."""
    UNKNOWN = auto()


def places_in(before: Code, after: Code, target: Code, *, neighbours: int = 2) -> list[Place]:
    hunks = hunks_between(before, before.units, after.units)
    if target.text == after.text:
        start = after.units.start
        return [Place(e, Fit.PRESENT, start(e.b0), start(e.b1)) for e, *_ in hunks]
    placer = Placer(before, after, target)
    return [placer.place(readings, neighbours=neighbours) for readings in hunks]


def presence(places: list[Place]) -> Presence:
    fits = {place.fit for place in places}
    if fits <= {Fit.PRESENT}:
        return Presence.PRESENT
    if Fit.PRESENT not in fits and any(place.applies for place in places):
        return Presence.ABSENT
    return Presence.UNKNOWN
