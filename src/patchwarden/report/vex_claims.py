"""Whether a row is meant as a CVE's fix. A row is for every CVE that its text may be about."""

import re

from patchwarden.audit.records import Row
from patchwarden.claims.headers import cve_ids

_CVE = r"CVE[-_]\d{4}[-_]\d{4,19}"
_CVES = rf"{_CVE}(?:(?:[\s,/&]|and\b){{1,8}}{_CVE}){{0,50}}"
_REVERT = re.compile(
    r"(?im)^(?:(?:Subject|Description):)?\s?(?:\[[^\]\n]*+\] ?)*+Revert[ :](.*\n?.*)"
)
_CLAIM = re.compile(
    "|".join(
        (
            # a field, with its further lines
            r"^[ \t#]*+(?:CVE[\w -]{0,4}|Subject|Description|Bug[\w-]*+|Fixes|Resolves|Closes"
            rf"|Security)[ \t]*+:.*(?:\n(?:[ \t]++\S|{_CVE}).*)*+",
            rf"\bCVE:\s++{_CVES}",
            # the id as a heading, an item or a label
            rf"^[ \t#*-]*+{_CVES}[ \t]*+(?::| - |\r?$)",
            rf"[(\[]{_CVES}[)\]]",
            # "this fixes CVE-1", but neither "does not fix CVE-1" nor "since the fix for CVE-1"
            r"(?<!not )(?<!n't )(?<!the )\b(?:fix(?:es|ed|ing)?|address(?:es)?|resolves?|mitigates?"
            rf"|assigned|this is(?: the fix)?|tracked as|known as)\s++(?:for\s++)?{_CVES}",
        )
    ),
    re.I | re.M,
)


def reverts_a_fix(row: Row, cve: str) -> bool:
    """A faithful copy of upstream's revert is accepted, and names the CVE that it brings back."""
    return cve in cve_ids(" ".join(_REVERT.findall(row.subject or row.header or "")))


def claims_a_fix(row: Row, cve: str) -> bool:
    """False if its prose only mentions the CVE, as in "an attack like that of CVE-1"."""
    header = row.header or ""
    is_the_packages_word = not row.commit and cve not in cve_ids(header)
    claims = " ".join([row.path, row.subject or "", *_CLAIM.findall(header)])
    return is_the_packages_word or row.cve_ties.get(cve) == "advisory" or cve in cve_ids(claims)
