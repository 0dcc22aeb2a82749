"""A Buildroot tree, an external tree, or one package's folder."""

import os
import re
from collections.abc import Iterator

from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit
from patchwarden.audit.formats.packages.addresses import commit_in, release_in
from patchwarden.audit.formats.packages.declared import (
    Declared,
    with_declared_cves,
)
from patchwarden.audit.formats.packages.format import PackageTree
from patchwarden.audit.formats.packages.make_rules import PACKAGE, SOURCE, TOOLS, with_rules_doubted
from patchwarden.audit.formats.packages.package import Package, doubted, downloaded, read_patch
from patchwarden.audit.formats.patch_file import content_of
from patchwarden.audit.formats.scripts.makefile import Makefile
from patchwarden.audit.formats.scripts.words import GUESS, is_known, plain
from patchwarden.audit.plan import ListedPatch, PatchRules, Series, never_applied
from patchwarden.claims.headers import cve_ids

_RULES = PatchRules(max_fuzz=0)
_VARIABLES = TOOLS | {
    "@D": SOURCE,
    "APPLY_PATCHES": "patch -d",
    "github": "https://github.com/$(1)/$(2)/archive/$(3)",
    "gitlab": "https://gitlab.com/$(1)/$(2)/-/archive/$(3)",
    "BR2_GNU_MIRROR": "https://ftpmirror.gnu.org",
    "BR2_KERNEL_MIRROR": "https://cdn.kernel.org/pub",
}
_INFRASTRUCTURE = re.compile(r"\$\(eval \$\((?:call )?[\w-]+-(?:package|module)\b")
_BEFORE_PATCHING = re.compile(r"_(?:EXTRACT_CMDS|(?:DOWNLOAD|EXTRACT|PRE_PATCH)_HOOKS)$")
_COMMENT_LINES = 50
_HOME_PAGE = re.compile(r"^[ \t]++(https?://\S++)\s*$", re.M)
_OFFERED = re.compile(r'^[ \t]++default "([^"\n]++)"', re.M)


class Buildroot(PackageTree):
    """A package is `NAME/NAME.mk`. It applies the `*.patch` beside it, or those of its version."""

    name = "buildroot"
    description = "a Buildroot tree or package"
    limitations = (
        "Makefiles were read as text: BR2_GLOBAL_PATCH_DIR, local.mk and external trees can add "
        "patches or replace a source.",
    )
    claim = "_IGNORE_CVES hides"
    unlisted = (
        "Buildroot applies only the *.patch of a package's folder, or of the folder in it that is "
        "named as its version, or what a `series` there lists; move or rename it"
    )

    @classmethod
    def fit(cls, folder: AuditedFolder) -> Fit:
        first = next(cls.definitions(folder), None)
        marks = ("package/pkg-generic.mk", "external.desc")
        if first and any(folder.has(f"{folder.root}/{name}") for name in marks):
            return Fit.CERTAIN
        if first and os.path.dirname(first) == folder.root:
            return Fit.CERTAIN if _is_package(folder, first) else Fit.POSSIBLE
        return Fit.POSSIBLE if first else Fit.NONE

    @classmethod
    def definitions(cls, folder: AuditedFolder) -> Iterator[str]:
        for path in (each for each in folder.files if each.endswith(".mk")):
            home, name = os.path.split(path)
            is_named = name == f"{os.path.basename(home)}.mk"
            if ((is_named or home == folder.root) and _is_package(folder, path)) or (
                is_named and folder.has(f"{home}/Config.in") and _has_patches(folder, home)
            ):
                yield path

    def read(self, folder: AuditedFolder, path: str) -> Package:
        mk = _Package(folder, path)
        package = Package(mk.name)
        for each in mk.ignored():
            package.declare(each)
        if mk.get("SITE_METHOD") == "local":
            why = never_applied("SITE_METHOD is local, and Buildroot patches no local source")
            package.left_out = dict.fromkeys(mk.files, why)
            return package
        versions = mk.versions()
        for version in versions:
            mk.make.variables[mk.variable("VERSION")] = [version]
            steps = [with_declared_cves(step, package.declared) for step in mk.steps(version)]
            before, after = mk.rules()
            steps = doubted(steps, mk.why_unsure())
            steps = with_rules_doubted(steps, folder, mk.files, before=before, after=after)
            package.series.append(mk.series(version, steps, is_alone=len(versions) == 1))
            if any(re.search(r"\bpatch\s", text) for text in (before | after).values()):
                package.blind = "a hook of the package applies patches"
        return package


class _Package:
    def __init__(self, folder: AuditedFolder, path: str) -> None:
        self._folder, self._path, self._home = folder, path, os.path.dirname(path)
        self.name = os.path.basename(path).removesuffix(".mk")
        self._prefix = re.sub(r"[-.]", "_", self.name.upper())
        self.files = folder.files_under(self._home)
        places = {"DIR": SOURCE, "SRCDIR": SOURCE, "BUILDDIR": SOURCE, "PKGDIR": PACKAGE}
        own = {f"{h}{self._prefix}_{k}": v for k, v in places.items() for h in ("", "HOST_")}
        self.make = Makefile(_VARIABLES | own, lambda _: None)
        above = os.path.dirname(self._home)
        self.make.read(folder.text(f"{above}/{os.path.basename(above)}.mk"))  # a family's versions
        self.make.statements.clear()
        self.make.read(folder.text(path))

    def variable(self, name: str) -> str:
        own = f"{self._prefix}_{name}"
        return own if own in self.make.variables else f"HOST_{own}"

    def get(self, name: str) -> str:
        return self.make.get(self.variable(name))

    def versions(self) -> list[str]:
        """The one version, or each that the configuration can choose."""
        choices = self.make.choices(self.variable("VERSION"))
        found = [plain(each) for each in choices if is_known(each)]
        options = [name for each in choices for name in re.findall(r"\$\{(BR2_\w++)\}", each)]
        menus = (self._folder.text(each) for each in self.files if "/Config.in" in each and options)
        for entry in (entry for menu in menus for entry in menu.split("\nconfig ")):
            if entry.partition("\n")[0].strip() in options:
                found += _OFFERED.findall(entry)
        if any(not is_known(each) or GUESS in each for each in choices):
            inside = (os.path.dirname(each[len(self._home) + 1 :]) for each in self.files)
            found += (each for each in inside if re.search(r"\d\.\d", each) and "/" not in each)
        return list(dict.fromkeys(filter(None, found))) or [""]

    def steps(self, version: str) -> list[ListedPatch]:
        """In the order of `pkg-generic.mk` and `apply-patches.sh`."""
        site = plain(self.get("SITE"))
        steps = [
            downloaded(each if "://" in each else f"{site}/{each}", each)
            for each in plain(self.get("PATCH")).split()
        ]
        place = f"{self._home}/{re.sub('[/: ]', '_', version)}"
        place = place if version and self._folder.files_under(place) else self._home
        if self._folder.has(f"{place}/series"):
            lines = self._folder.text(f"{place}/series").splitlines()
            names = [
                name for line in lines if line[:1] != "#" for name in line.split(" ")[0].split()
            ]
            paths = [os.path.normpath(f"{place}/{name}") for name in names]
        else:
            paths = [
                each
                for each in self._folder.files_under(place)
                if re.fullmatch(
                    r"[^./][^/]*\.patch(?:/[^.].*\.(?:patch|diff).*)?", each[len(place) + 1 :]
                )
            ]
        return [*steps, *(read_patch(self._folder, each) for each in paths)]

    def rules(self) -> tuple[dict[str, str], dict[str, str]]:
        """The commands and hooks that run before patching, and those that run after."""
        before: dict[str, str] = {}
        after: dict[str, str] = {}
        for name in [each for each in self.make.variables if each.endswith(("_CMDS", "_HOOKS"))]:
            hooks = plain(" ".join(self.make.choices(name))).split() if "_HOOKS" in name else [name]
            rules = before if _BEFORE_PATCHING.search(name) else after
            rules |= {each: "\n".join(self.make.choices(each)) for each in hooks}
        own_rules = [line for line in self.make.statements if line.startswith("\t")]
        return before, after | {"a rule": self.make.expand("\n".join(own_rules))}

    def why_unsure(self) -> str | None:
        if self.get("OVERRIDE_SRCDIR") or "local" in self.make.choices(
            self.variable("SITE_METHOD")
        ):
            return "some builds take the source from a local folder, and apply no patch to it"
        if self.make.variables["APPLY_PATCHES"] != [_VARIABLES["APPLY_PATCHES"]]:
            return "the package replaces APPLY_PATCHES"
        if not any(map(_INFRASTRUCTURE.search, self.make.statements)):
            return "its makefile evaluates no package infrastructure, such as generic-package"
        return None

    def ignored(self) -> Iterator[Declared]:
        """Each CVE with the comment above it, which by convention names its patches."""
        comments: dict[str, str] = {}
        above: list[str] = []
        is_spent = False
        for line in re.sub(r"\\\r?\n", " ", self._folder.text(self._path)).splitlines():
            code, is_comment, remark = line.partition("#")
            if "_IGNORE_CVES" in code:
                words, is_spent = " ".join([*above[-_COMMENT_LINES:], remark]), True
                for cve in cve_ids(code):
                    comments[cve] = " ".join(f"{comments.get(cve, '')} {words}".split()[:1000])
            elif is_comment and not code.strip() and not is_spent:
                above.append(remark)
            else:
                above, is_spent = [remark] if is_comment and not code.strip() else [], False
        names = (f"{host}{self._prefix}_IGNORE_CVES" for host in ("", "HOST_"))
        for cve in cve_ids(" ".join(each for name in names for each in self.make.choices(name))):
            yield Declared(cve, comments.get(cve, ""), self._path)

    def series(self, version: str, steps: list[ListedPatch], *, is_alone: bool) -> Series:
        site, source = plain(self.get("SITE")), plain(self.get("SOURCE"))
        is_git = self.get("SITE_METHOD") == "git" or site.startswith("git://")
        url = (
            f"git+{site}"
            if is_git
            else f"{site.rstrip('/')}/{source or f'{self.name}-{version}.tar.gz'}"
        )
        tag, revision = (version, None) if is_git else release_in(url)
        menu = self._folder.text(f"{self._home}/Config.in")
        return Series(
            format=Buildroot.name,
            recipe=self.name if is_alone else f"{self.name}-{version}",
            project=re.sub(r"^(?:python|perl|lua|php)-", "", self.name),
            file=self._path if is_alone else f"{self._home}/{version}",
            steps=tuple(steps),
            version=version or None,
            tag=tag or None,
            revision=revision or commit_in(version),
            url=url if "://" in site and is_known(url) else None,
            other_urls=tuple(_HOME_PAGE.findall(menu)[:3]),
            rules=_RULES,
        )


def _is_package(folder: AuditedFolder, path: str) -> bool:
    return bool(_INFRASTRUCTURE.search(os.fsdecode(content_of(folder, path) or b"")))


def _has_patches(folder: AuditedFolder, home: str) -> bool:
    return any(
        os.path.dirname(each) == home and each.endswith(".patch")
        for each in folder.files_under(home)
    )
