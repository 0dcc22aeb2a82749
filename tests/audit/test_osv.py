"""`--osv` gives the known fixes, to an audit and a check alike."""

import json
import zipfile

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
from support.packages import apkbuild, package

from patchwarden import CheckRequest, check
from patchwarden.claims.advised_fixes import with_advisory
from patchwarden.claims.osv import Advisories, Advisory
from patchwarden.claims.references import Upstream
from patchwarden.errors import InputError
from patchwarden.source.repository import Repository

FIXED = with_check()
TWICE = OTHER.replace("result + value", "result * 2")
A, B = "a1" * 20, "b2" * 20


def record(*, fixed=(), fixes=(), name=CVE, **fields):
    events = [{"introduced": B}, *({"fixed": each} for each in fixed)]
    ranges = [
        {"type": "GIT", "repo": "https://example.org/demo", "events": events},
        {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "20300101"}]},
    ]
    urls = [each if "/" in each else f"https://example.org/demo/commit/{each}" for each in fixes]
    references = [{"type": "FIX", "url": url} for url in urls]
    references.append({"type": "INTRODUCED", "url": f"https://example.org/demo/commit/{B}"})
    return {"id": name, "affected": [{"ranges": ranges}], "references": references, **fields}


def judged(world, patch, value):
    """The audit's reason and tie, once a check has given the same reason."""
    world.recipe({"fix.patch": patch})
    osv = world.json_file("osv.json", value)
    row = world.rows(osv=osv, cache=world.root / "cache")["fix.patch"]
    request = CheckRequest(
        repo=str(world.upstream.path),
        baseline="v1.0",
        patches=(str(world.layer / RECIPE_FOLDER / "files/fix.patch"),),
        osv=str(osv),
        cve_id=CVE.lower(),
        no_build=True,
    )
    assert check(request).validation.reason_code == row.reason_code
    return row.reason_code, row.cve_ties.get(CVE)


def test_an_advisory_names_the_fix_that_a_patch_is_held_to(world):
    advisory = record(fixed=[world.fix], name="GHSA-1", aliases=[CVE])
    assert judged(world, header() + diff(COPY, FIXED), advisory) == ("not_built", "advisory")
    idle = header() + diff(OTHER, TWICE, "src/other.c")
    assert judged(world, idle, advisory) == ("runtime_change_missing", "advisory")


def test_a_true_copy_of_another_commit_needs_review_until_the_record_is_withdrawn(world):
    other = world.upstream.commit({"src/other.c": TWICE}, "Double it")
    patch = header(other) + diff(OTHER, TWICE, "src/other.c")
    advisory = record(fixes=[world.fix])
    assert judged(world, patch, advisory) == ("reference_not_known_fix", "patch")
    assert judged(world, patch, advisory | {"withdrawn": "2030-01-01"}) == ("not_built", "patch")


def test_fixes_on_one_line_are_a_series_and_on_two_a_choice(world):
    second = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard")
    series = record(fixes=[second, world.fix])
    assert judged(world, world.good, series)[0] == "fix_series_incomplete"
    assert judged(world, header() + diff(COPY, with_guard(FIXED)), series)[0] == "not_built"
    stable = world.upstream.commit({"src/copy.c": with_guard()}, "Another way", on=world.release)
    world.upstream.git("branch", "stable")
    assert judged(world, world.good, record(fixed=[stable, world.fix]))[0] == "not_built"


@pytest.mark.parametrize("kind", ["fixes", "fixed"])
def test_a_fix_that_the_clone_lacks_may_be_the_other_half(world, kind):
    advisory = record(**{kind: [world.fix, A]})
    for patch in (world.good, header() + diff(COPY, FIXED)):
        assert judged(world, patch, advisory)[0] == "known_fix_not_in_clone"
    request = CheckRequest(
        repo=str(world.upstream.path),
        baseline="v1.0",
        candidate=world.upstream.commit({"src/copy.c": FIXED}, "Ours", on=world.release),
        osv=str(world.root / "osv.json"),
        cve_id=CVE,
        no_build=True,
    )
    assert check(request).validation.reason_code == "known_fix_not_in_clone"


def test_a_request_that_the_clone_lacks_may_be_the_other_half(world):
    world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard (#7)")
    advisory = record(fixes=[f"https://github.com/o/demo/pull/{each}" for each in (7, 8)])
    patch = header() + diff(COPY, with_guard())
    assert judged(world, patch, advisory)[0] == "known_fix_not_in_clone"


def test_another_projects_fix_is_not_missed(world):
    advisory = record(fixes=[world.fix, f"https://github.com/o/bundler/commit/{A}"])
    assert judged(world, world.good, advisory) == ("not_built", "advisory")


def test_a_stale_clone_beside_a_whole_one_does_not_split_a_series(world):
    world.upstream.git("clone", "-q", "--bare", ".", str(world.clones / "a-stale.git"))
    second = world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard")
    with (
        Repository(world.clones / "a-stale.git") as stale,
        Repository(world.upstream.path) as whole,
    ):
        advisory = Advisory(fixes=(world.fix, second))
        known = with_advisory(None, CVE, advisory, [Upstream(stale), Upstream(whole)])
    assert known.series == ((world.fix, second),)


def test_a_distributions_record_counts_for_its_one_upstream_cve(world):
    packaging = f"https://salsa.debian.org/debian/demo/-/commit/{A}"
    advisory = record(name=f"DEBIAN-{CVE}", upstream=[CVE], fixes=[world.fix, packaging])
    assert judged(world, world.good, advisory) == ("not_built", "advisory")
    bundle = advisory | {"upstream": [CVE, SECOND_CVE]}
    assert judged(world, world.good, bundle) == ("not_built", "patch")


@pytest.mark.parametrize(
    ("script", "code", "reason"),
    [
        ("", FIXED, "not_built"),
        ("", FIXED.replace(">=", ">"), "hunk_altered"),
        ("build() {\n\tsed -i 1d src/copy.c\n}\n", FIXED, "fix_edited_by_build"),
    ],
    ids=["right", "altered", "edited"],
)
def test_an_advisory_finds_the_patch_for_a_cve_that_is_only_declared(world, script, code, reason):
    files = apkbuild(f"{script}# secfixes:\n#   1.0-r1:\n#     - {CVE}")
    folder = package(world, {**files, "fix.patch": header(world.fix, cve=None) + diff(COPY, code)})
    for fix, expected in ((world.fix, reason), (A, "cve_status_without_patch")):
        osv = world.json_file("osv.json", record(fixes=[fix]))
        rows = world.rows(folder, osv=osv, cache=world.root / "cache").values()
        assert [(row.reason_code, row.cves) for row in rows] == [(expected, (CVE,))]


def test_an_advisory_finds_the_patch_for_a_recipes_status(world):
    text = f'SRC_URI = "file://fix.patch"\nCVE_STATUS[{CVE}] = "backported-patch: it is in"\n'
    world.recipe({"fix.patch": header(world.fix, cve=None) + diff(COPY, FIXED)}, text)
    osv = world.json_file("osv.json", record(fixes=[world.fix]))
    assert world.verdicts(osv=osv, cache=world.root / "cache") == {"fix.patch": "equivalent"}


def test_a_range_that_ends_at_a_release_names_no_fix(world):
    release = world.upstream.commit({"src/version.h": '#define V "1.1"\n'}, "Release 1.1")
    world.upstream.git("tag", "-a", "-m", "1.1", "v1.1")
    assert judged(world, world.good, record(fixed=[release])) == ("not_built", "patch")


def test_a_release_may_be_tagged_on_a_commit_that_fixes_a_document(world):
    release = world.upstream.commit({"README.md": "Demo\n"}, "Fix a typo")
    world.upstream.git("tag", "v1.1")
    assert judged(world, world.good, record(fixed=[release])) == ("not_built", "patch")


def test_a_fix_may_be_a_pull_request(world):
    world.upstream.commit({"src/copy.c": with_guard(FIXED)}, "Guard (#7)")
    advisory = record(fixes=["https://github.com/o/demo/pull/7"])
    assert judged(world, header() + diff(COPY, with_guard()), advisory) == ("not_built", "advisory")


def test_a_broken_record_names_itself_and_costs_only_its_own_rows(world):
    second = header(world.upstream.commit({"src/other.c": TWICE}), cve=SECOND_CVE)
    world.recipe({"1.patch": world.good, "2.patch": second + diff(OTHER, TWICE, "src/other.c")})
    broken = json.dumps(record(name="GHSA-2", aliases=[SECOND_CVE]))[:-1]
    write(world.root / "osv", {"a.json": json.dumps(record(fixes=[world.fix])), "b.json": broken})
    done = world.cli("--osv", world.root / "osv", "--json")
    result = json.loads(done.stdout)
    assert [row["reason_code"] for row in result["patches"]] == ["advisory_unreadable", "not_built"]
    assert "b.json is not valid JSON" in result["notes"][0]["message"]
    assert done.returncode == 4


def test_a_fixed_event_that_is_neither_commit_nor_version_is_not_passed_over(world):
    assert judged(world, world.good, record(fixed=[f"{world.fix}."]))[0] == "advisory_unreadable"
    assert judged(world, world.good, record(fixed=["v1.1"]))[0] == "not_built"


def test_a_branchs_commit_is_held_to_the_advisory(world):
    other = world.upstream.commit({"src/other.c": TWICE}, "Double it")
    message = f"Fix {CVE}\n\n(cherry picked from commit {other})"
    tip = world.upstream.commit({"src/other.c": TWICE}, message, on=world.release)
    osv = world.json_file("osv.json", record(fixes=[world.fix]))
    (row,) = world.audit(world.upstream.path, commit_range=f"v1.0..{tip}", osv=osv).patches
    assert row.reason_code == "reference_not_known_fix"


@pytest.mark.parametrize("form", ["folder", "zip", "list", "api"])
def test_records_come_in_several_forms_and_lead_to_their_aliases(tmp_path, form):
    records = [record(aliases=["GHSA-1"], fixed=[A.upper()]), record(name="GHSA-1", fixes=[A])]
    records.append(record(name=SECOND_CVE, aliases=["GHSA-1"], related=[CVE], fixes=[B]))
    files = {f"x/{at}.json": json.dumps(each).encode("utf-16") for at, each in enumerate(records)}
    path = tmp_path / "osv"
    if form == "folder":
        write(path, {**files, "README": "Not a record."})
    elif form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    else:
        path.write_text(json.dumps(records if form == "list" else {"vulns": records}))
    osv = Advisories(path)
    expected = Advisory(fixes=(A,), range_ends=(A,), projects=((A, "demo"),))
    assert (osv.of(CVE), osv.notes) == (expected, [])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [("a.zip", "PK", "not a zip"), ("a.json", "{", "not valid JSON"), ("b.json", None, "No such")],
)
def test_a_path_with_no_record_is_bad_input(tmp_path, name, data, cause):
    write(tmp_path, {name: data} if data else {})
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        Advisories(tmp_path / name)
