"""Whatever changes between two audits, the second says what it would say with no cache."""

import os

import pytest
from support.layers import (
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
from support.repos import Repo

from patchwarden import backport, strict_json
from patchwarden.audit.formats.yocto.bitbake.recipe import RecipeReader

FIXED = with_check()
TWICE = OTHER.replace("result + value", "result * 2")
RECIPE = (
    'require shared/demo.inc\ninclude local.inc\ninherit extra\nSRC_URI += "file://own.patch"\n'
)
DROP = 'SRC_URI:remove = "file://fix.patch"\n'


def audited(world, **options):
    result = world.audit(cache=world.root / "cache", **options)
    assert result == world.audit(**options)
    return {os.path.basename(row.path): row.reason_code for row in result.patches}


@pytest.fixture
def warm(world):
    patches = {"fix.patch": world.good, "own.patch": diff(OTHER, TWICE, "src/other.c")}
    world.recipe(patches, RECIPE)
    write(world.layer, {"shared/demo.inc": 'SRC_URI = "file://fix.patch"\n'})
    write(world.layer, {"classes/extra.bbclass": ""})
    Repo(world.layer).commit({})
    assert world.audit(cache=world.root / "cache").exit_code == 0
    return world


@pytest.mark.parametrize(
    ("path", "text", "code"),
    [
        ("shared/demo.inc", 'SRC_URI = "file://fox.patch"\n', "patch_not_applied"),
        ("shared/demo.inc", None, "recipe_unreadable"),
        ("classes/extra.bbclass", DROP, "patch_not_applied"),
        ("conf/layer.conf", DROP, "patch_not_applied"),
        ("elsewhere/demo_%.bbappend", DROP, "patch_not_applied"),
        (f"{RECIPE_FOLDER}/local.inc", DROP, "patch_not_applied"),
        (f"{RECIPE_FOLDER}/demo-1.0/fix.patch", diff(COPY, with_guard()), "patch_not_applied"),
        (f"{RECIPE_FOLDER}/files/fix.patch", header() + diff(COPY, with_guard()), "no_reference"),
        (f"{RECIPE_FOLDER}/files/own.patch", diff(FIXED, COPY), "fix_undone"),
    ],
    ids="include no-include class settings append new-include shadow patch later-patch".split(),
)
def test_a_change_to_the_layer_is_seen(warm, path, text, code):
    if text is None:
        (warm.layer / path).unlink()
    else:
        write(warm.layer, {path: text})
    cache = warm.root / "cache"
    changed = warm.rows(since="HEAD", cache=cache)
    assert changed["fix.patch"].reason_code == audited(warm)["fix.patch"] == code
    assert warm.rows(since="HEAD", cache=cache) == changed


def test_a_commit_that_upstream_withdraws_or_reverts_is_seen(warm):
    warm.upstream.commit({"src/copy.c": COPY}, f"Revert {warm.fix}")
    notes = warm.rows(cache=warm.root / "cache")["fix.patch"].notes
    assert [note.code for note in notes] == ["upstream_revert"]
    warm.upstream.git("update-ref", "HEAD", warm.release)
    assert audited(warm)["fix.patch"] == "reference_unreachable"


def test_changed_metadata_is_seen(warm):
    for symbol, code in (("memcpy", "not_built"), ("absent_name", "expected_symbol_missing")):
        entry = {"hashes": [warm.fix], "semantic_validation": {"expected_symbols": [symbol]}}
        assert audited(warm, cve_info=warm.json_file("cves.json", {CVE: entry})) == {
            "fix.patch": code
        }


def test_an_earlier_patch_to_another_file_can_take_a_prerequisite_away(world):
    helper = "static int fits_in(int index)\n{\n    return index < 9;\n}\n"
    world.upstream.commit({"src/helper.h": helper})
    use = "    if (!fits_in(index))\n        return 0;\n    touch("
    fix = world.upstream.commit({"src/copy.c": FIXED.replace("    touch(", use)})
    patch = header(fix) + diff(COPY, COPY.replace("    touch(", use))
    for name, code in (("fits_in", "not_built"), ("fits_on", "prerequisite_missing")):
        earlier = diff(None, helper.replace("fits_in", name), "src/helper.h")
        world.recipe({"helper.patch": earlier, "fix.patch": patch})
        assert audited(world) == {"fix.patch": code}


def test_only_the_changed_recipe_is_read_and_only_the_changed_patch_decided(world, monkeypatch):
    second = world.upstream.commit({"src/other.c": TWICE})
    other = header(second, cve=SECOND_CVE) + diff(OTHER, TWICE, "src/other.c")
    world.recipe({"other.patch": other, "fix.patch": world.good})
    world.recipe({}, name="quiet_1.0.bb")
    audited(world)
    calls, decide, read = [], backport.decide, RecipeReader.read
    monkeypatch.setattr(backport, "decide", lambda *a, **k: calls.append("d") or decide(*a, **k))
    monkeypatch.setattr(RecipeReader, "read", lambda *a: calls.append("r") or read(*a))
    world.recipe({"other.patch": other.replace("* 2", "* 3"), "fix.patch": world.good})
    result = world.audit(cache=world.root / "cache")
    assert calls == ["r", "d"]
    assert result == world.audit() and result.exit_code == 1


def test_a_name_that_is_not_utf_8_survives_the_cache(world):
    name = os.fsdecode(b"caf\xe9.patch")
    world.recipe({name: world.good}, b'SRC_URI = "file://caf\xe9.patch"')
    assert audited(world) == audited(world) == {name: "not_built"}
    assert "caf\\udce9.patch" in world.cli("--json").stdout


def test_the_json_is_ascii_as_every_command_prints_it(world):
    world.recipe({"é\x7f\U0001f600\u202e.patch": world.good})
    assert world.cli("--json").stdout == strict_json.dumps(world.audit())
