"""The CVEs for which a branch has commits before the audited range, where nobody has looked."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchwarden.audit.branch.commit_range import CommitRange, Mainline
from patchwarden.audit.records import Row
from patchwarden.claims.headers import cve_ids


def with_earlier_cves(rows: Sequence[Row], audited: CommitRange, mainline: Mainline) -> list[Row]:
    """Mark each row's CVEs that an earlier commit names, unless that commit is upstream's own."""
    if not any(row.cves for row in rows):
        return list(rows)
    ours, theirs = audited.repository, mainline.repository
    tips = [f"^{tip}" for tip in mainline.tips]
    is_one_clone = ours.git_dir.common == theirs.git_dir.common
    found = ours.git("rev-list", "-i", "--grep=CVE", audited.base, *(tips if is_one_clone else ()))
    wanted, earlier = {cve for row in rows for cve in row.cves}, set[str]()
    for commit in found.decode().split():
        named = wanted.intersection(cve_ids(ours.commit(commit).message)) - earlier
        if named and (not theirs.find(commit) or theirs.git("rev-list", "-n1", commit, *tips)):
            earlier |= named
    return [
        replace(row, cves_before_range=tuple(cve for cve in row.cves if cve in earlier))
        for row in rows
    ]
