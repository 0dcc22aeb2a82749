"""Debian source packages and quilt series."""

import shutil
import subprocess

import pytest
from support.layers import COPY, CVE, SECOND_CVE, diff, with_check, with_guard, write
from support.repos import Repo

FIXED, BOTH = with_check(), with_guard(with_check())
CHANGELOG = """\
demo (1:1.0+dfsg-2) stable; urgency=high

  * Fixes.

 -- Test <test@example.org>  Tue, 14 Nov 2023 22:13:20 +0000
"""
CONTROL = "Source: demo\nMaintainer: Test <test@example.org>\n\nPackage: demo\nArchitecture: any\n"
ACCEPTED = {"length.patch": "equivalent", SECOND_CVE: "equivalent"}


def patches(world, prefixes=("a/", "b/")):
    second = world.upstream.commit({"src/copy.c": BOTH})
    return {
        "length.patch": f"Description: Check it\norigin: upstream, https://h/r/commit/{world.fix}\n"
        f"Bug-Debian-Security: https://h/tracker/{CVE}\n\n" + diff(COPY, FIXED, prefixes=prefixes),
        "own.patch": diff(None, "int own;\n", "src/own.c", prefixes=prefixes),
        SECOND_CVE: f"From {second} Mon Sep 17 00:00:00 2001\n\n"
        + diff(FIXED, BOTH, prefixes=prefixes),
    }


@pytest.fixture
def package(world):
    root, files = world.root / "demo-1.0", patches(world)
    debian = {"changelog": CHANGELOG, "control": CONTROL, "source/format": "3.0 (quilt)\n"}
    write(root, world.sources)
    write(root / "debian", debian)
    write(root / "debian/patches", {**files, "series": "\n".join(files) + "\n"})
    return root


def apply_series(package):
    subprocess.run(["dpkg-source", "--before-build", package], check=True, capture_output=True)
    assert (package / "src/copy.c").read_text() == BOTH


def test_patches_applied_or_not_with_or_without_quilts_record(world, package):
    assert world.verdicts(package) == ACCEPTED
    apply_series(package)
    assert world.verdicts(package) == ACCEPTED
    shutil.rmtree(package / ".pc")
    assert world.verdicts(package) == ACCEPTED
    assert world.rows(package)["length.patch"].path == "debian/patches/length.patch"


def test_packaging_alone_uses_the_tag(world, package):
    shutil.rmtree(package / "src")
    assert world.verdicts(package) == ACCEPTED
    assert world.rows(package)["length.patch"].release == "v1.0"


def test_a_fix_taken_out_by_hand_after_unpacking(world, package):
    apply_series(package)
    write(package, {"src/copy.c": with_guard()})
    assert world.verdicts(package) == ACCEPTED | {"length.patch": "fix_undone"}


def test_a_patch_commented_out_of_the_series(world, package):
    write(package, {"debian/patches/series": f"length.patch\n#{SECOND_CVE}\n"})
    assert world.verdicts(package) == ACCEPTED | {SECOND_CVE: "patch_not_applied"}


def test_dpkg_source_allows_no_fuzz(world, package):
    write(package, {"src/copy.c": COPY.replace("int size)\n{", "int size)\n{ /* ours */")})
    assert world.verdicts(package)["length.patch"] == "patch_does_not_apply"


def test_a_series_as_people_save_it_with_entries_that_are_wrong(world, package):
    series = (
        f"\ufeff# Fixes\r\n\r\n  length.patch  # why\r\n./{SECOND_CVE} -p1\r\ngone\r\n../control"
    )
    write(package, {"debian/patches/series": series})
    assert world.verdicts(package) == ACCEPTED | {"gone": "patch_missing", "control": "unsafe_path"}


@pytest.mark.parametrize(("folder", "audited"), [("patches", ""), ("patches", "patches"), ("", "")])
def test_a_quilt_series_with_options(world, folder, audited):
    root, files = world.root / "tree", patches(world, prefixes=("", ""))
    write(root, world.sources)
    write(root / folder, {**files, "series": "".join(f"{name} -p0\n" for name in files)})
    assert world.verdicts(root / audited) == ACCEPTED


def test_a_series_without_sources_needs_a_release(world):
    files = patches(world)
    for name in ("fixes", "demo-1.0"):
        write(world.root / name, {**files, "series": "\n".join(files)})
    assert set(world.verdicts(world.root / "fixes").values()) == {"release_not_found"}
    assert world.verdicts(world.root / "fixes", release="v1.0") == ACCEPTED
    assert world.verdicts(world.root / "demo-1.0") == ACCEPTED


def test_since_sees_a_changed_source(world, package):
    Repo(package).commit({})
    assert world.verdicts(package, since="HEAD") == {}
    write(package, {"src/copy.c": COPY.replace("touch(items)", "touch(items, 1)")})
    assert world.verdicts(package, since="HEAD") == {SECOND_CVE: "patch_does_not_apply"}
