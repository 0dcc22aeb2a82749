"""CVEs that a package declares as dealt with, whatever its patches are called."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.plan import ListedPatch, row_for
from patchwarden.audit.records import Row
from patchwarden.findings import Finding

_BY_THE_RELEASE = re.compile(
    r"\b(?:fix(?:ed)?|patched) (?:upstream )?(?:in|since|by|with) "
    r"(?:[a-z-]++ ){0,3}[a-z-]*+\d++\.\d",
    re.I,
)
_BY_A_PATCH = re.compile(r"\bpatch|backport|\bfix", re.I)
_NO_REASON = re.compile(r"CVE-\d++-\d++|\W", re.I)


class Declared(NamedTuple):
    """A CVE that `file` says a patch fixes. `status` is its words."""

    cve: str
    status: str
    file: str


def gives_other_reason(words: str) -> bool:
    """Whether a CVE is said not to apply or to be fixed in the release, and not by a patch."""
    return bool(_NO_REASON.sub("", words)) and not _BY_A_PATCH.search(
        _BY_THE_RELEASE.sub("", words)
    )


def with_declared_cves(patch: ListedPatch, declared: Sequence[Declared]) -> ListedPatch:
    """Make a patch that a status names a patch for that CVE."""
    name = os.path.basename(patch.path)
    cves = [
        each.cve
        for each in declared
        if name in each.status
        and name in (word.rstrip(".") for word in re.findall(r"[\w+@~.-]++", each.status))
    ]
    if not cves:
        return patch
    return replace(patch, cves=tuple(dict.fromkeys([*patch.cves, *cves])), is_cve_patch=True)


def rows_without_patch(
    folder: AuditedFolder,
    recipe: str,
    declared: Sequence[Declared],
    patches: Sequence[ListedPatch],
    claim: str,
) -> Iterator[Row]:
    """Give each file that declares CVEs which no patch is for a row. `claim` goes before the ids.

    Its digest is that of the statuses, so that a waiver outlives other changes to the file.
    """
    patched = {cve for patch in patches for cve in patch.cves}
    by_file = defaultdict(list)
    for each in declared:
        if each.cve not in patched:
            by_file[each.file].append(each)
    for file, unproven in by_file.items():
        cves = tuple(dict.fromkeys(each.cve for each in unproven))
        text = "".join(f"{each.cve} {each.status}\n" for each in unproven)
        message = (
            f"{claim} {', '.join(cves[:10])}, and no applied patch is "
            "for it; add a `CVE:` line to that patch, or correct the status"
        )
        subject = ListedPatch(
            path=folder.relative(file), data=text.encode(errors="surrogateescape"), cves=cves
        )
        yield row_for(subject, recipe, Finding.of("cve_status_without_patch", message))
