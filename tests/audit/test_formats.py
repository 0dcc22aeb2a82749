"""What must hold for every package format. A new format adds its writer to PACKAGES."""

import json

import pytest
from support.layers import COPY, diff, header, with_check, with_guard, write
from support.repos import Repo

from patchwarden.audit import waive
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import Fit
from patchwarden.audit.formats.registry import FORMATS
from patchwarden.errors import InputError
from patchwarden.report import write_vex


def yocto(patches, listed):
    entries = " ".join(f"file://{name}" for name in listed)
    return {
        "conf/layer.conf": "",
        "demo/demo_1.0.bb": f'SRC_URI = "https://example.org/demo.tar.gz {entries}"\n',
        **{f"demo/files/{name}": text for name, text in patches.items()},
    }


def quilt(patches, listed):
    files = {**patches, "series": "".join(f"{name}\n" for name in listed)}
    return {f"patches/{name}": text for name, text in files.items()}


def debian(patches, listed):
    files = {
        **quilt(patches, listed),
        "changelog": "demo (1.0-1) unstable; urgency=low\n",
        "source/format": "3.0 (quilt)\n",
    }
    return {f"debian/{name}": text for name, text in files.items()}


def rpm(patches, listed):
    tags = "".join(f"Patch: {name}\n" for name in listed)
    return {"demo.spec": f"Name: demo\nVersion: 1.0\n{tags}%prep\n%autosetup -p1\n", **patches}


def alpine(patches, listed):
    return {"APKBUILD": f'pkgname=demo\npkgver=1.0\nsource="{" ".join(listed)}"\n', **patches}


def buildroot(patches, listed):
    makefile = "DEMO_VERSION = 1.0\n$(eval $(generic-package))\n"
    return {"demo.mk": makefile, **patches, "series": "\n".join([*listed, ""])}


def openwrt(patches, listed):
    makefile = "PKG_NAME:=demo\nPKG_VERSION:=1.0\n$(eval $(call BuildPackage,demo))\n"
    return {"Makefile": makefile, **quilt(patches, listed or ["# none"])}


PACKAGES = {each.__name__: each for each in (yocto, quilt, debian, rpm, alpine, buildroot, openwrt)}


@pytest.fixture(params=FORMATS)
def kind(request):
    return request.param


@pytest.fixture
def package(kind, world):
    """Writes release 1.0 of demo with these patches, and gives its folder."""

    def written(patches, listed=None):
        files = PACKAGES[kind](patches, list(patches) if listed is None else listed)
        write(world.root / "demo-1.0", files)
        return world.root / "demo-1.0"

    return written


def test_it_reads_its_own_packages_and_accepts_a_faithful_patch(kind, world, package):
    audit = world.audit(package({"fix.patch": world.good}))
    assert (audit.kind, len(audit.patches), audit.exit_code) == (kind, 1, 0)
    assert set(FORMATS[kind].limitations) <= set(audit.limitations)


def test_it_claims_no_other_folder_and_is_named_in_the_refusal(kind, world):
    assert FORMATS[kind].fit(AuditedFolder(str(world.upstream.path))) == Fit.NONE
    with pytest.raises(InputError) as refusal:
        world.audit(world.upstream.path)
    assert FORMATS[kind].description in str(refusal.value)


def test_it_applies_patches_in_the_listed_order(world, package):
    patches = {"a-undo.patch": diff(with_check(), COPY), "fix.patch": world.good}
    folder = package(patches, ["fix.patch", "a-undo.patch"])
    assert world.verdicts(folder) == {"fix.patch": "fix_undone"}


def test_a_patch_that_is_left_out_or_absent_has_a_row(world, package):
    folder = package({"fix.patch": world.good}, ["CVE-2030-1002.patch"])
    assert world.verdicts(folder) == {
        "fix.patch": "patch_not_applied",
        "CVE-2030-1002.patch": "patch_missing",
    }


def test_it_can_be_read_as_it_was_at_a_revision(world, package):
    folder = package({"fix.patch": world.good})
    Repo(folder).commit({})
    assert world.verdicts(folder, since="HEAD") == {}
    package({"fix.patch": world.good}, [])
    assert world.verdicts(folder, since="HEAD") == {"fix.patch": "patch_not_applied"}


def test_a_waiver_and_its_vex_statement_follow_the_code(world, package):
    own = with_check(check="    if (size < 2 + length)\n        return -2;\n")
    patches, file = {"fix.patch": header(world.fix) + diff(COPY, own)}, world.root / "waivers.json"
    waive(world.audit(package(patches)), ["fix.patch"], file, reviewer="Ann", reason="Read it.")
    for later, status in [(with_guard(own), "fixed"), (own.replace("-2", "0"), "under_invest")]:
        audit = world.audit(package(patches | {"later.patch": diff(own, later)}), waivers=file)
        write_vex(audit, world.root / "vex.json")
        (statement,) = json.loads((world.root / "vex.json").read_text())["statements"]
        assert statement["status"].startswith(status)
        assert statement["products"][0]["@id"].startswith("pkg:generic/demo@1.0")
