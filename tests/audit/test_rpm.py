"""RPM specs: what is applied and how, and which CVEs get a row."""

import subprocess

import pytest
from support.layers import COPY, CVE, SECOND_CVE, diff, header, with_check
from support.packages import SPEC, fuzzy, package, spec
from support.plans import plan_of

from patchwarden.errors import InputError

OK, NEVER, UNSURE = "equivalent", "patch_not_applied", "application_uncertain"
EDITED, CLAIMED = "fix_edited_by_build", "cve_status_without_patch"
SETUP = "%setup -q\n"
PATCH = "%patch -P0 -p1"

SPECS = {
    "old style": (OK, spec(f"{SETUP}%patch0 -p1 -b .fix")),
    "new style": (OK, spec(f"{SETUP}%patch 0 -p1")),
    "no number": (OK, spec(f"{SETUP}%patch -p1", "Patch: fix.patch")),
    "autopatch": (OK, spec("%autosetup -N\n%autopatch -p 1")),
    "git": (OK, spec("%autosetup -S git")),
    "git am": (OK, spec(f"{SETUP}git init\ngit add .\ngit am %{{patches}}")),
    "patchlist": (OK, spec(tags="%patchlist\nfix.patch")),
    "by hand": (OK, spec(f"{SETUP}patch -p1 < %{{SOURCE1}}", "Source1: fix.patch")),
    "a loop": (OK, spec(f"{SETUP}for p in %{{_sourcedir}}/*.patch; do patch -p1 -i $p; done", "")),
    "in a folder": (OK, spec(f"{SETUP}pushd src\n%patch0 -p2\npopd")),
    "no -p is the bare name": (OK, spec("%autosetup -N\ncd src\n%autopatch")),
    "wrapped": (OK, spec(f"%setup -c\ncd demo-1.0\n{PATCH}")),
    "macro in a name": (OK, spec(tags="%global what fix\nPatch7: %{what}.patch")),
    "an address": (OK, spec(tags="Patch0: https://example.org/1.patch#/fix.patch")),
    "optional suffix": (OK, spec("%autosetup -p1 -n %{name}-%{version}%{?pre}")),
    "own macro": (
        OK,
        spec(f"{SETUP}%apply 0", "Patch0: fix.patch\n%define apply() %patch -P%1 -p1"),
    ),
    "settled": (
        OK,
        spec(f"{SETUP}%if 0%{{?on}}\n{PATCH}\n%endif", "%global on 1\nPatch0: fix.patch"),
    ),
    "else": (OK, spec(f"{SETUP}%if 0\n%elif 1 > 2\n%else\n{PATCH}\n%endif")),
    "usual macro": (OK, spec("%{gpgverify} --data=%{SOURCE0}\n%autosetup -p1")),
    "edit elsewhere": (OK, spec("%autosetup -p1 -a0\nsed -i s/a/b/ src/other.c")),
    "declared": (OK, {"demo.spec": f"{SPEC}BuildSystem: cmake\nPatch0: fix.patch\n"}),
    "a pipe": (OK, spec(f"{SETUP}%{{uncompress:%{{PATCH0}}}} | patch -p1")),
    "no %patch": (NEVER, spec(SETUP)),
    "commented": (NEVER, spec(f"{SETUP}#%patch0 -p1")),
    "-N": (NEVER, spec("%autosetup -N -p1")),
    "out of range": (NEVER, spec(f"{SETUP}%autopatch -p1 -m 1")),
    "no tag": (NEVER, spec(tags="#Patch0: fix.patch")),
    "a source": (NEVER, spec(tags="Source1: fix.patch")),
    "%if 0": (NEVER, spec(tags="%if 0\nPatch0: fix.patch\n%endif")),
    "in a here-document": (NEVER, spec(f"{SETUP}cat > notes <<EOF\n{PATCH}\nEOF")),
    "after exit": (NEVER, spec(f"{SETUP}exit 0\n{PATCH}")),
    "dry run": (NEVER, spec(f"{SETUP}patch --dry-run -p1 < %{{PATCH0}}")),
    "a distribution": (UNSURE, spec(tags="%if 0%{?fedora} > 30\nPatch0: fix.patch\n%endif")),
    "an architecture": (UNSURE, spec(f"{SETUP}%ifarch x86_64\n{PATCH}\n%endif")),
    "an option": (UNSURE, spec(f"%bcond_without fix\n{SETUP}%if %{{with fix}}\n{PATCH}\n%endif")),
    "an optional line": (UNSURE, spec(f"{SETUP}%{{?secure:{PATCH}}}")),
    "an optional range": (UNSURE, spec(f"{SETUP}%autopatch -p1 %{{?rhel:-m 5}}")),
    "the shell's if": (UNSURE, spec(f"{SETUP}if [ -e x ]; then\n{PATCH}\nfi")),
    "an early exit": (UNSURE, spec(f"{SETUP}test -e x && exit 0\n{PATCH}")),
    "an unknown macro": (UNSURE, spec("%autosetup -p1\n%vendor_tweaks")),
    "an optional macro": (UNSURE, spec("%autosetup -p1\n%{?vendor_tweaks}")),
    "lua": (UNSURE, spec("%autosetup -p1\n%{lua: print('true')}")),
    "an absent include": (UNSURE, spec(tags="Patch0: fix.patch\n%include %{_sourcedir}/more")),
    "rpm's own macro": (UNSURE, spec(tags="Patch0: fix.patch\n%define __scm_apply_patch true")),
    "another build folder": (UNSURE, spec("%autosetup -p1\n%setup -T -b 0 -n other")),
    "by a script": (UNSURE, {**spec(f"{SETUP}sh %{{_sourcedir}}/a.sh"), "a.sh": "patch -p1 < $P"}),
    "an optional command": (EDITED, spec("%autosetup -p1\n%{?old:cat x > src/copy.c}")),
    "sed": (EDITED, spec("%autosetup -p1\nsed -i /size/d src/*.c")),
    "in %build": (EDITED, spec(rest="%build\ncd src\n%{__cp} %{SOURCE0} copy.c")),
    "in a function": (EDITED, spec("%autosetup -p1\nf() { sed -i 1d copy.c; }\ncd src\nf")),
    "through a comment": (EDITED, spec("%autosetup -p1\n%define x \\\nsed -i 1d src/copy.c\n# %x")),
    "unpacked again": (EDITED, spec("%autosetup -p1\n%setup -q")),
    "the patch is edited": (EDITED, spec(f"{SETUP}sed -i 1d %{{PATCH0}}\n{PATCH}")),
    "taken back": ("fix_undone", spec("%autosetup -p1\n%patch0 -p1 -R")),
    "wrong level": ("patch_target_missing", spec("%autosetup")),
    "a copy is patched": ("patch_outside_source", spec(f"{SETUP}cd ../copy\n{PATCH}")),
}


@pytest.mark.parametrize("case", SPECS)
def test_a_patch_passes_only_if_the_spec_surely_applies_it(world, case):
    verdict, files = SPECS[case]
    folder = package(world, {**files, "fix.patch": world.good})
    assert world.verdicts(folder) == {"fix.patch": verdict}


@pytest.mark.parametrize(
    ("prep", "verdict"),
    [
        ("%autosetup -p1", "patch_does_not_apply"),
        ("%global _default_patch_fuzz 2\n%autosetup -p1", OK),
        (f"{SETUP}{PATCH} -F1", OK),
    ],
)
def test_there_is_no_fuzz_unless_the_spec_asks(world, prep, verdict):
    folder = package(world, {**spec(prep), "fix.patch": fuzzy(world.good)})
    assert world.verdicts(folder) == {"fix.patch": verdict}


def parsed(folder, *options):
    command = ["rpmspec", "-D", f"_sourcedir {folder}", *options, "-P", folder / "demo.spec"]
    output = folder.parent / "parsed"
    output.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return output


@pytest.mark.parametrize(
    "prep",
    [
        "%autosetup -p1",
        "%autosetup",
        "%autosetup -S git_am -p2",
        "%autosetup -N\n%autopatch -m 3 -M 6 -p1\n%autopatch -p0 2",
        f"{SETUP}%patch -P 6 -P 2 -p3 -F1 -E -d sub\n%patch5 -R\n%patch 7",
        "%setup -c\ncd demo-1.0/src\n%if %{defined second} && !0\n%patch -P%{second}\n%endif",
    ],
)
def test_the_text_is_read_as_rpmspec_reads_it(world, prep):
    tags = (
        "%global second 2\nPatch5: a.patch\nPatch2: b.patch\npatch : c.patch\n%patchlist\nd.patch"
    )
    folder = package(world, {**spec(prep, tags), **{f"{n}.patch": world.good for n in "abcd"}})
    (folder / "demo-1.0.tar.gz").write_bytes(b"\x1f\x8b" + bytes(20))
    (from_text,) = plan_of(folder).series
    assert from_text.steps
    assert plan_of(folder, rpmspec=[parsed(folder)]).series == [from_text]


@pytest.mark.parametrize(("release", "verdict"), [("40", OK), ("20", NEVER)])
def test_the_output_of_rpmspec_settles_a_condition(world, release, verdict):
    folder = package(world, {**SPECS["a distribution"][1], "fix.patch": world.good})
    output = parsed(folder, "-D", f"fedora {release}")
    assert world.verdicts(folder, rpmspec=[output]) == {"fix.patch": verdict}
    assert world.cli("--rpmspec", output, path=folder).returncode == (verdict != OK)


def test_output_for_another_package_or_of_another_tool_is_refused(world):
    folder = package(world, spec())
    for text, cause in (
        (SPEC.replace("demo", "other"), "fits 0 specs"),
        ("PN=x", "not the output"),
    ):
        (world.root / "parsed").write_text(text)
        with pytest.raises(InputError, match=cause):
            world.audit(folder, rpmspec=[world.root / "parsed"])


def test_sources_may_lie_beside_the_folder_of_specs(world):
    files = {"SPECS/demo.spec": spec()["demo.spec"], "SOURCES/fix.patch": world.good}
    folder = package(world, {**files, "SOURCES/left.patch": world.good})
    for path in (folder, folder / "SPECS"):
        assert world.verdicts(path) == {"fix.patch": OK, "left.patch": NEVER}


def test_an_included_list_of_patches_is_read(world):
    files = spec(tags="Source1: list\n%include %{SOURCE1}")
    folder = package(world, {**files, "list": "Patch1: fix.patch\n", "fix.patch": world.good})
    assert world.verdicts(folder) == {"fix.patch": OK}


def test_the_release_is_the_one_that_the_source_names(world):
    text = spec()["demo.spec"].replace("Version: 1.0", "Version: 2030")
    for name in ("v1.0", world.release):
        address = f"github.com/o/demo/archive/{name}/demo.tar.gz"
        files = {"demo.spec": text.replace("example.org/%{name}-%{version}.tar.gz", address)}
        assert (
            world.rows(package(world, {**files, "fix.patch": world.good}))["fix.patch"].release
            == name
        )


def changelog(*entries):
    return "%changelog\n" + "".join(
        f"* Mon Jan 07 2030 A <a@example.org> - {e}\n\n" for e in entries
    )


@pytest.mark.parametrize(
    ("entries", "is_claimed"),
    [
        ([f"1.0-2\n- Fix {SECOND_CVE}", "1.0-1\n- Update to 1.0"], True),
        ([f"1.0-2\n- Resolves: {SECOND_CVE}"], True),
        ([f"1.0-1\n- Update to 1.0\n- Add a patch for {SECOND_CVE}", "0.9-1\n- New"], True),
        ([f"1.0-1\n- Update to 1.0\n- Fixes {SECOND_CVE}", "0.9-1\n- New"], False),
        (["1.0-1\n- Update to 1.0", f"0.9-2\n- Patch {SECOND_CVE}"], False),
        ([f"1.0-2\n- Patch {CVE}"], False),
    ],
)
def test_a_cve_in_the_changelog_needs_a_patch_unless_a_release_fixed_it(world, entries, is_claimed):
    folder = package(world, {**spec(rest=changelog(*entries)), "fix.patch": world.good})
    assert world.verdicts(folder) == {"fix.patch": OK} | (
        {"demo.spec": CLAIMED} if is_claimed else {}
    )


def test_a_patch_is_for_the_cves_that_a_comment_or_a_changes_file_gives_it(world):
    changes = f"{'-' * 67}\nMon Jan  7 00:00:00 UTC 2030 - a\n\n- Add fix.patch ({SECOND_CVE})\n"
    files = {**spec(tags=f"# {CVE}\nPatch0: fix.patch"), "demo.changes": changes}
    patch = header(world.fix, cve=None) + diff(COPY, with_check())
    (row,) = world.audit(package(world, {**files, "fix.patch": patch})).patches
    assert set(row.cves) == {CVE, SECOND_CVE}


@pytest.mark.parametrize(
    ("words", "rows", "notes"),
    [
        ("", {f"{SECOND_CVE}.nopatch": CLAIMED}, []),
        ("Fixed by gone.patch", {f"{SECOND_CVE}.nopatch": CLAIMED}, []),
        ("Fixed by fix.patch.", {}, []),
        ("Only on Windows", {}, ["cve_set_aside"]),
    ],
)
def test_a_nopatch_file_needs_a_patch_or_a_reason(world, words, rows, notes):
    folder = package(world, {**spec(), "fix.patch": world.good, f"{SECOND_CVE}.nopatch": words})
    assert world.verdicts(folder) == {"fix.patch": OK, **rows}
    assert [note.code for note in world.audit(folder).notes] == notes
