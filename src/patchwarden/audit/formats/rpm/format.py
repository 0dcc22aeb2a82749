"""A folder with an RPM spec, or a tree of them."""

import os
import re
from collections.abc import Iterator
from functools import cache

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit, FormatOptions
from patchwarden.audit.formats.packages.addresses import release_in
from patchwarden.audit.formats.packages.declared import (
    Declared,
    with_declared_cves,
)
from patchwarden.audit.formats.packages.format import PackageTree
from patchwarden.audit.formats.packages.package import Package, doubted, downloaded, read_patch
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.rpm.build_scripts import RULES, BuildScripts
from patchwarden.audit.formats.rpm.fixed_cves import in_changelog
from patchwarden.audit.formats.rpm.spec import Spec
from patchwarden.audit.formats.scripts.edits import with_edits_doubted
from patchwarden.audit.formats.scripts.words import is_known, plain
from patchwarden.audit.plan import ListedPatch, Plan, Series, never_applied, uncertain
from patchwarden.claims.headers import cve_ids
from patchwarden.errors import InputError
from patchwarden.files import read_bytes
from patchwarden.findings import Finding
from patchwarden.limits.audit import ENVIRONMENT_BYTES
from patchwarden.source.patch.series import text_of

_SETTLE = "give the output of `rpmspec -P` with --rpmspec to settle it"
_PATCH_TAG = re.compile(rb"^Patch\d*+:[ \t]*+([\w.+-]++)", re.M)
_LANGUAGE = re.compile(r"^(?:python\d?|perl|rubygem|rust|nodejs|php|golang)-")


class Rpm(PackageTree):
    """Specs are read as text. The tool's output is that of `rpmspec -P SPEC`."""

    name = "rpm"
    description = "a folder with an RPM spec (*.spec)"
    tool_option = "--rpmspec"
    limitations = (
        "Specs were read as text: the distribution's macros can add or remove patches. "
        "Give `rpmspec -P` output with --rpmspec to be sure.",
    )
    claim = "the package reports as fixed"
    unlisted = "no Patch tag names it; add one, or remove the file"

    def __init__(self, options: FormatOptions) -> None:
        super().__init__(options)
        self._parsed: dict[str, Spec] = {}

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        specs = list(cls.definitions(folder))
        at_top = [content_of(folder, p) or b"" for p in specs if os.path.dirname(p) == folder.root]
        names = (os.fsdecode(name) for text in at_top for name in _PATCH_TAG.findall(text))
        if any(folder.has(f"{folder.root}/{name}") for name in names):
            return Fit.CERTAIN
        return Fit.LIKELY if at_top else Fit.POSSIBLE if specs else Fit.NONE

    @classmethod
    def definitions(cls, folder: AuditedFolder) -> Iterator[str]:
        return (path for path in folder.files if path.endswith(".spec"))

    def home(self, folder: AuditedFolder, path: str) -> str:
        above, name = os.path.split(os.path.dirname(path))
        is_apart = name == "SPECS" and folder.has_folder(f"{above}/SOURCES")
        return f"{above}/SOURCES" if is_apart else os.path.dirname(path)

    def plan(self, folder: AuditedFolder) -> Plan:
        for file in self.options.tool_output:
            text = text_of(read_bytes(file, limit=ENVIRONMENT_BYTES, what="rpmspec's output"))
            try:
                spec = Spec(text, lambda _: None)
            except InputError as error:
                raise InputError(f"{file} is not the output of `rpmspec -P`: {error}") from None
            self._parsed[self._spec_of(folder, spec, str(file))] = spec
        return super().plan(folder)

    def earlier_plan(self, before: AuditedFolder) -> Plan:
        self._parsed = {}
        return super().earlier_plan(before)

    def _spec_of(self, folder: AuditedFolder, parsed: Spec, file: str) -> str:
        name, specs = parsed.tags.get("name", ""), list(self.definitions(folder))
        tag = re.compile(rf"(?im)^name\s*:\s*{re.escape(name)}\s*$")
        found = [path for path in specs if os.path.basename(path) == f"{name}.spec"]
        found = found or [p for p in specs if tag.search(text_of(content_of(folder, p) or b""))]
        if not found and len(specs) == 1 and re.search(r"(?im)^name\s*:.*%", folder.text(specs[0])):
            found = specs
        if len(found) != 1:
            raise InputError(
                f"{file} is for {name[:80]}, which fits {len(found)} specs here; "
                "give the output for a spec of the audited folder"
            )
        return found[0]

    def read(self, folder: AuditedFolder, path: str) -> Package:
        home = self.home(folder, path)
        deepest_first = sorted(folder.files_under(home), key=lambda each: -each.count("/"))
        files = {os.path.basename(each): each for each in deepest_first}
        written = Spec(
            folder.text(path), lambda name: folder.text(files[name]) if name in files else None
        )
        spec = self._parsed.get(path, written)
        name = spec.tags.get("name", "${")
        package = Package(os.path.basename(path).removesuffix(".spec") if "${" in name else name)
        _add_claims(package, folder, path, spec, files)
        comments = [
            Declared(cve, patch, path)
            for patch, comment in written.comments.items()
            for cve in cve_ids(comment)
        ]

        @cache
        def patch_named(name: str) -> ListedPatch | None:
            address = spec.addresses.get(name, "")
            if "${" in name or not (address or name in files):
                return None
            if name not in files and "://" in address:
                return downloaded(address, name)
            return read_patch(folder, files.get(name, f"{home}/{name}"))

        def own_file(name: str) -> bytes | None:
            return content_of(folder, files[name]) if name in files else None

        scripts = BuildScripts(spec, list(files), patch_named)
        steps = [
            with_declared_cves(each, [*package.declared, *comments]) for each in scripts.steps()
        ]
        unsure = spec.blind or scripts.why_unsure()
        steps = doubted(steps, unsure and f"{unsure}; {_SETTLE}")
        if any(step.is_cve_patch for step in steps):
            steps = with_edits_doubted(
                steps, scripts.edits(own_file), scripts.prepared.source, own_file
            )
        package.blind = unsure or scripts.prepared.why_blind(own_file)
        package.left_out = {
            files[name]: why for name, why in _left_out(spec, written) if name in files
        }
        package.hints = comments
        package.series = [_series(package.name, path, spec, scripts.archive, steps)]
        return package


def _series(name: str, path: str, spec: Spec, archive: str, steps: list[ListedPatch]) -> Series:
    address = spec.addresses.get(archive)
    forge = plain(spec.macros.expand("%{?forgeurl}"))
    tag, revision = release_in(address)
    if forge and "${rpm_forgesource" in (address or ""):
        tag, revision = (
            plain(spec.macros.expand(f"%{{?{each}}}")) or None for each in ("tag", "commit")
        )
    whole = "-".join(spec.tags.get(each, "") for each in ("version", "release"))
    module = plain(spec.macros.expand("%{?goipath:https://%{goipath}}"))
    homes = (
        re.sub(r"^(?:scm:)?git:(?!//)", "git+", spec.tags.get("vcs", "")),
        forge,
        module,
        spec.tags.get("url"),
    )
    return Series(
        format=Rpm.name,
        recipe=name,
        project=_LANGUAGE.sub("", name),
        file=path,
        steps=tuple(steps),
        version=spec.tags.get("version"),
        package_version=whole if "release" in spec.tags and is_known(whole) else None,
        tag=tag,
        revision=revision,
        url=address if address and "://" in address else None,
        other_urls=tuple(each for each in homes if each and "${" not in each),
        rules=RULES,
    )


def _add_claims(
    package: Package, folder: AuditedFolder, path: str, spec: Spec, files: dict[str, str]
) -> None:
    """SUSE keeps the changelog in a file beside the spec, and Fedora may."""
    version, beside = spec.tags.get("version", ""), os.path.dirname(path)
    package.declared += in_changelog("\n".join(spec.changelog), version, path)
    for file in (path.removesuffix(".spec") + ".changes", f"{beside}/changelog"):
        package.declared += in_changelog(folder.text(file).replace("\r\n", "\n"), version, file)
    for name, file in sorted(files.items()):
        if name.endswith(".nopatch"):
            words = " ".join(folder.text(file).split())
            for cve in cve_ids(name):
                package.declare(Declared(cve, words, file))


def _left_out(spec: Spec, written: Spec) -> Iterator[tuple[str, Finding]]:
    """Why a file that the spec names would not be applied."""
    for name in written.comments if spec is written else ():
        yield name, uncertain(f"only some builds have its Patch tag; {_SETTLE}")
    scripts = "\n".join(line.text for lines in spec.scripts.values() for line in lines)
    for kind, files in (("Source", spec.sources), ("Patch", spec.patches)):
        for number, name in ((number, plain(name)) for number, name in files.items()):
            if f"/{name}" in scripts and not re.search(rf"patch .*/{re.escape(name)}", scripts):
                yield name, uncertain("a script names it, and was not seen to apply it")
            else:
                why = (
                    f"it is {kind}{number}, and %prep does not apply it; add `%patch`, or remove it"
                )
                yield name, never_applied(why)
