"""Alpine's aports, or one folder with an APKBUILD."""

import os
import re
from collections.abc import Iterator

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit
from patchwarden.audit.formats.packages.addresses import release_in, without_suffix
from patchwarden.audit.formats.packages.declared import Declared, with_declared_cves
from patchwarden.audit.formats.packages.format import PackageTree
from patchwarden.audit.formats.packages.package import Package, doubted, downloaded, read_patch
from patchwarden.audit.formats.packages.prepared import Prepared, unwrapped
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.scripts.bash import script_of
from patchwarden.audit.formats.scripts.edits import with_edits_doubted
from patchwarden.audit.formats.scripts.trace import Trace
from patchwarden.audit.formats.scripts.words import GUESS, is_known, plain
from patchwarden.audit.plan import ListedPatch, PatchRules, Series, never_applied, uncertain
from patchwarden.claims.headers import cve_ids
from patchwarden.errors import InputError
from patchwarden.findings import Finding

_START, _SOURCES = "/aport", "/aport/src"
_VARIABLES = {"startdir": _START, "srcdir": _SOURCES, "pkgdir": "/pkg", "subpkgdir": "/subpkg"}
_VARIABLES |= dict.fromkeys(("source", "builddir", "patch_args"), "")
_ABUILD = """\
default_prepare() {
    cd "$builddir"
    for abuild_file in $source; do
        abuild_name=${abuild_file%%::*}
        case $abuild_name in *.patch|*.patch.gz|*.patch.xz)
            patch ${patch_args:--p1} -i "$srcdir/${abuild_name##*/}";;
        esac
    done
}
prepare() { default_prepare; }
"""
"""What abuild does with the patches, unless the APKBUILD defines these functions anew."""

_SCRIPT = "the APKBUILD"
_PHASES = ("unpack", "prepare", "build", "package")
_NOT_IN_A_BUILD = ("snapshot",)
_SECFIXES = re.compile(r"^#\s*+secfixes:.*\n((?:#.*\n)*+)", re.M)
_RELEASE = re.compile(r"""^#\s++["']?(\d[\w.-]*+)["']?:""", re.M)


class Alpine(PackageTree):
    """The APKBUILD is followed as a shell script, and none of it is run."""

    name = "alpine"
    description = "a folder with an APKBUILD"
    limitations = ("APKBUILDs were read as text: abuild.conf and the environment were not.",)
    claim = "secfixes says that a patch fixes"
    unlisted = "`source` does not list it; add it there, or remove the file"

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        if folder.has(f"{folder.root}/APKBUILD"):
            return Fit.CERTAIN
        return Fit.POSSIBLE if any(cls.definitions(folder)) else Fit.NONE

    @classmethod
    def definitions(cls, folder: AuditedFolder) -> Iterator[str]:
        return (path for path in folder.files if path.endswith("/APKBUILD"))

    def read(self, folder: AuditedFolder, path: str) -> Package:
        home, text = os.path.dirname(path), re.sub(r"\r\n?", "\n", folder.text(path)) + "\n"
        trace, variables = _followed(text)
        sources = {_file_name(each): each for each in plain(variables["source"]).split()}
        local = {
            name: os.path.normpath(f"{home}/{each}")
            for name, each in sources.items()
            if "://" not in each
        }

        def patch_at(place: str) -> ListedPatch | None:
            above, name = os.path.split(place)
            if above not in (_SOURCES, _START) or name not in sources or not is_known(name):
                return None
            if name in local:
                return read_patch(folder, local[name])
            return downloaded(sources[name].split("::", 1)[-1], name)

        def own_file(name: str) -> bytes | None:
            return content_of(folder, local.get(name, f"{home}/{name}"))

        version, name = _first(variables["pkgver"]), _first(variables["pkgname"])
        package = Package(name if is_known(name) else os.path.basename(home))
        package.declared = list(_secfixes(text, version, path))
        first = next(iter(sources.values()), "").split("::", 1)[-1]
        source = "/".join(trace.start.split("/")[: _SOURCES.count("/") + 2])
        script = Prepared({_SCRIPT: trace}, source, PatchRules(), patch_at)
        tops = {f"{name}-{version}", without_suffix(next(iter(sources), ""))} - {name, ""}
        steps = [unwrapped(each, tops) if source == _SOURCES else each for each in script.steps]
        unsure = _why_unsure(trace, variables)
        steps = doubted((with_declared_cves(each, package.declared) for each in steps), unsure)
        if any(step.is_cve_patch for step in steps):
            unused = [trace.functions[each] for each in _NOT_IN_A_BUILD if each in trace.functions]
            script.accounted[_SCRIPT] |= {each.parent.byte_range for each in unused if each.parent}
            script.accounted[_SCRIPT].add((0, len(script_of(_ABUILD)) - 1))
            steps = with_edits_doubted(steps, list(script.edits(own_file)), source, own_file)
        package.blind = unsure or script.why_blind(own_file)
        package.left_out = {file: _why_left_out(name, trace) for name, file in local.items()}
        tag, revision = release_in(first)
        release = _first(variables.get("pkgrel", ""))
        series = Series(
            format=self.name,
            recipe=package.name,
            project=re.sub(r"^(?:py3?|perl|ruby|lua|php\d*+)-", "", package.name),
            file=path,
            steps=tuple(steps),
            version=version,
            package_version=f"{version}-r{release}" if release.isdigit() else None,
            tag=tag,
            revision=revision,
            url=first if "://" in first and is_known(first) else None,
            other_urls=tuple(filter(is_known, plain(variables.get("url", "")).split())),
        )
        package.series = [series]
        return package


def _followed(text: str) -> tuple[Trace, dict[str, str]]:
    """The commands of a build, and the variables as the APKBUILD sets them."""
    if "\0" in text:
        raise InputError("it is not text")
    trace = Trace(_ABUILD + text, _VARIABLES, _START)
    trace.run()
    last = trace.root.children[-1]
    if last.has_error and last.type != "function_definition":
        line = last.start_point[0] + 1 - _ABUILD.count("\n")
        raise InputError(f"line {max(line, 1)}: a quote or a bracket is not closed")
    for name in ("pkgname", "pkgver"):
        if not trace.variables.get(name, "").strip():
            raise InputError(f"it sets no {name}")
    default = f"{_SOURCES}/{_first(trace.variables['pkgname'])}-{_first(trace.variables['pkgver'])}"
    trace.variables["builddir"] = trace.variables["builddir"] or default
    variables = dict(trace.variables)
    trace.files = [f"{_SOURCES}/{_file_name(each)}" for each in plain(variables["source"]).split()]
    trace.start = trace.given["builddir"] = os.path.normpath(_first(variables["builddir"]))
    for phase in (each for each in _PHASES if each in trace.functions):
        trace.variables["PWD"] = _SOURCES if phase == "unpack" else trace.start
        trace.call(phase)
    return trace, variables


def _why_unsure(trace: Trace, variables: dict[str, str]) -> str | None:
    if trace.is_broken:
        return "a part of the APKBUILD cannot be parsed"
    if any(not is_known(each) and "://" not in each for each in variables["source"].split()):
        return "`source` has an entry that only running the APKBUILD would tell"
    if any(
        each.name in (".", "source", "eval") and each.folder == _START for each in trace.commands
    ):
        return "the APKBUILD runs code from elsewhere, which may change what is applied"
    if GUESS in variables["pkgver"]:
        return "pkgver depends on the build's configuration"
    return None


def _why_left_out(name: str, trace: Trace) -> Finding:
    if any(word.endswith(name) for each in trace.commands for word in (*each.words, *each.input)):
        return uncertain("a function names it, and was not seen to apply it")
    return never_applied(
        "`source` lists it, but only `default_prepare` applies patches, and only those named "
        "*.patch; call that in prepare(), or rename the file"
    )


def _first(value: str) -> str:
    return next(iter(plain(value).split()), "")


def _file_name(entry: str) -> str:
    return os.path.basename(entry.partition("::")[0])


def _secfixes(text: str, version: str, path: str) -> Iterator[Declared]:
    """The CVEs that a later release of this very version fixed. Release 0 brought the version."""
    for block in _SECFIXES.findall(text):
        parts = _RELEASE.split(block)
        for release, entries in zip(parts[1::2], parts[2::2], strict=True):
            if release.startswith(f"{version}-r") and release != f"{version}-r0":
                lines = (
                    line.strip("#- \t") for line in entries.split("\n") if re.match(r"#\s*+-", line)
                )
                yield from (Declared(cve, line, path) for line in lines for cve in cve_ids(line))
