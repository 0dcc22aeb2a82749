"""What the waivers say of the patches, or the commit, of one `check`."""

from collections.abc import Sequence
from typing import NamedTuple

from patchwarden.backport import Validation
from patchwarden.findings import Note
from patchwarden.waivers import Waiver, Waivers

Subject = tuple[str | None, str]
"""A patch's path and digest; a commit has no path."""


class CheckWaiver(NamedTuple):
    """`waivers` is empty unless every patch is waived. `digests` are what waivers must name."""

    waivers: tuple[Waiver, ...]
    notes: tuple[Note, ...]
    digests: tuple[str, ...]


def waive_check(
    waivers: Waivers, validation: Validation, subjects: Sequence[Subject], *, lacks_build: bool
) -> CheckWaiver:
    """Find a waiver for each subject. One accepts source, and never stands in for a build."""
    digests = tuple(digest for _, digest in subjects)
    if validation.status.accepted:
        return CheckWaiver((), (), digests)
    answers = [waivers.lookup(path, digest, validation.findings) for path, digest in subjects]
    notes = tuple(note for answer in answers for note in answer.notes)
    held = tuple(answer.waiver for answer in answers if answer.waiver)
    if held and lacks_build:
        message = "no waiver covers a failed, stale or missing build"
        return CheckWaiver((), (*notes, Note("waiver_not_applied", message)), digests)
    return CheckWaiver(held if len(held) == len(subjects) else (), notes, digests)
