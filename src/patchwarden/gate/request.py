"""What a user asks of `check`. A batch job is one of these, as JSON, with an `id`."""

from msgspec import Struct

from patchwarden.backport import TestPolicy
from patchwarden.verdict import Gate


class CheckRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Paths and revisions as the user wrote them; each field is the option of its name."""

    repo: str
    baseline: str | None = None
    candidate: str | None = None
    reference_commits: tuple[str, ...] = ()
    upstream: str | None = None
    cve_info: str | None = None
    cve_id: str | None = None
    patches: tuple[str, ...] = ()
    build_evidence: str | None = None
    no_build: bool = False
    tests: TestPolicy = "required"
    security_gate: Gate = Gate.EQUIVALENT
    waivers: str | None = None
    out: str | None = None
    osv: str | None = None
