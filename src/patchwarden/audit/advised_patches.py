"""The patches that an advisory ties to a CVE which their package only declares as fixed."""

from collections import defaultdict

from patchwarden.audit.formats.patch_file import header_of
from patchwarden.audit.plan import Plan
from patchwarden.backport.metadata import is_among
from patchwarden.claims.headers import read_claims
from patchwarden.claims.osv import Advisories, Advisory


def advised_patches(plan: Plan, advisories: Advisories) -> dict[str, tuple[str, ...]]:
    """By a patch's path, the declared CVEs whose fix it cites. It is yet to be held to that."""
    unproven: dict[str, dict[str, Advisory]] = defaultdict(dict)
    for row in plan.rows:
        if row.reason_code == "cve_status_without_patch":
            unproven[row.recipe] |= advisories.of_all(row.cves)
    found = {}
    for series in (*plan.series, *plan.others):
        for step in series.steps if unproven.get(series.recipe) else ():
            cited = read_claims(header_of(step.data or b"")).ids
            if cves := tuple(
                cve
                for cve, advisory in unproven[series.recipe].items()
                if any(is_among(fix, cited) for fix in (*advisory.fixes, *advisory.range_ends))
            ):
                found[step.path] = cves
    return found
