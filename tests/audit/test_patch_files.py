"""`check --patch` and `check --waivers`, through the command line."""

import json

import pytest
from support.cli import patchwarden
from support.layers import COPY, World, diff, header, with_check, with_guard, write
from support.repos import Repo

FIXED = with_check()


def check(world, *arguments, repo=None):
    places = ("--repo", repo or world.upstream.path, "--baseline", "v1.0")
    done = patchwarden("check", *places, "--no-build", "--json", *arguments, cwd=world.root)
    return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


@pytest.mark.parametrize("given", ["1.patch 2.patch", "series", ".", "both.mbox"])
def test_files_series_folders_and_mailboxes(world, given):
    second = world.upstream.commit({"src/copy.c": with_guard(FIXED)})
    files = {
        "1.patch": world.good,
        "2.patch": f"(cherry picked from commit {second})\n" + diff(FIXED, with_guard(FIXED)),
        "series": "1.patch\n2.patch\n",
        "both.mbox": world.upstream.git("format-patch", "--stdout", "-2") + "\n",
    }
    write(world.root, files)
    code, result = check(world, *(f"--patch={name}" for name in given.split()))
    assert (code, result["status"], result["reference_claimed"]) == (0, "equivalent", True)
    assert result["reference_commits"] == [world.fix, second]


@pytest.mark.parametrize(("folder", "prefix"), [("", ""), ("", "x/y/"), ("demo/", "a/")])
def test_the_strip_level_and_subfolder_are_found(tmp_path, folder, prefix):
    world = World(tmp_path, folder=folder)
    write(tmp_path, {"p.patch": header(world.fix) + diff(COPY, FIXED, prefixes=(prefix, prefix))})
    assert check(world, "--patch=p.patch")[0] == 0


def test_a_patch_cannot_be_its_own_reference(world):
    workspace = Repo(world.root / "workspace")
    workspace.commit(world.sources)
    workspace.git("tag", "v1.0")
    workspace.commit({"src/copy.c": with_guard()}, "Not what upstream did")
    write(world.root, {"p.patch": workspace.git("format-patch", "--stdout", "-1") + "\n"})
    code, result = check(world, "--patch=p.patch", repo=workspace.path)
    assert (code, result["reason_code"]) == (4, "reference_is_candidate")


def test_a_patch_that_cites_nothing_needs_a_reference(world):
    write(world.root, {"p.patch": diff(COPY, FIXED)})
    assert check(world, "--patch=p.patch")[0] == 2
    assert check(world, "--patch=p.patch", "--reference", world.fix)[0] == 0


@pytest.mark.parametrize(
    ("name", "prose"), [("CVE-2030-1001.patch", ""), ("p.patch", "This mends CVE-2030-1001.\n\n")]
)
def test_the_reference_of_a_patch_that_names_a_cve_is_searched_for(world, name, prose):
    write(world.root, {name: prose + diff(COPY, FIXED)})
    assert check(world, f"--patch={name}")[1]["reference_commits"] == [world.fix]


@pytest.mark.parametrize("as_commit", [False, True])
def test_a_waiver_for_check_lapses_and_never_stands_in_for_a_build(world, as_commit):
    def candidate(text):
        write(world.root, {"p.patch": diff(COPY, text)})
        commit = world.upstream.commit({"src/copy.c": text}, on=world.release)
        given = f"--candidate={commit}" if as_commit else "--patch=p.patch"
        return given, f"--reference={world.fix}", "--waivers=waivers.json"

    def waive(*digests):
        waivers = [{"sha256": each, "reviewer": "a", "reason": "Read it."} for each in digests]
        world.json_file("waivers.json", {"schema_version": 1, "waivers": waivers})

    arguments = candidate(with_guard(FIXED))
    waive()
    code, result = check(world, *arguments)
    assert code == 3
    waive(*result["waiver"]["digests"])
    code, result = check(world, *arguments)
    assert (code, result["status"]) == (0, "plausible_needs_review")
    places = ("--repo", world.upstream.path, "--baseline", "v1.0")
    assert patchwarden("check", *places, *arguments, cwd=world.root).returncode == 4
    assert check(world, *candidate(with_guard(FIXED) + "int more;\n"))[0] == 3
