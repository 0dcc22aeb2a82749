"""A patch that is listed, and that some build lacks all the same, is never simply applied."""

import pytest
from support.layers import CVE, SECOND_CVE, write
from support.plans import plan_of

DIFF = "--- a/src/name.c\n+++ b/src/name.c\n@@ -1 +1 @@\n-a\n+b\n"
PATCH = f"CVE: {CVE}\n\n{DIFF}"
LISTED = 'SRC_URI = "https://example.org/demo.tar.gz file://fix.patch"\n'
DROP = 'SRC_URI:remove = "file://fix.patch"\n'
OFF = 'do_patch[noexec] = "1"\n'
EITHER = "${@bb.utils.contains('DISTRO_FEATURES', 'x', '%s', '', d)}"
APPLIED, NEVER, UNSURE = {"applied"}, {"patch_not_applied"}, {"application_uncertain"}
EDITED = {"fix_edited_by_build"}


def plan(root, recipe, files=None):
    own = {"conf/layer.conf": "", "r/demo_1.2.bb": LISTED + recipe, "r/files/fix.patch": PATCH}
    write(root / "a", own | (files or {}))
    return plan_of(root)


def fates(result, name="fix.patch"):
    steps = [s for series in result.series for s in series.steps if s.path.endswith(name)]
    found = {row.reason_code for row in result.rows if row.path.endswith(name)}
    return found | {step.doubt.code if step.doubt else "applied" for step in steps}


def python(line):
    return f"python () {{\n    {line}\n}}\n"


@pytest.mark.parametrize(
    ("recipe", "files", "expected"),
    [
        ("", {"conf/distro/a.conf": DROP.replace("remove", "remove:pn-demo")}, UNSURE),
        ("", {"conf/distro/a.conf": DROP.replace("remove", "remove:pn-other")}, APPLIED),
        ("", {"conf/machine/include/a.inc": 'INHERIT += "k"', "classes/k.bbclass": OFF}, UNSURE),
        ("", {"conf/distro/a.conf": 'INHERIT += "uninative ${MORE}"'}, APPLIED),
        ('EXTERNALSRC = "/src"', {}, UNSURE),
        ("unset do_patch", {}, UNSURE),
        ("def src_patches(d):\n    return []", {}, UNSURE),
        ('SRC_URI += "https://example.org/more.tar;subdir=${BP};striplevel=1"', {}, EDITED),
        ('SRC_URI += "https://example.org/tests.tar;subdir=${BP}"', {}, APPLIED),
        ('SRC_URI += "git://example.org/more;destsuffix=${BP}/vendor"', {}, APPLIED),
    ],
)
def test_what_else_can_keep_a_patch_from_the_build(tmp_path, recipe, files, expected):
    assert fates(plan(tmp_path, recipe, files)) == expected


def test_a_status_that_python_sets_needs_a_patch_too(tmp_path):
    recipe = python("d.setVarFlag('CVE_STATUS', 'CVE-2030-7777', 'backported-patch: done')")
    assert fates(plan(tmp_path, recipe), "demo_1.2.bb") == {"cve_status_without_patch"}


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("inherit k", OFF, NEVER),
        ("inherit k", "deltask patch", NEVER),
        ("inherit k", "inherit second", NEVER),
        ("inherit k", "require conf/drop.inc", NEVER),
        ('inherit k\nSRC_URI:remove = "${GONE}"', 'GONE = "file://fix.patch"', NEVER),
        ('inherit_defer ${K}\nK = "k"', DROP, NEVER),
        (f"inherit_defer k\n{LISTED}", 'SRC_URI = "a://b/c"', NEVER),
        (f"inherit k\n{LISTED}", 'SRC_URI = "a://b/c"', APPLIED),
        ("inherit k\nunset do_patch[noexec]", OFF, APPLIED),
        ("inherit " + EITHER % "k", DROP, UNSURE),
        ("inherit " + EITHER % "k", OFF, UNSURE),
        ("inherit " + EITHER % "k", 'DEPENDS += "x"', APPLIED),
        ('K = ""\nK:arm = "k"\ninherit ${K}', DROP, UNSURE),
        ('BBCLASSEXTEND = "k"', DROP, UNSURE),
        ("inherit k", "do_patch() {\n:\n}", UNSURE),
        ("inherit k", "k_do_patch() {\n:\n}\nEXPORT_FUNCTIONS do_patch", UNSURE),
        ("inherit k", python("d.setVarFlag('do_patch', 'noexec', '1')"), UNSURE),
        ("inherit k", python("for t in ('do_patch',): bb.build.deltask(t, d)"), UNSURE),
        ("inherit k", python("d.appendVarFlag('do_patch', 'depends', ' x:y')"), APPLIED),
        ("inherit k", "def f(d):\n    d.delVar('SRC_URI')\n" + python("f(d)"), UNSURE),
        ("inherit k", "python h() {\n    d.setVar('SRC_' + 'URI', '')\n}\naddhandler h", UNSURE),
        ("inherit k", python("mylayer.tidy(d)"), UNSURE),
        ("inherit k", python("d.setVar('RDEPENDS:' + p, d.getVar('SRC_URI'))"), APPLIED),
        ("inherit k\naddtask patch after do_unpack", "deltask patch", UNSURE),
        ("inherit unknown", "", UNSURE),
        ("inherit ${SET_ELSEWHERE}", "", UNSURE),
        ("inherit cmake pkgconfig", "", APPLIED),
        ("inherit gnomebase", "", UNSURE),
    ],
)
def test_a_class_counts_whatever_it_sets(tmp_path, recipe, text, expected):
    files = {"classes/k.bbclass": text, "classes/second.bbclass": OFF, "conf/drop.inc": DROP}
    assert fates(plan(tmp_path, recipe, files)) == expected


@pytest.mark.parametrize(
    ("recipe", "files", "expected"),
    [
        ("include_all conf/x.inc", {"conf/x.inc": "", "../b/conf/x.inc": DROP}, NEVER),
        ("include conf/x.inc", {"conf/x.inc": "", "../b/conf/x.inc": DROP}, UNSURE),
        ("include " + EITHER % "x.inc", {"r/x.inc": DROP}, UNSURE),
        ("include ${MACHINE}.inc", {}, UNSURE),
        ("", {"conf/layer.conf": 'SRC_URI:remove:pn-demo = "file://fix.patch"'}, NEVER),
        ("", {"conf/layer.conf": 'INHERIT += "k"', "classes-global/k.bbclass": OFF}, NEVER),
        ('${L}:remove = "file://fix.patch"\nL = "SRC_URI"', {}, NEVER),
        ('SRC_URI = "${A}"\nA = "file://fix.patch"\nSRC_URI:arm = "${B}"', {}, UNSURE),
        ('SRC_URI = "file://${N}.patch"\nN = "fix"\nN:arm = "other"', {}, UNSURE),
        ('SRC_URI = "${A}"\nA = "file://fix.patch"\n' + python("d.setVar('A', '')"), {}, UNSURE),
        ('SRC_URI += "${@more(d)}"', {}, UNSURE),
        ("SRC_URI += \"${@['', 'file://x.cfg'][int(y)]}\"", {}, APPLIED),
        ("", {"r/files/arm/fix.patch": "Nothing.\n"}, UNSURE),
    ],
)
def test_includes_settings_and_computed_names_count(tmp_path, recipe, files, expected):
    assert fates(plan(tmp_path, recipe, {"../b/conf/layer.conf": "", **files})) == expected


@pytest.mark.parametrize(
    "recipe",
    [
        'SRC_URI:class-native = "a://b/c"',
        'SRC_URI:remove:class-nativesdk = "file://fix.patch"',
        'SRC_URI:remove:pn-demo-native = "file://fix.patch"',
        'SRC_URI:pn-nativesdk-demo = "a://b/c"',
        'SRC_URI = "a://b/c"\nSRC_URI:append:class-target = " file://fix.patch"',
        'SRC_URI = "a://b/c"\nSRC_URI:append:class-native = " file://fix.patch"',
    ],
)
def test_a_variant_that_is_built_without_the_patch_needs_review(tmp_path, recipe):
    assert fates(plan(tmp_path, f'BBCLASSEXTEND = "native nativesdk"\n{recipe}')) == UNSURE


@pytest.mark.parametrize(
    ("base", "recipe", "keeps_it"),
    [
        ("target", 'SRC_URI:class-devupstream = "a://b/c"', False),
        ("target", 'SRC_URI:remove:class-devupstream = "file://fix.patch"', False),
        ("native", 'SRC_URI:remove:class-native = "file://fix.patch"', False),
        ("native", 'SRC_URI:remove:pn-demo-native = "file://fix.patch"', False),
        (
            "target",
            'SRC_URI:class-devupstream = "a://b/c"\n'
            'SRC_URI:class-target = "a://b/c file://fix.patch"',
            False,
        ),
        ("target", 'SRC_URI:class-devupstream = "a://b/c file://fix.patch"', True),
        ("target", 'SRC_URI:remove:class-native = "file://fix.patch"', True),
        ("target", 'SRCREV:class-devupstream = "abc"', True),
    ],
)
def test_a_devupstream_variant_is_held_to_the_patch_too(tmp_path, base, recipe, keeps_it):
    found = fates(plan(tmp_path, f'BBCLASSEXTEND = "devupstream:{base}"\n{recipe}'))
    assert found == (APPLIED if keeps_it else UNSURE)


@pytest.mark.parametrize(("more", "expected"), [("", APPLIED), ('SRC_URI = "a://b/c"', UNSURE)])
def test_so_does_a_variant_with_a_recipe_of_its_own(tmp_path, more, expected):
    files = {"r/demo-native_1.2.bb": f"require demo_1.2.bb\ninherit native\n{more}"}
    assert fates(plan(tmp_path, "", files)) == expected


OWN_FILES = {
    "r/files/tidy.sh": "cd src\nsed -i /b/d name.c\n",
    "r/files/tidy.py": "open('src/name.c', 'w')\n",
    "r/files/undo": DIFF,
    "r/files/other": DIFF.replace("name.c", "other.c"),
    "r/files/name.c": "a\n",
}
OWN = 'SRC_URI += "' + " ".join(f"file://{each[8:]}" for each in OWN_FILES) + '"\n'
WRITES = """\
sed -i /b/d ${S}/src/name.c
sed -E -i.bak -e 's/a b/c/' src/name.c
cd ${S}/src && sed --in-place /b/d *.[ch]
sed -i /b/d ${FIXED}
sed -i /b/d ${SET_ELSEWHERE}
sed -i /b/d ${S}/src/{other,name}.c
f=name; sed -i /b/d "${S}/src/$f.c"
for f in other.c name.c; do perl -pi -e s/b/a/ ${S}/src/$f; done
for f in $(cat list); do sed -i /b/d $f; done
for f in `grep -rl b ${S}`; do sed -i /b/d $f; done
find ${S} -name '*.c' -exec sed -i /b/d {} \\;
find ${S} -type f | xargs -n 1 sed -i /b/d
find . -name '*.c' | while read f; do sed -i /b/d "$f"; done
cp ${WORKDIR}/old.c ${S}/src/name.c
install -m 644 ${WORKDIR}/name.c ${S}/src
cp -t ${S}/src ${WORKDIR}/*.c
cp -r ${WORKDIR}/src ${S}
cp -a ${WORKDIR}/overlay/. ${S}
ln -sf ${WORKDIR}/old.c src/name.c
mv src/name.c.orig src/name.c
install ${WORKDIR}/name.c ${D}${datadir}
sed -i /b/d ${D}${datadir}/name.c
rm -rf ${S}/src
grep -v b x >${S}/src/name.c
true && cat x | tee src/name.c
cat >src/name.c <<EOF\\nold\\nEOF
cat <<EOF >src/name.c\\nold\\nEOF
python3 - <<EOF\\nopen('src/name.c', 'w')\\nEOF
patch -R -p1 <${WORKDIR}/fix.patch
patch -p1 -i ${WORKDIR}/undo
patch -p1 <${STAGING_DATADIR}/any.patch
git -C ${S} checkout -- src
git reset --hard
quilt pop
tar xf ${WORKDIR}/old.tar -C ${S}
sh ${WORKDIR}/tidy.sh
${PYTHON} ${WORKDIR}/tidy.py
sh -c "sed -i /b/d src/name.c"
unifdef -m src/name.c
: >${WORKDIR}/fix.patch
${@bb.utils.contains('A', 'b', 'sed -i /b/d src/name.c', '', d)}""".split("\n")
LEAVES = """\
sed -i /b/d ${S}/src/other.c ${S}/Makefile
sed -i s/name.c/x.c/ ${S}/Makefile
sed /b/d ${S}/src/name.c >${B}/copy.c
sed -i /b/d ${S}/*.c ${S}/lib/name.c
cd ${S}/doc; sed -i /b/d *
find ${S} -name '*.py' | xargs sed -i /b/d
find ${D} -type f -exec sed -i /b/d {} +
for f in ${D}${bindir}/*; do sed -i /b/d $f; done
install -m 644 ${S}/src/name.c ${D}${datadir}
cp -r ${S}/src ${D}${datadir}
sed -i /b/d ${@' ${bindir}/a'.replace(' /', d.getVar('D') + '/')}
cp ${WORKDIR}/config.h ${S}/src
rm -rf ${S}/bundled ${D}${datadir}/name.c
${CC} -c src/name.c
grep -q b src/name.c && touch src/name.c
patch -p1 <${WORKDIR}/other
git describe >version
oe_runmake -C ${S} install
# sed -i /b/d src/name.c""".split("\n")


@pytest.mark.parametrize("command", WRITES + LEAVES)
def test_a_task_needs_review_only_if_it_may_write_a_fixed_file(tmp_path, command):
    task = f"do_compile:prepend() {{\n{command}\n}}\n".replace("\\n", "\n")
    result = plan(tmp_path, f'{OWN}FIXED = "${{S}}/src/name.c"\n{task}', OWN_FILES)
    assert fates(result) == (EDITED if command in WRITES else APPLIED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("python do_x() {\n    open(d.expand('${S}/src/name.c'), 'w')\n}", EDITED),
        ("do_patch:append() {\n    os.remove(os.path.join(s, 'src', 'name.c'))\n}", EDITED),
        ("python do_x() {\n    shutil.copytree(old, d.getVar('S'))\n}", EDITED),
        ("python do_x() {\n    subprocess.run(['git', 'stash'], cwd=d.getVar('S'))\n}", EDITED),
        ("python do_x() {\n    open(d.getVar('S') + '/VERSION.txt', 'w')\n}", APPLIED),
        ("python do_x() {\n    bb.build.exec_func('do_unpack', d)\n}", EDITED),
        ('SRC_URI:append = " file://name.c;subdir=${BP}/src"', EDITED),
        ('SRC_URI:append = " file://other.c;subdir=${BP}/src file://name.c"', APPLIED),
        ('do_configure:append = " sed -i /b/d src/name.c"', EDITED),
        ("tidy() {\n    sed -i /b/d $1\n}\ndo_x() {\n    tidy ${S}/src/name.c\n}", EDITED),
        ("do_x() {\n" + "( " * 3000 + "\n}", APPLIED),
        ("do_x() {\necho " + "x" * 300_000 + "\n}", EDITED),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("file", ["classes/k.bbclass", "r/demo_%.bbappend"])
def test_tasks_count_in_any_language_and_file(tmp_path, text, file, expected):
    assert fates(plan(tmp_path, "inherit k", {"classes/k.bbclass": "", file: text})) == expected


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        ("cmake", "$(find ${S})", APPLIED),
        ("cmake", "${S}/src/name.c", EDITED),
        ("k", "*/*", EDITED),
    ],
)
def test_a_usual_class_of_the_core_counts_where_it_names_the_file(tmp_path, name, target, expected):
    task = f"do_x() {{\nsed -i /b/d {target}\n}}"
    files = {"classes-global/base.bbclass": "", f"classes/{name}.bbclass": task}
    assert fates(plan(tmp_path, f"inherit {name}", files)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -i /b/d $(CURDIR)/src/name.c", EDITED),
        ("-for f in $(FILES); do \\\n\t  sed -i /b/d $$f; done", EDITED),
        ("cp debian/name.c src/", EDITED),
        ("sed -i /b/d src/other.c\n\tdh_install src/name.c", APPLIED),
    ],
)
def test_debian_rules_count_too(tmp_path, command, expected):
    rules = f"FILES := src/name.c\n%:\n\tdh $@\noverride_dh_auto_build:\n\t{command}\n"
    files = {"rules": rules, "patches/series": "fix.patch\n", "patches/fix.patch": PATCH}
    write(tmp_path / "debian", files)
    assert fates(plan_of(tmp_path)) == expected


def test_a_link_to_a_computed_path_counts_only_before_installing(tmp_path):
    def doubt(target):
        rules = f"override_dh_{target}:\n\tln -sf a $$(echo b | tr b c)\n"
        files = {"rules": rules, "patches/series": "fix.patch\n", "patches/fix.patch": PATCH}
        write(tmp_path / "debian", files)
        return plan_of(tmp_path).series[0].steps[0].doubt

    assert doubt("auto_build").code == "fix_edited_by_build"
    assert doubt("installman") is None


@pytest.mark.parametrize(
    ("name", "text", "more"),
    [
        (f"{SECOND_CVE.lower()}/1.patch", DIFF, ""),
        ("1.patch", f"Subject: A fix\n\nThis fixes {SECOND_CVE}.\n{DIFF}", ""),
        ("1.patch", f"{DIFF}--- a/N\n+++ b/N\n@@ -0,0 +1 @@\n+CVE: {SECOND_CVE}\n", ""),
        ("1.patch", DIFF, f'CVE_STATUS[{SECOND_CVE}] = "backported-patch: in 1.patch."'),
    ],
)
def test_a_patch_is_for_every_cve_that_yocto_or_its_prose_gives_it(tmp_path, name, text, more):
    result = plan(tmp_path, f'SRC_URI += "file://{name}"\n{more}', {f"r/files/{name}": text})
    assert (result.series[0].steps[1].cves, result.rows) == ((SECOND_CVE,), [])


def test_a_diff_that_is_only_copied_is_never_applied(tmp_path):
    files = {"r/files/demo12-003": f"Fixes {SECOND_CVE}.\n{DIFF}"}
    assert fates(plan(tmp_path, 'SRC_URI += "file://demo12-003"', files), "003") == NEVER


@pytest.mark.parametrize(
    ("text", "has_row"),
    [
        (f'CVE_STATUS[{SECOND_CVE}] = "backported-patch: trust us"', True),
        (f'CVE_STATUS[{SECOND_CVE}] = "patched"', True),
        (f'CVE_STATUS_GROUPS += "G"\nG = "{SECOND_CVE}"\nG[status] = "backported-patch"', True),
        (f'CVE_CHECK_STATUSMAP[own] = "Patched"\nCVE_STATUS[{SECOND_CVE}] = "own: yes"', True),
        (f'CVE_STATUS[{SECOND_CVE}] = "{EITHER % "backported-patch"}"', True),
        (f'CVE_STATUS[{SECOND_CVE}] = "{EITHER % "unpatched"}"', False),
        (f'CVE_STATUS[{SECOND_CVE}] = "fixed-version: since 1.1"', False),
        (f'CVE_STATUS[{CVE}] = "backported-patch"', False),
    ],
)
def test_a_status_that_claims_a_patch_needs_one(tmp_path, text, has_row):
    rows = plan(tmp_path, "require cves.inc", {"r/cves.inc": text}).rows
    expected = [("a/r/cves.inc", (SECOND_CVE,), "cve_status_without_patch")]
    assert [(row.path, row.cves, row.reason_code) for row in rows] == expected * has_row
