"""What the rules of a package's makefile may do to its patched source."""

import os
from collections.abc import Iterable, Mapping, Sequence

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.scripts.edits import Edit, with_edits_doubted
from patchwarden.audit.formats.scripts.makefile import as_shell
from patchwarden.audit.formats.scripts.shell import edits_of_shell
from patchwarden.audit.plan import ListedPatch

SOURCE, PACKAGE = "/build/source", "/package"
TOOLS = {
    "SED": "sed -i -e",
    "INSTALL": "install",
    "RM": "rm -f",
    "CP": "cp -fpR",
    "LN": "ln -sf",
    "MV": "mv",
    "TAR": "tar",
    "TAR_OPTIONS": "-xf",
    "UNZIP": "unzip",
    "FIND": "find",
    "XARGS": "xargs",
    "MAKE": "make",
    "PATCH": "patch -d",
    "Q": "",
    "comma": ",",
    "space": " ",
    "sep": "\n",
    "qstrip": '$(strip $(subst ",,$(1)))',
}
"""Variables that Buildroot and OpenWrt give their packages."""


def with_rules_doubted(
    steps: Sequence[ListedPatch],
    folder: AuditedFolder,
    files: Iterable[str],
    *,
    before: Mapping[str, str],
    after: Mapping[str, str],
) -> list[ListedPatch]:
    """Ask for review of each CVE patch whose files a rule may write.

    The rules are expanded, by name. Those `before` patching may unpack what they like.
    """
    if not any(step.is_cve_patch for step in steps):
        return list(steps)
    by_name = {os.path.basename(path): path for path in files}

    def own_file(name: str) -> bytes | None:
        return content_of(folder, by_name[name]) if name in by_name else None

    def edits(rules: Mapping[str, str]) -> Iterable[Edit]:
        for name, text in rules.items():
            script = as_shell(text)
            yield from edits_of_shell(script, name, start="/top", source=SOURCE, own_file=own_file)

    early = (each for each in edits(before) if each.command not in ("tar", "unzip"))
    return with_edits_doubted(steps, [*early, *edits(after)], SOURCE, own_file)
