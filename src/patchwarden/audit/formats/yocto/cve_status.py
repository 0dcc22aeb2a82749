"""CVEs that a recipe declares as patched with `CVE_STATUS`, whatever its patches are called."""

import re
from collections.abc import Iterator
from functools import cache

from patchwarden.audit.formats.packages.declared import Declared
from patchwarden.audit.formats.yocto.bitbake.recipe import Recipe
from patchwarden.audit.formats.yocto.bitbake.variables import View
from patchwarden.claims.headers import cve_ids

CLAIM = "CVE_STATUS says that a patch fixes"
_BY_A_PATCH = ("backported-patch", "patched")
_BY_THE_RELEASE = ("fixed-version", "cpe-stable-backport")
_SET_IN_PYTHON = re.compile(r"""setVarFlag\(\s*+['"]CVE_STATUS['"],([^,]++),\s*+f?['"]([^'"]*+)""")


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
