"""What the waivers say of the patches, or the commit, of one `check`."""

from collections.abc import Sequence
from typing import NamedTuple

from patchwarden.backport import Validation
from patchwarden.findings import Note
from patchwarden.source.tree import Tree
from patchwarden.waivers import Binding, Waiver, Waivers
from patchwarden.waivers.binding import edits_digest, fingerprints
from patchwarden.waivers.reviewed_code import code_digest

Subject = tuple[str | None, str]
"""A patch's path and digest; a commit has no path."""


class CheckWaiver(NamedTuple):
    """`waivers` is empty unless every patch is waived. `digests` are what waivers must name."""

    waivers: tuple[Waiver, ...]
    notes: tuple[Note, ...]
    digests: tuple[str, ...]


def waive_check(
    waivers: Waivers,
    validation: Validation,
    subjects: Sequence[Subject],
    trees: tuple[Tree, Tree] | None,
    *,
    lacks_build: bool,
) -> CheckWaiver:
    """Find a waiver for each subject. One accepts source, and never stands in for a build.

    `trees` are the baseline and the candidate, if there is one.
    """
    digests = tuple(digest for _, digest in subjects)
    if validation.status.accepted:
        return CheckWaiver((), (), digests)
    is_asked = any(each.bound_to for each in waivers.all)
    now = _binding(validation, *trees) if trees and is_asked else Binding()
    answers = [waivers.lookup(path, digest, validation.findings, now) for path, digest in subjects]
    notes = tuple(note for answer in answers for note in answer.notes)
    held = tuple(answer.waiver for answer in answers if answer.waiver)
    if held and lacks_build:
        message = "no waiver covers a failed, stale or missing build"
        return CheckWaiver((), (*notes, Note("waiver_not_applied", message)), digests)
    return CheckWaiver(held if len(held) == len(subjects) else (), notes, digests)


def _binding(validation: Validation, baseline: Tree, candidate: Tree) -> Binding:
    return Binding(
        change=edits_digest(baseline, candidate),
        reference=validation.reference_commits,
        findings=fingerprints(validation.findings),
        code=code_digest([(baseline, candidate)], validation, candidate),
        source=candidate.id,
    )
