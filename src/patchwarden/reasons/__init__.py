"""Every code that a finding, a row or a note can carry, and what follows from it.

Policy asks this table, and never reads the spelling of a code or a message. To add a code, add its
row under its stage, make the finding with `Finding.of`, and run `scripts/reason-codes`.
"""

from patchwarden.reasons import audit, backport, errors
from patchwarden.reasons.reason import Reason, Trait
from patchwarden.verdict import Status

__all__ = ["REASONS", "STAGES", "Reason", "Trait", "has", "status_of"]

STAGES: dict[str, dict[str, Reason]] = {
    "Passes": backport.PASSES,
    "The reference": backport.REFERENCE,
    "Hunks": backport.HUNKS,
    "Context": backport.CONTEXT,
    "Whole files": backport.FILES,
    "The code around the fix": backport.SURROUNDINGS,
    "Tests": backport.TESTS,
    "Builds and proofs": backport.PROOFS,
    "Patch files": audit.PATCH_FILES,
    "A series in an audit": audit.SERIES,
    "A branch in an audit": audit.BRANCHES,
    "Waivers": audit.WAIVERS,
    "Input": errors.INPUT,
    "Machinery": errors.MACHINERY,
}
REASONS = {code: reason for stage in STAGES.values() for code, reason in stage.items()}

_UNKNOWN = Reason(Status.NOT_EVALUATED, "", Trait.NEVER_WAIVED | Trait.NOT_CACHED)


def status_of(code: str, *, in_doubt: bool = False) -> Status:
    """The best status that a finding with this code leaves possible. An unknown code fails."""
    reason = REASONS.get(code, _UNKNOWN)
    if in_doubt and reason.in_doubt:
        return Status.NEEDS_REVIEW
    return reason.status or Status.NOT_EVALUATED


def has(code: str, trait: Trait) -> bool:
    """Whether the table gives a code this trait. An unknown code is never waived or cached."""
    return trait in REASONS.get(code, _UNKNOWN).traits
