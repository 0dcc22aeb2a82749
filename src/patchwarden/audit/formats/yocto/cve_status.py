"""CVEs that a recipe declares as patched with `CVE_STATUS`, whatever its patches are called."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.variables import View
from patchwarden.audit.plan import ListedPatch, row_for
from patchwarden.audit.records import Row
from patchwarden.claims.headers import cve_ids
from patchwarden.findings import Finding

_BY_A_PATCH = ("backported-patch", "patched")
_BY_THE_RELEASE = ("fixed-version", "cpe-stable-backport")
_SET_IN_PYTHON = re.compile(r"""setVarFlag\(\s*+['"]CVE_STATUS['"],([^,]++),\s*+f?['"]([^'"]*+)""")


class Declared(NamedTuple):
    """A CVE that `file` says a patch fixes. `status` is its words."""

    cve: str
    status: str
    file: str


def declared_patched(recipe: Recipe) -> list[Declared]:
    """List the CVEs whose status says that a patch fixes them, alone or in a group."""
    view = View(recipe.variables)
    claims_a_patch = cache(lambda status: _claims_a_patch(status, view))
    return [
        Declared(cve, status, file)
        for cves, status, file in _statuses(recipe, view)
        if claims_a_patch(status)
        for cve in cve_ids(cves)
    ]


def with_declared_cves(patch: ListedPatch, declared: Sequence[Declared]) -> ListedPatch:
    """Make a patch that a status names a patch for that CVE."""
    name = os.path.basename(patch.path)
    cves = [
        each.cve
        for each in declared
        if name in (word.rstrip(".") for word in re.findall(r"[\w+@~.-]++", each.status))
    ]
    if not cves:
        return patch
    return replace(patch, cves=tuple(dict.fromkeys([*patch.cves, *cves])), is_cve_patch=True)


def rows_without_patch(
    folder: AuditedFolder, recipe: str, declared: Sequence[Declared], patches: Sequence[ListedPatch]
) -> Iterator[Row]:
    """Give each file that declares CVEs which no patch is for a row.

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
            f"CVE_STATUS says that a patch fixes {', '.join(cves[:10])}, and no applied patch is "
            "for it; add a `CVE:` line to that patch, or correct the status"
        )
        subject = ListedPatch(path=folder.relative(file), data=os.fsencode(text), cves=cves)
        yield row_for(subject, recipe, Finding.of("cve_status_without_patch", message))


def _statuses(recipe: Recipe, view: View) -> Iterator[tuple[str, str, str]]:
    """The text that names the CVEs, their status, and the file that gives it."""
    for flag, file in recipe.flag_files.items():
        group, _, key = flag.partition("[")
        if group == "CVE_STATUS":
            cves = key
        elif key == "status]" and group in (view.get("CVE_STATUS_GROUPS") or "").split():
            cves = view.get(group) or ""
        else:
            continue
        yield cves, view.get(flag) or "", file
    for function in recipe.functions:
        if function.is_python and "CVE_STATUS" in function.body:
            for cve, status in _SET_IN_PYTHON.findall(function.body):
                yield cve, status, recipe.path


def _claims_a_patch(status: str, view: View) -> bool:
    keyword = status.partition(":")[0].strip()
    is_mapped = view.get(f"CVE_CHECK_STATUSMAP[{keyword}]") == "Patched"
    if "${" in keyword:
        return bool(re.search(r"""['"](?:backported-patch|patched)\b""", status))
    return keyword in _BY_A_PATCH or (is_mapped and keyword not in _BY_THE_RELEASE)
