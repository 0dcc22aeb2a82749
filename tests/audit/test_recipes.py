"""Which patches a recipe applies, and how. Nothing is judged here."""

import gzip
import os

import pytest
from support.layers import write
from support.plans import plan_of

from patchwarden.audit.apply.release import tags_for
from patchwarden.audit.formats.yocto.bitbake.environment import parse_environment
from patchwarden.errors import InputError

PATCH = "CVE: CVE-2030-1001\n\n--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\n+b\n"
LISTED = 'SRC_URI = "file://fix.patch"\n'


def plan(root, recipe, files=None, bitbake_e=None):
    files = {"r/demo_1.2.bb": recipe, "r/files/fix.patch": PATCH, **(files or {})}
    write(root, {"conf/layer.conf": "", **files})
    if bitbake_e is None:
        return plan_of(root)
    write(root, {"demo.env": bitbake_e})
    return plan_of(root, root / "demo.env")


def fate(result, name="r/files/fix.patch"):
    for row in result.rows:
        if row.path == name:
            return row.reason_code
    (step,) = (step for series in result.series for step in series.steps if step.path == name)
    finding = step.problem or step.doubt
    return finding.code if finding else "applied"


@pytest.mark.parametrize(
    "recipe",
    [
        LISTED,
        "SRC_URI = 'file://fix.patch'",
        'SRC_URI="a://b/c \\\n\tfile://fix.patch \\\n"',
        'SRC_URI ??= "file://fix.patch"',
        'SRC_URI:append = " file://fix.patch"\nSRC_URI = "a://b/c"',
        'SRC_URI_append_class-target = " file://fix.patch"',
        'SRC_URI:prepend:pn-demo = "file://fix.patch "',
        'SRC_URI = "${FIXES}"\nFIXES = "file://${NAME}.patch"\nNAME = "fix"',
        LISTED + 'BBCLASSEXTEND = "native nativesdk"',
        "SRC_URI = \"file://${@'f-x'.replace('-', 'i')}.patch\"",
        LISTED + 'SRC_URI ?= ""\nSRC_URI[sha256sum] = "0"\ninclude absent.inc',
        LISTED + 'do_install() {\nSRC_URI = ""\n}\ndef f(d):\n    return 1\n\naddtask x',
        "\ufeff" + LISTED.replace("\n", " \r\n\r\n"),
        b"# caf\xe9\n" + LISTED.encode(),
        LISTED.encode("utf-16"),
    ],
)
def test_applied(tmp_path, recipe):
    assert fate(plan(tmp_path, recipe)) == "applied"


@pytest.mark.parametrize(
    "recipe",
    [
        "",
        "# " + LISTED,
        LISTED + 'SRC_URI = "${GNU_MIRROR}/demo.tar.gz"',
        LISTED + 'SRC_URI:remove = "file://fix.patch"',
        LISTED + 'SRC_URI:class-target = ""',
        LISTED + "unset SRC_URI",
        LISTED + 'do_patch[noexec] = "1"',
        LISTED + "deltask do_patch",
        'SRC_URI = "file://fix.patch;apply=no"',
        'UNUSED = "file://fix.patch"',
        'SRC_URI:append:pn-other = " file://fix.patch"',
        'SRC_URI = "a://b/c.tar"\nSRC_URI:append = "file://fix.patch"',
        "SRC_URI = \"${@bb.utils.contains('A', 'b', 'file://other', '', d)}\"",
    ],
)
def test_never_applied(tmp_path, recipe):
    assert fate(plan(tmp_path, recipe)) == "patch_not_applied"


@pytest.mark.parametrize(
    "recipe",
    [
        'SRC_URI:append:libc-musl = " file://fix.patch"',
        'SRC_URI:append:class-native = " file://fix.patch"',
        LISTED + 'SRC_URI:remove:arm = "file://fix.patch"',
        LISTED + 'SRC_URI:arm = "a://b/c"',
        LISTED + "SRC_URI:remove = \"${@'file://fix.patch' if x(d) else ''}\"",
        LISTED + 'SRC_URI:remove = "${DROPPED_ELSEWHERE}"',
        LISTED + "python () {\n    d.setVar('SRC_URI', '')\n}",
        "SRC_URI = \"${@bb.utils.contains('A', 'b', 'file://fix.patch', '', d)}\"",
        "SRC_URI = \"file://fix.patch;apply=${@'yes' if x(d) else 'no'}\"",
        'SRC_URI = "${@patches(d)}"',
        'SRC_URI = "${SET_ELSEWHERE}"',
        'SRC_URI = "file://fix.patch;maxver=1.0"',
        "python () {\n    d.appendVar('SRC_URI', ' file://fix.patch')\n}",
        'SRC_URI = "file://fix.patch;apply=no"\ndo_patch:append() {\n  patch <fix.patch\n}',
    ],
)
def test_the_text_cannot_tell(tmp_path, recipe):
    assert fate(plan(tmp_path, recipe)) == "application_uncertain"


@pytest.mark.parametrize(
    "recipe",
    [
        'SRC_URI = "file://fix.patch\n',
        LISTED + "require absent.inc",
        LISTED + "require demo_1.2.bb",
        LISTED + "do_install() {\n",
        LISTED + '# SRC_URI += "\\\n  file://x"',
        b"\x00\xff\x01 binary",
        'A0 = "xxxxxxxx"\nSRC_URI = "${A30}"\n'
        + "".join(f'A{n + 1} = "${{A{n}}}${{A{n}}}"\n' for n in range(30)),
        'SRC_URI = "${A999}"\n' + "".join(f'A{n + 1} = "${{A{n}}}"\n' for n in range(999)),
    ],
    ids=range(8),
)
def test_an_unreadable_recipe_has_a_row_and_its_patches_are_unjudged(tmp_path, recipe):
    result = plan(tmp_path, recipe)
    assert fate(result) == fate(result, "r/demo_1.2.bb") == "recipe_unreadable"


def test_inline_python_is_never_run(tmp_path):
    witness = tmp_path / "ran"
    plan(tmp_path, f"SRC_URI = \"${{@__import__('os').mkdir('{witness}')}}\"")
    assert not witness.exists()


def test_includes_classes_and_appends_add_in_bitbakes_order(tmp_path):
    files = {
        "r/demo.inc": 'SRC_URI = "file://1.patch"\nrequire shared/more.inc\n',
        "shared/more.inc": 'SRC_URI += "file://2.patch"\n',
        "classes/extra.bbclass": 'SRC_URI:append = " file://5.patch"\n',
        "s/demo_%.bbappend": 'FILESEXTRAPATHS:prepend := "${THISDIR}/${PN}:"\n'
        'SRC_URI += "file://4.patch"\n',
        "s/demo_9.bbappend": 'SRC_URI = ""\n',
        **dict.fromkeys(["r/demo-1.2/1.patch", "r/demo/2.patch", "s/demo/4.patch"], PATCH),
        "r/files/5.patch": PATCH,
    }
    recipe = 'inherit extra autotools\nrequire ${BPN}.inc\nSRC_URI += "file://fix.patch"\n'
    (series,) = plan(tmp_path, recipe, files).series
    names = [os.path.basename(step.path) for step in series.steps]
    assert names == ["1.patch", "2.patch", "fix.patch", "4.patch", "5.patch"]
    assert not any(step.problem or step.doubt for step in series.steps)


def test_a_required_recipe_keeps_its_own_name(tmp_path):
    files = {"r/demo.inc": LISTED, "r/demo-gl_1.2.bb": "require demo_${PV}.bb"}
    result = plan(tmp_path, "require ${BPN}.inc", files)
    assert ([series.project for series in result.series], result.rows) == (["demo-gl", "demo"], [])


def test_a_shadowed_file_is_never_applied(tmp_path):
    result = plan(tmp_path, LISTED, {"r/demo/fix.patch": PATCH})
    assert fate(result, "r/demo/fix.patch") == "applied"
    assert "r/demo/fix.patch in its place" in result.rows[0].reason


def test_an_append_finds_its_recipe_in_the_layer_beside_it(tmp_path):
    append = 'FILESEXTRAPATHS:prepend := "${THISDIR}/files:"\nSRC_URI += "file://fix.patch"\n'
    own = {"conf/layer.conf": "", "r/demo_%.bbappend": append, "r/files/fix.patch": PATCH}
    write(tmp_path / "own", own)
    assert fate(plan_of(tmp_path / "own")) == "recipe_unreadable"
    write(tmp_path / "base", {"conf/layer.conf": "", "recipes-x/demo/demo_3.bb": ""})
    result = plan_of(tmp_path / "own")
    assert (fate(result), result.series[0].version) == ("applied", "3")


@pytest.mark.parametrize(
    ("source", "parameters", "strip", "directory"),
    [
        ("", ";striplevel=2", 2, ""),
        ("", ";patchdir=lib/", 1, "lib"),
        ('S = "${WORKDIR}/git/unix"', "", 1, "unix"),
        ('S = "${WORKDIR}/git/unix"', ";patchdir=..;pnum=0", 0, ""),
        ('S = "${UNPACKDIR}/git"', ";patchdir=${S}/lib", 1, "lib"),
    ],
)
def test_where_a_patch_is_applied(tmp_path, source, parameters, strip, directory):
    (series,) = plan(tmp_path, f'SRC_URI = "file://fix.patch{parameters}"\n{source}').series
    assert (series.steps[0].strip, series.steps[0].directory) == (strip, directory)


@pytest.mark.parametrize(
    ("entry", "name", "code"),
    [
        ("file://fix.patch;patchdir=../x", "r/files/fix.patch", "patch_outside_source"),
        ("file://fix.patch;striplevel=x", "r/files/fix.patch", "recipe_unreadable"),
        ("file://CVE-2030-1002.patch", "r/files/CVE-2030-1002.patch", "patch_missing"),
        ("a://b/CVE-2030-1002.patch", "a://b/CVE-2030-1002.patch", "patch_not_local"),
        ("file://z.patch.gz", "r/files/z.patch.gz", "applied"),
        ("file://CVE-2030-1003.diff.xz", "r/files/CVE-2030-1003.diff.xz", "malformed_patch"),
        ("file://CVE-2030-1004.diff.gz", "r/files/CVE-2030-1004.diff.gz", "limit_exceeded"),
    ],
)
def test_odd_entries(tmp_path, entry, name, code):
    files = {
        "r/files/z.patch.gz": gzip.compress(PATCH.encode()),
        "r/files/CVE-2030-1003.diff.xz": b"not xz",
        "r/files/CVE-2030-1004.diff.gz": gzip.compress(bytes(1 << 20)) * 40,
    }
    assert fate(plan(tmp_path, f'SRC_URI = "{entry}"', files), name) == code


@pytest.mark.parametrize(
    ("recipe", "revision"),
    [
        ('SRC_URI = "git://h/r;branch=x"\nSRCREV = "abc"', "abc"),
        ('SRC_URI = "git://h/r;name=main git://h/s"\nSRCREV_main = "abc"\nSRCREV = "d"', "abc"),
        ('SRC_URI = "git://h/r;tag=v${PV}"', "v1.2"),
        ('SRC_URI = "https://h/r.tar git://h/s"\nSRCREV = "abc"', None),
    ],
)
def test_the_pinned_revision(tmp_path, recipe, revision):
    (series,) = plan(tmp_path, recipe + '\nSRC_URI += "file://fix.patch"').series
    assert series.revision == revision


@pytest.mark.parametrize(
    ("listed", "expected"), [("file://fix.patch", "applied"), ("", "patch_not_applied")]
)
def test_bitbake_e_output_settles_it(tmp_path, listed, expected):
    output = (
        '# $FILE\nFILE="/build/meta/r/demo_1.2.bb"\nFILESPATH="/build/meta/r/files/arm:'
        f'/build/meta/r/files/"\nPV="1.2"\nSRC_URI="a://b/\\$c \\\n {listed}"\n'
        'do_x() {\nSRC_URI="file://in-a-function.patch"\n}\n'
    )
    recipe = 'require other/layer.inc\nSRC_URI = "${@patches(d)}"'
    assert fate(plan(tmp_path, recipe, bitbake_e=output)) == expected


def test_bitbake_e_output_that_fits_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not set SRC_URI"):
        parse_environment("ERROR: Nothing PROVIDES it\n", "env")
    with pytest.raises(InputError, match="fits 0 recipes"):
        plan(tmp_path, LISTED, bitbake_e='PN="other"\nSRC_URI=""')


@pytest.mark.parametrize(
    ("project", "version", "tag", "others"),
    [
        ("demo", "1.2", "v1.2", "v1.2.1 v1.2-rc1 v0.1.2 v11.2 v1.2.0 tool-1.2"),
        ("demo", "8.9p1", "V_8_9_P1", "V_8_9"),
        ("libssh2", "1.11.0", "libssh2-1.11.0", "libssh3-1.11.0"),
        ("python3-demo", "2.0.0", "release-2.0", "2.0.0b1"),
        ("demo", "9.1.0698", "v9.1.698", "v9.1.6980"),
        ("demo", "1.0~beta2", "1.0b2", "1.0"),
        ("nettle", "2.7.1", "nettle_2.7.1_release_20130528", "nettle_2.7_release_20130424"),
        ("nettle", "2.7", "nettle_2.7_release_20130424", "nettle_2.7.1_release_20130528"),
        ("demo", "2.7", "demo-2.7-release-2013-04-24", "demo-2.7-release-2 demo-2.7-rc-20130401"),
        ("ncurses", "6.4", "v6.4", "v6_4_20230520"),
        ("nss", "3.98", "NSS_3_98_RTM", "NSS_3_98_BETA1 NSS_3_98_1_RTM"),
        ("krb5", "1.21.3", "krb5-1.21.3-final", "krb5-1.21.3-beta1"),
        ("demo", "3.1", "demo-3.1-RELEASE", "v3.1 other-3.1"),
    ],
)
def test_the_tag_that_a_version_names(project, version, tag, others):
    assert tags_for(version, project, [*others.split(), tag]) == [tag]
