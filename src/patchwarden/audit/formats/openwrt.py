"""An OpenWrt tree, a feed, or one package's folder."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit
from patchwarden.audit.formats.packages.addresses import release_in
from patchwarden.audit.formats.packages.format import PackageTree
from patchwarden.audit.formats.packages.make_rules import SOURCE, TOOLS, with_rules_doubted
from patchwarden.audit.formats.packages.package import Package, doubted, read_patch
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.scripts.makefile import Makefile, as_shell
from patchwarden.audit.formats.scripts.trace import Trace
from patchwarden.audit.formats.scripts.words import GUESS, is_known, plain
from patchwarden.audit.plan import ListedPatch, Series, never_applied

_PATCHING = "apply_the_patches"
"""Stands for the command that applies the package's folder of patches."""

_VARIABLES = TOOLS | {
    "CURDIR": ".",
    "QUILT": "",
    "PKG_INSTALL_DIR": f"{SOURCE}/ipkg-install",
    "PatchDir": "patch -d $(1) $(2)",
    "HostPatchDir": "patch -d $(1) $(2)",
    "PKG_UNPACK": f"tar -x -C {SOURCE}",
    **dict.fromkeys(("INSTALL_BIN", "INSTALL_DATA", "INSTALL_CONF"), "install"),
    "INSTALL_DIR": "install -d",
    **{f"{kind}/Patch/Default": _PATCHING for kind in ("Build", "Host")},
    **{f"{kind}/Patch": f"$({kind}/Patch/Default)" for kind in ("Build", "Host")},
    **{f"{kind}/Prepare": f"$({kind}/Prepare/Default)" for kind in ("Build", "Host")},
    **{f"{kind}/Prepare/Default": f"$(PKG_UNPACK)\n$({kind}/Patch)" for kind in ("Build", "Host")},
}
_OF_OPENWRT = re.compile(
    rb"\$\(INCLUDE_DIR\)/(?:package|host-build)\.mk|\$\(call BuildPackage\b|/luci\.mk"
)
_RULE = re.compile(r"(?:Build|Host)/(?:Configure|Compile|Install\w*+)|(?:Py3)?Package/.*/install")
_HOME_PAGE = re.compile(r"^[ \t]*+URL\s*+:?=\s*+(\S++)", re.M)


class OpenWrt(PackageTree):
    """A package is a `Makefile`. It applies every file of `patches/`, sorted by name."""

    name = "openwrt"
    description = "an OpenWrt feed or package"
    limitations = (
        "Makefiles were read as text: OpenWrt's own includes and the build's configuration can "
        "change what is applied. The kernel's patches under target/ are not judged.",
    )
    unlisted = (
        "OpenWrt applies only the files that lie directly in a package's PATCH_DIR, or that a "
        "`series` there lists; move or list it"
    )

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        if _is_package(folder, f"{folder.root}/Makefile"):
            return Fit.CERTAIN
        return Fit.POSSIBLE if any(cls.definitions(folder)) else Fit.NONE

    @classmethod
    def definitions(cls, folder: AuditedFolder) -> Iterator[str]:
        return (p for p in folder.files if p.endswith("/Makefile") and _is_package(folder, p))

    def read(self, folder: AuditedFolder, path: str) -> Package:
        home = os.path.dirname(path)

        def included(name: str) -> str | None:
            is_own = is_known(name) and not os.path.isabs(name)
            return folder.text(os.path.normpath(f"{home}/{name}")) if is_own else None

        make = Makefile(_VARIABLES, included)
        make.read(folder.text(path))
        make.variables |= {name: [SOURCE] for name in ("PKG_BUILD_DIR", "HOST_BUILD_DIR")}
        name = plain(make.get("PKG_NAME"))
        package = Package(name if name and is_known(name) else os.path.basename(home))
        calls = "\n".join(make.statements)
        kinds = ["Host"] if "HostBuild" in calls else []
        kinds = ["Build", *kinds] if not kinds or "Package" in calls else kinds
        for kind in kinds:
            steps = _steps(folder, home, make, kind, package)
            if not any(series.steps == tuple(steps) for series in package.series):
                package.series.append(_series(folder, path, make, package, steps))
        return package


def _is_package(folder: AuditedFolder, path: str) -> bool:
    return bool(_OF_OPENWRT.search(content_of(folder, path) or b""))


def _steps(
    folder: AuditedFolder, home: str, make: Makefile, kind: str, package: Package
) -> list[ListedPatch]:
    """The patches of the build for the target or for the host. The package learns what is left."""
    place = (kind == "Host" and make.get("HOST_PATCH_DIR")) or make.get("PATCH_DIR") or "patches"
    paths = _patches_in(folder, os.path.normpath(f"{home}/{plain(place)}"))
    ways = [_prepared(recipe) for recipe in make.choices(f"{kind}/Prepare")]
    before, after = ("\n".join(getattr(way, part) for way in ways) for part in ("before", "after"))
    doubt = None
    if not all(way.patches and way.is_sure for way in ways):
        doubt = f"its {kind}/Prepare applies the patches in some builds only"
    if GUESS in place or not is_known(place):
        package.blind = doubt = "PATCH_DIR depends on the build's configuration"
    if re.search(r"\bpatch\s", before + after):
        package.blind = f"its {kind}/Prepare applies patches in its own way"
    if not any(way.patches for way in ways):
        if re.search(r"(?m)^[ \t]*+\$\{", before):
            package.blind = f"its {kind}/Prepare runs a command that is defined elsewhere"
        why = f"its {kind}/Prepare applies no patch; call {kind}/Prepare/Default there"
        package.left_out |= dict.fromkeys(paths, never_applied(why))
        return []
    own = folder.files_under(f"{home}/src")
    copied = "".join(
        f"\ncp {each} {SOURCE}/{each[len(home) + 5 :]}" for each in own if " " not in each
    )
    rules = {
        name: "\n".join(make.choices(name))
        for name in list(make.variables)
        if _RULE.fullmatch(name)
    }
    hooks = (name for name in list(make.variables) if name.startswith("Hooks/"))
    rules |= {each: make.get(each) for name in hooks for each in plain(make.get(name)).split()}
    return with_rules_doubted(
        doubted((read_patch(folder, each) for each in paths), doubt),
        folder,
        folder.files_under(home),
        before={f"{kind}/Prepare": before + copied},
        after={f"{kind}/Prepare": after, **rules},
    )


class _Prepare(NamedTuple):
    """A recipe, split at the line that applies the patches."""

    before: str
    after: str = ""
    patches: bool = False
    is_sure: bool = False


def _prepared(recipe: str) -> _Prepare:
    lines, conditions = recipe.split("\n"), 0
    for at, line in enumerate(lines):
        conditions += bool(re.match(r"\s*+ifn?(?:eq|def)\b", line)) - (line.strip() == "endif")
        if _PATCHING in line:
            trace = Trace(as_shell(line), {}, SOURCE)
            trace.run()
            if calls := [each for each in trace.commands if each.name == _PATCHING]:
                above = "\n".join(lines[:at])
                is_sure = not (conditions or calls[0].doubt or GUESS in line)
                return _Prepare(above, "\n".join(lines[at:]), True, is_sure)
    return _Prepare(recipe)


def _patches_in(folder: AuditedFolder, place: str) -> list[str]:
    """As `PatchDir` and `patch-kernel.sh` take them."""
    if listing := folder.text(f"{place}/series"):
        return [os.path.normpath(f"{place}/{name}") for name in re.sub("#.*", "", listing).split()]
    inside = (path for path in folder.files_under(place) if os.path.dirname(path) == place)
    return [path for path in inside if not os.path.basename(path).startswith((".", "series"))]


def _series(
    folder: AuditedFolder, path: str, make: Makefile, package: Package, steps: list[ListedPatch]
) -> Series:
    def get(name: str) -> str:
        return plain(make.get(name))

    site = next(iter(get("PKG_SOURCE_URL").split()), "")
    is_git = get("PKG_SOURCE_PROTO") == "git"
    file = get("PKG_SOURCE_URL_FILE") or get("PKG_SOURCE")
    url = f"git+{site}" if is_git else f"{site.rstrip('/')}/{file}"
    tag, revision = (None, get("PKG_SOURCE_VERSION") or None) if is_git else release_in(url)
    version, release = get("PKG_VERSION"), get("PKG_RELEASE")
    suffix = "/host" if package.series else ""
    return Series(
        format=OpenWrt.name,
        recipe=package.name + suffix,
        project=get("PYPI_NAME") or re.sub(r"^(?:python3?|perl|lua|php\d?)-", "", package.name),
        file=path + suffix,
        steps=tuple(steps),
        version=version or None,
        package_version=f"{version}-r{release}" if version and release.isdigit() else None,
        tag=tag,
        revision=revision,
        url=url if "://" in site and is_known(url) else None,
        other_urls=tuple(
            dict.fromkeys(
                filter(
                    is_known,
                    (plain(make.expand(each)) for each in _HOME_PAGE.findall(folder.text(path))),
                )
            )
        ),
    )
