"""An unpacked Debian source package, or its `debian/` folder."""

import os
import re

from msgspec.structs import replace

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit, PackageFormat
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.scripts.commands import COPIERS
from patchwarden.audit.formats.scripts.edits import ANY, Edit, with_edits_doubted
from patchwarden.audit.formats.scripts.shell import edits_of_shell
from patchwarden.audit.formats.series_file import listed_patches, plan_series
from patchwarden.audit.plan import ListedPatch, PatchRules, Plan, Series, SourceOnDisk, uncertain

_DPKG_SOURCE = PatchRules(max_fuzz=0, removes_empty_files=True)
_OWN_FILES = ("changelog", "control", "source/format", "patches/series")
_SOURCE = "/source"
_MAKE_VARIABLE = re.compile(r'^(?:export )?(\w++)[ \t]*+[:?+]*+=[ \t]*+([^"\n#]*+)$', re.M)
_MAKE_COMMAND = re.compile(r"^\t[-@+ \t]*+([^#\n].*)", re.M)
_AFTER_INSTALLING = re.compile(
    r"^(?:override|execute_\w+)_dh_(?:install\w++|link)\b.*\n(?:(?:\t|if|else|endif|#).*\n|\n)*+",
    re.M,
)
"""Rules that arrange what is built. A copy there to a computed path changes no source."""
_MAKE_REFERENCE = re.compile(r"\$\$|\$\((\w++)\)")
_ADDRESS_FIELDS = (
    ("upstream/metadata", r"^Repository:\s*"),
    ("upstream/metadata", r"^Repository-Browse:\s*"),
    ("copyright", r"^Source:\s*"),
    ("control", r"^Homepage:\s*"),
    ("watch", r"^(?:[^#\n]*?\s)?"),
)
_OTHER_SYSTEM = re.compile(r"\b(?:hg|svn|bzr|cvs|fossil|heptapod)\b")
_CHANGELOG = re.compile(r"^(\S++) \((?:\d++:)?([^)\s]++)\)", re.M)


class Debian(PackageFormat):
    """The series is applied by dpkg-source, or in the older source formats by `debian/rules`."""

    name = "debian"
    description = "an unpacked Debian source package"

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        debian = f"{_package(folder)}/debian"
        if not any(folder.has(f"{debian}/{name}") for name in _OWN_FILES):
            return Fit.NONE
        return Fit.CERTAIN if os.path.isdir(f"{debian}/patches") else Fit.LIKELY

    def plan(self, folder: AuditedFolder) -> Plan:
        package = _package(folder)
        patches = f"{package}/debian/patches"
        vendor = f"{patches}/debian.series"
        series_file = vendor if folder.has(vendor) else f"{patches}/series"
        listed, rules = listed_patches(folder, series_file), PatchRules()
        source_format = folder.text(f"{package}/debian/source/format").strip()
        if "quilt" in source_format or not source_format:
            # dpkg-source ignores a line's options.
            listed, rules = [replace(each, strip=1, reverse=False) for each in listed], _DPKG_SOURCE
        elif not re.search("quilt|patchsys|patch ", folder.text(f"{package}/debian/rules")):
            doubt = uncertain(
                f"dpkg-source applies no series in format {source_format[:20]}, "
                "and debian/rules does not use quilt"
            )
            listed = [replace(each, doubt=doubt) for each in listed]
        listed = _with_rules_doubted(listed, folder, package)
        newest = _CHANGELOG.search(folder.text(f"{package}/debian/changelog"))
        name = newest[1] if newest else os.path.basename(package)
        series = Series(
            format=self.name,
            recipe=name,
            file=series_file,
            project=name,
            steps=tuple(listed),
            version=_upstream_version(newest[2]) if newest else None,
            package_version=newest[0].partition("(")[2][:-1] if newest else None,
            source=SourceOnDisk(folder=package, patches=patches),
            other_urls=_addresses(folder, package),
            rules=rules,
        )
        return plan_series(folder, series)


def _package(folder: AuditedFolder) -> str:
    return folder.root.removesuffix("/debian/patches").removesuffix("/debian")


def _addresses(folder: AuditedFolder, package: str) -> tuple[str, ...]:
    """Where the package says that upstream is. `Vcs-Git` is the packaging's own repository."""
    found = []
    for name, field in _ADDRESS_FIELDS:
        text = folder.text(f"{package}/debian/{name}")
        for url in re.findall(rf"(?mi){field}[\"']?(\w+://[^\s\"']+)", text)[:3]:
            is_git = "Repository:" in field and not _OTHER_SYSTEM.search(url)
            found.append(f"git+{url}" if is_git else url)
    return tuple(found)


def _with_rules_doubted(
    patches: list[ListedPatch], folder: AuditedFolder, package: str
) -> list[ListedPatch]:
    """Read the commands of `debian/rules` as shell, with the makefile's plain variables."""

    def own_file(name: str) -> bytes | None:
        paths = (f"{package}/debian/{place}{name}" for place in ("", "patches/"))
        return next(filter(None, (content_of(folder, path) for path in paths)), None)

    rules = folder.text(f"{package}/debian/rules").replace("\r\n", "\n").replace("\\\n", " ")
    variables = [f'{name}="{value}"' for name, value in _MAKE_VARIABLE.findall(rules)]

    def edits_of(text: str) -> list[Edit]:
        lines = [f"(\n{line}\n)" for line in _MAKE_COMMAND.findall(text) if "quilt" not in line]
        script = _MAKE_REFERENCE.sub(
            lambda found: f"${{{found[1]}}}" if found[1] else "$", "\n".join([*variables, *lines])
        )
        script = script.replace("$(shell ", "$(").replace("$(wildcard ", "$(ls ")
        script = f"CURDIR={_SOURCE}\n{script}"
        return edits_of_shell(
            script, "debian/rules", start=_SOURCE, source=_SOURCE, own_file=own_file
        )

    late = edits_of("\n".join(_AFTER_INSTALLING.findall(rules)))
    edits = edits_of(_AFTER_INSTALLING.sub("", rules))
    edits += (
        each
        for each in late
        if not each.pattern.startswith(f"{_SOURCE}/{ANY}") or each.command not in COPIERS
    )
    return with_edits_doubted(patches, edits, _SOURCE, own_file)


def _upstream_version(version: str) -> str:
    version = version.rsplit("-", 1)[0].rpartition("+really")[2]
    return re.sub(r"[+~.](?:dfsg|ds|repack).*", "", version)
