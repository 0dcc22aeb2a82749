"""What must hold for any recipe, series, patch header or `bitbake -e` output."""

import contextlib
import re

from patchwarden.audit.apply.release import tags_for
from patchwarden.audit.formats.audited_folder import AuditedFolder
from patchwarden.audit.formats.interface import FormatOptions
from patchwarden.audit.formats.registry import format_of
from patchwarden.audit.formats.yocto.bitbake.environment import parse_environment
from patchwarden.audit.formats.yocto.layer import plan_layer
from patchwarden.audit.formats.yocto.recipe_cache import RecipeCache
from patchwarden.claims.headers import claimed_cves, read_claims
from patchwarden.errors import InputError
from patchwarden.source.patch.series import text_of

PATCH = b"CVE: CVE-2030-1001\n\n--- a/x.c\n+++ b/x.c\n@@ -1 +1 @@\n-a\n+b\n"
SEEDS = [
    rb"""require demo.inc
inherit native
V = "${@d.getVar('PV').replace('.', '_').split('_')[0:-1][0] + oe.utils.trim_version("${PV}", 2)}"
SRC_URI = "git://h/r;name=a;destsuffix=git/x;tag=v${V} \
    file://fix.patch;striplevel=2;patchdir=..;apply=yes;minver=1 \
    ${@bb.utils.contains('A', 'b', 'file://b.patch', '', d)} ${@'x://y' if z else ''}"
SRC_URI:remove:arm = "file://${BP}.diff.gz"
SRC_URI_append_class-native += "file://%41.patch"
SRC_URI:x86:prepend =. "file://c.scc "
FILESEXTRAPATHS:prepend := "${THISDIR}/${PN}:"
FILESPATH = "${@base_set_filespath(['${FILE_DIRNAME}/files'], d)}"
S ??= "${WORKDIR}/git/x"
SRCREV_a[flag] ?= 'abc'
unset A
python () {
    d.appendVar('SRC_URI', ' file://d.patch')
}
def f(d):
    pass
""",
    b"# a series\nfix.patch -p0 -R # why\n./sub/other.diff\n../outside\n",
    b"From " + b"a1" * 20 + b" Mon\nSubject: CVE-2030-1002\nCVE: CVE-2030-1001\n"
    b"Upstream-Status: Backport\n[https://h/r/commit/?id=abcdef1234 https://h/?p=r;h=1234abcd\n"
    b"https://h/r/pull/1]\nOrigin: upstream, commit:abc1234\n(cherry picked from commit abc1235)\n",
    b'FILE="/b/demo_1.bb"\nPN="demo"\nFILESPATH="/b/files:"\nSRC_URI="file://fix.patch \\\n\\$x"\n',
]


def check_text(data, empty_folder):
    """No crash, and the CVE patch beside the text is never lost from sight."""
    text = text_of(data)
    assert all(re.fullmatch("[0-9a-f]{7,64}", each) for each in read_claims(text).ids)
    assert all(cve.startswith("CVE-") for cve in claimed_cves("x", text, anywhere=True) or ())
    tags_for(text[:40], "demo", text.split())
    layer = {"conf/layer.conf": b"", "demo.inc": b"", "files/fix.patch": PATCH}
    accounted(empty_folder, {**layer, "demo_1.bb": data, "files/b.patch": data})
    with contextlib.suppress(InputError):
        accounted(empty_folder, {"series": data, "fix.patch": PATCH})
    with contextlib.suppress(InputError):
        accounted(empty_folder, {**layer, "demo_1.bb": b""}, [parse_environment(text, "env")])


def accounted(root, files, environments=()):
    folder = AuditedFolder(str(root), {f"{root}/{name}": data for name, data in files.items()})
    if environments:
        plan = plan_layer(folder, environments, RecipeCache())
    else:
        plan = format_of(folder, FormatOptions()).plan(folder)
    paths = [row.path for row in plan.rows]
    paths += [step.path for series in plan.series for step in series.steps if step.is_cve_patch]
    assert any(path.endswith("fix.patch") for path in paths)
