"""What a job of an audit is given, and what it gives back."""

from msgspec import Struct

from patchwarden.audit.plan import ListedPatch, Series
from patchwarden.audit.records import Row
from patchwarden.backport.records import TestPolicy
from patchwarden.claims.osv import Advisory
from patchwarden.findings import Note


class SeriesJob(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`clones` hold commits that the series cites, likeliest first. `only` limits its rows.

    `memo` is what earlier jobs for the recipe worked out; None asks for none back.
    """

    series: Series
    clones: tuple[str, ...] = ()
    own_clones: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    """Those of `clones` that may be the package's own upstream."""
    advisories: dict[str, Advisory] = {}
    tests: TestPolicy = "required"
    cve_info: str | None = None
    cve_info_sha256: str | None = None
    only: tuple[str, ...] | None = None
    memo: dict[str, str] | None = None

    def wants(self, step: ListedPatch) -> bool:
        return self.only is None or step.path in self.only


class SeriesResult(Struct, frozen=True):
    rows: tuple[Row, ...]
    notes: tuple[Note, ...] = ()
    memo: dict[str, str] = {}
    still_fixed: tuple[str, ...] = ()
    """The paths of the series' `removed` patches that are no longer needed."""
