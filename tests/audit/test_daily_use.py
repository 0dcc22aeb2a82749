"""Waivers, --since, the cache, and the command itself."""

import hashlib
import json
from pathlib import Path

import pytest
from support.layers import (
    COPY,
    OTHER,
    RECIPE_FOLDER,
    SECOND_CVE,
    diff,
    header,
    with_check,
    with_guard,
    write,
)
from support.repos import Repo

from patchwarden.audit.jobs.schedule import in_this_process
from patchwarden.errors import CannotEvaluate, InputError
from patchwarden.waivers import load_waivers

FIXED = with_check()
UNCITED = header(cve=SECOND_CVE) + diff(COPY, with_guard())
SAMPLE = Path(__file__).parents[1] / "samples/waivers-v1.json"


def waivers(world, patch=UNCITED, **fields):
    digest = hashlib.sha256(patch.encode()).hexdigest()
    waiver = {"path": "files/own.patch", "sha256": digest, "reviewer": "a", "reason": "Read it."}
    waiver["codes"] = ["no_reference"] if patch == UNCITED else []
    return world.json_file("waivers.json", {"schema_version": 1, "waivers": [waiver | fields]})


def test_a_waiver_holds_until_the_patch_changes(world):
    world.recipe({"own.patch": UNCITED})
    result = world.audit(waivers=waivers(world))
    assert (result.exit_code, result.waived, result.patches[0].status) == (0, 1, "not_evaluated")
    world.recipe({"own.patch": UNCITED.replace("fail", "pass")})
    result = world.audit(waivers=waivers(world))
    assert (result.exit_code, result.patches[0].notes[0].code) == (4, "waiver_lapsed")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"path": None}, 0),
        ({"path": ".\\recipes-core\\demo\\files\\own.patch"}, 0),
        ({"path": "other-files/own.patch"}, 4),
        ({"expires": "2999-01-01"}, 0),
        ({"expires": "2001-01-01"}, 4),
        ({"codes": ["no_reference", "clone_missing"]}, 0),
        ({"codes": ["adapted"]}, 4),
    ],
)
def test_what_a_waiver_covers(world, fields, code):
    world.recipe({"own.patch": UNCITED})
    assert world.audit(waivers=waivers(world, **fields)).exit_code == code


@pytest.mark.parametrize(
    "fields",
    [{"reviewer": " "}, {"reason": ""}, {"sha256": "abc"}, {"expires": "1/2/30"}, {"x": 1}],
)
def test_a_bad_waiver_is_bad_input_that_names_the_field(world, fields):
    with pytest.raises(InputError, match=f"waivers.json.*{next(iter(fields))}"):
        load_waivers(waivers(world, **fields))


def test_a_waiver_covers_an_undone_fix_only_by_name(world):
    world.recipe({"own.patch": world.good, "undo.patch": diff(FIXED, COPY)})
    assert world.audit(waivers=waivers(world, world.good)).exit_code == 1
    assert world.audit(waivers=waivers(world, world.good, codes=["fix_undone"])).exit_code == 0


def test_the_kept_sample_opens_and_a_newer_version_is_refused(world):
    assert load_waivers(SAMPLE).all[0].expires == "2030-12-31"
    with pytest.raises(InputError, match="upgrade patchwarden"):
        load_waivers(world.json_file("new.json", {"schema_version": 3}))


@pytest.fixture
def committed(world):
    world.recipe({"own.patch": UNCITED, "fix.patch": world.good})
    Repo(world.layer).commit({})
    return world


def test_since_shows_only_the_patch_that_changed(committed):
    assert committed.verdicts(since="HEAD") == {}
    write(committed.layer / RECIPE_FOLDER, {"files/fix.patch": "Reworded.\n" + committed.good})
    assert committed.verdicts(since="HEAD") == {"fix.patch": "equivalent"}
    Repo(committed.layer).commit({})
    assert committed.verdicts(since="HEAD") == {}
    assert committed.verdicts(committed.layer / RECIPE_FOLDER, since="HEAD~") == {
        "fix.patch": "equivalent"
    }


def test_since_shows_an_unchanged_patch_that_a_change_harms(committed):
    patches = {"own.patch": UNCITED, "fix.patch": committed.good}
    committed.recipe(patches | {"new.patch": diff(OTHER, "int x;\n", "src/other.c")})
    assert committed.verdicts(since="HEAD") == {}
    committed.recipe(patches | {"new.patch": diff(FIXED, COPY)})
    assert committed.verdicts(since="HEAD") == {"fix.patch": "fix_undone"}
    committed.recipe({"own.patch": UNCITED})
    assert committed.verdicts(since="HEAD") == {"fix.patch": "patch_not_applied"}


def test_since_judges_all_after_an_upgrade(committed):
    folder = committed.layer / RECIPE_FOLDER
    committed.recipe({"own.patch": UNCITED})
    (folder / "files/fix.patch").unlink()
    (folder / "demo_1.0.bb").rename(folder / "demo_1.1.bb")
    assert set(committed.verdicts(since="HEAD")) == {"own.patch", "fix.patch"}


def test_since_sees_a_change_to_an_include_outside_the_audited_folder(world):
    world.recipe({"fix.patch": world.good}, "require shared/demo.inc")
    write(world.layer, {"shared/demo.inc": 'SRC_URI = "file://fix.patch"'})
    Repo(world.layer).commit({})
    write(world.layer, {"shared/demo.inc": 'SRC_URI = "file://fix.patch;apply=no"'})
    verdicts = world.verdicts(world.layer / RECIPE_FOLDER, since="HEAD")
    assert verdicts == {"fix.patch": "patch_not_applied"}


def test_since_needs_a_known_revision(committed):
    with pytest.raises(InputError, match="unknown revision"):
        committed.audit(since="--all")


def test_the_cache_is_used_only_while_nothing_it_depends_on_changes(world):
    judged = []

    def counting(jobs):
        judged.extend(jobs)
        return in_this_process(jobs)

    def rejudged(**options):
        judged.clear()
        result = world.audit(cache=world.root / "cache", map_jobs=counting, **options)
        assert result == world.audit(**options)
        return bool(judged)

    world.recipe({"fix.patch": world.good})
    assert [rejudged(), rejudged(), rejudged(tests="optional")] == [True, False, True]
    world.recipe({"fix.patch": world.good.replace(">=", ">")})
    assert rejudged()
    world.upstream.git("tag", "-f", "v1.0", world.fix)
    assert [rejudged(), rejudged()] == [True, False]
    for file in (world.root / "cache").iterdir():
        file.write_bytes(file.read_bytes().replace(b"fix.patch", b"fox.patch"))
    assert rejudged()
    (world.root / "cache").chmod(0o777)
    assert rejudged()


@pytest.mark.parametrize("answers", [[], [(0, CannotEvaluate("lost"))], [(0, {"rows": []})]])
def test_a_job_that_fails_or_leaves_out_a_patch_leaves_it_unjudged(world, answers):
    world.recipe({"fix.patch": world.good})
    result = world.audit(map_jobs=lambda jobs: answers)
    assert ([row.status for row in result.patches], result.exit_code) == (["not_evaluated"], 4)


def test_the_command_with_a_pool_and_every_report(world):
    hostile = "<b>\x1b[31m&CVE-2030-1003.patch"
    world.recipe({"fix.patch": world.good})
    world.recipe({"own.patch": UNCITED}, name="other_1.0.bb")
    write(world.layer / RECIPE_FOLDER, {f"files/{hostile}": "[/b]"})
    reports = {kind: world.root / f"out.{kind}" for kind in ("html", "sarif", "junit")}
    done = world.cli("--json", "--jobs=2", *(f"--{kind}={path}" for kind, path in reports.items()))
    rows = json.loads(done.stdout)["patches"]
    assert [row["status"] for row in rows] == ["rejected", "not_evaluated", "equivalent"]
    assert (rows[0]["path"].endswith(hostile), rows[0]["cves"]) == (True, ["CVE-2030-1003"])
    assert done.returncode == 1
    assert all("own.patch" in path.read_text() for path in reports.values())
    assert world.cli("--json", "--jobs=1", "--no-cache").stdout == done.stdout
    text = world.cli().stdout
    assert "patch_not_applied" in text or "SRC_URI" in text
    assert "\x1b[31m&" not in text


def test_bad_usage(world):
    (world.root / "empty").mkdir()
    for path, said in (("empty", "has no recipe"), ("absent", "is not a folder")):
        done = world.cli(path=world.root / path)
        assert (done.returncode, said in done.stderr) == (2, True)
    world.clones = world.root / "absent"
    assert world.cli().returncode == 2
