"""Alpine's APKBUILD: what is applied and how, and which CVEs get a row."""

import subprocess

import pytest
from support.layers import CVE, SECOND_CVE
from support.packages import apkbuild, fuzzy, package

from patchwarden.audit.formats.scripts.words import fields

OK, NEVER, UNSURE = "equivalent", "patch_not_applied", "application_uncertain"
EDITED = "fix_edited_by_build"


def prepare(*lines):
    return "prepare() {\n" + "".join(f"\t{line}\n" for line in lines) + "}"


LOOP = 'for i in $source; do case $i in *.patch) patch -p1 -i "$srcdir"/$i || return 1;; esac; done'
APKBUILDS = {
    "default_prepare": (OK, apkbuild(prepare("default_prepare", "autoreconf -fi"))),
    "a loop": (OK, apkbuild(prepare('cd "$builddir"', LOOP))),
    "a folder": (OK, apkbuild('builddir="$srcdir/${pkgname#x}-v${pkgver//./_}"')),
    "patch_args": (OK, apkbuild('patch_args="-p2 -d src"')),
    "added later": (OK, apkbuild('source="$source fix.patch"', source="")),
    "others vary": (OK, apkbuild('case "$CARCH" in x86) source="$source x.h";; esac')),
    "a snapshot": (OK, apkbuild("snapshot() {\n\tgit checkout main\n}")),
    "no default_prepare": (NEVER, apkbuild(prepare("autoreconf -fi"))),
    "after return": (NEVER, apkbuild(prepare("return 0", "default_prepare"))),
    "set anew": (NEVER, apkbuild('source="demo.tar.gz"')),
    "an architecture": (
        UNSURE,
        apkbuild('case "$CARCH" in x86) source="$source fix.patch";; esac', ""),
    ),
    "perhaps dropped": (UNSURE, apkbuild('[ -n "$BOOTSTRAP" ] && source="demo.tar.gz"')),
    "perhaps prepared": (UNSURE, apkbuild(prepare('[ "$CARCH" = x86 ] || default_prepare'))),
    "other code": (UNSURE, apkbuild(". ./more.sh")),
    "a computed list": (UNSURE, apkbuild(source="fix.patch $(cat list | sort)")),
    "sed": (EDITED, apkbuild(prepare("default_prepare", 'sed -i 1d "$builddir"/src/*.c'))),
    "bare variables": (
        EDITED,
        apkbuild(prepare("default_prepare", "sed -i 1d $srcdir/$pkgname-$pkgver/src/*.c")),
    ),
    "a bare list": (OK, apkbuild('source=$pkgname-$pkgver.tar.gz" fix.patch"')),
    "in build": (EDITED, apkbuild("a() {\n\tcd doc\n}\nbuild() {\n\tcp ../copy.c src/\n}")),
    "taken back": ("fix_undone", apkbuild(prepare("default_prepare", "patch -Rp1 < ../fix.patch"))),
}


@pytest.mark.parametrize("case", APKBUILDS)
def test_a_patch_passes_only_if_abuild_surely_applies_it(world, case):
    verdict, files = APKBUILDS[case]
    folder = package(world, {**files, "fix.patch": fuzzy(world.good)})
    assert world.verdicts(folder) == {"fix.patch": verdict}


def test_only_a_file_named_patch_is_applied_and_a_download_is_not_judged(world):
    files = apkbuild(source=f"fix.diff {SECOND_CVE}.patch::https://example.org/1.patch")
    assert world.verdicts(package(world, {**files, "fix.diff": world.good})) == {
        "fix.diff": NEVER,
        "1.patch": "patch_not_local",
    }


@pytest.mark.parametrize(
    ("release", "needs_a_patch"),
    [("1.0-r1", True), ("1.0-r0", False), ("0.9-r2", False), ("0", False)],
)
def test_secfixes_needs_a_patch_for_what_a_later_release_of_the_version_fixed(
    world, release, needs_a_patch
):
    secfixes = f"# secfixes:\n#   1.0-r2:\n#     - {CVE}\n#   {release}:\n#     - {SECOND_CVE} X-1"
    rows = world.rows(package(world, {**apkbuild(secfixes), "fix.patch": world.good}))
    assert rows.pop("fix.patch").status.accepted
    expected = [("cve_status_without_patch", (SECOND_CVE,))] * needs_a_patch
    assert [(row.reason_code, row.cves) for row in rows.values()] == expected


def test_words_are_expanded_as_by_bash():
    variables = {"v": "1.2.3_p4", "list": " a\n\tb ", "none": ""}
    words = r"""${v%.*} ${v%%.*} ${v#*.} ${v##*.} ${v/_p/p} ${v//./-} ${v/_} ${v:2:3} ${v:4} x$list
    "$list" '$v' \$v ${none:-x} ${none-x}y ${v:+"$v"z} "" "a'b" $none"""
    ours = [each for word in words.split() for each in fields(word, variables)]
    script = r"printf '%s\0' " + " ".join(words.split())
    done = subprocess.run(["bash", "-c", script], env=variables, capture_output=True, text=True)
    assert ours == done.stdout.split("\0")[:-1]
