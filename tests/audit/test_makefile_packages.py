"""Buildroot and OpenWrt: what is applied and how, and which CVEs get a row."""

import subprocess

import pytest
from support.layers import COPY, CVE, SECOND_CVE, diff, header, with_check
from support.packages import buildroot, fuzzy, openwrt, package
from support.plans import plan_of

from patchwarden.audit.formats.scripts.makefile import Makefile

OK, NEVER, UNSURE = "equivalent", "patch_not_applied", "application_uncertain"
EDITED, CLAIMED = "fix_edited_by_build", "cve_status_without_patch"
FIX = "patches/fix.patch"
DEFAULT = "$(call Build/Prepare/Default)"


def hook(command, stage="POST_PATCH"):
    return buildroot(f"define DEMO_EDIT\n\t{command}\nendef\nDEMO_{stage}_HOOKS += DEMO_EDIT")


def prepare(*lines):
    return openwrt("define Build/Prepare\n" + "".join(f"\t{each}\n" for each in lines) + "endef")


PACKAGES = {
    "beside the makefile": (OK, buildroot(), "fix.patch"),
    "in the version's folder": (OK, buildroot(), "1.0/fix.patch"),
    "a computed version": (
        OK,
        buildroot(version="A = 1_0\nDEMO_VERSION = $(subst _,.,$(A))"),
        "1.0/fix.patch",
    ),
    "a hook elsewhere": (OK, hook("$(SED) s/a/b/ $(@D)/src/other.c"), "fix.patch"),
    "another version's folder": (NEVER, buildroot(), "0.9/fix.patch"),
    "hidden by the version's folder": (NEVER, {**buildroot(), "1.0/demo.hash": ""}, "fix.patch"),
    "not named .patch": (NEVER, buildroot(), "fix.diff"),
    "packed": (NEVER, buildroot(), "fix.patch.disabled"),
    "a local source": (NEVER, buildroot("DEMO_SITE_METHOD = local"), "fix.patch"),
    "an override": (UNSURE, buildroot("DEMO_OVERRIDE_SRCDIR = /src"), "fix.patch"),
    "applied by a hook": (UNSURE, hook("$(APPLY_PATCHES) $(@D) $(DEMO_PKGDIR)/x"), "x/fix.patch"),
    "a hook's sed": (EDITED, hook("$(SED) 1d $(@D)/src/*.c", "PRE_BUILD"), "fix.patch"),
    "a hook's patches": (EDITED, hook("$(APPLY_PATCHES) $(@D) $(@D)/debian"), "fix.patch"),
    "a command": (EDITED, buildroot("DEMO_BUILD_CMDS = cd $(@D)/src; cp x copy.c"), "fix.patch"),
    "OpenWrt's folder": (OK, openwrt(), FIX),
    "any name": (OK, openwrt(), "patches/fix"),
    "PATCH_DIR": (OK, openwrt("PATCH_DIR:=./patches-$(PKG_VERSION)"), "patches-1.0/fix.patch"),
    "the default is called": (OK, prepare(DEFAULT, "touch $(PKG_BUILD_DIR)/x"), FIX),
    "unpacked by hand": (OK, prepare("$(TAR) -C $(PKG_BUILD_DIR) -xf x", "$(Build/Patch)"), FIX),
    "a subfolder": (NEVER, openwrt(), "patches/old/fix.patch"),
    "outside the folder": (NEVER, openwrt(), "fix.patch"),
    "another PATCH_DIR": (NEVER, openwrt("PATCH_DIR:=./other"), FIX),
    "the default is not called": (NEVER, prepare("$(PKG_UNPACK)"), FIX),
    "the call is a comment": (NEVER, prepare("$(PKG_UNPACK)", "# $(Build/Patch)"), FIX),
    "no Build/Patch": (NEVER, openwrt("define Build/Patch\nendef"), FIX),
    "a variant's folder": (UNSURE, openwrt("PATCH_DIR:=./p-$(BUILD_VARIANT)"), "p-a/fix.patch"),
    "an option": (UNSURE, prepare("$(PKG_UNPACK)", "$(if $(CONFIG_X),$(Build/Patch))"), FIX),
    "the shell's test": (UNSURE, prepare("$(PKG_UNPACK)", "[ -e x ] || $(Build/Patch)"), FIX),
    "one of two": (UNSURE, openwrt("ifdef CONFIG_X\nBuild/Prepare=$(PKG_UNPACK)\nendif"), FIX),
    "sed after patching": (EDITED, prepare(DEFAULT, "$(SED) 1d $(PKG_BUILD_DIR)/src/copy.c"), FIX),
    "unpacked again": (EDITED, prepare(DEFAULT, "$(PKG_UNPACK)"), FIX),
    "its own source": (EDITED, {**openwrt(), "src/src/copy.c": COPY}, FIX),
}


@pytest.mark.parametrize("case", PACKAGES)
def test_a_patch_passes_only_if_the_build_surely_applies_it(world, case):
    verdict, files, path = PACKAGES[case]
    rows = world.verdicts(package(world, {**files, path: world.good}))
    assert rows == {path.rpartition("/")[2]: verdict}


@pytest.mark.parametrize(
    ("files", "place", "verdict"),
    [(buildroot(), "", "patch_does_not_apply"), (openwrt(), "patches/", OK)],
)
def test_each_has_its_own_fuzz_and_sorts_by_name(world, files, place, verdict):
    folder = package(world, {**files, f"{place}10-fix.patch": fuzzy(world.good)})
    assert world.verdicts(folder) == {"10-fix.patch": verdict}
    undo = diff(with_check(), COPY)
    package(world, {f"{place}10-fix.patch": world.good, f"{place}9-undo.patch": undo})
    assert world.verdicts(folder) == {"10-fix.patch": "fix_undone"}


def test_each_version_that_buildroot_offers_has_its_own_patches(world):
    choice = "ifeq ($(BR2_NEW),y)\nDEMO_VERSION = 2.0\nelse\nDEMO_VERSION = 1.0\nendif"
    patches = {f"{version}/{version}.patch": world.good for version in ("0.9", "1.0", "2.0")}
    assert world.verdicts(package(world, {**buildroot(version=choice), **patches})) == {
        "0.9.patch": NEVER,
        "1.0.patch": OK,
        "2.0.patch": "release_not_found",
    }


@pytest.mark.parametrize(
    ("comment", "rows", "cves"),
    [
        ("# fix.patch\n", {}, {CVE, SECOND_CVE}),
        ("# gone.patch\n", {"demo.mk": CLAIMED}, {CVE}),
        ("", {"demo.mk": CLAIMED}, {CVE}),
        ("# Only on Windows\n", {}, {CVE}),
        ("# Fixed in version 0.9\n", {}, {CVE}),
    ],
)
def test_an_ignored_cve_needs_a_patch_or_a_reason(world, comment, rows, cves):
    text = (
        f"# fix.patch\nDEMO_IGNORE_CVES += {CVE}\n\n{comment}DEMO_IGNORE_CVES += \\\n\t{SECOND_CVE}"
    )
    patch = header(world.fix, cve=None) + diff(COPY, with_check())
    folder = package(world, {**buildroot(text), "fix.patch": patch})
    assert world.verdicts(folder) == {"fix.patch": OK, **rows}
    assert set(world.rows(folder)["fix.patch"].cves) == cves


def test_a_package_gives_its_address_and_its_pinned_commit(world):
    files = {
        "a": buildroot(
            "DEMO_SITE = $(call github,o,demo,$(DEMO_VERSION))", f"DEMO_VERSION = {world.release}"
        ),
        "b": openwrt(
            "PKG_SOURCE_PROTO:=git\nPKG_SOURCE_URL:=https://github.com/o/demo\n"
            f"PKG_SOURCE_VERSION:={world.release}"
        ),
    }
    for name, each in files.items():
        (series,) = plan_of(package(world, each, name)).others
        assert series.revision == world.release
        assert "https://github.com/o/demo" in series.url


def test_variables_are_expanded_as_by_make():
    text = """\
A = 1.2.3
B := $(A)-$(words x)
A += rc
C ?= $(subst .,_,$(A))
C ?= never
define D
<$(1)|$(2)>
endef
ifneq ($(A),1.2.3 rc)
E = wrong
else ifdef C
E = $(basename $(firstword $(A))) $(word 2,$(subst ., ,$(A))) $(A:%rc=v%) # a comment
else
E = wrong
endif
F = $(call D,a,$(if $(filter 1.%,$(A)),yes,no)) $(foreach x,a b,$(x).c) \\
    $(patsubst %.c,%.o,$(notdir x/y.c z)) $(addprefix -,$(sort b a b)) $$HOME
"""
    makefile = Makefile({}, lambda _: None)
    makefile.read(text)
    asked = text + "$(foreach v,A C E F,$(info $($(v))))\nall: ; @:\n"
    done = subprocess.run(["make", "-sf-"], input=asked, capture_output=True, text=True, env={})
    assert list(map(makefile.get, "ACEF")) == list(map(str.strip, done.stdout.splitlines()))
    assert "${" in makefile.get("B")
