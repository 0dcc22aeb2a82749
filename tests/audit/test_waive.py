"""`patchwarden waive`, and what a bound waiver survives."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.branches import RANGE, Project, picked
from support.cli import patchwarden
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

from patchwarden import strict_json
from patchwarden.audit import load_audit, run_audit, waive
from patchwarden.errors import InputError
from patchwarden.waivers import load_waivers

OWN_CHECK = "    if (twice(length) >= LIMIT)\n        return -2;\n"
ADAPTED = with_check(check=OWN_CHECK)
SHIFTED = "/* Copies names. */\n\nstatic int calls;\n" + COPY
ANN = {"reviewer": "Ann", "reason": "Read it."}
SAMPLES = Path(__file__).parents[1] / "samples"


def plain(before, after, path="src/copy.c"):
    return header(cve=None) + diff(before, after, path)


def outcome(audit):
    """True if the one row that is not accepted is waived; else why not."""
    (row,) = (each for each in audit.patches if not each.status.accepted)
    assert (audit.exit_code == 0) == bool(row.waiver)
    return bool(row.waiver) or " ".join(n.message for n in row.notes if n.code == "waiver_lapsed")


@pytest.fixture
def reviewed(world):
    world.patch = header(world.fix) + diff(COPY, ADAPTED)
    world.recipe({"fix.patch": world.patch})
    world.file = world.root / "waivers.json"
    waive(world.audit(), ["fix.patch"], world.file, **ANN)
    return world


def test_the_command_records_a_decision_that_the_next_audit_applies(world):
    world.recipe({"fix.patch": header(world.fix) + diff(COPY, ADAPTED)})
    before, report, file = (
        world.cli("--json"),
        world.root / "report.json",
        world.root / "new/w.json",
    )
    report.write_text(before.stdout)
    row = f"{RECIPE_FOLDER}/files/fix.patch"
    for reason in ("First.", "Ça va."):
        done = patchwarden(
            "waive", report, row, "--reviewer=Ann", "--reason", reason, "--waivers", file
        )
    after = world.cli("--waivers", file)
    assert (bool(before.returncode), done.returncode, after.returncode) == (True, 0, 0)
    assert "Waived by Ann: Ça va." in after.stdout
    assert len(load_waivers(file).all) == 1


UNRELATED = {
    "moved lines": ([plain(COPY, SHIFTED)], []),
    "another function, earlier": ([plain(COPY, COPY.replace("fields = 1", "fields = 0"))], []),
    "another function, later": ([], [plain(ADAPTED, with_guard(ADAPTED))]),
    "a comment in the function": ([], [plain(ADAPTED, ADAPTED.replace("= 0;", "= 0; /* end */"))]),
    "beside the helper": ([plain(OTHER, OTHER + "\nint more;\n", "src/other.c")], []),
}
RELATED = {
    "the function, earlier": ([plain(COPY, COPY.replace("int size", "char size"))], []),
    "the function, later": ([], [plain(ADAPTED, ADAPTED.replace("out[length]", "out[size]"))]),
    "a helper in another file": ([], [plain(OTHER, OTHER.replace("+", "-"), "src/other.c")]),
    "a constant": ([plain(COPY, "#define LIMIT 9999\n" + COPY)], []),
}


@pytest.mark.parametrize("name", UNRELATED | RELATED)
def test_a_waiver_lapses_only_with_the_code_that_was_read(reviewed, name):
    earlier, later = (UNRELATED | RELATED)[name]
    texts = [*earlier, reviewed.patch, *later]
    reviewed.recipe(
        {"fix.patch" if text == reviewed.patch else "more.patch": text for text in texts}
    )
    result = outcome(reviewed.audit(waivers=reviewed.file))
    assert result is True if name in UNRELATED else "the waiver by Ann lapsed: the" in result


def test_it_survives_a_new_name_a_new_release_and_another_audited_folder(reviewed):
    reviewed.upstream.git("checkout", "-q", "-b", "stable", "v1.0")
    reviewed.upstream.commit({"src/copy.c": with_guard(SHIFTED)})
    reviewed.upstream.git("tag", "v1.1")
    for name in ("demo_1.0.bb", "files/fix.patch"):
        (reviewed.layer / RECIPE_FOLDER / name).unlink()
    reviewed.recipe({"0001-fix.patch": reviewed.patch}, name="demo_1.1.bb")
    assert outcome(reviewed.audit(reviewed.layer / RECIPE_FOLDER, waivers=reviewed.file)) is True


def test_it_lapses_with_the_patch_its_cves_its_reference_and_its_findings(reviewed):
    def why(**options):
        return outcome(reviewed.audit(waivers=reviewed.file, **options))

    reviewed.recipe({"fix.patch": reviewed.patch.replace("-2", "-3")})
    assert "the patch has changed" in why()
    status = 'SRC_URI = "https://example.org/demo-1.0.tgz file://fix.patch"\n'
    status += f'CVE_STATUS[{SECOND_CVE}] = "backported-patch: fix.patch"\n'
    reviewed.recipe({"fix.patch": reviewed.patch}, status)
    assert f"also for {SECOND_CVE}" in why()
    reviewed.recipe({"fix.patch": reviewed.patch})
    mended = with_check(check=CHECK.replace("-1", "-4"))
    reviewed.upstream.commit({"src/copy.c": mended}, f"Mend it\n\nFixes: {reviewed.fix[:12]}")
    assert "the findings have changed (upstream_follow_up)" in why()
    waive(reviewed.audit(), ["fix.patch"], reviewed.file, **ANN)
    assert why() is True
    again = mended.replace("-4", "-5")
    reviewed.upstream.commit({"src/copy.c": again}, f"And again\n\nFixes: {reviewed.fix[:12]}")
    assert "the findings have changed (upstream_follow_up)" in why()


def test_it_lapses_when_the_known_fix_is_another_commit(world):
    world.recipe({"fix.patch": header() + diff(COPY, ADAPTED)})
    other = world.upstream.commit({"src/copy.c": with_guard(with_check())}, "Guard")
    infos = [world.json_file(f"{n}.json", {CVE: {"hashes": [n]}}) for n in (world.fix, other)]
    waive(world.audit(cve_info=infos[0]), ["fix.patch"], file := world.root / "w.json", **ANN)
    assert "the reference has changed" in outcome(world.audit(cve_info=infos[1], waivers=file))


def test_it_lapses_with_the_file_that_a_task_copies_over_the_fix(world):
    recipe = 'SRC_URI = "https://example.org/demo-1.0.tgz file://fix.patch file://new.c"\n'
    recipe += "do_configure() {\n    cp ${WORKDIR}/new.c ${S}/src/copy.c\n}\n"
    world.recipe({"fix.patch": world.good, "new.c": with_check()}, recipe)
    waive(world.audit(), ["fix.patch"], file := world.root / "w.json", **ANN)
    world.recipe({"new.c": COPY}, recipe)
    assert "(fix_edited_by_build)" in outcome(world.audit(waivers=file))


def test_it_lapses_with_the_task_that_it_excused(world):
    recipe = 'SRC_URI = "https://example.org/demo-1.0.tgz file://fix.patch"\n'
    recipe += "do_configure() {\n    sed -i 's/log_call/log/' ${S}/src/copy.c\n}\n"
    world.recipe({"fix.patch": world.good}, recipe)
    waive(world.audit(), ["fix.patch"], file := world.root / "w.json", **ANN)
    world.recipe({}, recipe.replace("{\n", "{\n    autoreconf\n"))
    assert outcome(world.audit(waivers=file)) is True
    world.recipe({}, recipe.replace("s/log_call/log/", "/>= size/,+1d"))
    assert "(fix_edited_by_build)" in outcome(world.audit(waivers=file))


@pytest.mark.parametrize("cites", [(), ("f" * 40,)], ids=["no reference", "no clone"])
def test_a_patch_that_was_not_compared_is_bound_to_its_code_too(world, cites):
    patches = {"own.patch": header(*cites) + diff(COPY, ADAPTED)}
    world.recipe(patches)
    waive(world.audit(), ["own.patch"], file := world.root / "w.json", **ANN)
    world.recipe(patches | {"more.patch": plain(OTHER, OTHER + "\nint more;\n", "src/other.c")})
    assert outcome(world.audit(waivers=file)) is True
    world.recipe(patches | {"more.patch": plain(ADAPTED, ADAPTED.replace("-2", "0"))})
    assert "the code that the findings are about" in outcome(world.audit(waivers=file))


def test_packages_share_a_file_and_not_a_waiver(world):
    def audit(name, source=COPY):
        files = {
            "debian/changelog": f"{name} (1.0-1) unstable; urgency=low\n",
            "debian/source/format": "3.0 (quilt)\n",
            "debian/patches/series": "fix.patch\n",
            "debian/patches/fix.patch": header(world.fix) + diff(COPY, ADAPTED),
        }
        write(world.root / name, files | {"src/copy.c": source})
        return world.audit(world.root / name, waivers=file)

    file = world.json_file("w.json", {"schema_version": 1, "waivers": []})
    waive(audit("one"), ["debian/patches/fix.patch"], file, **ANN)
    assert "it was given for one" in outcome(audit("two"))
    waive(audit("two"), ["fix.patch"], file, **ANN)
    assert outcome(audit("one", SHIFTED)) is outcome(audit("two")) is True
    assert "lapsed" in outcome(audit("one", COPY.replace("int size", "char size")))


def test_check_holds_a_waiver_to_its_binding(reviewed):
    def check(baseline):
        patch = reviewed.layer / RECIPE_FOLDER / "files/fix.patch"
        options = ("--baseline", baseline, "--patch", patch, "--waivers", reviewed.file)
        return patchwarden("check", "--repo", reviewed.upstream.path, "--no-build", *options)

    assert check("v1.0").returncode == 0
    reviewed.upstream.git("checkout", "-q", "-b", "other", "v1.0")
    reviewed.upstream.commit({"src/copy.c": COPY.replace("return length", "return size")})
    done = check("other")
    assert done.returncode != 0
    assert "lapsed" in done.stdout


@pytest.mark.parametrize("has_upstream", [True, False])
def test_a_commits_waiver_survives_a_rebase_and_lapses_with_its_code(tmp_path, has_upstream):
    project, file = Project(tmp_path / "demo"), tmp_path / "w.json"
    fix = project.on("main", {"src/copy.c": with_check()}, "Check the length")
    shift = project.on("main", {"src/copy.c": with_check(SHIFTED)}, "Count calls")
    narrow = COPY.replace("int size", "char size")
    message = picked(fix) if has_upstream else "Our own check"
    commit = project.on("stable", {"src/copy.c": ADAPTED}, message)
    (tmp_path / "r.json").write_text(project.run(*RANGE, "--json").stdout)
    waive(load_audit(tmp_path / "r.json"), [commit], file, **ANN)

    def rebased(source, check=OWN_CHECK):
        project.git("reset", "-q", "--hard", "v1.0.0")
        project.on("stable", {"src/copy.c": source}, picked(shift, subject="Count calls"))
        tip = project.on("stable", {"src/copy.c": with_check(source, check)}, message)
        row = project.rows(waivers=file, upstream_branch="refs/heads/main")[tip]
        return bool(row.waiver) or row.notes[0].message

    assert rebased(SHIFTED) is True
    assert "lapsed: the" in rebased(narrow)
    assert "the commit has changed" in rebased(SHIFTED, OWN_CHECK.replace("-2", "0"))


def test_an_old_waiver_is_bound_with_its_own_words(world):
    patch = header(world.fix) + diff(COPY, ADAPTED)
    world.recipe({"fix.patch": patch})
    (row,) = (audit := world.audit()).patches
    codes = [each.code for each in row.findings]
    old = {"sha256": row.sha256, "codes": codes, "expires": "2999-01-01", **ANN}
    other = json.loads((SAMPLES / "waivers-v1.json").read_text())["waivers"][0]
    file = world.json_file("w.json", {"schema_version": 1, "waivers": [old, other]})
    file.chmod(0o664)
    (link := world.root / "link.json").symlink_to(file)
    waive(audit, ["fix.patch"], link)
    bound, kept = json.loads(file.read_text())["waivers"]
    assert (bound["reviewer"], bound["expires"], kept) == ("Ann", "2999-01-01", other)
    assert file.stat().st_mode & 0o777 == 0o664
    world.recipe({"fix.patch": patch, "b.patch": RELATED["the function, later"][1][0]})
    assert "lapsed" in outcome(world.audit(waivers=file))
    with pytest.raises(InputError, match="no waiver to bind: the waiver by Ann lapsed"):
        waive(world.audit(), ["fix.patch"], file)


def test_an_older_report_opens_and_binds_to_the_whole_tree(reviewed):
    old = load_audit(SAMPLES / "audit-0.3.0.json")
    assert [row.status for row in old.patches] == ["divergent"]
    waive(old, ["fix.patch"], reviewed.file, **ANN)
    assert load_waivers(reviewed.file).all[0].bound_to.source
    assert outcome(reviewed.audit(waivers=reviewed.file)) is True
    reviewed.recipe({"a.patch": plain(COPY, SHIFTED), "fix.patch": reviewed.patch})
    assert "lapsed" in outcome(reviewed.audit(waivers=reviewed.file))


def test_bad_input_names_its_cause_and_changes_nothing(reviewed):
    own = header(cve=SECOND_CVE) + diff(OTHER, OTHER + "int x;\n", "src/other.c")
    reviewed.recipe({"stray.patch": own})
    reviewed.recipe({"fix.patch": reviewed.patch})
    audit, before = reviewed.audit(), reviewed.file.read_bytes()
    for rows, options, cause in [
        (["fix.patch", "nowhere.patch"], ANN, "no row nowhere.patch"),
        (["fix.patch", "stray.patch"], ANN, "no waiver covers patch_not_applied"),
        ([CVE], ANN, "is a CVE; name the rows .*fix.patch"),
        (["fix.patch"], ANN | {"reason": " "}, "--reason is empty"),
        (["fix.patch"], {"reviewer": "Ann"}, "give both"),
        (["fix.patch"], ANN | {"expires": "1/2/30"}, "--expires is not a date"),
        (["fix.patch"], ANN | {"expires": "2001-01-01"}, "not today or later"),
    ]:
        with pytest.raises(InputError, match=cause):
            waive(audit, rows, reviewed.file, **options)
    assert reviewed.file.read_bytes() == before
    reviewed.file.write_text("{")
    with pytest.raises(InputError, match=r"waivers\.json is not valid JSON"):
        waive(audit, ["fix.patch"], reviewed.file, **ANN)
    assert reviewed.file.read_text() == "{"
    with pytest.raises(InputError, match="give the output of `patchwarden audit --json`"):
        load_audit(SAMPLES / "waivers-v1.json")
    reviewed.recipe({"fix.patch": reviewed.good})
    with pytest.raises(InputError, match="needs no waiver"):
        waive(reviewed.audit(), ["fix.patch"], reviewed.root / "new.json", **ANN)


def test_reviewers_at_once_lose_no_waiver(tmp_path):
    patches = {f"CVE-2030-{n}.patch": diff(None, "int x;\n", f"{n}.c") for n in range(1000, 1012)}
    write(tmp_path / "demo-1.0", patches | {"series": "\n".join(patches)})
    report = tmp_path / "report.json"
    report.write_text(strict_json.dumps(run_audit(tmp_path / "demo-1.0", upstreams=tmp_path)))
    audit, file = load_audit(report), tmp_path / "w.json"
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: waive(audit, [name], file, **ANN), patches))
    assert run_audit(tmp_path / "demo-1.0", upstreams=tmp_path, waivers=file).waived == 12
