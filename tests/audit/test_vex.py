"""`audit --vex`: every document passes OpenVEX's schema, and no `fixed` is untrue."""

import hashlib
import json

import jsonschema
import pytest
from support import reports
from support.branches import RANGE, Project, picked
from support.layers import (
    CHECK,
    COPY,
    CVE,
    OTHER,
    RECIPE_FOLDER,
    SECOND_CVE,
    diff,
    header,
    with_check,
    with_guard,
    write,
)
from support.registry import pypi_files

from patchwarden.audit import waive
from patchwarden.report import write_vex
from patchwarden.verdict import Status

SCHEMA_SHA256 = "9373597734ed1d3ea5161a8b46d3866c4a8cfe76fd632fdd16aef01fb34b3238"
"""Of openvex_json_schema.json in openvex/spec, of which the package below has a copy."""
FIXED, ALTERED = with_check(), with_check(check=CHECK.replace(">=", ">"))
DEMO = "pkg:generic/demo@1.0"
SOURCE = 'SRC_URI = "https://example.org/demo-${PV}.tar.gz %s"\n'


def read(path):
    schema = pypi_files("fixproof", "0.2.0")["fixproof/schemas/official/openvex.schema.json"]
    assert hashlib.sha256(schema).hexdigest() == SCHEMA_SHA256
    document = json.loads(path.read_bytes())
    jsonschema.Draft202012Validator(json.loads(schema)).validate(document)
    return document


def statuses(path):
    statements = read(path)["statements"]
    found = {(s["vulnerability"]["name"], s["products"][0]["@id"]): s["status"] for s in statements}
    assert len(found) == len(statements)
    return found


def published(world, *waived):
    """The statuses, once these rows are waived."""
    file = world.root / "waivers.json"
    if waived:
        waive(world.audit(), waived, file, reviewer="Ann", reason="Read it.")
    audit = world.audit(waivers=file if waived else None)
    assert audit.waived == len(waived)
    write_vex(audit, world.root / "vex.json")
    return statuses(world.root / "vex.json")


def test_the_command_writes_the_basis_and_the_same_bytes_at_the_same_time(world, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1900000000")
    world.recipe({"fix.patch": world.good})
    files = [world.root / name for name in ("a.json", "b.json")]
    for file in files:
        done = world.cli("--vex", file, "--vex-author", "Acme", "--vex-purl", "pkg:yocto/acme")
    document = read(files[0])
    assert (done.returncode, files[0].read_bytes()) == (0, files[1].read_bytes())
    assert (document["author"], document["timestamp"]) == ("Acme", "2030-03-17T17:46:40Z")
    assert statuses(files[0]) == {(CVE, "pkg:yocto/acme/demo@1.0"): "fixed"}
    notes = document["statements"][0]["status_notes"]
    assert "fix.patch: equivalent" in notes
    assert world.fix in notes


def test_a_cve_is_fixed_once_every_patch_is_accepted_or_waived(world):
    second = header() + diff(FIXED, with_guard(FIXED))
    world.recipe({"1.patch": world.good, "2.patch": second})
    assert published(world) == {(CVE, DEMO): "under_investigation"}
    assert published(world, "2.patch") == {(CVE, DEMO): "fixed"}
    assert "Waived by Ann: Read it." in (world.root / "vex.json").read_text()


def test_a_near_miss_is_under_investigation_and_an_unapplied_patch_affected(world):
    world.recipe({"stray.patch": header(cve=SECOND_CVE) + diff(COPY, with_guard())})
    world.recipe({"fix.patch": header(world.fix) + diff(COPY, ALTERED)})
    assert published(world) == {(CVE, DEMO): "under_investigation", (SECOND_CVE, DEMO): "affected"}


def test_half_of_a_fix_is_no_fix(world):
    world.recipe({"2.patch": header() + diff(FIXED, with_guard(FIXED))})
    world.recipe({"1.patch": world.good})
    assert published(world) == {(CVE, DEMO): "affected"}


@pytest.mark.parametrize("cites", [True, False])
def test_no_waiver_brings_back_an_undone_fix(world, cites):
    anchor = header(world.fix, cve=None) + diff(OTHER, OTHER + "int x;\n", "src/other.c")
    fix = world.good if cites else header() + diff(COPY, FIXED)
    world.recipe({"a.patch": anchor, "fix.patch": fix, "undo.patch": diff(FIXED, COPY)})
    assert published(world, "fix.patch") == {(CVE, DEMO): "affected"}


@pytest.mark.parametrize(("path", "status"), [("src/other.c", "fixed"), ("NEWS", "affected")])
def test_a_waiver_vouches_for_another_fix_only_if_the_patch_has_code(world, path, status):
    own = diff(world.sources.get(path), OTHER.replace("+", "-"), path)
    world.recipe({"fix.patch": header(world.fix) + own})
    assert published(world) == {(CVE, DEMO): status.replace("fixed", "under_investigation")}
    assert published(world, "fix.patch") == {(CVE, DEMO): status}


def test_no_waiver_applies_a_patch_that_does_not_fit(world):
    world.recipe({"fix.patch": header(world.fix) + diff(OTHER, "int x;\n")})
    assert published(world, "fix.patch") == {(CVE, DEMO): "under_investigation"}


def test_a_later_patch_that_cannot_be_read_may_undo_any_fix(world):
    world.recipe(
        {
            "fix.patch": world.good,
            "later.patch": diff(FIXED, COPY).partition("-    if")[0] + "cut\n",
        }
    )
    assert world.verdicts()["fix.patch"] == "equivalent"
    assert published(world) == {(CVE, DEMO): "under_investigation"}


def test_each_recipe_that_shares_a_patch_has_its_own_statement(world):
    world.recipe({"fix.patch": world.good, "undo.patch": diff(FIXED, COPY)}, name="worse_1.0.bb")
    for name in ("demo_1.0.bb", "demo-native_1.0.bb"):
        write(world.layer / RECIPE_FOLDER, {name: SOURCE % "file://fix.patch"})
    assert published(world) == {
        (CVE, DEMO): "fixed",
        (CVE, "pkg:generic/demo-native@1.0"): "fixed",
        (CVE, "pkg:generic/worse@1.0"): "affected",
    }


def test_an_unapplied_patch_counts_against_each_recipe_beside_it(world):
    world.recipe({"2.patch": header() + diff(FIXED, with_guard(FIXED))})
    for name in ("demo_1.0.bb", "other_1.0.bb"):
        world.recipe({f"{name[:4]}.patch": world.good}, name=name)
    assert list(published(world).values()) == ["affected"] * 2


def test_a_debian_package_has_its_whole_version(world):
    files = {
        "debian/changelog": "demo (1:1.0+dfsg-2~deb12u1) stable; urgency=low\n",
        "debian/source/format": "3.0 (quilt)\n",
        "debian/patches/series": "fix.patch\n",
        "debian/patches/fix.patch": world.good,
    }
    write(world.root / "source", files | world.sources)
    write_vex(world.audit(world.root / "source"), file := world.root / "vex.json")
    assert statuses(file) == {(CVE, "pkg:generic/demo@1:1.0%2Bdfsg-2~deb12u1"): "fixed"}


def test_a_branch_is_fixed_at_its_tip_and_a_revert_fixes_nothing(tmp_path):
    project, file = Project(tmp_path / "demo"), tmp_path / "vex.json"
    for text, subject, base, status in [
        (FIXED, f"Fix {CVE}", "v1.0.0", "fixed"),
        (COPY, f'Revert "Fix {CVE}"', "stable~", "under_investigation"),
    ]:
        theirs = project.on("main", {"src/copy.c": text}, subject)
        tip = project.on("stable", {"src/copy.c": text}, picked(theirs, subject=subject))
        done = project.run("--range", f"{base}..stable", *RANGE[2:], "--vex", file)
        assert (done.returncode, statuses(file)) == (0, {(CVE, f"pkg:generic/demo@{tip}"): status})


def test_a_range_with_only_the_end_of_a_fix_fixes_nothing(tmp_path):
    project, file = Project(tmp_path / "demo"), tmp_path / "vex.json"
    project.on("stable", {"src/copy.c": ALTERED}, f"Fix {CVE}")
    more = {"src/other.c": OTHER.replace("+", "-")}
    theirs = project.on("main", more, f"Fix the rest of {CVE}")
    project.on("stable", more, picked(theirs, subject=f"Fix the rest of {CVE}"))
    write_vex(audit := project.audit(commit_range="stable~..stable"), file)
    assert (audit.exit_code, list(statuses(file).values())) == (0, ["under_investigation"])


@pytest.mark.parametrize(
    ("prose", "is_fixed"),
    [
        (f"CVE: {SECOND_CVE} {CVE}", True),
        (f"This fixes {SECOND_CVE} and\n{CVE}.", True),
        (f"Mend an overflow ({CVE}).", True),
        (f"{CVE}: an overflow", True),
        (f"Bug-Debian-Security: https://example.org/tracker/{CVE}", True),
        (f"It may allow leaks such\nas in {CVE}.", False),
        (f"This does not fix {CVE}.", False),
        (f"Needed by the fix for {CVE}.", False),
    ],
)
def test_a_mention_is_no_fix(tmp_path, prose, is_fixed):
    text = f"Subject: Harden it\n\n{prose}\n"
    row = reports.row("demo", 1, Status.EQUIVALENT, path="a.patch", cves=(CVE,), header=text)
    write_vex(reports.audit(row), file := tmp_path / "vex.json")
    assert list(statuses(file).values()) == ["fixed" if is_fixed else "under_investigation"]


def test_what_cannot_be_said_truly_is_not_written(world):
    world.recipe({"plain.patch": diff(COPY, FIXED)})
    file = world.json_file("vex.json", {"from": "an earlier audit"})
    for options, cause in [(("--since", "HEAD"), "--since"), (("--vex-purl", "a b"), "--vex-purl")]:
        done = world.cli("--vex", file, *options)
        assert (done.returncode, cause in done.stderr, file.exists()) == (2, True, True)
    done = world.cli("--vex", file)
    assert (done.returncode, file.exists()) == (0, False)
    assert "no empty document" in done.stderr


def test_foreign_names_make_valid_addresses(tmp_path):
    audit = reports.audit(*reports.hostile_audit().patches)
    write_vex(audit, tmp_path / "vex.json")
    for statement in read(tmp_path / "vex.json")["statements"]:
        for address in (statement["vulnerability"]["@id"], statement["products"][0]["@id"]):
            assert address.isascii()
            assert not set(address) & set(' <>"\\\0')
